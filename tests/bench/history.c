/* "history DIR year" writes the ledger of a year of generated nights on 2,000 nodes. "history DIR
 * pass" then does all that a pass does beside its jobs, for a night on which every node ran. */
#include "campaign/nightly/ledger.h"
#include "campaign/nightly/night.h"
#include "campaign/nightly/state.h"
#include "common/fields.h"
#include "common/hostlist.h"
#include "common/rundir.h"
#include "common/settings.h"
#include "common/words.h"
#include "report/format.h"
#include "report/overview.h"

enum { NODES = 2000, GROUP = 8, NIGHTS = 365, FACTS = 20, STEPS = 7 };

static double noisy(double value)
{
    return value * g_random_double_range(0.83, 1.17);
}

static Document *generate_run(const GPtrArray *hosts, int first, bool with_links)
{
    Document *run = document_new();
    for (int i = first; i < first + GROUP; i++) {
        NodeVerdict *node = result_add_node(run->result, hosts->pdata[i]);
        node->status = NODE_PASS;
        put_number(node->figures, "compute_mops", noisy(600));
        put_number(node->figures, "memory_mb_per_s", noisy(9000));
        put_number(node->figures, "link_mb_per_s", noisy(12000));
        put_number(node->figures, "link_latency_us", noisy(1.5));
        for (int fact = 0; fact < FACTS; fact++)
            put_text(node->facts, say("fact %d", fact), "the same on all nodes");
        for (int j = first; with_links && j < i; j++) {
            LinkVerdict link = {hosts->pdata[j],
                                hosts->pdata[i],
                                LINK_OK,
                                "one",
                                .out_mb_per_s = noisy(12000),
                                .back_mb_per_s = noisy(12000),
                                .latency_us = noisy(1.5)};
            g_array_append_val(run->result->links, link);
        }
    }
    for (int id = 1; with_links && id <= STEPS; id++)
        json_array_append_new(run->steps,
                              json_pack("{si ss ss si si ss s{}}", "id", id, "probe", "links",
                                        "status", "pass", "nodes", GROUP, "ranks_per_node", 2,
                                        "bind", "cores", "metrics"));
    return run;
}

static Document *generate_night(const State *state, int day)
{
    const char *list = "node[0001-2000]";
    g_autoptr(GPtrArray) hosts = hostlist_expand(list, NULL);
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(1700000000 + 86400L * day);
    g_autofree char *started = g_date_time_format(time, "%Y-%m-%dT%H:%M:%SZ");
    g_autoptr(json_t) record =
        json_pack("{ss ss so}", "started", started, "hosts", list, "settings", settings_new());
    Document *night = night_new(record);
    for (int first = 0; first < NODES; first += GROUP) {
        g_autoptr(Document) run = generate_run(hosts, first, day == NIGHTS);
        g_autoptr(GPtrArray) group = g_ptr_array_new();
        for (int i = first; day == NIGHTS && i < first + GROUP; i++)
            hostlist_add(group, hosts->pdata[i]);
        json_decref(ledger_baselines(state->ledger, group, json_object_get(record, "settings")));
        store_add_run(night, run, say("run-%03d", first / GROUP + 1), true);
    }
    if (day == NIGHTS)
        night_conclude(night, record, state->ledger);
    return night;
}

int main(int argc, char **argv)
{
    g_autoptr(State) state = state_open(argv[1], true, NULL);
    for (int day = 0; same(argv[2], "year") && day < NIGHTS; day++) {
        g_autoptr(Document) night = generate_night(state, day);
        ledger_fold(state->ledger, say("%06d", day + 1), night);
        g_mkdir_with_parents(state_night_dir(state, say("%06d", day + 1)), 0777);
    }
    if (same(argv[2], "year"))
        return !state_save(state, NULL);
    const char *name = state_next_night(state);
    g_autoptr(Document) night = generate_night(state, NIGHTS);
    g_autoptr(GString) pages = g_string_new(NULL);
    g_mkdir_with_parents(state_night_dir(state, name), 0777);
    bool saved = format_write_run_files(night, state_night_dir(state, name), NULL) &&
                 state_commit(state, name, night, NULL);
    state_prune(state, G_MAXINT64);
    overview_prometheus(pages, state->ledger, night);
    overview_html(g_string_truncate(pages, 0), state->ledger, night);
    return !(saved && state_save(state, NULL) &&
             rundir_write(state->dir, "index.html", pages->str, NULL) &&
             night->verdict == SEVERITY_INFO);
}
