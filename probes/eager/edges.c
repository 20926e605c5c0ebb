#include "probes/eager/edges.h"

#include "probes/harness/pattern.h"
#include "probes/harness/probe.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of --duration, for each pair. */
#define SHARE_OF_DURATION 0.1

enum { TAG_BURST = 10, TAG_READY, TAG_DATA };
enum { MESSAGES = 6, LARGEST = 1 << 20, GUARD_BYTES = 64, GUARD = 0xa5, NEAR = 80 };

typedef enum { BY_SEND, BY_ISEND, BY_MIXTURE, SEND_MODES } SendMode;

/* Messages of one tag, whose sizes lie by turns on either side of an edge. */
typedef struct {
    int edge; /* negative after the last burst */
    int number;
} Burst;

/* A message that is strided has a hole after each block. */
typedef struct {
    int bytes;
    int block; /* 0 where it is contiguous */
    size_t window;
    unsigned char *memory;
    MPI_Datatype type;
    int count;
} Message;

static bool is_posted_first(Burst burst)
{
    return burst.number % 2;
}

static int bytes_of(Burst burst, int index)
{
    const int sizes[MESSAGES] = {burst.edge + 1,   burst.edge,     2 * burst.edge + 3,
                                 burst.number % 9, burst.edge + 1, burst.edge - 1};
    return (int)fmax(0, fmin(sizes[index], LARGEST + 1));
}

static size_t extent_of(const Message *message)
{
    return (size_t)message->bytes * (message->block ? 2 : 1) + GUARD_BYTES;
}

static int choose_block(Burst burst, int bytes, bool sending)
{
    bool strided = pattern_mix((uint64_t)burst.number) >> (sending ? 8 : 16) & 1;
    if (!strided || burst.number % 4 < 2 || !bytes)
        return 0;
    int block = 24;
    while (bytes % block)
        block--;
    return block;
}

/* A contiguous receive has room to spare, which must stay as it was. */
static Message message_new(Burst burst, int index, bool sending)
{
    Message message = {.bytes = bytes_of(burst, index), .type = MPI_BYTE};
    message.block = choose_block(burst, message.bytes, sending);
    message.window = pattern_window((uint64_t)burst.number * MESSAGES + (uint64_t)index);
    message.count = message.bytes + (sending ? 0 : GUARD_BYTES / 2);
    message.memory = process_alloc(extent_of(&message));
    memset(message.memory, GUARD, extent_of(&message));
    if (message.block) {
        CALL(MPI_Type_vector, message.bytes / message.block, message.block, 2 * message.block,
             MPI_BYTE, &message.type);
        CALL(MPI_Type_commit, &message.type);
        message.count = 1;
    }
    return message;
}

static void message_free(Message *message)
{
    if (message->block)
        CALL(MPI_Type_free, &message->type);
    free(message->memory);
}

/* What its memory holds when it is sent, or once it has arrived. Release with free. */
static unsigned char *lay_out(const Message *message)
{
    size_t bytes = (size_t)message->bytes;
    size_t block = message->block ? (size_t)message->block : bytes;
    unsigned char *packed = process_alloc(bytes + 1);
    unsigned char *image = process_alloc(extent_of(message));
    pattern_fill(packed, message->window, bytes);
    memset(image, GUARD, extent_of(message));
    for (size_t at = 0; at < bytes; at += block)
        memcpy(image + 2 * at, packed + at, block);
    free(packed);
    return image;
}

static void verify(const Message *message, const MPI_Status *status, int peer)
{
    int length = 0;
    probe_check(MPI_Get_elements(status, message->type, &length));
    progress_call("MPI_Recv", peer, message->bytes);
    if (!pattern_expect("a wrong length, or a message out of order", length, message->bytes, peer))
        return;
    unsigned char *expected = lay_out(message);
    if (memcmp(message->memory, expected, extent_of(message)) != 0)
        pattern_report(message->memory, expected, extent_of(message), 0, peer);
    free(expected);
}

/* Messages that overtake each other may not fit, which is a finding and no reason to stop. */
static void check_unless_truncated(int code, int peer)
{
    int class = MPI_SUCCESS;
    MPI_Error_class(code, &class);
    if (class == MPI_ERR_TRUNCATE)
        pattern_report_number("a message that is too long, or out of order", 1, 0, peer);
    else
        probe_check(code);
}

static void receive_burst(Burst burst, int peer)
{
    Message messages[MESSAGES];
    MPI_Request requests[MESSAGES];
    for (int i = 0; i < MESSAGES; i++) {
        Message *message = &messages[i];
        *message = message_new(burst, i, false);
        if (is_posted_first(burst))
            CALL_WITH(peer, message->bytes, MPI_Irecv, message->memory, message->count,
                      message->type, peer, TAG_DATA, MPI_COMM_WORLD, &requests[i]);
    }
    CALL_WITH(peer, 0, MPI_Send, NULL, 0, MPI_BYTE, peer, TAG_READY, MPI_COMM_WORLD);
    if (!is_posted_first(burst))
        CALL_WITH(peer, 0, MPI_Probe, peer, TAG_DATA, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < MESSAGES; i++) {
        Message *message = &messages[i];
        MPI_Status status;
        progress_call(is_posted_first(burst) ? "MPI_Wait" : "MPI_Recv", peer, message->bytes);
        int code = is_posted_first(burst) ? MPI_Wait(&requests[i], &status)
                                          : MPI_Recv(message->memory, message->count, message->type,
                                                     peer, TAG_DATA, MPI_COMM_WORLD, &status);
        check_unless_truncated(code, peer);
        if (code == MPI_SUCCESS)
            verify(message, &status, peer);
        message_free(message);
    }
}

static void send_burst(Burst burst, int peer)
{
    Message messages[MESSAGES];
    MPI_Request requests[MESSAGES];
    SendMode mode = (SendMode)(burst.number % SEND_MODES);
    for (int i = 0; i < MESSAGES; i++) {
        messages[i] = message_new(burst, i, true);
        free(messages[i].memory);
        messages[i].memory = lay_out(&messages[i]);
    }
    CALL_WITH(peer, 0, MPI_Recv, NULL, 0, MPI_BYTE, peer, TAG_READY, MPI_COMM_WORLD,
              MPI_STATUS_IGNORE);
    for (int i = 0; i < MESSAGES; i++) {
        const Message *message = &messages[i];
        requests[i] = MPI_REQUEST_NULL;
        if (mode == BY_ISEND || (mode == BY_MIXTURE && i % 2 == 0)) {
            CALL_WITH(peer, message->bytes, MPI_Isend, message->memory, message->count,
                      message->type, peer, TAG_DATA, MPI_COMM_WORLD, &requests[i]);
            continue;
        }
        CALL_WITH(peer, message->bytes, MPI_Send, message->memory, message->count, message->type,
                  peer, TAG_DATA, MPI_COMM_WORLD);
        memset(message->memory, 0, extent_of(message)); /* it is the caller's again */
    }
    for (int i = 0; i < MESSAGES; i++) {
        CALL_WITH(peer, messages[i].bytes, MPI_Wait, &requests[i], MPI_STATUS_IGNORE);
        memset(messages[i].memory, 0, extent_of(&messages[i]));
        message_free(&messages[i]);
    }
}

/* First the measured edges in every way of sending, then the powers of two. After that by turns
 * sizes near an edge, near a multiple of one, near a power of two, and any at all. */
static int choose_edge(const Edges *edges, int number)
{
    enum { WAYS = 4 * SEND_MODES, POWERS = 21 };
    if (number < WAYS * edges->count)
        return edges->bytes[number / WAYS];
    if (number < WAYS * edges->count + POWERS)
        return 1 << (number - WAYS * edges->count);
    uint64_t bits = pattern_mix((uint64_t)number + 1000);
    int measured = edges->count ? edges->bytes[(bits >> 8) % (uint64_t)edges->count] : 4096;
    int power = 1 << (bits >> 16) % (bits >> 56 < 16 ? POWERS : POWERS - 4);
    int nudge = (int)((bits >> 24) % (2 * NEAR + 1)) - NEAR;
    int multiple = (int)((bits >> 32) % 4) + 1;
    const int choices[] = {measured + nudge, multiple * measured + nudge / 16, power + nudge,
                           multiple * power, power + (int)((bits >> 32) % (uint64_t)power)};
    return (int)fmax(0, fmin(choices[bits % COUNT_OF(choices)], LARGEST));
}

static void lead(int peer, const Edges *edges, const char *path)
{
    double until = clock_now() + SHARE_OF_DURATION * job.duration;
    int number = 0;
    for (bool more = true; more; number++) {
        more = number < 2 || clock_now() < until;
        /* The buffers of a burst take up to 20 times the edge. */
        int edge = (int)fmin(choose_edge(edges, number), job.memory / 64);
        Burst burst = {more ? edge : -1, number};
        progress_iteration(number + 1);
        CALL_WITH(peer, sizeof burst, MPI_Send, &burst, sizeof burst, MPI_BYTE, peer, TAG_BURST,
                  MPI_COMM_WORLD);
        if (more)
            send_burst(burst, peer);
    }
    Record record;
    log_begin(&record, "checked");
    record_text(&record, "path", path);
    record_int(&record, "messages", (int64_t)(number - 1) * MESSAGES);
    log_write(&record);
}

void edges_check(int peer, const Edges *edges, const char *path)
{
    if (edges) {
        lead(peer, edges, path);
        return;
    }
    for (;;) {
        Burst burst;
        CALL_WITH(peer, sizeof burst, MPI_Recv, &burst, sizeof burst, MPI_BYTE, peer, TAG_BURST,
                  MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (burst.edge < 0)
            return;
        progress_iteration(burst.number + 1);
        receive_burst(burst, peer);
    }
}
