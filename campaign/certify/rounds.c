#include "campaign/certify/rounds.h"

#include "campaign/batch/queue.h"
#include "campaign/certify/control.h"
#include "campaign/certify/grouping.h"
#include "common/hostlist.h"
#include "common/words.h"
#include "launch/argv.h"
#include "launch/interrupt.h"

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

typedef struct {
    const Group *group;
    const char *run;
    const QueuedJob *job;
} Attempt;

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

static bool queue_one(Campaign *campaign, Queue *queue, Attempt *attempt, GError **error)
{
    g_autoptr(json_t) settings = NULL;
    g_autoptr(Request) request = queue_request(queue, attempt->group, &settings, error);
    if (!request)
        return false;
    if (campaign->roster->order->dry_run) {
        g_autofree char *options = argv_to_shell(request->options);
        return printf("sbatch %s\n", options) > 0;
    }
    attempt->run = roster_next_run(campaign->roster);
    attempt->job = queue_submit(queue, settings, &request,
                                say("%s/%s", campaign->roster->dir, attempt->run), NULL, error);
    return attempt->job;
}

/* After one refusal a partition gets no more jobs in this round. If it took some before, the limit
 * is on their number, and the rest only have to wait. */
static GArray *queue_all(Campaign *campaign, Queue *queue, const GPtrArray *groups)
{
    GArray *attempts = g_array_new(FALSE, FALSE, sizeof(Attempt));
    g_autoptr(json_t) accepted = json_object();
    g_autoptr(json_t) refused = json_object();
    FOR_EACH (const Group, group, groups) {
        const char *place =
            say("%s %s", group->partition, group->reservation ? group->reservation : "");
        Attempt attempt = {group, NULL, NULL};
        g_autoptr(GError) problem = NULL;
        if (interrupt_signal())
            break;
        if (!json_object_get(refused, place) && queue_one(campaign, queue, &attempt, &problem)) {
            set_flag(accepted, place, true);
            g_array_append_val(attempts, attempt);
            continue;
        }
        if (problem)
            set_text(refused, place, say("its job was refused: %s", problem->message));
        if (!field_flag(accepted, place))
            take_refusal(campaign, group, intern(field_text(refused, place)));
    }
    return attempts;
}

static guint count_settled(const Roster *roster)
{
    guint count = 0;
    FOR_EACH (const Candidate, candidate, roster->candidates)
        count += candidate->status != CANDIDATE_OPEN;
    return count;
}

static void take_results(Campaign *campaign, const GArray *attempts, bool bridging)
{
    guint settled = count_settled(campaign->roster);
    bool any_ran = false;
    FOR_EACH_ITEM (const Attempt, attempt, attempts)
        any_ran |= !queue_job_never_ran(attempt->job);
    campaign->refused_rounds = any_ran ? 0 : campaign->refused_rounds + 1;
    FOR_EACH_ITEM (const Attempt, attempt, attempts) {
        const QueuedJob *job = attempt->job;
        const char *why = job->withdrawn ? say("its job did not start (%s)", job->reason)
                                         : "its job was cancelled";
        if (!queue_job_never_ran(job)) {
            roster_take(campaign->roster, attempt->run, attempt->group->hosts);
            FOR_EACH (char, host, bridging ? attempt->group->hosts : NULL)
                g_hash_table_insert(campaign->bridged, host, (gpointer)attempt->run);
        } else if (queue_is_past_a_limit(job->reason)) {
            take_refusal(campaign, attempt->group, why);
        } else if (!any_ran || !job->withdrawn) { /* else it may only have waited for its fellows */
            give_up(campaign, attempt->group, why);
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
                           .shows_progress = true};
    g_autoptr(GArray) attempts = queue_all(campaign, &queue, groups);
    if (order->dry_run)
        return groups->len && !attempts->len;
    if (!queue_wait(&queue, error))
        return false;
    take_results(campaign, attempts, bridging);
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
    Finding *first = bridge && bridge->verdict > SEVERITY_INFO ? bridge->findings->pdata[0] : NULL;
    const char *why = say("%s passed among themselves, but %s", say_hosts(hosts),
                          !run    ? "certify was stopped before they met the others"
                          : first ? say("not with the others (%s)", first->name)
                                  : "exchanged no data with the others");
    FOR_EACH (const char, host, hosts) {
        Candidate *candidate = roster_candidate(campaign->roster, host);
        *candidate = (Candidate){candidate->host, .why = why, .run = run ? run : candidate->run,
                                 .finding = first};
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
