/* What is known of a node, in the form in which nodes are compared and shown. */
#pragma once

#include "collect/cluster.h"

/* An object of texts, such as "kernel" and "MTU of eth0". Empty without the node probe. */
json_t *facts_of(const Node *node);

/* The "nodes" and "links" of the summary. */
json_t *facts_of_nodes(const Cluster *cluster);
json_t *facts_of_links(const Cluster *cluster);
