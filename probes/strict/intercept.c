/* Makes standard-mode sends and blocking collectives synchronous, and says in each thread's slot
 * what it waits for. */
#include "probes/harness/clock.h"
#include "probes/strict/deaths.h"
#include "probes/strict/requests.h"
#include "probes/strict/session.h"
#include "probes/strict/transfers.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define CALL_ROW(name, kind, twin, roles) {"MPI_" #name, kind, CALL_##twin, roles},
static const Call calls[] = {STRICT_CALLS(CALL_ROW)};

static void address(Need *need, const Group *group, int peer, int tag)
{
    need->tag = tag == MPI_ANY_TAG ? ANY : tag;
    if (!group) {
        need->kind = NEED_OTHER;
        return;
    }
    need->comm = group->id;
    need->members = group->peers;
    need->peer = peer >= 0 && peer < group->peers->count ? group->peers->ranks[peer] : ANY;
    need->peer = need->peer < 0 ? ANY : need->peer;
}

static Need read_arguments(Visit *visit, NeedKind kind)
{
    const Call *call = visit->call;
    Need need = {.kind = kind, .peer = ANY, .origin = call->name};
    int peer = MPI_ANY_SOURCE;
    int tag = MPI_ANY_TAG;
    MPI_Count size = 0;
    for (int i = 0; call->roles[i]; i++) {
        Word word = visit->arguments[i];
        switch (call->roles[i]) {
        case 'n':
        case 'N':
            need.bytes = call->roles[i] == 'n' ? (int)word : (int64_t)word;
            break;
        case 'd':
            if (need.bytes > 0 && (MPI_Datatype)word != MPI_DATATYPE_NULL)
                PMPI_Type_size_x((MPI_Datatype)word, &size);
            break;
        case 'p':
            peer = (int)word;
            break;
        case 't':
            tag = (int)word;
            break;
        case 'o':
        case 'i':
            need.has_root = true;
            need.root = (int)word;
            break;
        case 'c':
            visit->comm = (MPI_Comm)word;
            visit->group = group_of(visit->comm);
            break;
        case 'r':
            visit->request = (MPI_Request *)word;
            break;
        case 'w':
            visit->child = (MPI_Comm *)word;
            break;
        default:
            break;
        }
    }
    visit->count = need.bytes;
    need.bytes *= size;
    need.has_root &= visit->group && !visit->group->is_inter;
    need.converted = call != &calls[call->twin];
    need.needs_all = call->kind == EVERYONE;
    address(&need, visit->group, peer, tag);
    return need;
}

static bool is_nonblocking(const Visit *visit)
{
    return strchr(visit->call->roles, 'r');
}

static int operate(Visit *visit, Need need)
{
    if (!visit->request)
        wait_for(visit, need);
    int result = pass_on(visit);
    if (result == MPI_SUCCESS && visit->request)
        requests_remember(*visit->request, &need, NULL);
    if (result == MPI_SUCCESS && visit->child && visit->group)
        group_note_child(visit->group, *visit->child);
    return result;
}

/* NULL where the send is to be made from the program's own buffer, and so cannot be let go. */
static Copy *copy_message(const Visit *visit, const Need *need, bool required)
{
    const Word *a = visit->arguments;
    if (!required && (need->kind != NEED_SEND || need->peer == ANY))
        return NULL;
    Copy *copy = need->bytes <= INT_MAX / 2
                     ? copy_pack(a[0], visit->count, (MPI_Datatype)a[2], visit->comm, required)
                     : NULL;
    if (copy)
        copy->need = *need;
    return copy;
}

static int send_copy(const Visit *visit, Copy *copy)
{
    const Word *a = visit->arguments;
    transfer_begin((Word)copy, &copy->need);
    return visit->next[CALL_Issend]((Word)copy->data, (Word)copy->bytes, (Word)MPI_PACKED, a[3],
                                    a[4], (Word)visit->comm, (Word)&copy->request, 0, 0, 0, 0, 0);
}

static int finish_send(const Visit *visit, Copy *copy, int result)
{
    wait_for(visit, copy->need);
    if (result != MPI_SUCCESS || copy_await(copy, &result))
        copy_free(copy);
    return result;
}

static int send_message(Visit *visit)
{
    Need need = read_arguments(visit, NEED_SEND);
    bool can_copy = !is_nonblocking(visit) || (visit->request && !strstr(need.origin, "_init"));
    Copy *copy = need.converted && can_copy ? copy_message(visit, &need, false) : NULL;
    if (!copy)
        return operate(visit, need);
    int result = send_copy(visit, copy);
    if (!visit->request || result != MPI_SUCCESS)
        return finish_send(visit, copy, result);
    *visit->request = copy->request;
    requests_remember(copy->request, &need, copy);
    return result;
}

/* The receive is awaited first: buffering would not have completed it. */
static int exchange(Visit *visit)
{
    const Word *a = visit->arguments;
    bool in_place = visit->call->kind == SENDRECV_REPLACE;
    const Word *in = in_place ? (Word[]){a[0], a[1], a[2], a[5], a[6], a[7], a[8]} : a + 5;
    Need send = read_arguments(visit, NEED_SEND);
    Need receive = {.kind = NEED_RECEIVE, .origin = send.origin};
    send.converted = true;
    address(&receive, visit->group, (int)in[3], (int)in[4]);
    Copy *copy = copy_message(visit, &send, in_place);
    if (in_place && !copy)
        return pass_on(visit);
    /* Each size of count lists its calls in the same order. */
    MpiFunction *const *next = visit->next + (in_place ? 0 : visit->call - &calls[CALL_Sendrecv]);
    MPI_Request pair[2];
    int result =
        next[CALL_Irecv](in[0], in[1], in[2], in[3], in[4], in[5], (Word)&pair[0], 0, 0, 0, 0, 0);
    if (result == MPI_SUCCESS)
        result = copy ? send_copy(visit, copy)
                      : next[CALL_Issend](a[0], a[1], a[2], a[3], a[4], in[5], (Word)&pair[1], 0, 0,
                                          0, 0, 0);
    if (result != MPI_SUCCESS) {
        copy_free(copy);
        return result;
    }
    if (!copy)
        transfer_begin((Word)pair, &send);
    wait_for(visit, receive);
    result = PMPI_Wait(&pair[0], (MPI_Status *)in[6]);
    wait_for(visit, send);
    int sent =
        copy ? finish_send(visit, copy, MPI_SUCCESS) : PMPI_Wait(&pair[1], MPI_STATUS_IGNORE);
    transfer_end((Word)pair);
    return result != MPI_SUCCESS ? result : sent;
}

/* What ranks compare before a collective. Each value is there also negated, so that one maximum
 * gives the largest and the smallest. */
typedef struct {
    int64_t call[2];
    int64_t root[2];
    int64_t bytes[2];
} Intent;

static void add_size(Intent *intent, int64_t bytes)
{
    intent->bytes[0] = bytes > intent->bytes[0] ? bytes : intent->bytes[0];
    intent->bytes[1] = -bytes > intent->bytes[1] ? -bytes : intent->bytes[1];
}

static Intent intent_of(const Visit *visit, const Need *need)
{
    const char *roles = visit->call->roles;
    int64_t call = visit->call->twin;
    int64_t root = need->has_root ? need->root : 0;
    Intent intent = {{call, -call}, {root, -root}, {0, -INT64_MAX}};
    if (strchr(roles, 'd'))
        add_size(&intent, need->bytes);
    for (int i = 0; roles[i] && need->has_root; i++) {
        const Word *part = visit->arguments + i;
        MPI_Count size = 0;
        bool counts = (roles[i] == 'e' && (void *)part[0] != MPI_IN_PLACE) ||
                      (roles[i] == 'R' && need->root == visit->group->rank);
        if (counts && (int)part[1] > 0 && (MPI_Datatype)part[2] != MPI_DATATYPE_NULL)
            PMPI_Type_size_x((MPI_Datatype)part[2], &size);
        if (counts)
            add_size(&intent, (int)part[1] * size);
    }
    return intent;
}

/* Waits until all ranks of the communicator have come, and returns whether they have come for the
 * same call and root. Ranks that buffer post this too, so that all post the same, but do not wait.
 */
static bool meet(const Visit *visit, Need *need)
{
    Intent all = intent_of(visit, need);
    Copy *copy = copy_new(sizeof all, true);
    if (!copy)
        abort();
    memcpy(copy->data, &all, sizeof all);
    Need meeting = *need;
    meeting.needs_all = true;
    meeting.converted = visit->call->kind != EVERYONE;
    wait_for(visit, meeting);
    int result = visit->group->is_inter
                     ? PMPI_Ibarrier(visit->comm, &copy->request)
                     : PMPI_Iallreduce(MPI_IN_PLACE, copy->data, sizeof all / sizeof(int64_t),
                                       MPI_INT64_T, MPI_MAX, visit->comm, &copy->request);
    if (result == MPI_SUCCESS && !copy_await(copy, &result))
        return true;
    if (result == MPI_SUCCESS)
        memcpy(&all, copy->data, sizeof all);
    copy_free(copy);
    need->sizes_differ = all.bytes[0] > -all.bytes[1];
    return all.call[0] == -all.call[1] && all.root[0] == -all.root[1];
}

static int collective(Visit *visit)
{
    Need need = read_arguments(visit, NEED_COLLECTIVE);
    if (visit->group)
        need.sequence = ++visit->group->collectives;
    if (is_nonblocking(visit) || !visit->group || visit->group->has_strangers ||
        !session_has_all_ranks())
        return operate(visit, need);
    if (!meet(visit, &need)) {
        /* Going on would mix one call's data into another's. mpidiag ends the program. */
        need.needs_all = true;
        need.sizes_differ = false;
        wait_for(visit, need);
        for (int found = 0;; clock_sleep(0.01))
            PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, visit->comm, &found, MPI_STATUS_IGNORE);
    }
    /* A rank that only gives data could leave, if the library had room for it. */
    need.converted = !need.sizes_differ && need.has_root &&
                     (need.root == visit->group->rank) == !strchr(visit->call->roles, 'i');
    return operate(visit, need);
}

static int peek(Visit *visit)
{
    int result = pass_on(visit);
    if (result != MPI_SUCCESS || *(const int *)visit->arguments[3]) {
        publish(visit, 0, false);
    } else {
        Need need = read_arguments(visit, NEED_RECEIVE);
        note_empty_poll(visit, &need, 1);
    }
    return result;
}

static int finalize(Visit *visit)
{
    Need need = {.kind = NEED_COLLECTIVE, .needs_all = true, .origin = visit->call->name};
    address(&need, group_of(MPI_COMM_WORLD), MPI_ANY_SOURCE, MPI_ANY_TAG);
    copies_drain(visit, need);
    wait_for(visit, need);
    int result = pass_on(visit);
    watch_finish();
    return result;
}

static int detach(const Visit *visit)
{
    wait_for(visit, unknown_need);
    int result = pass_on(visit);
    transfers_end_buffered();
    return result;
}

static int dispatch(Visit *visit)
{
    const Word *a = visit->arguments;
    switch (visit->call->kind) {
    case SEND:
        return send_message(visit);
    case RECEIVE:
        return operate(visit, read_arguments(visit, NEED_RECEIVE));
    case PEEK:
        return peek(visit);
    case EVERYONE:
    case COLLECTIVE:
        return collective(visit);
    case SENDRECV:
    case SENDRECV_REPLACE:
        return exchange(visit);
    case WAIT ... FREE:
        return requests_complete(visit);
    case FINALIZE:
        return finalize(visit);
    case BUFFERED_SEND: {
        Need need = read_arguments(visit, NEED_SEND);
        transfer_begin_buffered(&need);
        break;
    }
    case DETACH:
        return detach(visit);
    case OPAQUE:
        wait_for(visit, unknown_need);
        break;
    case ABORT:
        deaths_log_abort((int)a[1]);
        break;
    default:
        break;
    }
    return pass_on(visit);
}

Intercept strict_intercept;

int strict_intercept(CallId id, const Word *arguments, MpiFunction *const *next, bool read_clock)
{
    static bool checking;
    const Call *call = &calls[id];
    if (!checking) {
        if (call->kind == INIT)
            watch_prepare();
        int result = call_with(next[id], arguments);
        if (call->kind == INIT && result == MPI_SUCCESS)
            checking = session_begin(call->name);
        return result;
    }
    Visit visit = {.call = call,
                   .arguments = arguments,
                   .next = next,
                   .waiter = watch_self(),
                   .read_clock = read_clock};
    bool polls = call->kind == PEEK || (call->kind >= TEST && call->kind <= TEST_SOME);
    session_enter(call->name);
    if (!polls)
        watch_note_other_call(visit.waiter);
    int result = dispatch(&visit);
    if (!polls)
        publish(&visit, 0, false);
    session_leave();
    if (call->kind == FINALIZE)
        checking = false;
    return result;
}
