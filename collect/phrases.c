#include "collect/phrases.h"

#include "common/fields.h"
#include "common/hostlist.h"
#include "common/words.h"

#include <signal.h>

enum { SHOWN_FRAMES = 4, SHOWN_GROUPS = 3, KEPT_GROUPS = 16, KEPT_RANKS = 256 };
enum { SHOWN_OUTPUT_BYTES = 240, KEPT_OUTPUT_LINES = 40 };

const char *say_step(const StepLog *step)
{
    return say("%s (step %d: %d node%s x %d rank%s, bind %s)", step->probe, step->id, step->nodes,
               plural(step->nodes), step->ranks_per_node, plural(step->ranks_per_node), step->bind);
}

const char *say_rank(const Rank *rank)
{
    return say("rank %d on %s", rank->rank, rank->host);
}

const char *say_hosts(const GPtrArray *hosts)
{
    g_autofree char *text = hostlist_describe(hosts);
    return intern(text);
}

const char *say_signal(int number)
{
    static const char *const names[] = {
        [SIGHUP] = "SIGHUP",   [SIGINT] = "SIGINT",   [SIGILL] = "SIGILL",   [SIGTRAP] = "SIGTRAP",
        [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",   [SIGKILL] = "SIGKILL",
        [SIGUSR1] = "SIGUSR1", [SIGSEGV] = "SIGSEGV", [SIGTERM] = "SIGTERM", [SIGXCPU] = "SIGXCPU",
        [SIGSYS] = "SIGSYS"};
    bool named = number > 0 && number < (int)G_N_ELEMENTS(names) && names[number];
    return named ? names[number] : say("signal %d", number);
}

const char *say_position(const Rank *rank, const Thread *thread)
{
    if (!thread && !rank->started)
        return "before it began its log";
    if (!thread && rank->iteration)
        return say("after iteration %" G_GINT64_FORMAT, rank->iteration);
    if (!thread)
        return *rank->phase ? say("in or after \"%s\"", rank->phase) : "before MPI_Init";
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "in %s", *thread->call ? thread->call : "its own code");
    if (!same(thread->name, "main"))
        g_string_append_printf(text, " (thread \"%s\")", thread->name);
    if (thread->iteration)
        g_string_append_printf(text, " at iteration %" G_GINT64_FORMAT, thread->iteration);
    if (!g_str_has_prefix(thread->call, rank->phase))
        g_string_append_printf(text, " %s \"%s\"", thread->iteration ? "of" : "during",
                               rank->phase);
    return intern(text->str);
}

const char *say_probe_command(const Run *run, const char *probes, const GPtrArray *hosts)
{
    const char *shape = say("--probes %s", probes);
    if (!*field_text(run->plan, "job"))
        return say("mpidiag run %s", shape);
    g_autofree char *list = hostlist_compress(hosts);
    g_autofree char *word = shell_word(list);
    bool mpirun = field_is(run->settings, "launch.launcher", "mpirun");
    return say("mpidiag submit %s%s -- -w %s", shape, mpirun ? " --launcher mpirun" : "", word);
}

const char *say_rerun(const Run *run, const StepLog *step, const GPtrArray *hosts)
{
    return say_probe_command(
        run, say("%s --ranks-per-node %d --bind %s", step->probe, step->ranks_per_node, step->bind),
        hosts);
}

static json_t *stack_array(const char *stack)
{
    g_auto(GStrv) frames = g_strsplit(stack ? stack : "", "\n", -1);
    json_t *array = json_array();
    for (char **frame = frames; *frame; frame++)
        json_array_append_new(array, text_value(*frame));
    return array;
}

void cite_position(json_t *evidence, const Rank *rank, const Thread *thread)
{
    set_int(evidence, "rank", rank->rank);
    set_text(evidence, "host", rank->host);
    set_text(evidence, "phase", rank->phase);
    if (!thread) {
        set_int(evidence, "last_logged_iteration", rank->iteration);
        return;
    }
    set_text(evidence, "thread", thread->name);
    set_text(evidence, "call", thread->call);
    set_int(evidence, "iteration", thread->iteration);
    set_int(evidence, "peer", thread->peer);
    set_int(evidence, "bytes", thread->bytes);
    set_number(evidence, "idle_s", thread->idle);
    set_number(evidence, "cpu_s", thread->cpu);
    json_object_set_new(evidence, "stack", stack_array(thread->stack));
}

void cite_stack(Finding *finding, const Thread *thread)
{
    if (!thread || !thread->stack)
        return;
    g_auto(GStrv) frames = g_strsplit(thread->stack, "\n", SHOWN_FRAMES + 1);
    if (g_strv_length(frames) > SHOWN_FRAMES)
        g_clear_pointer(&frames[SHOWN_FRAMES], g_free);
    g_autofree char *chain = g_strjoinv(" < ", frames);
    finding_detail(finding, "Stack: %s", chain);
}

typedef struct {
    const Rank *first;
    GArray *ranks;
} Group;

static void group_free(Group *group)
{
    g_array_unref(group->ranks);
    g_free(group);
}

/* Ranks that poll are caught at different depths, so stacks count as equal from the call out. */
static const char *outer_frames(const Thread *thread)
{
    const char *call =
        thread->stack && *thread->call ? g_strrstr(thread->stack, thread->call) : NULL;
    return call ? call : "";
}

static GPtrArray *group_bystanders(const Finding *finding, const StepLog *step)
{
    g_autoptr(GHashTable) suspects = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < finding->ranks->len; i++)
        g_hash_table_add(suspects, &step->ranks[g_array_index(finding->ranks, int, i)]);
    g_autoptr(GHashTable) by_place = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)group_free);
    FOR_EACH_RANK (rank, step) {
        const Thread *thread = rank_main_thread(rank);
        if (!thread || g_hash_table_contains(suspects, rank))
            continue;
        char *place = g_strconcat(say_position(rank, thread), outer_frames(thread), NULL);
        Group *group = g_hash_table_lookup(by_place, place);
        if (!group) {
            group = g_new(Group, 1);
            *group = (Group){rank, g_array_new(FALSE, FALSE, sizeof(int))};
            g_ptr_array_add(groups, group);
        }
        g_hash_table_insert(by_place, place, group);
        g_array_append_val(group->ranks, rank->rank);
    }
    return groups;
}

void cite_bystanders(Finding *finding, const StepLog *step, const char *verb)
{
    g_autoptr(GPtrArray) groups = group_bystanders(finding, step);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(groups->len, KEPT_GROUPS); i++) {
        const Group *group = groups->pdata[i];
        const Thread *thread = rank_main_thread(group->first);
        json_t *entry = json_object();
        cite_position(entry, group->first, thread);
        set_int(entry, "count", group->ranks->len);
        for (guint j = 0; j < MIN(group->ranks->len, KEPT_RANKS); j++)
            json_array_append_new(child_array(entry, "ranks"),
                                  json_integer(g_array_index(group->ranks, int, j)));
        json_array_append_new(child_array(finding->evidence, "waiters"), entry);
        if (i < SHOWN_GROUPS)
            g_string_append_printf(text, "%s%s %s", i ? "; " : "", say_ranks(group->ranks),
                                   say_position(group->first, thread));
    }
    if (groups->len > SHOWN_GROUPS)
        g_string_append_printf(text, "; others in %u more places", groups->len - SHOWN_GROUPS);
    if (groups->len)
        finding_detail(finding, "%s: %s.", verb, text->str);
}

void cite_output(Finding *finding, const StepLog *step)
{
    json_object_set(finding->evidence, "exit_code", json_object_get(step->exit, "exit_code"));
    g_auto(GStrv) lines = g_strsplit(step->output, "\n", -1);
    g_autoptr(GString) shown = g_string_new(field_text(step->exit, "error"));
    json_t *kept = child_array(finding->evidence, "output");
    for (char **line = lines; *line && json_array_size(kept) < KEPT_OUTPUT_LINES; line++) {
        if (!(*line)[strspn(*line, "-=* \t\r")])
            continue;
        json_array_append_new(kept, text_value(g_strstrip(*line)));
        if (shown->len < SHOWN_OUTPUT_BYTES && !strstr(shown->str, *line))
            g_string_append_printf(shown, "%s%s", shown->len ? " " : "", *line);
    }
    g_autofree char *start =
        g_utf8_substring(shown->str, 0, MIN(g_utf8_strlen(shown->str, -1), SHOWN_OUTPUT_BYTES));
    if (shown->len)
        finding_detail(finding, "The launcher said: %s%s", start,
                       strlen(start) < shown->len ? " ..." : "");
}
