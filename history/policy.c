#include "history/policy.h"

#include "common/value_read.h"
#include "common/words.h"

GPtrArray *policy_list_drains(const Result *result)
{
    GPtrArray *drains = g_ptr_array_new();
    for (NodeStatus status = NODE_FAIL; status >= NODE_WARN; status--)
        FOR_EACH (NodeVerdict, verdict, result->nodes)
            if (verdict->may_drain && verdict->status == status)
                g_ptr_array_add(drains, verdict);
    return drains;
}

const char *policy_refuse_drain(int drained, int max_drained)
{
    if (drained < max_drained)
        return NULL;
    return say("the cap of %d drained node%s is reached", max_drained, plural(max_drained));
}

const char *policy_refuse_release(const NodeVerdict *verdict)
{
    if (verdict->status != NODE_PASS)
        return verdict->why;
    if (verdict->speed_held)
        return NULL;
    return say("its links ran at %s MB/s, and nothing says how fast they should be: set "
               "link_bandwidth in [expected]",
               say_number(get_number(verdict->figures, "link_mb_per_s")));
}
