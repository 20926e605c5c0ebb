/* The links rules on simulated clusters, with the retests that they ask for. */
#include "common/schedule.h"
#include "common/statistics.h"
#include "diagnose/engine/speeds.h"
#include "history/baseline.h"
#include "tests/unit/model.h"

#include <math.h>
#include <stdlib.h>

enum { NODES = 1000, ROUNDS = 8, PER_SWITCH = 32, SEEDS = 10 };

typedef bool IsSlow(int a, int b);

static GRand *dice;

static double noisy(double value)
{
    double normal = sqrt(-2 * log(1 - g_rand_double(dice))) * cos(2 * G_PI * g_rand_double(dice));
    return value * (1 + 0.1 * normal);
}

static void measure(Run *run, Node *a, Node *b, IsSlow *is_slow, bool alone)
{
    Pair *pair = cluster_pair(run->cluster, a, b);
    bool slow = is_slow((int)pair->a->index, (int)pair->b->index);
    pair_note(pair, TRANSPORT_MPI, a, REACH_ALL, (int)run->steps->len);
    for (int i = 0; i < PAIR_SPEEDS; i++)
        speed_add(&pair->speeds[i], noisy(slow ? 500 : 1000), alone);
}

/* The argument lists pairs by their places among the experiment's nodes: "pairs=0-1,0-2". */
static void grant(Run *run, const Experiment *experiment, IsSlow *is_slow)
{
    const Step *step = add_experiment(run, experiment);
    for (char *at = strchr(step->argument, '='); *at == '=' || *at == ',';) {
        Node *a = step->members->pdata[strtol(at + 1, &at, 10)];
        Node *b = step->members->pdata[strtol(at + 1, &at, 10)];
        measure(run, a, b, is_slow, step->alone);
    }
}

/* The problems that are left once no more experiments are wanted. */
static const char *investigate(IsSlow *is_slow, guint32 seed)
{
    dice = g_rand_new_with_seed(seed);
    g_autoptr(Run) run = run_on("n[0-999]");
    gpointer *nodes = run->cluster->nodes->pdata;
    FOR_EACH (Node, node, run->cluster->nodes)
        node->leaf_switch = say("s%u", node->index / PER_SWITCH);
    add_step(run, PROBE_LINKS, "n[0-999]", 1);
    for (int i = 0; i < NODES * ROUNDS; i++) {
        int partner = schedule_partner(NODES, ROUNDS, 0, i / NODES, i % NODES);
        if (partner > i % NODES)
            measure(run, nodes[i % NODES], nodes[partner], is_slow, false);
    }
    const char *found = NULL;
    for (int wave = 0; !found; wave++) {
        assert_true(wave < 12);
        g_autoptr(Diagnosis) diagnosis = diagnose(run);
        FOR_EACH_ITEM (const Experiment, experiment, diagnosis->experiments)
            grant(run, experiment, is_slow);
        found = diagnosis->experiments->len ? NULL : say_problems(diagnosis);
    }
    g_rand_free(dice);
    return found;
}

static bool nothing(int a, int b)
{
    return false;
}

static bool one_node(int a, int b)
{
    return a == 333 || b == 333;
}

static bool one_link(int a, int b)
{
    return a == 40 && b == schedule_partner(NODES, ROUNDS, 0, 2, 40);
}

static bool one_switch(int a, int b)
{
    return a / PER_SWITCH == 7 || b / PER_SWITCH == 7;
}

TEST(half_speed_is_laid_at_a_node_a_link_or_a_switch_and_noise_at_nobody)
{
    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        assert_string_equal(investigate(nothing, seed), "");
        assert_string_equal(investigate(one_node, seed), "slow-node n333 (drain)");
        assert_string_equal(investigate(one_link, seed),
                            say("slow-link n[40,%d]", schedule_partner(NODES, ROUNDS, 0, 2, 40)));
        assert_string_equal(investigate(one_switch, seed), "slow-link n[224-255]");
    }
}

static SpeedState test_against(BaselineLimits limits, double level)
{
    Expectation history = {limits.usual, limits.floor};
    Speed speed = {0};
    do {
        speed_add(&speed, noisy(level), speed.best > 0);
        speed.state = SPEED_FINE;
        speed_hold_to(&speed, REFERENCE_HISTORY, history);
    } while (speed.state == SPEED_SUSPECT);
    return speed.state;
}

TEST(a_year_of_healthy_nights_on_2000_nodes_raises_under_one_alarm_a_month)
{
    dice = g_rand_new_with_seed(1);
    g_autoptr(json_t) settings = settings_new();
    BaselineTerms terms = {(guint)field_int(settings, "nightly.learning_nights"),
                           field_number(settings, "thresholds.slow_below"), 1};
    int alarms = 0;
    int caught = 0;
    for (int series = 0; series < 2000 * 4; series++) {
        g_autoptr(GArray) values = values_new();
        BaselineLimits limits = {0};
        for (int night = 0; night < 365; night++) {
            alarms += test_against(limits, 100) == SPEED_SLOW;
            double value = noisy(100);
            if (night < BASELINE_VALUES) {
                values_add(values, value);
                limits = baseline_limits(values, "link_mb_per_s", terms);
            }
        }
        caught += test_against(limits, 50) == SPEED_SLOW;
    }
    print_message("# %d false alarms; %d of 8000 halved speeds caught\n", alarms, caught);
    assert_true(alarms < 12 && caught > 7800);
    g_rand_free(dice);
}

TEST(a_schedule_holds_every_pair_once_in_disjoint_rounds)
{
    for (int nodes = 2; nodes <= 70; nodes++) {
        for (int rounds = 1; rounds <= schedule_all_rounds(nodes); rounds++) {
            g_autofree bool *met = g_new0(bool, nodes *nodes);
            int meetings = 0;
            for (int i = 0; i < rounds * nodes; i++) {
                int partner = schedule_partner(nodes, rounds, 7919 * rounds, i / nodes, i % nodes);
                if (partner < 0)
                    continue;
                assert_int_equal(schedule_partner(nodes, rounds, 7919 * rounds, i / nodes, partner),
                                 i % nodes);
                assert_false(partner == i % nodes || met[i % nodes * nodes + partner]);
                met[i % nodes * nodes + partner] = true;
                meetings++;
            }
            assert_int_equal(meetings, rounds * (nodes - nodes % 2));
        }
    }
}

RUN_TESTS(CASE(half_speed_is_laid_at_a_node_a_link_or_a_switch_and_noise_at_nobody),
          CASE(a_year_of_healthy_nights_on_2000_nodes_raises_under_one_alarm_a_month),
          CASE(a_schedule_holds_every_pair_once_in_disjoint_rounds))
