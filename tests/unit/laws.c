/* The laws of verdicts, on seeded sweeps. LAW_SEEDS may give a range of other seeds. */
#include "report/result_json.h"
#include "tests/unit/sweep.h"

static GRand *dice;

static int roll(int least, int most)
{
    return g_rand_int_range(dice, least, most + 1);
}

static const char *draw_range(int nodes)
{
    int first = roll(1, nodes);
    return say("n[%d-%d]", first, roll(0, 2) ? first : roll(first, nodes));
}

/* Of a kind that the sweep does not have yet. */
static void add_any_fault(Sweep *sweep, int nodes)
{
    const char **kinds[] = {&sweep->slow,        &sweep->slow_cpu,    &sweep->slow_cut,
                            &sweep->split,       &sweep->unreachable, &sweep->lossy_pair,
                            &sweep->flapping,    &sweep->cma_denied,  &sweep->crashing,
                            &sweep->three_gpus,  &sweep->no_metric,   &sweep->check_fails,
                            &sweep->check_absent};
    const char **kind = NULL;
    do
        kind = kinds[roll(0, G_N_ELEMENTS(kinds) - 1)];
    while (*kind);
    int first = roll(2, nodes - 1);
    if (kind == &sweep->lossy_pair)
        *kind = say("n[%d,%d]", roll(1, first), roll(first + 1, nodes));
    else if (kind == &sweep->split || kind == &sweep->slow_cut)
        *kind = say("n[%d-%d]", first, nodes);
    else
        *kind = draw_range(nodes);
}

static Sweep draw(int nodes)
{
    Sweep sweep = {say("n[1-%d]", nodes), .port_mb_per_s = 1250};
    for (int faults = roll(0, 2); faults > 0; faults--)
        add_any_fault(&sweep, nodes);
    return sweep;
}

static const char *statuses_of(Sweep sweep)
{
    g_autoptr(Run) run = sweep_run(&sweep);
    g_autoptr(Diagnosis) diagnosis = diagnose(run);
    if (getenv("LAW_SEEDS"))
        print_message("# %s %s\n", say_statuses(diagnosis->result), say_problems(diagnosis));
    return say_statuses(diagnosis->result);
}

typedef bool Law(int nodes);

static void hold(Law *law)
{
    unsigned first = 1;
    unsigned last = 400;
    const char *range = getenv("LAW_SEEDS");
    if (range) {
        char *rest = NULL;
        first = last = (unsigned)strtoul(range, &rest, 10);
        last = *rest ? (unsigned)strtoul(rest + 1, NULL, 10) : last;
    }
    const char *broken = "";
    for (unsigned seed = first; seed <= last; seed++) {
        dice = g_rand_new_with_seed(seed);
        if (!law(roll(4, 12)))
            broken = say("%s %u", broken, seed);
        g_rand_free(dice);
    }
    assert_string_equal(broken, "");
}

static bool makes_no_new_pass(const char *before, const char *after)
{
    for (; *before; before++, after++)
        if (*after == 'p' && *before != 'p')
            return false;
    return true;
}

static bool less_evidence_passes_nobody(int nodes)
{
    Sweep whole = draw(nodes);
    Sweep less = whole;
    switch (roll(0, 3)) {
    case 0:
        less.no_retests = true;
        break;
    case 1:
        less.most_rounds = roll(1, 3);
        break;
    case 2:
        less.damaged = draw_range(nodes);
        break;
    default:
        less.most_rounds = roll(1, 3);
        less.ending = roll(CANCELLED, ENDINGS - 1);
    }
    const char *before = statuses_of(whole);
    return makes_no_new_pass(before, statuses_of(less));
}

static bool a_further_fault_passes_nobody(int nodes)
{
    Sweep sweep = draw(nodes);
    const char *before = statuses_of(sweep);
    add_any_fault(&sweep, nodes);
    /* One fault of links can hide another, and leave the very facts of a cluster without it. */
    int of_links =
        !!sweep.slow + !!sweep.slow_cut + !!sweep.split + !!sweep.unreachable + !!sweep.lossy_pair;
    return of_links > 1 || makes_no_new_pass(before, statuses_of(sweep));
}

static bool no_faulty_node_passes(int nodes)
{
    Sweep sweep = draw(nodes);
    add_any_fault(&sweep, nodes);
    sweep.most_rounds = roll(0, 4);
    const char *statuses = statuses_of(sweep);
    const char *const lists[] = {sweep.slow,     sweep.unreachable, sweep.flapping,
                                 sweep.crashing, sweep.check_fails, sweep.check_absent};
    for (int node = 0; node < nodes; node++)
        for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
            if (statuses[node] == 'p' && is_in(lists[i], &(Node){.host = say("n%d", node + 1)}))
                return false;
    return true;
}

/* What `report`, `diff` and nightly's ledger read back is what `run` and `certify` decided. */
static bool the_same_facts_give_the_same_verdicts(int nodes)
{
    Sweep sweep = draw(nodes);
    g_autoptr(Run) run = sweep_run(&sweep);
    g_autoptr(Diagnosis) first = diagnose(run);
    g_autoptr(Diagnosis) second = diagnose(run);
    g_autoptr(json_t) written = json_pack("{so}", "nodes", nodes_to_json(first->result));
    g_autoptr(Result) read = result_new();
    result_read(read, written);
    g_autoptr(json_t) reread = nodes_to_json(read);
    g_autoptr(json_t) again = nodes_to_json(second->result);
    return say_problems(first) == say_problems(second) && json_equal(reread, again);
}

TEST(taking_evidence_away_never_makes_a_pass)
{
    hold(less_evidence_passes_nobody);
}

TEST(a_further_fault_never_makes_a_pass)
{
    hold(a_further_fault_passes_nobody);
}

TEST(a_node_with_a_fault_never_passes)
{
    hold(no_faulty_node_passes);
}

TEST(a_verdict_is_made_once_and_read_back_whole)
{
    hold(the_same_facts_give_the_same_verdicts);
}

RUN_TESTS(CASE(taking_evidence_away_never_makes_a_pass), CASE(a_further_fault_never_makes_a_pass),
          CASE(a_node_with_a_fault_never_passes), CASE(a_verdict_is_made_once_and_read_back_whole))
