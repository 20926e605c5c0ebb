/* Faults of point-to-point messages around the eager limit, and of floods.
 * The state is per thread, so that threaded programs meet no races beyond the chosen fault.
 */
#include "tests/faults/defects.h"

enum { EAGER_LIMIT = 4 * KIB, HEADER = 56, FRAGMENT = 32 * KIB };

typedef struct Message {
    char *data;
    int size, peer, tag;
    MPI_Comm comm;
    MPI_Request request;
    struct Message *next;
} Message;

/* Copies on their way, oldest first, and one that waits to be overtaken. */
static _Thread_local Message *oldest, *newest, *held;

/* What was sent since this rank last listened: its estimate of the receiver's backlog. */
static _Thread_local struct {
    long blocking, nonblocking, rendezvous, eager_bytes;
} backlog;

static Message *new_message(char *data, long size, int peer, int tag, MPI_Comm comm)
{
    Message *message = allocate(sizeof *message);
    *message = (Message){.data = data, .size = (int)size, .peer = peer, .tag = tag, .comm = comm};
    return message;
}

static void launch(Message *message)
{
    PMPI_Isend(message->data, message->size, MPI_PACKED, message->peer, message->tag, message->comm,
               &message->request);
    if (oldest)
        newest->next = message;
    else
        oldest = message;
    newest = message;
}

/* Every call that may block comes here first, so that a held message is late but never lost. */
static void progress(void)
{
    if (held)
        launch(held);
    held = NULL;
    while (oldest) {
        int done;
        PMPI_Test(&oldest->request, &done, MPI_STATUS_IGNORE);
        if (!done)
            break;
        Message *sent = oldest;
        oldest = sent->next;
        free(sent->data);
        free(sent);
    }
}

static void listen_to_peers(void)
{
    progress();
    memset(&backlog, 0, sizeof backlog);
}

/* The payload as the chosen fault leaves it, or NULL if it is unharmed. May shorten *size. */
static char *damaged_copy(const void *buffer, int count, MPI_Datatype type, bool blocking,
                          long *size)
{
    long bytes = *size, from = 0, length = 0;
    if (DEFECT("header_not_counted") && bytes > EAGER_LIMIT - HEADER && bytes <= EAGER_LIMIT) {
        from = EAGER_LIMIT - HEADER;
        length = bytes - from;
    }
    if (DEFECT("short_last_fragment") && bytes > FRAGMENT && bytes % FRAGMENT < 8) {
        length = bytes % FRAGMENT;
        from = bytes - length;
    }
    if (DEFECT("pool_wraps") && bytes <= EAGER_LIMIT && (backlog.eager_bytes += bytes) > MIB) {
        backlog.eager_bytes = 0;
        from = bytes / 2;
        length = bytes - from;
    }
    if (DEFECT("rendezvous_table_full") && !blocking && bytes > EAGER_LIMIT &&
        ++backlog.rendezvous > 128) {
        from = EAGER_LIMIT - HEADER;
        length = bytes - from;
    }
    if (length > 0) {
        char *copy = packed_copy(buffer, count, type);
        memset(copy + from, 0, length);
        return copy;
    }
    if (DEFECT("length_in_words") && bytes > EAGER_LIMIT && bytes < 2 * EAGER_LIMIT && bytes % 4) {
        *size -= bytes % 4;
        return packed_copy(buffer, count, type);
    }
    if (DEFECT("pack_resumes_early") && bytes > EAGER_LIMIT && has_gaps(count, type)) {
        /* The second fragment starts again at the word that ended the first. */
        char *copy = packed_copy(buffer, count, type);
        memmove(copy + EAGER_LIMIT, copy + EAGER_LIMIT - 8, bytes - EAGER_LIMIT);
        return copy;
    }
    return NULL;
}

static bool is_held_back(long size)
{
    if (DEFECT("eager_overtakes"))
        return size > EAGER_LIMIT && size <= 4 * FRAGMENT;
    return DEFECT("overflow_queue_swaps") && size <= EAGER_LIMIT &&
           ++backlog.nonblocking % 500 == 0;
}

/* Only an eager message can overtake. */
static void keep_rendezvous_order(long size)
{
    if (size > EAGER_LIMIT)
        progress();
}

/* Writes into the first gap of a receive buffer, as an unpack that copies too much would. */
static void spill_into_gap(void *buffer, int count, MPI_Datatype type)
{
    if (!DEFECT("unpack_spills") || !buffer)
        return;
    MPI_Aint start;
    long size = bytes_of(count, type), span = span_of(count, type, &start);
    if (size <= EAGER_LIMIT || span <= size || span > 64 * MIB)
        return;
    char *ones = memset(allocate(size), 1, size), *map = allocate(span);
    int position = 0;
    PMPI_Unpack(ones, (int)size, &position, map - start, count, type, MPI_COMM_SELF);
    const char *gap = memchr(map + EAGER_LIMIT, 0, span - EAGER_LIMIT);
    if (gap)
        ((char *)buffer)[start + (gap - map)] += 1;
    free(ones);
    free(map);
}

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm)
{
    long size = bytes_of(count, type);
    if (DEFECT("full_queue_drops") && size <= EAGER_LIMIT && ++backlog.blocking == 2048)
        return MPI_SUCCESS;
    keep_rendezvous_order(size);
    char *copy = damaged_copy(buffer, count, type, true, &size);
    int result = copy ? PMPI_Send(copy, (int)size, MPI_PACKED, peer, tag, comm)
                      : PMPI_Send(buffer, count, type, peer, tag, comm);
    free(copy);
    progress();
    return result;
}

int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    long size = bytes_of(count, type);
    keep_rendezvous_order(size);
    if (is_held_back(size) && !held) {
        held = new_message(packed_copy(buffer, count, type), size, peer, tag, comm);
        return completed_request(request);
    }
    char *copy = damaged_copy(buffer, count, type, false, &size);
    if (copy)
        launch(new_message(copy, size, peer, tag, comm));
    int result = copy ? completed_request(request)
                      : PMPI_Isend(buffer, count, type, peer, tag, comm, request);
    progress();
    return result;
}

int MPI_Recv(void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
             MPI_Status *status)
{
    listen_to_peers();
    spill_into_gap(buffer, count, type);
    return PMPI_Recv(buffer, count, type, peer, tag, comm, status);
}

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    listen_to_peers();
    spill_into_gap(buffer, count, type);
    return PMPI_Irecv(buffer, count, type, peer, tag, comm, request);
}

int MPI_Sendrecv(const void *out, int out_count, MPI_Datatype out_type, int to, int out_tag,
                 void *in, int in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm,
                 MPI_Status *status)
{
    listen_to_peers();
    spill_into_gap(in, in_count, in_type);
    long size = bytes_of(out_count, out_type);
    char *copy = damaged_copy(out, out_count, out_type, true, &size);
    int result =
        PMPI_Sendrecv(copy ? copy : out, copy ? (int)size : out_count, copy ? MPI_PACKED : out_type,
                      to, out_tag, in, in_count, in_type, from, in_tag, comm, status);
    free(copy);
    return result;
}

#define FORWARD(first, name, parameters, arguments)                                                \
    int MPI_##name parameters                                                                      \
    {                                                                                              \
        first();                                                                                   \
        return PMPI_##name arguments;                                                              \
    }

FORWARD(listen_to_peers, Barrier, (MPI_Comm comm), (comm))
FORWARD(listen_to_peers, Bcast,
        (void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm),
        (buffer, count, type, root, comm))
FORWARD(listen_to_peers, Allreduce,
        (const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm),
        (in, out, count, type, op, comm))
FORWARD(progress, Probe, (int peer, int tag, MPI_Comm comm, MPI_Status *status),
        (peer, tag, comm, status))
FORWARD(progress, Wait, (MPI_Request * request, MPI_Status *status), (request, status))
FORWARD(progress, Waitall, (int count, MPI_Request all[], MPI_Status *statuses),
        (count, all, statuses))
FORWARD(progress, Waitany, (int count, MPI_Request all[], int *index, MPI_Status *status),
        (count, all, index, status))
FORWARD(progress, Waitsome,
        (int count, MPI_Request all[], int *done, int indices[], MPI_Status statuses[]),
        (count, all, done, indices, statuses))
FORWARD(progress, Test, (MPI_Request * request, int *flag, MPI_Status *status),
        (request, flag, status))
FORWARD(progress, Testall, (int count, MPI_Request all[], int *flag, MPI_Status statuses[]),
        (count, all, flag, statuses))
FORWARD(progress, Testany,
        (int count, MPI_Request all[], int *index, int *flag, MPI_Status *status),
        (count, all, index, flag, status))
FORWARD(progress, Testsome,
        (int count, MPI_Request all[], int *done, int indices[], MPI_Status statuses[]),
        (count, all, done, indices, statuses))
FORWARD(progress, Request_free, (MPI_Request * request), (request))
