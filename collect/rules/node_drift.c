#include "collect/phrases.h"
#include "collect/rules/rules.h"

/* Firmware and the kernel take a little of a node's memory, and not the same on each. */
#define MEMORY_TOLERANCE 0.95

typedef struct {
    const Node *node;
    json_t *facts;
} Member;

static bool is_about_mpi(const char *fact)
{
    return g_str_has_prefix(fact, "MPI ");
}

static const char *commonest(const GArray *members, const char *fact, guint *count, guint *total)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    const char *best = NULL;
    for (guint i = 0; i < members->len; i++) {
        const char *value = field_text(g_array_index(members, Member, i).facts, fact);
        if (!*value)
            continue;
        guint seen = GPOINTER_TO_UINT(g_hash_table_lookup(counts, value)) + 1;
        g_hash_table_insert(counts, (gpointer)value, GUINT_TO_POINTER(seen));
        best = seen > *count ? value : best;
        *count = MAX(*count, seen);
        ++*total;
    }
    return best;
}

static bool differs(const char *fact, const char *value, const char *usual)
{
    if (same(fact, "memory"))
        return g_ascii_strtod(value, NULL) + 1 <= MEMORY_TOLERANCE * g_ascii_strtod(usual, NULL);
    return *value && !same(value, usual);
}

/* One finding for each set of odd nodes, however many facts set them apart. */
static Finding *finding_for(Judge *judge, const GPtrArray *odd, const char *sentence)
{
    const char *cause = say_hosts(odd);
    FOR_EACH (Finding, finding, judge->findings) {
        if (same(finding->code, "node-drift") && finding->cause == cause) {
            finding_detail(finding, "%s", sentence);
            return finding;
        }
    }
    Finding *finding =
        judge_add(judge, "node-drift", SEVERITY_WARN, run_planned(judge->run, "node"));
    finding->cause = cause;
    finding->summary = sentence;
    finding->advice = "bring the odd nodes back to their peers' image and settings.";
    return finding;
}

static void compare(Judge *judge, const GArray *members, const char *fact)
{
    guint count = 0;
    guint total = 0;
    const char *usual = commonest(members, fact, &count, &total);
    const char *other = NULL;
    g_autoptr(GPtrArray) odd = g_ptr_array_new();
    for (guint i = 0; count < total && i < members->len; i++) {
        const Member *member = &g_array_index(members, Member, i);
        if (!differs(fact, field_text(member->facts, fact), usual))
            continue;
        other = other ? other : field_text(member->facts, fact);
        hostlist_add(odd, member->node->host);
    }
    if (!odd->len || (same(fact, "memlock limit") && judge_find(judge, "memlock-low")))
        return;
    Finding *finding = finding_for(judge, odd,
                                   say("On %s, \"%s\" is %s, but on %u comparable node%s it is %s.",
                                       say_hosts(odd), fact, other, count, plural(count), usual));
    for (guint i = 0; odd->len < count && i < odd->len; i++)
        finding_suspect(finding, odd->pdata[i], -1);
    json_object_set_new(child_object(finding->evidence, "facts"), fact,
                        json_pack("{ss ss}", "odd", other, "usual", usual));
    if (is_about_mpi(fact))
        set_flag(finding->evidence, "mpi_differs", true);
}

static void compare_group(Judge *judge, const GArray *members, bool about_mpi)
{
    g_autoptr(json_t) names = json_object();
    for (guint i = 0; i < members->len; i++)
        json_object_update_missing(names, g_array_index(members, Member, i).facts);
    const char *fact = NULL;
    json_t *unused = NULL;
    json_object_foreach (names, fact, unused)
        if (is_about_mpi(fact) == about_mpi)
            compare(judge, members, fact);
}

/* One job needs one MPI, whatever the hardware. All else is compared within a kind of node. */
static const char *group_of(const Node *node, bool about_mpi)
{
    return about_mpi ? intern(field_text(node->system, "architecture")) : node->kind;
}

void rule_node_drift(Judge *judge)
{
    const GPtrArray *nodes = judge->cluster->nodes;
    for (int about_mpi = 1; about_mpi >= 0; about_mpi--) {
        g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
        FOR_EACH (const Node, first, nodes) {
            if (!first->system || !g_hash_table_add(done, (gpointer)group_of(first, about_mpi)))
                continue;
            g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(Member));
            FOR_EACH (const Node, node, nodes)
                if (node->system && group_of(node, about_mpi) == group_of(first, about_mpi))
                    g_array_append_val(
                        members,
                        ((Member){node, json_object_get(json_array_get(judge->nodes, node->index),
                                                        "facts")}));
            compare_group(judge, members, about_mpi);
        }
    }
}
