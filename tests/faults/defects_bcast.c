/* Faults of broadcasts that show with time, repetition or size. */
#include "tests/faults/defects.h"

#include <dlfcn.h>
#include <stdint.h>
#include <sys/mman.h>

typedef struct {
    long serial; /* Order of first use among this process's communicators, from 1. */
    long blocking, nonblocking;
} History;

/* The buffer that the registration cache holds. */
static _Atomic uintptr_t registered;
static atomic_long registered_size;
static atomic_bool registration_is_stale;

/* Stands in for MPI_COMM_NULL_COPY_FN, whose address would have to bind at load time. */
static int skip_copy(MPI_Comm comm, int key, void *extra, void *in, void *out, int *copied)
{
    (void)comm, (void)key, (void)extra, (void)in, (void)out;
    *copied = 0;
    return MPI_SUCCESS;
}

static int forget_history(MPI_Comm comm, int key, void *history, void *extra)
{
    (void)comm, (void)key, (void)extra;
    free(history);
    return MPI_SUCCESS;
}

/* An attribute, because handles are reused as soon as a communicator is freed. */
static History *history_of(MPI_Comm comm)
{
    static _Atomic int key = MPI_KEYVAL_INVALID;
    static atomic_long communicators;
    if (key == MPI_KEYVAL_INVALID) {
        int fresh, unset = MPI_KEYVAL_INVALID;
        PMPI_Comm_create_keyval(skip_copy, forget_history, &fresh, NULL);
        atomic_compare_exchange_strong(&key, &unset, fresh);
    }
    History *history;
    int found;
    PMPI_Comm_get_attr(comm, key, &history, &found);
    if (!found) {
        history = allocate(sizeof *history);
        history->serial = ++communicators;
        PMPI_Comm_set_attr(comm, key, history);
    }
    return history;
}

static bool is_root(int root, MPI_Comm comm)
{
    int rank;
    PMPI_Comm_rank(comm, &rank);
    return rank == root;
}

static void spin(double seconds)
{
    double end = now() + seconds;
    while (now() < end)
        continue;
}

/* Takes part as usual, so that the ranks stay in step, but delivers only the first bytes. */
static int deliver_only(long delivered, void *buffer, int count, MPI_Datatype type, int root,
                        MPI_Comm comm)
{
    if (is_root(root, comm) || !is_plain(count, type))
        return PMPI_Bcast(buffer, count, type, root, comm);
    char *scratch = allocate(bytes_of(count, type));
    int result = PMPI_Bcast(scratch, count, type, root, comm);
    if (delivered > 0)
        memcpy(buffer, scratch, delivered);
    free(scratch);
    return result;
}

static void slow_down(void)
{
    static _Atomic double first_call;
    static atomic_long calls;
    if (DEFECT("fast_path_expires")) {
        if (first_call == 0)
            first_call = now();
        if (now() - first_call > 3.5)
            spin(8e-6);
    }
    /* As if every call searched a list that is never pruned. */
    if (DEFECT("retired_list_grows"))
        spin(1e-11 * (double)++calls);
}

static void leak_segment(void)
{
    enum { SEGMENT = 16 * KIB };
    char *segment = mmap(NULL, SEGMENT, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (segment != MAP_FAILED)
        segment[0] = 1;
}

static void send_stray_message(int root, MPI_Comm comm)
{
    static const int credit = 1;
    int size;
    MPI_Request request;
    PMPI_Comm_size(comm, &size);
    PMPI_Isend(&credit, 1, MPI_BYTE, (root + 1) % size, 32767, comm, &request);
    PMPI_Request_free(&request);
}

/* Whether the cache answers with pages that have been unmapped since it saw this address. */
static bool hits_stale_registration(const void *buffer, long size)
{
    if (size < 128 * KIB)
        return false;
    if (registered == (uintptr_t)buffer && size <= registered_size)
        return atomic_exchange(&registration_is_stale, false);
    registered = (uintptr_t)buffer;
    registered_size = size;
    registration_is_stale = false;
    return false;
}

int munmap(void *address, size_t length)
{
    static int (*_Atomic next)(void *, size_t);
    if (!next)
        next = (int (*)(void *, size_t))dlsym(RTLD_NEXT, "munmap");
    if (registered - (uintptr_t)address < length)
        registration_is_stale = true;
    return next(address, length);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    slow_down();
    if (DEFECT("sequence_wraps") && comm != MPI_COMM_WORLD &&
        ++history_of(comm)->blocking % 65536 == 0)
        return deliver_only(0, buffer, count, type, root, comm);

    if (DEFECT("context_id_wraps")) {
        History *history = history_of(comm);
        if (history->blocking++ == 0 && history->serial % 1024 == 0)
            return deliver_only(0, buffer, count, type, root, comm);
    }
    if (DEFECT("credit_reaches_user") && ++history_of(comm)->blocking % 131072 == 0 &&
        is_root(root, comm))
        send_stray_message(root, comm);

    if (DEFECT("segment_leaks")) {
        History *history = history_of(comm);
        if (history->blocking++ == 0 && history->serial % 4 == 0)
            leak_segment();
    }
    if (DEFECT("pipeline_table_full")) {
        /* The table of segments has room for 128 of 96 KiB. */
        enum { CAPACITY = 128 * 96 * KIB };
        if (bytes_of(count, type) > CAPACITY)
            return deliver_only(CAPACITY, buffer, count, type, root, comm);
    }
    if (DEFECT("stale_registration") && hits_stale_registration(buffer, bytes_of(count, type)))
        return deliver_only(0, buffer, count, type, root, comm);
    return PMPI_Bcast(buffer, count, type, root, comm);
}

int MPI_Ibcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm,
               MPI_Request *request)
{
    slow_down();
    if (DEFECT("schedule_leaks")) {
        /* Volatile, or the compiler would drop the allocation. */
        volatile char *schedule = allocate(56);
        schedule[0] = 1;
    }
    /* Past the wrap the receivers wait on a tag that no one sends. */
    if (DEFECT("nonblocking_tag_wraps") && ++history_of(comm)->nonblocking == 32768 &&
        !is_root(root, comm))
        return PMPI_Irecv(NULL, 0, MPI_BYTE, 0, 32767, MPI_COMM_SELF, request);
    return PMPI_Ibcast(buffer, count, type, root, comm, request);
}
