/* From measurements, through the real rules, to certificates, drains, news and baselines. */
#include "history/baseline.h"
#include "history/certificate.h"
#include "history/combine.h"
#include "history/follow_up.h"
#include "history/policy.h"
#include "tests/unit/sweep.h"

#include "common/value_read.h"

typedef struct {
    GHashTable *by_host;
    GPtrArray *candidates;
    int runs;
} Roster;

static Roster roster_of(const char *list, bool drained)
{
    Roster roster = {g_hash_table_new(NULL, NULL), g_ptr_array_new()};
    g_autoptr(GPtrArray) hosts = hostlist_expand(list, NULL);
    FOR_EACH (const char, host, hosts) {
        Candidate *candidate = keep(g_new(Candidate, 1));
        *candidate = (Candidate){host, .due = true, .to_release = drained};
        g_ptr_array_add(roster.candidates, candidate);
        g_hash_table_insert(roster.by_host, (gpointer)host, candidate);
    }
    keep(roster.by_host);
    keep(roster.candidates);
    return roster;
}

/* A letter for each candidate: open, passed or failed. */
static const char *take(Roster *roster, const Result *result, int first_number)
{
    certificate_take(roster->by_host, (CertifyRun){"run", ++roster->runs, first_number, result});
    const char *letters = "";
    FOR_EACH (const Candidate, candidate, roster->candidates)
        letters = say("%s%c", letters, "opf"[candidate->status]);
    return letters;
}

static const char *certify(Sweep sweep, bool drained)
{
    Roster roster = roster_of(sweep.hosts, drained);
    return take(&roster, result_of(sweep), 1);
}

static const char *drains_of(Sweep sweep)
{
    g_autoptr(GPtrArray) drains = policy_list_drains(result_of(sweep));
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    FOR_EACH (const NodeVerdict, verdict, drains)
        hostlist_add(hosts, verdict->host);
    return say_hosts(hosts);
}

TEST(a_sound_cluster_is_certified_and_released)
{
    assert_string_equal(certify((Sweep){"n[1-4]", .port_mb_per_s = 1250}, true), "pppp");
    assert_string_equal(certify((Sweep){"n[1-2]", .expected_mb_per_s = 1000}, true), "pp");
    assert_string_equal(certify((Sweep){"n[1-4]"}, false), "pppp");
}

TEST(a_suspicion_that_retests_did_not_settle_is_incomplete_and_names_its_node)
{
    const Sweep cut_short[] = {
        {"n[1-6]", .slow = "n3", .no_retests = true},
        {"n[1-6]", .slow = "n3", .no_retests = true, .ending = CANCELLED},
        {"n[1-6]", .slow = "n3", .no_retests = true, .ending = KILLED},
        {"n[1-6]", .slow = "n3", .no_retests = true, .ending = RETEST_LOST},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cut_short); i++) {
        const Result *result = result_of(cut_short[i]);
        const Finding *first = result->findings->pdata[0];
        assert_int_equal(first->code, CODE_INCOMPLETE);
        assert_string_equal(say_hosts(first->hosts), "n3");
        assert_int_equal(result_node(result, "n3")->status, NODE_UNKNOWN);
        assert_string_equal(drains_of(cut_short[i]), "");
    }
    assert_string_equal(drains_of((Sweep){"n[1-6]", .slow = "n3"}), "n3");
}

TEST(a_run_that_did_not_end_in_order_certifies_nobody)
{
    for (Ending ending = CANCELLED; ending < ENDINGS; ending++)
        assert_string_equal(certify((Sweep){"n[1-4]", .ending = ending}, false), "oooo");
}

TEST(a_slow_node_beside_one_good_one_stays_drained)
{
    assert_null(strchr(certify((Sweep){"n[3-4]", .slow = "n3"}, true), 'p'));
    assert_null(strchr(certify((Sweep){"n[3-4]", .slow = "n3", .port_mb_per_s = 1250}, true), 'p'));
}

TEST(adapters_that_are_all_slow_are_below_their_ports_rate)
{
    Sweep sweep = {"n[1-4]", .slow = "n[1-4]", .port_mb_per_s = 1250};
    assert_int_equal(((Finding *)result_of(sweep)->findings->pdata[0])->code, CODE_BELOW_EXPECTED);
    assert_string_equal(certify(sweep, true), "oooo");
    assert_string_equal(drains_of(sweep), "");
}

TEST(a_speed_that_was_held_to_nothing_releases_no_node_and_says_what_to_set)
{
    Roster roster = roster_of("n[1-4]", true);
    assert_string_equal(take(&roster, result_of((Sweep){"n[1-4]"}), 1), "oooo");
    const Candidate *first = roster.candidates->pdata[0];
    assert_contains(first->why, "1000 MB/s");
    assert_contains(first->why, "link_bandwidth in [expected]");
    assert_false(first->due);
}

TEST(a_count_that_is_short_or_missing_is_a_finding)
{
    assert_string_equal(certify((Sweep){"n[1-4]", .three_gpus = "n2"}, false), "pfpp");
    assert_string_equal(certify((Sweep){"n[1-2]", .three_gpus = "n2"}, false), "of");
    assert_string_equal(certify((Sweep){"n[1-4]", .no_metric = "n4"}, false), "pppf");
}

TEST(a_check_that_fails_everywhere_passes_and_drains_nobody)
{
    Sweep sweep = {"n[1-4]", .check_fails = "n[1-4]"};
    assert_string_equal(say_statuses(result_of(sweep)), "uuuu");
    assert_string_equal(drains_of(sweep), "");
}

TEST(a_check_that_cannot_start_drains_nobody)
{
    assert_string_equal(drains_of((Sweep){"n[1-4]", .check_absent = "n2"}), "");
    assert_string_equal(drains_of((Sweep){"n[1-4]", .check_fails = "n2"}), "n2");
}

TEST(a_damaged_record_withholds_its_nodes_pass)
{
    assert_int_equal(certify((Sweep){"n[1-6]", .damaged = "n2"}, false)[1], 'o');
}

TEST(a_wide_fault_is_not_swallowed_by_a_narrow_one)
{
    assert_null(strchr(certify((Sweep){"n[1-6]", .flapping = "n[1-6]"}, false), 'p'));
    Sweep both = {"n[1-6]", .flapping = "n[1-6]", .lossy_pair = "n[2-3]"};
    assert_null(strchr(certify(both, false), 'p'));
}

TEST(no_cap_on_what_is_shown_passes_a_node)
{
    const char *statuses = say_statuses(result_of((Sweep){"n[1-300]", .flapping = "n[1-250]"}));
    assert_true(strcspn(statuses, "p") >= 250);
    statuses = say_statuses(result_of((Sweep){"n[1-300]", .unreachable = "n[51-300]"}));
    assert_null(strchr(statuses + 50, 'p'));
}

TEST(a_fault_that_most_nodes_have_drains_none)
{
    assert_string_equal(drains_of((Sweep){"n[1-64]", .cma_denied = "n[2-64]"}), "");
    assert_string_equal(drains_of((Sweep){"n[1-64]", .cma_denied = "n2"}), "n2");
    assert_null(policy_refuse_drain(1, 2));
    assert_contains(policy_refuse_drain(2, 2), "cap of 2");
}

TEST(a_fault_of_the_library_is_told_and_holds_no_node_back)
{
    Sweep sweep = {"n[1-4]", .library_fails_attrs = true, .port_mb_per_s = 1250};
    assert_true(result_severity(result_of(sweep)) > SEVERITY_INFO);
    assert_string_equal(certify(sweep, true), "pppp");
}

TEST(a_failure_stands_until_certify_is_run_again)
{
    Roster roster = roster_of("n[1-4]", false);
    const Result *clean = result_of((Sweep){"n[1-4]"});
    assert_string_equal(take(&roster, result_of((Sweep){"n[1-4]", .slow = "n1"}), 1), "fppp");
    assert_string_equal(take(&roster, clean, 1), "fppp");
    assert_string_equal(take(&roster, clean, 3), "pppp");
}

TEST(a_run_from_before_a_drain_passes_no_node)
{
    Roster roster = roster_of("n[1-3]", false);
    ((Candidate *)roster.candidates->pdata[0])->counts_from = 2;
    assert_string_equal(take(&roster, result_of((Sweep){"n[1-3]"}), 1), "opp");
    assert_string_equal(take(&roster, result_of((Sweep){"n[1-3]"}), 2), "ppp");
}

TEST(the_lesser_side_of_a_split_is_not_tried_alone)
{
    Roster roster = roster_of("n[1-7]", false);
    assert_string_equal(take(&roster, result_of((Sweep){"n[1-7]", .split = "n[5-7]"}), 1) + 4,
                        "ooo");
    assert_false(((Candidate *)roster.candidates->pdata[6])->due);
}

/* Returns the headings of the news, and leaves in `open` what the next night has to settle. */
static const char *pass_night(GPtrArray **open, Sweep sweep)
{
    Result *night = keep(result_new());
    const Result *run = result_of(sweep);
    combine_findings(night, run, "run", 0);
    combine_nodes(night, run, "run");
    g_autoptr(GPtrArray) existing = hostlist_expand("n[1-8]", NULL);
    g_autoptr(GArray) news = array_of(sizeof(News));
    follow_up(night, *open, (FollowUpTerms){"2026-01-01T00:00:00Z", 1e9, existing, NULL}, news);
    *open = keep(g_ptr_array_new());
    FOR_EACH (Finding, finding, night->findings)
        if (follow_up_keeps_open(finding))
            g_ptr_array_add(*open, finding);
    const char *headings = "";
    FOR_EACH_ITEM (const News, item, news)
        headings = say("%s%s%s", headings, *headings ? ", " : "", item->heading);
    return headings;
}

TEST(a_fault_is_told_once_and_so_is_its_end)
{
    GPtrArray *open = NULL;
    assert_string_equal(pass_night(&open, (Sweep){"n[1-4]", .slow = "n2"}), "New");
    assert_string_equal(pass_night(&open, (Sweep){"n[1-4]", .slow = "n2"}), "");
    assert_string_equal(pass_night(&open, (Sweep){"n[5-8]"}), "");
    assert_int_equal(open->len, 1);
    assert_string_equal(pass_night(&open, (Sweep){"n[1-4]"}), "Recovered");
    assert_int_equal(open->len, 0);
}

TEST(a_night_that_could_not_judge_a_node_does_not_clear_it)
{
    GPtrArray *open = NULL;
    pass_night(&open, (Sweep){"n[1-4]", .slow = "n2"});
    assert_string_equal(pass_night(&open, (Sweep){"n[1-4]", .slow = "n2", .no_retests = true}),
                        "New");
    assert_int_equal(open->len, 2);
}

TEST(a_second_check_that_fails_on_a_node_is_news)
{
    GPtrArray *open = NULL;
    pass_night(&open, (Sweep){"n[1-4]", .check_fails = "n2"});
    assert_string_equal(
        pass_night(&open, (Sweep){"n[1-4]", .check_fails = "n2", .three_gpus = "n2"}), "New");
}

TEST(a_split_is_gone_only_once_data_has_crossed_it)
{
    GPtrArray *open = NULL;
    pass_night(&open, (Sweep){"n[1-8]", .split = "n[5-8]"});
    assert_string_equal(pass_night(&open, (Sweep){"n[1-4]"}), "");
    assert_string_equal(pass_night(&open, (Sweep){"n[5-8]"}), "");
    assert_string_equal(pass_night(&open, (Sweep){"n[3-6]"}), "Recovered");
}

static guint count_learners(Sweep sweep)
{
    guint count = 0;
    const Result *result = result_of(sweep);
    FOR_EACH (const NodeVerdict, verdict, result->nodes)
        count += baseline_admits(verdict);
    return count;
}

TEST(only_a_pass_enters_a_baseline)
{
    assert_int_equal(count_learners((Sweep){"n[1-8]"}), 8);
    assert_int_equal(count_learners((Sweep){"n[1-8]", .slow = "n2"}), 7);
    assert_int_equal(count_learners((Sweep){"n[1-8]", .shared = true}), 0);
    Sweep cut = {"n[1-8]", .slow_cut = "n[5-8]"};
    assert_int_equal(count_learners(cut), 0);
    g_autoptr(Value) medians = baseline_link_medians(result_of(cut));
    assert_null(value_first(medians));
}

RUN_TESTS(CASE(a_sound_cluster_is_certified_and_released),
          CASE(a_suspicion_that_retests_did_not_settle_is_incomplete_and_names_its_node),
          CASE(a_run_that_did_not_end_in_order_certifies_nobody),
          CASE(a_slow_node_beside_one_good_one_stays_drained),
          CASE(adapters_that_are_all_slow_are_below_their_ports_rate),
          CASE(a_speed_that_was_held_to_nothing_releases_no_node_and_says_what_to_set),
          CASE(a_count_that_is_short_or_missing_is_a_finding),
          CASE(a_check_that_fails_everywhere_passes_and_drains_nobody),
          CASE(a_check_that_cannot_start_drains_nobody),
          CASE(a_damaged_record_withholds_its_nodes_pass),
          CASE(a_wide_fault_is_not_swallowed_by_a_narrow_one),
          CASE(no_cap_on_what_is_shown_passes_a_node),
          CASE(a_fault_that_most_nodes_have_drains_none),
          CASE(a_fault_of_the_library_is_told_and_holds_no_node_back),
          CASE(a_failure_stands_until_certify_is_run_again),
          CASE(a_run_from_before_a_drain_passes_no_node),
          CASE(the_lesser_side_of_a_split_is_not_tried_alone),
          CASE(a_fault_is_told_once_and_so_is_its_end),
          CASE(a_night_that_could_not_judge_a_node_does_not_clear_it),
          CASE(a_second_check_that_fails_on_a_node_is_news),
          CASE(a_split_is_gone_only_once_data_has_crossed_it), CASE(only_a_pass_enters_a_baseline))
