/* Compares the CPU masks of one node's ranks with what was asked, on that node's topology. */
#pragma once

#include "common/base.h"

#include <hwloc.h>

typedef enum {
    BINDING_FINE,
    BINDING_SHARED,   /* ranks share CPUs while others idle */
    BINDING_SIBLINGS, /* two ranks have threads of one core while other cores idle */
    BINDING_TOO_FEW,  /* fewer CPUs than --cpus-per-task */
    BINDING_IGNORED,  /* wider than the unit that was asked for */
    BINDING_SPLIT,    /* across NUMA domains, though it would fit into one */
    BINDING_FAULTS,
} BindingFault;

typedef struct {
    hwloc_topology_t topology; /* NULL where it is unknown: then only CPUs are counted */
    int cpus;                  /* that the job may use on the node */
    const char *bind;
    int cpus_per_task; /* 0 if not given */
    int count;
    const char *const *masks; /* lists such as "0-3,8" */
} Placement;

/* The first kind of fault that any rank shows; marks those ranks in `guilty`. */
BindingFault binding_judge(const Placement *placement, bool *guilty);

/* Empty if the text is no such list. Release with hwloc_bitmap_free. */
hwloc_bitmap_t binding_parse_mask(const char *list);
