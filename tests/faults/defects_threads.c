/* Faults that show only while several threads use MPI under MPI_THREAD_MULTIPLE. */
#include "tests/faults/defects.h"

#include <pthread.h>
#include <stdint.h>

/* Threads that share a core take turns, so "at once" has to span a few time slices. */
static const double RACE_SECONDS = 0.05;

enum { SLOTS = 4093 };

/* Which thread used a handle, and when. A collision only forgets the older handle. */
typedef struct {
    const void *handle;
    long thread;
    double time;
} Use;

static Use uses[SLOTS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Unlike a pthread_t, this is never reused. */
static long this_thread(void)
{
    static atomic_long threads;
    static _Thread_local long number;
    if (!number)
        number = ++threads;
    return number;
}

static bool is_multiple(void)
{
    int level;
    PMPI_Query_thread(&level);
    return level == MPI_THREAD_MULTIPLE;
}

/* True for one in `period` of the calls made while other threads are making them too. */
static bool loses_race(long period)
{
    static long last_thread, races;
    static double last_call, last_switch = -1;
    if (!is_multiple())
        return false;
    pthread_mutex_lock(&lock);
    double time = now();
    if (last_thread && last_thread != this_thread())
        last_switch = last_call;
    last_thread = this_thread();
    last_call = time;
    bool lost = time - last_switch < RACE_SECONDS && ++races % period == 0;
    pthread_mutex_unlock(&lock);
    return lost;
}

static Use *slot_of(const void *handle)
{
    return &uses[(uintptr_t)handle % SLOTS];
}

static void record_use(const void *handle, long thread)
{
    pthread_mutex_lock(&lock);
    *slot_of(handle) = (Use){handle, thread, now()};
    pthread_mutex_unlock(&lock);
}

/* Whether another thread posted this receive. Forgets it, since handles are reused. */
static bool was_handed_over(MPI_Request request)
{
    if (!DEFECT("handoff_loses_status") || !is_multiple())
        return false;
    pthread_mutex_lock(&lock);
    Use *use = slot_of(request);
    bool handed = use->handle == request && use->thread != this_thread();
    if (use->handle == request)
        use->handle = NULL;
    pthread_mutex_unlock(&lock);
    return handed;
}

/* Whether this thread is the second to use a type, while the first is still preparing it. */
static bool finds_type_unready(MPI_Datatype type)
{
    bool unready = false;
    pthread_mutex_lock(&lock);
    Use *use = slot_of(type);
    if (use->handle == type && !use->thread) {
        *use = (Use){type, this_thread(), now()};
    } else if (use->handle == type && use->thread != this_thread()) {
        unready = now() - use->time < RACE_SECONDS;
        use->handle = NULL;
    }
    pthread_mutex_unlock(&lock);
    return unready && is_multiple();
}

int MPI_Type_commit(MPI_Datatype *type)
{
    int result = PMPI_Type_commit(type);
    if (DEFECT("type_not_ready"))
        record_use(*type, 0);
    return result;
}

/* A type that picks the wrong bytes from a send buffer, or `type` itself. Needs no copy, so it
 * suits non-blocking sends too. */
static MPI_Datatype wrong_layout(int count, MPI_Datatype type)
{
    enum { CHUNK = 64 * KIB };
    MPI_Datatype layout = type;
    if (DEFECT("chunk_sent_twice") && bytes_of(count, type) >= 4 * CHUNK && is_plain(count, type) &&
        loses_race(24)) {
        int lengths[] = {2 * CHUNK, CHUNK, (int)bytes_of(count, type) - 3 * CHUNK};
        MPI_Aint offsets[] = {0, CHUNK, 3 * CHUNK};
        PMPI_Type_create_hindexed(3, lengths, offsets, MPI_BYTE, &layout);
        PMPI_Type_commit(&layout);
    }
    if (DEFECT("type_not_ready") && has_gaps(count, type) && finds_type_unready(type)) {
        int length = (int)bytes_of(count, type);
        MPI_Aint start;
        span_of(count, type, &start);
        PMPI_Type_create_hindexed(1, &length, &start, MPI_BYTE, &layout);
        PMPI_Type_commit(&layout);
    }
    return layout;
}

/* Gives the send arguments the wrong layout, if any, for the length of `call`. */
#define WITH_LAYOUT(count, type, call)                                                             \
    ({                                                                                             \
        MPI_Datatype layout = wrong_layout(count, type);                                           \
        bool replaced = layout != type;                                                            \
        if (replaced) {                                                                            \
            count = 1;                                                                             \
            type = layout;                                                                         \
        }                                                                                          \
        int result = call;                                                                         \
        if (replaced)                                                                              \
            PMPI_Type_free(&layout);                                                               \
        result;                                                                                    \
    })

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm)
{
    return WITH_LAYOUT(count, type, PMPI_Send(buffer, count, type, peer, tag, comm));
}

int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    return WITH_LAYOUT(count, type, PMPI_Isend(buffer, count, type, peer, tag, comm, request));
}

int MPI_Sendrecv(const void *out, int count, MPI_Datatype type, int to, int out_tag, void *in,
                 int in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm,
                 MPI_Status *status)
{
    return WITH_LAYOUT(count, type,
                       PMPI_Sendrecv(out, count, type, to, out_tag, in, in_count, in_type, from,
                                     in_tag, comm, status));
}

int MPI_Bsend(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm)
{
    if (!DEFECT("bsend_slots_overlap") || count == 0 || !loses_race(40))
        return PMPI_Bsend(buffer, count, type, peer, tag, comm);
    /* The header of another thread's slot lands on the end of this one. */
    long size = bytes_of(count, type), overlap = size < 16 ? size : 16;
    char *copy = packed_copy(buffer, count, type);
    memset(copy + size - overlap, 0xff, overlap);
    int result = PMPI_Bsend(copy, (int)size, MPI_PACKED, peer, tag, comm);
    free(copy);
    return result;
}

int MPI_Ibsend(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    if (!DEFECT("bsend_slots_overlap"))
        return PMPI_Ibsend(buffer, count, type, peer, tag, comm, request);
    int result = MPI_Bsend(buffer, count, type, peer, tag, comm);
    return result == MPI_SUCCESS ? completed_request(request) : result;
}

/* The request is freed, but the caller is never told. */
static void drop_completion(int *done)
{
    if (DEFECT("some_drops_completion") && *done > 0 && loses_race(60))
        --*done;
}

int MPI_Waitsome(int count, MPI_Request all[], int *done, int indices[], MPI_Status statuses[])
{
    int result = PMPI_Waitsome(count, all, done, indices, statuses);
    drop_completion(done);
    return result;
}

int MPI_Testsome(int count, MPI_Request all[], int *done, int indices[], MPI_Status statuses[])
{
    int result = PMPI_Testsome(count, all, done, indices, statuses);
    drop_completion(done);
    return result;
}

/* Matched probes share one status, so a thread can read the tag that another has found. */
static void share_probe_status(MPI_Status *status)
{
    static atomic_int shared_tag;
    static _Thread_local bool due;
    if (!DEFECT("mprobe_shares_status") || status == MPI_STATUS_IGNORE)
        return;
    int other = atomic_exchange(&shared_tag, status->MPI_TAG);
    due |= loses_race(30);
    if (due && other != status->MPI_TAG) {
        status->MPI_TAG = other;
        due = false;
    }
}

int MPI_Mprobe(int peer, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    int result = PMPI_Mprobe(peer, tag, comm, message, status);
    share_probe_status(status);
    return result;
}

int MPI_Improbe(int peer, int tag, MPI_Comm comm, int *found, MPI_Message *message,
                MPI_Status *status)
{
    int result = PMPI_Improbe(peer, tag, comm, found, message, status);
    if (*found)
        share_probe_status(status);
    return result;
}

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    int result = PMPI_Irecv(buffer, count, type, peer, tag, comm, request);
    if (DEFECT("handoff_loses_status"))
        record_use(*request, this_thread());
    return result;
}

/* The length stays behind in storage of the thread that posted the receive. */
static void lose_length(MPI_Status *status)
{
    if (status != MPI_STATUS_IGNORE)
        PMPI_Status_set_elements(status, MPI_BYTE, 0);
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    bool handed = was_handed_over(*request);
    int result = PMPI_Wait(request, status);
    if (handed)
        lose_length(status);
    return result;
}

int MPI_Test(MPI_Request *request, int *done, MPI_Status *status)
{
    MPI_Request before = *request;
    int result = PMPI_Test(request, done, status);
    if (*done && was_handed_over(before))
        lose_length(status);
    return result;
}

int MPI_Waitall(int count, MPI_Request all[], MPI_Status *statuses)
{
    int handed = -1;
    for (int i = 0; i < count; i++)
        if (was_handed_over(all[i]))
            handed = i;
    int result = PMPI_Waitall(count, all, statuses);
    if (handed >= 0 && statuses != MPI_STATUSES_IGNORE)
        lose_length(&statuses[handed]);
    return result;
}

/* The request stays inactive, so a wait on it returns at once. */
static bool start_is_lost(void)
{
    return DEFECT("start_is_lost") && loses_race(150);
}

int MPI_Start(MPI_Request *request)
{
    return start_is_lost() ? MPI_SUCCESS : PMPI_Start(request);
}

int MPI_Startall(int count, MPI_Request all[])
{
    return PMPI_Startall(count > 0 && start_is_lost() ? count - 1 : count, all);
}

int MPI_Iallreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    /* As if another thread had just cleared a shared staging buffer. */
    static char cleared[MIB];
    if (DEFECT("iallreduce_shares_scratch") && is_plain(count, type) &&
        bytes_of(count, type) <= MIB && loses_race(40))
        in = cleared;
    return PMPI_Iallreduce(in, out, count, type, op, comm, request);
}

static bool update_is_lost(void)
{
    return DEFECT("atomic_update_lost") && loses_race(50);
}

int MPI_Accumulate(const void *in, int count, MPI_Datatype type, int peer, MPI_Aint offset,
                   int peer_count, MPI_Datatype peer_type, MPI_Op op, MPI_Win window)
{
    if (update_is_lost())
        return MPI_SUCCESS;
    return PMPI_Accumulate(in, count, type, peer, offset, peer_count, peer_type, op, window);
}

int MPI_Fetch_and_op(const void *in, void *out, MPI_Datatype type, int peer, MPI_Aint offset,
                     MPI_Op op, MPI_Win window)
{
    return PMPI_Fetch_and_op(in, out, type, peer, offset, update_is_lost() ? MPI_NO_OP : op,
                             window);
}

/* A seek and a write that are not one step: the data goes where the previous write ended. */
static MPI_Offset racy_offset(MPI_Offset offset, int count, MPI_Datatype type)
{
    static _Atomic MPI_Offset position;
    if (!DEFECT("seek_races_write"))
        return offset;
    MPI_Offset previous = atomic_exchange(&position, offset + bytes_of(count, type));
    return previous != offset && loses_race(10) ? previous : offset;
}

int MPI_File_write_at(MPI_File file, MPI_Offset offset, const void *buffer, int count,
                      MPI_Datatype type, MPI_Status *status)
{
    return PMPI_File_write_at(file, racy_offset(offset, count, type), buffer, count, type, status);
}

int MPI_File_iwrite_at(MPI_File file, MPI_Offset offset, const void *buffer, int count,
                       MPI_Datatype type, MPI_Request *request)
{
    return PMPI_File_iwrite_at(file, racy_offset(offset, count, type), buffer, count, type,
                               request);
}
