#include "collect/absorb.h"

#include "collect/digest.h"
#include "common/fields.h"
#include "common/hostlist.h"
#include "common/records.h"

enum { MAX_FAULTS_KEPT = 4096 };

static const char *interned(const json_t *record, const char *key)
{
    return intern(field_text(record, key));
}

static bool is_new(Rank *rank, int sequence)
{
    if (sequence < 64) {
        guint64 bit = G_GUINT64_CONSTANT(1) << sequence;
        if (rank->seen_first & bit)
            return false;
        rank->seen_first |= bit;
    } else {
        if (!rank->seen_later)
            rank->seen_later = g_hash_table_new(NULL, NULL);
        if (!g_hash_table_add(rank->seen_later, GINT_TO_POINTER(sequence)))
            return false;
    }
    rank->records++;
    rank->highest_sequence = MAX(rank->highest_sequence, sequence);
    return true;
}

/* Rank after rank has the same. */
static const char *settings_text(const json_t *env)
{
    static json_t *last;
    static const char *text = "{}";
    if (!json_is_object(env))
        return "{}";
    if (!json_equal(last, (json_t *)env)) {
        json_decref(last);
        last = json_deep_copy(env);
        text = say_value(last);
    }
    return text;
}

static void absorb_start(const StepLog *step, Rank *rank, const json_t *record)
{
    rank->started = true;
    rank->pid = field_int_or(record, "pid", 0);
    rank->cpus = interned(record, "cpus");
    rank->settings = settings_text(json_object_get(record, "env"));
    /* SLURM's name for a node can differ from its host name, but some launchers copy it from the
     * first node to all. So the host name counts wherever the step has a node of that name. */
    const char *host = interned(record, "host");
    const char *slurm_node = interned(record, "slurm_node");
    if (host == rank->host || !step->hosts->len || hostlist_contains(step->hosts, host))
        rank->host = host;
    else if (*slurm_node && slurm_node != step->hosts->pdata[0] &&
             hostlist_contains(step->hosts, slurm_node))
        rank->host = slurm_node;
}

static void absorb_init(Rank *rank, const json_t *record)
{
    rank->world_size = field_int_or(record, "world_size", 0);
    rank->world_rank = field_int_or(record, "world_rank", 0);
    rank->cpus = interned(record, "cpus");
    rank->thread_level = interned(record, "thread_level");
    g_auto(GStrv) words = g_strsplit_set(field_text(record, "library"), " \t", -1);
    g_autoptr(GString) library = g_string_new(NULL);
    for (char **word = words; *word; word++)
        if (**word && !same(*word, "Version:") && !same(*word, "Version") && !same(*word, ":"))
            g_string_append_printf(library, "%s%s", library->len ? " " : "", *word);
    rank->library = intern(library->str);
}

static void absorb_stop(StepLog *step, Rank *rank, const json_t *record)
{
    if (rank->stop)
        return;
    rank->phase = interned(record, "phase");
    rank->stop = g_new(Stop, 1);
    *rank->stop = (Stop){
        .why = interned(record, "why"),
        .detail = interned(record, "detail"),
        .thread = interned(record, "thread"),
        .at = field_number(record, "t"),
        .epoch = field_int(record, "epoch"),
        .lockstep = field_flag(record, "lockstep"),
        .from_launcher = field_flag(record, "from_launcher"),
        .signal = field_int_or(record, "signal", 0),
        .status = field_int_or(record, "status", 0),
        .threads = g_array_new(FALSE, FALSE, sizeof(Thread)),
    };
    if (rank_stopped_for(rank, STOP_STALL))
        step->first_stall = MIN(step->first_stall, rank->stop->at);
    const json_t *threads = json_object_get(record, "threads");
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *entry = json_array_get(threads, i);
        Thread thread = {
            .name = interned(entry, "name"),
            .call = interned(entry, "call"),
            .iteration = field_int(entry, "iteration"),
            .bytes = field_int(entry, "bytes"),
            .peer = field_int_or(entry, "peer", -1),
            .idle = field_number(entry, "idle_s"),
            .cpu = field_number(entry, "cpu_s"),
            .queued = field_number(entry, "queued_s"),
            .polling = field_flag(entry, "polling"),
        };
        g_array_append_val(rank->stop->threads, thread);
    }
}

static void absorb_stack(const Rank *rank, const json_t *record)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const json_t *frames = json_object_get(record, "frames");
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const char *frame = json_string_value(json_array_get(frames, i));
        g_string_append_printf(text, "%s%s", i ? "\n" : "", frame ? frame : "?");
    }
    const json_t *in_mpi = json_object_get(record, "in_mpi");
    for (guint i = 0; rank->stop && i < rank->stop->threads->len; i++) {
        Thread *thread = &g_array_index(rank->stop->threads, Thread, i);
        if (field_is(record, "thread", thread->name)) {
            thread->stack = intern(text->str);
            thread->outside_mpi = json_is_false(in_mpi);
        }
    }
}

static void absorb_pause(Rank *rank, const json_t *record)
{
    if (field_number(record, "seconds") < rank->paused)
        return;
    rank->paused = field_number(record, "seconds");
    rank->paused_until = field_number(record, "t");
}

void absorb_record(StepLog *step, Rank *rank, const json_t *record)
{
    if (!is_new(rank, field_int_or(record, "seq", 0)))
        return;
    const char *name = field_text(record, "rec");
    const Digest *digest = digest_find(step->probe);
    if (same(name, REC_PHASE))
        rank->phase = rank->stop ? rank->phase : interned(record, "phase");
    else if (same(name, REC_START))
        absorb_start(step, rank, record);
    else if (same(name, REC_INIT))
        absorb_init(rank, record);
    else if (same(name, REC_END))
        rank->ended = true;
    else if (same(name, REC_STOP))
        absorb_stop(step, rank, record);
    else if (same(name, REC_STACK))
        absorb_stack(rank, record);
    else if (same(name, REC_PAUSED))
        absorb_pause(rank, record);
    else if (same(name, REC_FAULT) && step->faults->len < MAX_FAULTS_KEPT)
        g_ptr_array_add(step->faults, json_deep_copy(record));
    else if (digest && digest->fold)
        digest->fold(step, rank, record);
    else if (!same(name, REC_FAULT))
        g_ptr_array_add(step->results, json_deep_copy(record));
}
