#include "campaign/certify/roster.h"
#include "common/rundir.h"
#include "common/settings.h"
#include "common/words.h"
#include "tests/unit/check.h"

static CertifyOrder order = {.hosts = "n[1-3]"};

static Roster *fresh(void)
{
    g_autofree char *dir = g_dir_make_tmp(NULL, NULL);
    order.dir = intern(dir);
    order.settings = order.settings ? order.settings : settings_new();
    return roster_open(&order, NULL);
}

/* A run of all three, in which n1 and n2 exchanged data. */
static void judge(Roster *roster, Code code, const char *suspect, bool finished)
{
    Document *run = document_new();
    for (int i = 1; i <= 3; i++)
        json_array_append_new(run->nodes,
                              json_pack("{ss ss}", "host", say("n%d", i), "status",
                                        same(suspect, say("n%d", i)) ? "fail" : "pass"));
    json_array_append_new(run->links, json_pack("{ss ss ss}", "a", "n1", "b", "n2", "state", "ok"));
    if (code != CODE_NOT_CHECKED) {
        Finding *finding = finding_new(code, SEVERITY_FAIL, NULL);
        finding_suspect(finding, suspect, -1);
        g_ptr_array_add(run->findings, finding);
    }
    const char *name = roster_next_run(roster);
    g_hash_table_insert(roster->runs, (gpointer)name, run);
    roster_judge(roster, run, name, finished);
}

static void expect(Roster *roster, const char *statuses)
{
    const char *seen = "";
    FOR_EACH (const Candidate, candidate, roster->candidates)
        seen = say("%s%c", seen, "opf"[candidate->status]);
    roster_free(roster);
    rundir_remove(order.dir);
    assert_string_equal(seen, statuses);
}

TEST(a_node_passes_only_with_a_good_partner_in_a_run_that_finished)
{
    Roster *roster = fresh();
    judge(roster, CODE_NOT_CHECKED, NULL, true);
    expect(roster, "ppo");
    judge(roster = fresh(), CODE_NOT_CHECKED, NULL, false);
    expect(roster, "ooo");
    judge(roster = fresh(), CODE_CRASH, "n2", true);
    expect(roster, "ofo");
}

TEST(a_failure_that_names_nobody_passes_and_fails_nobody)
{
    Roster *roster = fresh();
    judge(roster, CODE_HANG, NULL, true);
    expect(roster, "ooo");
}

TEST(a_clean_run_of_the_same_time_clears_no_failure)
{
    Roster *roster = fresh();
    judge(roster, CODE_CORRUPTION, "n1", true);
    judge(roster, CODE_NOT_CHECKED, NULL, true);
    expect(roster, "foo");
}

RUN_TESTS(CASE(a_node_passes_only_with_a_good_partner_in_a_run_that_finished),
          CASE(a_failure_that_names_nobody_passes_and_fails_nobody),
          CASE(a_clean_run_of_the_same_time_clears_no_failure))
