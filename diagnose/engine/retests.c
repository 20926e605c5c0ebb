#include "diagnose/engine/retests.h"

#include "diagnose/engine/partners.h"
#include "diagnose/engine/tuning.h"
#include "diagnose/network/pairs.h"

/* So many groups side by side find one node among 2,000 in two rounds. */
enum { GROUPS = 48 };

/* At the links round the hangs of different steps. */
enum { MAX_LOOKS = 2 };

typedef struct {
    Diagnosis *diagnosis;
    const Inquiry *inquiry;
    GPtrArray *cleared; /* Node: partners that are known to be good */
    bool asked;
} Planner;

static void ask(Planner *planner, GPtrArray *nodes, bool expects_failure)
{
    const Step *first = planner->inquiry->first;
    planner->asked |= diagnosis_ask(
        planner->diagnosis,
        (Experiment){first->probe, nodes, .parent = first, .expects_failure = expects_failure}, 1);
}

static void ask_each(Planner *planner, const GPtrArray *groups, bool expects_failure)
{
    FOR_EACH (GPtrArray, group, groups)
        ask(planner, g_ptr_array_ref(group), expects_failure);
}

static bool may_be_a_link(const Symptom *symptom)
{
    return symptom->leads && symptom->sign <= SIGN_QUIET && symptom->step->nodes > 1 &&
           !symptom->step->probe->without_mpi;
}

/* Ranks that only wait may do so for a link that has died since it was tested. Plain sockets find
 * that for any node, and all pairs round the ranks that got least far find it for a single link. */
static bool ask_about_network(Diagnosis *diagnosis, const Symptom *symptom)
{
    const Run *run = diagnosis->run;
    const Step *step = symptom->step;
    if (run_planned(run, PROBE_NODE) && pairs_ask_for_sockets(diagnosis))
        return true;
    int looks = 0;
    FOR_EACH (const Step, other, run->steps) {
        const Step *parent = other->probe->id == PROBE_LINKS ? run_step(run, other->parent) : NULL;
        looks += !parent || parent->probe == other->probe ? 0 : parent == step ? MAX_LOOKS : 1;
    }
    if (looks >= MAX_LOOKS || !run_planned(run, PROBE_LINKS) ||
        (step->probe->id == PROBE_LINKS && !*step->argument &&
         step->nodes <= run->thresholds.all_pairs_up_to))
        return false;
    GPtrArray *nodes = g_ptr_array_new();
    FOR_EACH (Node, node,
              step->nodes <= run->thresholds.all_pairs_up_to ? step->members : symptom->leads) {
        bool accused = nodes_contain(symptom->accused, node) && !node->lost;
        if ((accused || partners_is_usable(diagnosis, node)) &&
            partners_fits(diagnosis, nodes, node) &&
            (int)nodes->len < run->thresholds.all_pairs_up_to) {
            g_ptr_array_add(nodes, node);
            nodes_sort(nodes);
        }
    }
    return diagnosis_ask(
        diagnosis,
        (Experiment){&probe_kinds[PROBE_LINKS], nodes, .parent = step, .expects_failure = true}, 1);
}

static bool can_start(const Planner *planner, const Node *node)
{
    FOR_EACH (const Symptom, symptom, planner->inquiry->symptoms)
        if (step_remark(symptom->step, REMARK_TASK_FAILED, node->host))
            return true;
    return !node->lost;
}

/* The node with a good partner that it has not had yet. Returns whether there is one. */
static bool ask_with_partner(Planner *planner, const Node *node, const GPtrArray *tried)
{
    g_autoptr(GPtrArray) nodes = nodes_of(node, NULL);
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    FOR_EACH (Node, candidate, planner->cleared)
        if (!tried || !nodes_contain(tried, candidate))
            g_ptr_array_add(fresh, candidate);
    const Node *partner = partners_choose(planner->diagnosis, nodes, fresh);
    if (partner)
        ask(planner, nodes_of(node, partner), true);
    return partner;
}

/* Retests of two nodes in which it took part, however they ended. */
static GPtrArray *partners_so_far(const Planner *planner, const Node *node)
{
    GPtrArray *tried = g_ptr_array_new();
    FOR_EACH (const Step, step, planner->diagnosis->run->steps)
        if (step->kind == STEP_RETEST && step->members->len == 2 &&
            step_is_like(step, planner->inquiry->first) && nodes_contain(step->members, node))
            g_ptr_array_add(tried, step->members->pdata[step->members->pdata[0] == node]);
    nodes_sort(tried);
    return tried;
}

static void ask_about(Planner *planner, const Node *node)
{
    g_autoptr(GPtrArray) tried = partners_so_far(planner, node);
    if (planner->inquiry->first->nodes == 1)
        ask(planner, nodes_of(node, NULL), true);
    else if (tried->len <= ENOUGH_FAILURES)
        ask_with_partner(planner, node, tried);
}

/* Nodes of a failed run that have neither passed nor been accused. */
static GPtrArray *list_open(const Planner *planner)
{
    const Inquiry *inquiry = planner->inquiry;
    g_autoptr(GPtrArray) accused = g_ptr_array_new();
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    FOR_EACH_ITEM (const Observation, observation, inquiry->observations) {
        FOR_EACH (Node, node, observation->accused)
            g_ptr_array_add(accused, node);
        FOR_EACH (Node, node, observation->failed ? observation->nodes : NULL)
            g_ptr_array_add(members, node);
    }
    nodes_sort(accused);
    nodes_sort(members);
    GPtrArray *open = g_ptr_array_new();
    FOR_EACH (Node, node, members)
        if (!inquiry->location.cleared[node->index] && !nodes_contain(accused, node) &&
            partners_is_usable(planner->diagnosis, node))
            g_ptr_array_add(open, node);
    return open;
}

/* With no two nodes left to compare, each runs by itself: the accused, and another. */
static void ask_singly(Planner *planner)
{
    const Inquiry *inquiry = planner->inquiry;
    const Observation *first = (const Observation *)(void *)inquiry->observations->data;
    const GPtrArray *apart = first->accused ? first->accused : first->nodes;
    const Node *control =
        partners_choose(planner->diagnosis, apart, planner->diagnosis->run->cluster->nodes);
    FOR_EACH (const Node, node, control && apart->len <= GROUPS ? apart : NULL)
        if (can_start(planner, node))
            ask(planner, nodes_of(node, NULL), true);
    if (control && (planner->asked || !inquiry->location.passes))
        ask(planner, nodes_of(control, NULL), false);
}

/* First all together, which shows whether the fault left with the accused. After that in groups,
 * side by side, and at last each with a good partner. */
static void ask_about_open(Planner *planner)
{
    const Inquiry *inquiry = planner->inquiry;
    g_autoptr(GPtrArray) open = list_open(planner);
    bool in_one = inquiry->location.suspects->len && !inquiry->location.unlocated->len &&
                  inquiry->symptoms->len == 1;
    if (!planner->cleared->len && (open->len < 2 || inquiry->first->nodes == 1)) {
        if (inquiry->symptoms->len < ENOUGH_FAILURES)
            ask_singly(planner);
        return;
    }
    if (open->len <= MIN(planner->cleared->len, GROUPS) && (open->len == 1 || !in_one)) {
        FOR_EACH (const Node, node, open)
            ask_about(planner, node);
        return;
    }
    g_autoptr(GPtrArray) groups = partners_groups(planner->diagnosis, open, in_one ? 1 : GROUPS);
    FOR_EACH (GPtrArray, group, groups) {
        if (group->len > 1)
            ask(planner, g_ptr_array_ref(group), !in_one);
        else
            ask_about(planner, group->pdata[0]);
    }
}

static GPtrArray *two_quarters(const GPtrArray *nodes, guint one, guint other)
{
    GPtrArray *half = g_ptr_array_new();
    for (guint i = 0; i < nodes->len; i++)
        if (4 * i / nodes->len == one || 4 * i / nodes->len == other)
            g_ptr_array_add(half, nodes->pdata[i]);
    return half;
}

/* Every node has passed, so it takes some of them together, or it comes and goes. The whole run
 * again tells which. Then each two quarters of the smallest failure hold any pair in half of it. */
static void ask_about_unlocated(Planner *planner)
{
    const Inquiry *inquiry = planner->inquiry;
    const GPtrArray *smallest = NULL;
    FOR_EACH (const Observation, failure, inquiry->location.unlocated)
        smallest = !smallest || failure->nodes->len < smallest->len ? failure->nodes : smallest;
    if (!smallest)
        return;
    g_autoptr(GPtrArray) wholes = partners_groups(planner->diagnosis, smallest, 1);
    if (!inquiry->failed_again || smallest->len <= 2) {
        ask_each(planner, inquiry->failed_again ? NULL : wholes, true);
        return;
    }
    FOR_EACH (const GPtrArray, whole, wholes) {
        for (guint one = 0; one < 4; one++) {
            for (guint other = one + 1; other < 4; other++) {
                g_autoptr(GPtrArray) half = two_quarters(whole, one, other);
                if (half->len > 1)
                    ask(planner, g_steal_pointer(&half), true);
            }
        }
    }
}

/* The node was proven to have a fault of this code by another inquiry, or is about to be. */
static bool is_taken_up(GHashTable *taken_up, const Inquiry *inquiry, const Suspect *suspect)
{
    const Symptom *symptom = inquiry_symptom(inquiry, suspect->failures->pdata[0]);
    const Node *node = suspect->place.nodes->pdata[0];
    gpointer key = GSIZE_TO_POINTER((gsize)node->index * 64 + symptom->finding->code + 1);
    return !g_hash_table_add(taken_up, key);
}

static void ask_about_suspects(Planner *planner, GHashTable *taken_up)
{
    const Inquiry *inquiry = planner->inquiry;
    FOR_EACH (const Suspect, suspect, inquiry->location.suspects)
        if (suspect->place.kind == PLACE_NODE && !is_taken_up(taken_up, inquiry, suspect) &&
            !inquiry_confirms(inquiry, suspect) && planner->cleared->len &&
            can_start(planner, suspect->place.nodes->pdata[0]))
            ask_about(planner, suspect->place.nodes->pdata[0]);
}

static bool is_everywhere(const Inquiry *inquiry)
{
    const GPtrArray *suspects = inquiry->location.suspects;
    return suspects->len && ((const Suspect *)suspects->pdata[0])->place.kind == PLACE_EVERYWHERE;
}

/* Returns whether it is of no use to run its step on any nodes, or is seen to here. */
static bool plan(Diagnosis *diagnosis, const Inquiry *inquiry, GHashTable *taken_up)
{
    g_autoptr(GPtrArray) cleared = g_ptr_array_new();
    FOR_EACH (Node, node, diagnosis->run->cluster->nodes)
        if (inquiry->location.cleared[node->index])
            g_ptr_array_add(cleared, node);
    Planner planner = {diagnosis, inquiry, cleared, false};
    if (diagnosis->run->cluster->nodes->len == 1) {
        ask(&planner, nodes_of(diagnosis->run->cluster->nodes->pdata[0], NULL), true);
        return true;
    }
    if (!is_everywhere(inquiry) || inquiry->symptoms->len <= ENOUGH_FAILURES)
        ask_about_open(&planner);
    bool has_open = planner.asked;
    ask_about_suspects(&planner, taken_up);
    if (!planner.asked)
        ask_about_unlocated(&planner);
    if (!planner.asked && !inquiry->failed_again && !inquiry->location.passes)
        ask(&planner, g_ptr_array_ref(inquiry->first->members), true);
    return has_open || is_everywhere(inquiry) ||
           (inquiry->location.unlocated->len && !inquiry->passed_again);
}

/* One that no retest has shown again yet. A large retest may meet a link that the sweep did not. */
static const Symptom *fresh_standstill(const Inquiry *inquiry)
{
    const Symptom *first = inquiry->symptoms->pdata[0];
    if (may_be_a_link(first))
        return inquiry->failed_again ? NULL : first;
    const Symptom *found = NULL;
    FOR_EACH (const Symptom, symptom, inquiry->symptoms) {
        if (!may_be_a_link(symptom) || symptom->step->nodes <= 2)
            continue;
        if (found)
            return NULL;
        found = symptom;
    }
    return found;
}

void retests_ask(Diagnosis *diagnosis, const GPtrArray *inquiries)
{
    g_autoptr(GHashTable) taken_up = g_hash_table_new(NULL, NULL);
    CodeSet everywhere = 0;
    bool waiting = false;
    FOR_EACH (const Inquiry, inquiry, inquiries) {
        const Symptom *first = inquiry->symptoms->pdata[0];
        CodeSet code = CODE_BIT(first->finding->code);
        const Symptom *standstill = fresh_standstill(inquiry);
        waiting = waiting || (standstill && ask_about_network(diagnosis, standstill));
        bool needless = (everywhere & code) || (waiting && (standstill || may_be_a_link(first)));
        if (needless || plan(diagnosis, inquiry, taken_up))
            g_ptr_array_add(diagnosis->unsettled, (gpointer)inquiry->first);
        everywhere |= is_everywhere(inquiry) ? code : 0;
    }
}
