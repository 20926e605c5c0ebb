#include "probes/bcast/ageing.h"

#include "probes/bcast/soak.h"
#include "probes/harness/agree.h"
#include "probes/harness/pattern.h"
#include "probes/harness/watchdog.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>

/* Of the time, this much goes to the track that is to pass the next power of two. */
#define FOCUS_SHARE 0.7

enum { CALLS_PER_FRESH_COMM = 16, TRAP_BYTES = 256 };

typedef enum { BLOCKING, NONBLOCKING, PERSISTENT, FRESH } Style;

/* A receive that nothing is sent to. */
typedef struct {
    MPI_Comm comm;
    MPI_Request request;
    unsigned char buffer[TRAP_BYTES];
} Trap;

typedef struct {
    const char *phase;
    Style style;
    Trap *trap;
    Pace pace;
} Track;

static Trap on_world;
static Trap on_long_lived;

/* In the order in which they get the focus. */
static Track tracks[] = {
    {STRESS_AGEING "MPI_Bcast on the world", BLOCKING, .trap = &on_world},
    {STRESS_AGEING "MPI_Ibcast on the world", NONBLOCKING, .trap = &on_world},
    {STRESS_AGEING "MPI_Bcast on a duplicate", BLOCKING, .trap = &on_long_lived},
    {STRESS_AGEING "MPI_Ibcast on a duplicate", NONBLOCKING, .trap = &on_long_lived},
    {STRESS_AGEING "fresh communicators", FRESH, .trap = &on_long_lived},
    {STRESS_AGEING "persistent broadcasts", PERSISTENT, .trap = &on_long_lived},
};

static int track_count;
static MPI_Request persistent = MPI_REQUEST_NULL;
static int persistent_value;

static const char *name_of(const Track *track)
{
    return track->phase + strlen(STRESS_AGEING);
}

static void set_trap(Trap *trap, MPI_Comm comm)
{
    *trap = (Trap){.comm = comm};
    CALL(MPI_Irecv, trap->buffer, TRAP_BYTES, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm,
         &trap->request);
}

static void report_match(void)
{
    pattern_report_number("a match of a posted receive of any source and tag", 1, 0, NO_PEER);
}

/* The broadcast whose message it took would never end. */
static _Noreturn void give_up_for_match(void)
{
    report_match();
    watchdog_abort(STOP_EXIT, "a receive took a message of a broadcast");
}

static void look_at_trap(Trap *trap)
{
    int matched = 0;
    probe_check(MPI_Test(&trap->request, &matched, MPI_STATUS_IGNORE));
    if (matched)
        give_up_for_match();
}

static void remove_trap(Trap *trap)
{
    MPI_Status status;
    int cancelled = 0;
    CALL(MPI_Cancel, &trap->request);
    CALL(MPI_Wait, &trap->request, &status);
    CALL(MPI_Test_cancelled, &status, &cancelled);
    if (!cancelled)
        give_up_for_match();
}

static void wait_beside_trap(MPI_Request *request, Trap *trap)
{
    MPI_Request both[] = {*request, trap->request};
    int index = 0;
    probe_check(MPI_Waitany(2, both, &index, MPI_STATUS_IGNORE));
    if (index == 1)
        give_up_for_match();
    *request = both[0];
}

static inline __attribute__((always_inline)) void broadcast(Style style, Trap *trap, int root,
                                                            int64_t first, int count)
{
    int own = 0;
    int *value = style == PERSISTENT ? &persistent_value : &own;
    bool sends = job.rank == root;
    for (int64_t call = first; call < first + count; call++) {
        MPI_Request request = MPI_REQUEST_NULL;
        int expected = (int)((uint32_t)call * 2654435761U);
        *value = sends ? expected : ~expected;
        progress_iteration(call);
        progress_tick();
        if (style == BLOCKING)
            probe_check(MPI_Bcast(value, 1, MPI_INT, root, trap->comm));
        else if (style == NONBLOCKING)
            probe_check(MPI_Ibcast(value, 1, MPI_INT, root, trap->comm, &request));
        else
            probe_check(MPI_Start(&persistent));
        if (style != BLOCKING)
            wait_beside_trap(style == PERSISTENT ? &persistent : &request, trap);
        pattern_expect("a wrong integer", *value, expected, root);
    }
}

static void use_fresh_communicator(int64_t number)
{
    static Trap trap;
    MPI_Comm comm;
    int root = (int)(number % job.ranks);
    int64_t first = number * CALLS_PER_FRESH_COMM;
    progress_iteration(number);
    CALL(MPI_Comm_dup, on_long_lived.comm, &comm);
    set_trap(&trap, comm);
    progress_call("MPI_Bcast", root, sizeof(int));
    broadcast(BLOCKING, &trap, root, first, CALLS_PER_FRESH_COMM - 2);
    progress_call("MPI_Ibcast", root, sizeof(int));
    broadcast(NONBLOCKING, &trap, root, first + CALLS_PER_FRESH_COMM - 2, 2);
    remove_trap(&trap);
    CALL(MPI_Comm_free, &comm);
}

static void run_batch(Track *track)
{
    static const char *const calls[] = {"MPI_Bcast", "MPI_Ibcast", "MPI_Start", "MPI_Comm_dup"};
    int64_t first = track->pace.calls + 1;
    int count = track->pace.batch;
    progress_call(calls[track->style], 0, sizeof(int));
    double began = clock_now();
    if (track->style == BLOCKING)
        broadcast(BLOCKING, track->trap, 0, first, count);
    else if (track->style == NONBLOCKING)
        broadcast(NONBLOCKING, track->trap, 0, first, count);
    else if (track->style == PERSISTENT)
        broadcast(PERSISTENT, track->trap, 0, first, count);
    for (int i = 0; track->style == FRESH && i < count; i++)
        use_fresh_communicator(first + i);
    double took = clock_now() - began;
    look_at_trap(track->trap);
    soak_end_batch(&track->pace, took, sizeof(int));
}

static void run_track(Track *track, double seconds)
{
    double until = soak.elapsed + seconds;
    if (track->pace.calls)
        progress_phase_again(track->phase, true);
    else
        progress_phase(track->phase, true);
    do
        run_batch(track);
    while (soak.elapsed < until);
}

/* The first that can still pass the lowest power that it has not. */
static Track *choose_focus(double seconds)
{
    static const int powers[] = {16, 20, 24, 31, 32};
    for (int p = 0; p < COUNT_OF(powers); p++) {
        for (Track *track = tracks; track < tracks + track_count; track++) {
            double missing = ldexp(1, powers[p]) - (double)track->pace.calls;
            if (missing >= 0 && missing * track->pace.seconds < seconds * (double)track->pace.calls)
                return track;
        }
    }
    return &tracks[1];
}

void ageing_run(double seconds, double left)
{
    for (int i = 0; i < track_count; i++)
        run_track(&tracks[i], (1 - FOCUS_SHARE) * seconds / track_count);
    run_track(choose_focus(FOCUS_SHARE * left), FOCUS_SHARE * seconds);
}

/* Open MPI 4 has it as an extension. Returns whether every rank has got one. */
static bool make_persistent(void)
{
    typedef int Init(void *, int, MPI_Datatype, int, MPI_Comm, MPI_Info, MPI_Request *);
    Init *init = (Init *)dlsym(RTLD_DEFAULT, "MPI_Bcast_init");
    init = init ? init : (Init *)dlsym(RTLD_DEFAULT, "MPIX_Bcast_init");
    if (agree_any(!init) || !init)
        return false;
    progress_call("MPI_Bcast_init", 0, sizeof(int));
    return !agree_any(init(&persistent_value, 1, MPI_INT, 0, on_long_lived.comm, MPI_INFO_NULL,
                           &persistent) != MPI_SUCCESS);
}

void ageing_begin(void)
{
    MPI_Comm long_lived;
    progress_phase(STRESS_AGEING "set-up", false);
    CALL(MPI_Comm_dup, MPI_COMM_WORLD, &harness_comm);
    CALL(MPI_Comm_dup, MPI_COMM_WORLD, &long_lived);
    set_trap(&on_world, MPI_COMM_WORLD);
    set_trap(&on_long_lived, long_lived);
    for (int i = 0; i < COUNT_OF(tracks); i++)
        tracks[i].pace = (Pace){.batch = 2};
    track_count = COUNT_OF(tracks) - !make_persistent();
    soak_meet(0, true);
}

void ageing_record_rates(Record *record)
{
    for (int i = 0; i < track_count; i++)
        soak_record_rate(record, name_of(&tracks[i]), &tracks[i].pace);
}

void ageing_log(void)
{
    for (int i = 0; i < track_count && job.rank == 0; i++) {
        Record record;
        log_begin(&record, "aged");
        record_text(&record, "name", name_of(&tracks[i]));
        record_int(&record, "calls", tracks[i].pace.calls);
        record_real(&record, "seconds", tracks[i].pace.seconds);
        record_real(&record, "elapsed", soak.elapsed);
        log_write(&record);
    }
}

void ageing_end(void)
{
    progress_phase_again(STRESS_AGEING "wind-down", false);
    remove_trap(&on_world);
    remove_trap(&on_long_lived);
    if (persistent != MPI_REQUEST_NULL)
        CALL(MPI_Request_free, &persistent);
    agree_meet();
    CALL(MPI_Comm_free, &on_long_lived.comm);
    CALL(MPI_Comm_free, &harness_comm);
    harness_comm = MPI_COMM_WORLD;
}
