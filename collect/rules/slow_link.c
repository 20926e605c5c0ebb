/* slow-link; slow-node where most links of one node are slow; and the regression of links. */
#include "collect/phrases.h"
#include "collect/rules/rules.h"

/* Of one culprit's pairs: how many get a first retest, and how many the full number. */
enum { SCREENED_PAIRS = 6, PROVEN_PAIRS = 3, MAX_RETEST_PAIRS = 64, REPEATS = 3, CONTROLS = 2 };

typedef struct {
    const Cluster *cluster;
    GPtrArray *nodes;
    GPtrArray *once;
    GPtrArray *repeated;
    GPtrArray *broken; /* pairs that no step may span */
} Retest;

static SpeedState state_of(const Pair *pair)
{
    return speeds_state(pair->speeds, PAIR_SPEEDS);
}

static PairVerdict test_speed(const Pair *pair, const void *unused)
{
    (void)unused;
    return state_of(pair) >= SPEED_NOISY ? PAIR_BAD : state_of(pair) ? PAIR_GOOD : PAIR_UNKNOWN;
}

static bool would_hold(const Retest *retest, const Pair *added, const Node *node)
{
    return node == added->a || node == added->b || g_ptr_array_find(retest->nodes, node, NULL);
}

static bool enlist(Retest *retest, GPtrArray *list, Pair *pair)
{
    FOR_EACH (const Pair, broken, retest->broken)
        if (would_hold(retest, pair, broken->a) && would_hold(retest, pair, broken->b))
            return false;
    g_ptr_array_add(list, pair);
    if (!g_ptr_array_find(retest->nodes, pair->a, NULL))
        g_ptr_array_add(retest->nodes, pair->a);
    if (!g_ptr_array_find(retest->nodes, pair->b, NULL))
        g_ptr_array_add(retest->nodes, pair->b);
    return true;
}

/* Returns whether the culprit is proven. If not, enlists the pairs that would decide it. */
static bool weigh(Retest *retest, const Culprit *culprit)
{
    guint count = culprit->pairs->len;
    guint screened = 0;
    guint settled = 0;
    guint slow = 0;
    FOR_EACH (const Pair, pair, culprit->pairs) {
        screened += pair->speeds[PAIR_OUT].retests > 0;
        settled += state_of(pair) != SPEED_SUSPECT;
        slow += state_of(pair) >= SPEED_REGRESSED;
    }
    bool screening = screened < MIN(count, SCREENED_PAIRS);
    if (!screening && slow >= MIN(count, 2))
        return true;
    guint wanted =
        screening ? SCREENED_PAIRS - screened : PROVEN_PAIRS - MIN(settled, PROVEN_PAIRS);
    FOR_EACH (Pair, pair, culprit->pairs)
        if (wanted && state_of(pair) == SPEED_SUSPECT &&
            screening == (pair->speeds[PAIR_OUT].retests == 0) &&
            retest->once->len + REPEATS * retest->repeated->len < MAX_RETEST_PAIRS)
            wanted -= enlist(retest, screening ? retest->once : retest->repeated, pair);
    return false;
}

static void enlist_controls(Retest *retest)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Pair, pair, retest->repeated)
        g_hash_table_insert(wanted, (gpointer)pair->speeds->kind, GINT_TO_POINTER(CONTROLS));
    FOR_EACH (Pair, pair, retest->cluster->pairs) {
        int left = GPOINTER_TO_INT(g_hash_table_lookup(wanted, pair->speeds->kind));
        if (left && test_speed(pair, NULL) == PAIR_GOOD && enlist(retest, retest->repeated, pair))
            g_hash_table_insert(wanted, (gpointer)pair->speeds->kind, GINT_TO_POINTER(left - 1));
    }
}

static int compare_places(gconstpointer a, gconstpointer b)
{
    return (int)(*(Node *const *)a)->index - (int)(*(Node *const *)b)->index;
}

static void append_pairs(GString *text, const Retest *retest, const GPtrArray *pairs)
{
    FOR_EACH (const Pair, pair, pairs) {
        guint a = 0;
        guint b = 0;
        g_ptr_array_find(retest->nodes, pair->a, &a);
        g_ptr_array_find(retest->nodes, pair->b, &b);
        g_string_append_printf(text, "%s%u-%u", text->len ? "," : "pairs=", a, b);
    }
}

/* Suspects and controls take turns, so that a passing disturbance hits both. */
static void wish_for(Judge *judge, Retest *retest)
{
    enlist_controls(retest);
    g_ptr_array_sort(retest->nodes, compare_places);
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    FOR_EACH (const Node, node, retest->nodes)
        hostlist_add(hosts, node->host);
    g_autoptr(GString) argument = g_string_new(NULL);
    append_pairs(argument, retest, retest->once);
    for (int repeat = 0; repeat < REPEATS; repeat++)
        append_pairs(argument, retest, retest->repeated);
    judge_wish(judge, "links", hosts, say("%s", argument->str))->repeatable = true;
}

static void report(Judge *judge, const Culprit *culprit)
{
    const Pair *pair = culprit->pairs->pdata[0];
    FOR_EACH (const Pair, each, culprit->pairs)
        pair = state_of(each) > state_of(pair) ? each : pair;
    const Speed *speed = pair->speeds;
    while (speed->state != state_of(pair))
        speed++;
    bool latency = speed == &pair->speeds[PAIR_TRIPS];
    bool regressed = speed->state == SPEED_REGRESSED;
    bool of_node = culprit->kind == CULPRIT_NODE;
    Finding *finding = judge_add_culprit(judge,
                                         regressed ? "regression"
                                         : of_node ? "slow-node"
                                                   : "slow-link",
                                         SEVERITY_WARN, culprit);
    double value = latency ? 1 / speed->best : speed->best;
    double usual = latency ? 1 / speed->usual : speed->usual;
    finding->probe = "links";
    finding->summary =
        say("%s %s is %s %s at best, where %s %s: %s times worse.",
            latency ? "Latency" : "Bandwidth", say_culprit(culprit), say_number(value),
            latency ? "us" : "MB/s", regressed ? "it used to be" : "comparable pairs have",
            say_number(usual), say_number(speed->usual / speed->best));
    set_number(finding->evidence, latency ? "latency_us" : "mb_per_s", value);
    set_number(finding->evidence, "usual", usual);
    finding->advice = of_node ? say("check the speed that %s's adapter and switch port agreed on, "
                                    "the cable, and any traffic shaping.",
                                    culprit->name)
                              : "check the ports and cables on that route, and what else uses it.";
    finding->retest = of_node ? RETEST_ISOLATED : RETEST_CONFIRMED;
}

static PairVerdict test_cleared(const Pair *pair, const void *unused)
{
    (void)unused;
    return state_of(pair) == SPEED_CLEARED ? PAIR_BAD : PAIR_GOOD;
}

static void note_doubts(Judge *judge, const GPtrArray *doubts)
{
    if (doubts->len)
        judge_not_checked(
            judge, "links",
            say("The speed %s%s: it looked low, but was too noisy to judge.",
                say_culprit(doubts->pdata[0]),
                doubts->len > 1 ? say(", and in %u more places", doubts->len - 1) : ""));
    g_autoptr(GPtrArray) cleared = culprits_find(judge->cluster, test_cleared, NULL);
    const Culprit *first = cleared->len ? cleared->pdata[0] : NULL;
    if (first && first->kind == CULPRIT_NODE && first->pairs->len > 2)
        judge_not_checked(judge, "links",
                          say("Why %s was slow at first, and not on retest: noise, or an "
                              "intermittent fault.",
                              first->name));
}

/* Latency depends on where ranks run, so it cannot be compared among nodes that bind differently.
 */
static bool may_be_binding(const Judge *judge, const Culprit *culprit)
{
    FOR_EACH (const Pair, pair, culprit->pairs)
        if (speeds_state(pair->speeds, PAIR_TRIPS) >= SPEED_REGRESSED)
            return false;
    return judge_find(judge, "binding-overlap") || judge_find(judge, "binding-mismatch");
}

void rule_slow_link(Judge *judge)
{
    g_autoptr(GPtrArray) culprits = culprits_find(judge->cluster, test_speed, NULL);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GPtrArray) once = g_ptr_array_new();
    g_autoptr(GPtrArray) repeated = g_ptr_array_new();
    g_autoptr(GPtrArray) broken = g_ptr_array_new();
    g_autoptr(GPtrArray) doubts = g_ptr_array_new();
    Retest retest = {judge->cluster, nodes, once, repeated, broken};
    FOR_EACH (Pair, pair, judge->cluster->pairs)
        if (pair_reach(pair) > REACH_ALL)
            g_ptr_array_add(broken, pair);
    FOR_EACH (Culprit, culprit, culprits) {
        if (weigh(&retest, culprit) && !may_be_binding(judge, culprit))
            report(judge, culprit);
        else
            g_ptr_array_add(doubts, culprit);
    }
    note_doubts(judge, doubts);
    if (nodes->len)
        wish_for(judge, &retest);
}
