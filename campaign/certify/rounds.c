#include "campaign/certify/rounds.h"

#include "campaign/batch/queue.h"
#include "campaign/certify/control.h"
#include "campaign/certify/grouping.h"
#include "common/hostlist.h"
#include "common/words.h"
#include "launch/argv.h"
#include "launch/interrupt.h"

#include <math.h>
#include <stdio.h>

#define GIVE_UP_SECONDS 120.0

enum { MAX_BRIDGE_ROUNDS = 2, MAX_FRUITLESS_ROUNDS = 2 };

/* Enough to halve the largest group down to two nodes. */
enum { MAX_REFUSED_ROUNDS = 18 };

typedef struct {
    Roster *roster;
    bool fenced;
    json_t *sizes; /* by partition: the most nodes that SLURM was not seen to refuse a job */
    Survey survey; /* the latest */
    int bridge_rounds;
    int fruitless_rounds;
    int refused_rounds;
    GHashTable *bridged; /* hosts that were in a bridge that ran, each with the run's name */
} Campaign;

static guint size_for(const Campaign *campaign, const Group *pool)
{
    const json_t *settings = campaign->roster->order->settings;
    guint size = queue_group_size(settings, field_int_or(settings, "certify.group_size", 2));
    size = MIN(size, (guint)field_int_or(campaign->sizes, pool->partition, G_MAXINT));
    return MIN(MAX(size, (guint)MAX(2, pool->least_nodes)), (guint)pool->most_nodes);
}

/* Returns whether they are bridges. */
static bool plan_round(Campaign *campaign, GPtrArray *groups)
{
    const Survey *survey = &campaign->survey;
    FOR_EACH (const Group, pool,
              campaign->fruitless_rounds < MAX_FRUITLESS_ROUNDS ? survey->pools : NULL)
        group_due(groups, campaign->roster, survey, pool, size_for(campaign, pool));
    if (groups->len || campaign->bridge_rounds++ >= MAX_BRIDGE_ROUNDS)
        return false;
    FOR_EACH (const Group, pool, survey->pools)
        group_bridges(groups, campaign->roster, survey, pool, size_for(campaign, pool));
    return true;
}

static void give_up(const Campaign *campaign, const Group *group, const char *why)
{
    FOR_EACH (const char, host, group->hosts)
        candidate_give_up(roster_candidate(campaign->roster, host), why);
}

/* Accounts and QOSs have limits that sinfo does not show, so a refused job is tried smaller. */
static void take_refusal(Campaign *campaign, const Group *group, const char *why)
{
    int before = field_int_or(campaign->sizes, group->partition, G_MAXINT);
    int half = MAX(2, ((int)group->hosts->len + 1) / 2);
    if (group->hosts->len > 2 && (int)group->hosts->len <= before)
        set_int(campaign->sizes, group->partition, half);
    else if (before <= 2 || group->hosts->len <= 2)
        give_up(campaign, group, why);
    FOR_EACH (const char, host, group->hosts) {
        Candidate *candidate = roster_candidate(campaign->roster, host);
        candidate->why = candidate->status == CANDIDATE_OPEN ? why : candidate->why;
    }
}

/* Where some jobs were taken, the limit is on their number, and the rest only have to wait. */
static void take_refusals(Campaign *campaign, const GPtrArray *groups)
{
    g_autoptr(GHashTable) accepting = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Group, group, groups) {
        if (group->job)
            g_hash_table_add(accepting, (gpointer)group_place(group));
        else if (group->refusal && !g_hash_table_contains(accepting, group_place(group)))
            take_refusal(campaign, group, say("its job was refused: %s", group->refusal));
    }
}

static guint count_settled(const Roster *roster)
{
    guint count = 0;
    FOR_EACH (const Candidate, candidate, roster->candidates)
        count += candidate->status != CANDIDATE_OPEN;
    return count;
}

static void take_results(Campaign *campaign, const GPtrArray *groups, bool bridging)
{
    guint settled = count_settled(campaign->roster);
    bool any_ran = false;
    FOR_EACH (const Group, group, groups)
        any_ran |= group->job && !queue_job_never_ran(group->job);
    campaign->refused_rounds = any_ran ? 0 : campaign->refused_rounds + 1;
    FOR_EACH (const Group, group, groups) {
        const QueuedJob *job = group->job;
        if (!job)
            continue;
        const char *why = job->withdrawn ? say("its job did not start (%s)", job->reason)
                                         : "its job was cancelled";
        if (!queue_job_never_ran(job)) {
            roster_take(campaign->roster, group->run, group->hosts);
            FOR_EACH (char, host, bridging ? group->hosts : NULL)
                g_hash_table_insert(campaign->bridged, host, (gpointer)group->run);
        } else if (queue_is_past_a_limit(job->reason)) {
            take_refusal(campaign, group, why);
        } else if (!any_ran || !job->withdrawn) { /* else it may only have waited for its fellows */
            give_up(campaign, group, why);
        }
    }
    if (any_ran && !bridging)
        campaign->fruitless_rounds =
            count_settled(campaign->roster) > settled ? 0 : campaign->fruitless_rounds + 1;
}

/* No job can have nodes from both sides of the fence, so a round's nodes get one more reservation.
 * It ends by itself, since it holds nodes that are in service. */
static const char *book(Roster *roster, const GPtrArray *groups, GError **error)
{
    const CertifyOrder *order = roster->order;
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    int most = 1;
    FOR_EACH (const Group, group, groups) {
        most = MAX(most, (int)group->hosts->len);
        FOR_EACH (char, host, group->hosts)
            g_ptr_array_add(hosts, host);
    }
    hostlist_sort(hosts);
    g_autoptr(json_t) settings = queue_settings(order->settings, most);
    int minutes = request_minutes(settings, order->options, most, error);
    double seconds = field_number(settings, "certify.start_wait") + 60.0 * (minutes + 2);
    const char *booking = minutes ? control_reserve(roster, hosts, seconds, error) : NULL;
    FOR_EACH (Group, group, groups)
        group->reservation = booking;
    return booking;
}

/* Returns whether there may be more to do. */
static bool run_round(Campaign *campaign, GError **error)
{
    const CertifyOrder *order = campaign->roster->order;
    g_auto(Survey) survey = {0};
    if (!survey_take(&survey, campaign->roster, campaign->fenced, error))
        return false;
    survey_clear(&campaign->survey);
    campaign->survey = survey;
    survey = (Survey){0};
    g_autoptr(GPtrArray) groups = groups_new();
    bool bridging = plan_round(campaign, groups);
    const char *booking =
        campaign->fenced && groups->len ? book(campaign->roster, groups, error) : NULL;
    if (*error)
        return false;
    g_auto(Queue) queue = {field_text(campaign->roster->record, "name"),
                           order->settings,
                           order->options,
                           field_number(order->settings, "certify.start_wait"),
                           .patience = GIVE_UP_SECONDS,
                           .shows_progress = true,
                           .dry_run = order->dry_run,
                           .dir = campaign->roster->dir,
                           .node_hours = INFINITY,
                           .most_refusals = 1};
    FOR_EACH (Group, group, groups)
        group->run = roster_next_run(campaign->roster);
    queue_groups(&queue, groups);
    take_refusals(campaign, groups);
    FOR_EACH (const QueuedJob, job, order->dry_run ? queue.jobs : NULL) {
        g_autofree char *options = argv_to_shell(job->request->options);
        printf("sbatch %s\n", options);
    }
    if (order->dry_run)
        return groups->len && !queue.jobs;
    if (!queue_wait(&queue, error))
        return false;
    take_results(campaign, groups, bridging);
    return (!booking || control_remove(campaign->roster, booking, error)) && groups->len &&
           !interrupt_signal();
}

static const char *bridge_of(const Campaign *campaign, const GPtrArray *hosts)
{
    const char *run = NULL;
    FOR_EACH (const char, host, hosts)
        run = run ? run : g_hash_table_lookup(campaign->bridged, host);
    return run;
}

static void hold_back(const Campaign *campaign, const GPtrArray *hosts, const char *run)
{
    const Document *bridge = g_hash_table_lookup(campaign->roster->runs, run);
    const Finding *first = bridge ? document_first_problem(bridge) : NULL;
    const char *why = say("%s passed among themselves, but %s", say_hosts(hosts),
                          !run    ? "certify was stopped before they met the others"
                          : first ? say("not with the others (%s)", first->name)
                                  : "exchanged no data with the others");
    FOR_EACH (const char, host, hosts) {
        Candidate *candidate = roster_candidate(campaign->roster, host);
        candidate_withhold(candidate, why);
        if (bridge)
            candidate->run = (CertifyRun){run, .result = bridge->result};
    }
}

/* Sets that a bridge failed to join to the largest one do not pass, nor does that one in a tie. */
static void settle_components(const Campaign *campaign, bool stopped)
{
    FOR_EACH (const Group, pool, campaign->survey.pools) {
        g_autoptr(GPtrArray) components = group_components(campaign->roster, pool);
        const GPtrArray *second = components->len > 1 ? components->pdata[1] : NULL;
        FOR_EACH (const GPtrArray, hosts, second ? components : NULL) {
            const char *run = bridge_of(campaign, hosts);
            if (hosts->len > second->len)
                continue;
            if (run || stopped)
                hold_back(campaign, hosts, stopped ? NULL : run);
            else
                g_string_append_printf(
                    campaign->roster->actions,
                    "\nNot checked: the links from %s to the others, for want of a job.\n",
                    say_hosts(hosts));
        }
    }
}

bool rounds_run(Roster *roster, bool fenced, GError **error)
{
    g_autoptr(json_t) sizes = json_object();
    g_autoptr(GHashTable) bridged = g_hash_table_new(NULL, NULL);
    Campaign campaign = {roster, fenced, sizes, .bridged = bridged};
    while (!*error && campaign.refused_rounds < MAX_REFUSED_ROUNDS && run_round(&campaign, error))
        ;
    bool stopped = *error || interrupt_signal();
    settle_components(&campaign, stopped);
    FOR_EACH (Candidate, candidate, roster->candidates) {
        /* Without a survey, nothing says that those which passed before belong together. */
        if (!campaign.survey.pools)
            *candidate = (Candidate){candidate->host, .due = true};
        if (candidate->status == CANDIDATE_OPEN && (!candidate->why || (stopped && candidate->due)))
            candidate->why = *error    ? say("%s", (*error)->message)
                             : stopped ? "certify was interrupted"
                                       : "two rounds of jobs settled no node";
    }
    survey_clear(&campaign.survey);
    return !*error;
}
