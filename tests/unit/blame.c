/* Who is named: where failures are located, what a cause absorbs, and what retests settle. */
#include "diagnose/network/pairs.h"
#include "tests/unit/model.h"

#define EIGHT "n[1-8]"

/* Of two nodes, by their numbers from 0, the lower one first. */
typedef bool Fails(guint a, guint b);

enum { PER_SWITCH = 4 };

/* Tests all pairs of 16 nodes on four switches, and tells the places as "kind name hosts;". */
static const char *places_of(Fails *fails)
{
    g_autoptr(Run) run = run_on("n[0-15]");
    g_autoptr(GArray) observations = observations_new();
    FOR_EACH (Node, a, run->cluster->nodes) {
        a->leaf_switch = say("s%u", a->index / PER_SWITCH);
        FOR_EACH (Node, b, run->cluster->nodes)
            if (a->index < b->index)
                observations_add(observations, cluster_pair(run->cluster, a, b),
                                 fails(a->index, b->index));
    }
    g_auto(Location) location = locate(run->cluster, observations, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH (const Suspect, suspect, location.suspects) {
        const Place *place = &suspect->place;
        g_string_append(text, place_names[place->kind]);
        if (place->name)
            g_string_append_printf(text, " %s", place->name);
        if (place->nodes)
            g_string_append_printf(text, " %s", say_nodes(place->nodes));
        FOR_EACH (const GPtrArray, group, place->groups)
            g_string_append_printf(text, " %s", say_nodes(group));
        g_string_append_c(text, ';');
    }
    assert_int_equal(location.unlocated->len, 0);
    return intern(text->str);
}

static bool nowhere(guint a, guint b)
{
    return false;
}

static bool at_node(guint a, guint b)
{
    return a == 5 || b == 5;
}

static bool at_pair(guint a, guint b)
{
    return a == 2 && b == 9;
}

static bool at_switch(guint a, guint b)
{
    return a / PER_SWITCH == 3 || b / PER_SWITCH == 3;
}

static bool at_uplink(guint a, guint b)
{
    return (a / PER_SWITCH == 3) != (b / PER_SWITCH == 3);
}

static bool across_cut(guint a, guint b)
{
    return a < 10 && b >= 10;
}

static bool everywhere(guint a, guint b)
{
    return true;
}

static bool at_three_places(guint a, guint b)
{
    return at_uplink(a, b) || at_node(a, b) || at_pair(a, b);
}

static bool at_switch_and_every_other_node(guint a, guint b)
{
    return at_switch(a, b) || a % 2 || b % 2;
}

TEST(each_kind_of_place_is_located)
{
    assert_string_equal(places_of(nowhere), "");
    assert_string_equal(places_of(at_node), "node n5;");
    assert_string_equal(places_of(at_pair), "link n[2,9];");
    assert_string_equal(places_of(at_switch), "switch s3 n[12-15];");
    assert_string_equal(places_of(at_uplink), "uplink s3 n[12-15];");
    assert_string_equal(places_of(across_cut), "cut n[0-9] n[10-15];");
    assert_string_equal(places_of(everywhere), "all;");
}

TEST(one_place_does_not_hide_another)
{
    assert_string_equal(places_of(at_three_places), "uplink s3 n[12-15];node n5;link n[2,9];");
    assert_null(strstr(places_of(at_switch_and_every_other_node), "switch"));
}

TEST(one_discarded_packet_on_another_node_does_not_absorb_a_hang)
{
    g_autoptr(Run) run = run_on(EIGHT);
    describe_nodes(run);
    raise_counter(node_of(run, "n7"), add_port(node_of(run, "n7"), "mlx5_0:1"), "link_downed", 1);
    Step *step = hang(add_step(run, PROBE_BCAST, EIGHT, 1));
    assert_problems(run, "hang; link-errors n7");
    thread_of(step, 1)->outside_mpi = true;
    assert_problems(run, "hang n2; link-errors n7");
}

TEST(a_dead_link_absorbs_a_hang_only_of_steps_that_span_it_and_never_a_segfault)
{
    g_autoptr(Run) run = run_on(EIGHT);
    Step *links = add_step(run, PROBE_LINKS, EIGHT, 1);
    note_both_ways(pair_of(run, "n2", "n7"), links, REACH_NOTHING);
    note_other_pairs(run, links, REACH_ALL);
    hang(add_step(run, PROBE_BCAST, EIGHT, 1));
    assert_problems(run, "dead-link n[2,7]");
    hang(add_step(run, PROBE_NOTIFY, "n[1-4]", 1));
    assert_problems(run, "dead-link n[2,7]; hang");
    crash(add_step(run, PROBE_THREADS, EIGHT, 1), 1);
    assert_problems(run, "crash n2; dead-link n[2,7]; hang");
}

TEST(cma_denied_absorbs_corruption_on_its_own_node_and_on_no_other)
{
    g_autoptr(Run) run = run_on(EIGHT);
    describe_nodes(run);
    node_of(run, "n2")->setup.cma_error = "Operation not permitted";
    Step *step = add_step(run, PROBE_BCAST, EIGHT, 2);
    Fault *fault = add_fault(step, CODE_CORRUPTION, 9);
    assert_problems(run, "cma-denied n2; corruption n5");
    fault->rank = &step->ranks[3];
    assert_problems(run, "cma-denied n2");
}

TEST(a_suspect_is_drained_once_the_fault_followed_it_and_left_with_it)
{
    g_autoptr(Run) run = run_on(EIGHT);
    crash(add_step(run, PROBE_BCAST, EIGHT, 1), 2);
    assert_problems(run, "crash n3");
    add_retest(run, PROBE_BCAST, "n[1-2,4-8]", 1);
    assert_problems(run, "crash n3");
    crash(add_retest(run, PROBE_BCAST, "n[1,3]", 1), 1);
    assert_problems(run, "crash n3 (drain)");
}

TEST(a_suspect_is_no_longer_named_once_a_retest_without_it_showed_the_fault)
{
    g_autoptr(Run) run = run_on(EIGHT);
    thread_of(hang(add_step(run, PROBE_BCAST, EIGHT, 1)), 2)->iteration--;
    assert_problems(run, "hang n3");
    hang(add_retest(run, PROBE_BCAST, "n[1-2,4-8]", 1));
    assert_problems(run, "hang");
}

TEST(a_suspect_is_no_longer_named_once_other_nodes_failed_though_some_passed)
{
    g_autoptr(Run) run = run_on(EIGHT);
    thread_of(hang(add_step(run, PROBE_BCAST, EIGHT, 1)), 2)->iteration--;
    add_retest(run, PROBE_BCAST, "n[1-2,4]", 1);
    assert_problems(run, "hang n3");
    hang(add_retest(run, PROBE_BCAST, "n[5-8]", 1));
    assert_problems(run, "hang");
}

TEST(a_crash_that_moves_with_the_ranks_number_names_nobody)
{
    g_autoptr(Run) run = run_on(EIGHT);
    crash(add_step(run, PROBE_BCAST, EIGHT, 1), 2);
    crash(add_retest(run, PROBE_BCAST, "n[1-2,4-8]", 1), 2);
    assert_problems(run, "crash");
}

static void crash_everywhere(Step *step)
{
    for (int rank = 0; rank < step->rank_count; rank += step->ranks_per_node)
        crash(step, rank);
}

TEST(a_crash_on_every_node_names_and_drains_no_node)
{
    g_autoptr(Run) run = run_on(EIGHT);
    crash_everywhere(add_step(run, PROBE_BCAST, EIGHT, 2));
    for (int round = 0, wanted = 1; wanted; round++) {
        assert_true(round < 8);
        g_autoptr(Diagnosis) diagnosis = diagnose(run);
        assert_string_equal(say_problems(diagnosis), "crash");
        assert_int_equal(diagnosis->set_aside->len, 0);
        FOR_EACH_ITEM (const Experiment, experiment, diagnosis->experiments) {
            Step *retest = add_experiment(run, experiment);
            if (!retest->probe->without_mpi)
                crash_everywhere(retest);
        }
        wanted = (int)diagnosis->experiments->len;
        if (!wanted)
            assert_int_equal(diagnosis_find(diagnosis, CODE_CRASH)->place.kind, PLACE_EVERYWHERE);
    }
}

RUN_TESTS(CASE(each_kind_of_place_is_located), CASE(one_place_does_not_hide_another),
          CASE(one_discarded_packet_on_another_node_does_not_absorb_a_hang),
          CASE(a_dead_link_absorbs_a_hang_only_of_steps_that_span_it_and_never_a_segfault),
          CASE(cma_denied_absorbs_corruption_on_its_own_node_and_on_no_other),
          CASE(a_suspect_is_drained_once_the_fault_followed_it_and_left_with_it),
          CASE(a_suspect_is_no_longer_named_once_a_retest_without_it_showed_the_fault),
          CASE(a_suspect_is_no_longer_named_once_other_nodes_failed_though_some_passed),
          CASE(a_crash_that_moves_with_the_ranks_number_names_nobody),
          CASE(a_crash_on_every_node_names_and_drains_no_node))
