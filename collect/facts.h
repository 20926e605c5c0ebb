/* What is known of a node, in the form in which nodes are compared and shown. */
#pragma once

#include "collect/cluster.h"

/* An object of texts, such as "kernel" and "MTU of eth0". Empty without the node probe. */
json_t *facts_of(const Node *node);

/* Fill the "nodes" and "links" of the summary. */
void facts_list_nodes(json_t *nodes, const Cluster *cluster);
void facts_list_links(json_t *links, const Cluster *cluster);
