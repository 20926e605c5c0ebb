/* Makes standard-mode sends synchronous, and says in each thread's slot what it waits for. */
#include "probes/strict/calls.h"
#include "probes/strict/session.h"
#include "probes/strict/watch.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    SEND,
    RECEIVE,
    PEEK,
    SENDRECV,
    SENDRECV_REPLACE,
    WAIT,
    WAIT_ALL,
    WAIT_ANY,
    TEST,
    TEST_MANY,
    EVERYONE, /* a collective that needs all of its ranks */
    COLLECTIVE,
    OPAQUE, /* waits for ranks that its arguments do not tell */
    LOCAL,
    INIT,
    ABORT,
    FINALIZE,
} Kind;

typedef struct {
    const char *name;
    Kind kind;
    CallId twin;
    const char *roles;
} Call;

#define CALL_ROW(name, kind, twin, roles) {"MPI_" #name, kind, CALL_##twin, roles},
static const Call calls[] = {STRICT_CALLS(CALL_ROW)};

typedef struct {
    const Call *call;
    const Word *arguments;
    MpiFunction *const *next;
    Waiter *waiter;
    Group *group;
    MPI_Request *request;
    MPI_Comm *child;
} Visit;

/* One slot for each hash, so memory is bounded; a request that was pushed out is just unknown. */
enum { REQUEST_BITS = 14 };
static struct {
    MPI_Request request;
    Need need;
} requests[1 << REQUEST_BITS];
static pthread_mutex_t requests_lock = PTHREAD_MUTEX_INITIALIZER;

static const Need unknown = {.kind = NEED_OTHER, .peer = ANY};

static size_t slot_of(MPI_Request request)
{
    return (size_t)(((uint64_t)(Word)request * UINT64_C(0x9e3779b97f4a7c15)) >>
                    (64 - REQUEST_BITS));
}

static void remember(MPI_Request request, const Need *need)
{
    pthread_mutex_lock(&requests_lock);
    requests[slot_of(request)].request = request;
    requests[slot_of(request)].need = *need;
    pthread_mutex_unlock(&requests_lock);
}

static Need recall(MPI_Request request)
{
    pthread_mutex_lock(&requests_lock);
    Need need =
        requests[slot_of(request)].request == request ? requests[slot_of(request)].need : unknown;
    pthread_mutex_unlock(&requests_lock);
    return need;
}

/* The library will give the handle to another request, perhaps in a call that is not wrapped. */
static void forget(MPI_Request request)
{
    Need need = recall(request);
    if (need.origin && !strstr(need.origin, "_init"))
        remember(request, &unknown);
}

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
        case 'c':
            visit->group = group_of((MPI_Comm)word);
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
    need.bytes *= size;
    need.converted = call != &calls[call->twin];
    need.needs_all = call->kind == EVERYONE;
    address(&need, visit->group, peer, tag);
    return need;
}

static void publish(const Visit *visit, int count, bool polling)
{
    Waiter *waiter = visit->waiter;
    waiter->call = visit->call->name;
    atomic_store_explicit(&waiter->polling, polling, memory_order_relaxed);
    atomic_store_explicit(&waiter->count, count, memory_order_release);
    atomic_store_explicit(&waiter->moves,
                          atomic_load_explicit(&waiter->moves, memory_order_relaxed) + 1,
                          memory_order_release);
}

static void wait_for(const Visit *visit, Need need)
{
    visit->waiter->needs[0] = need;
    publish(visit, 1, false);
}

static int pass_on(const Visit *visit)
{
    return call_with(visit->next[visit->call->twin], visit->arguments);
}

static int operate(Visit *visit, NeedKind kind)
{
    Need need = read_arguments(visit, kind);
    if (!visit->request)
        wait_for(visit, need);
    int result = pass_on(visit);
    if (result == MPI_SUCCESS && visit->request)
        remember(*visit->request, &need);
    if (result == MPI_SUCCESS && visit->child && visit->group)
        group_note_child(visit->group, *visit->child);
    return result;
}

/* The receive is awaited first here and in wait_all: buffering would not have completed it. */
static int finish_exchange(Visit *visit, MPI_Request pair[2], int source, int tag, Word status)
{
    Need send = read_arguments(visit, NEED_SEND);
    Need receive = {.kind = NEED_RECEIVE, .origin = send.origin};
    send.converted = true;
    address(&receive, visit->group, source, tag);
    wait_for(visit, receive);
    int result = PMPI_Wait(&pair[0], (MPI_Status *)status);
    wait_for(visit, send);
    int sent = PMPI_Wait(&pair[1], MPI_STATUS_IGNORE);
    return result != MPI_SUCCESS ? result : sent;
}

static int exchange(Visit *visit)
{
    const Word *a = visit->arguments;
    MPI_Request pair[2];
    /* Each size of count lists its calls in the same order. */
    MpiFunction *const *next = visit->next + (visit->call - &calls[CALL_Sendrecv]);
    int result =
        next[CALL_Irecv](a[5], a[6], a[7], a[8], a[9], a[10], (Word)&pair[0], 0, 0, 0, 0, 0);
    if (result == MPI_SUCCESS)
        result =
            next[CALL_Issend](a[0], a[1], a[2], a[3], a[4], a[10], (Word)&pair[1], 0, 0, 0, 0, 0);
    return result == MPI_SUCCESS ? finish_exchange(visit, pair, (int)a[8], (int)a[9], a[11])
                                 : result;
}

static int exchange_in_place(Visit *visit)
{
    const Word *a = visit->arguments;
    MPI_Datatype type = (MPI_Datatype)a[2];
    MPI_Comm comm = (MPI_Comm)a[7];
    int room = 0;
    int bytes = 0;
    void *packed = PMPI_Pack_size((int)a[1], type, comm, &room) == MPI_SUCCESS && room >= 0
                       ? malloc((size_t)room + 1)
                       : NULL;
    if (!packed)
        return pass_on(visit);
    MPI_Request pair[2];
    int result = PMPI_Pack((void *)a[0], (int)a[1], type, packed, room, &bytes, comm);
    if (result == MPI_SUCCESS)
        result = PMPI_Irecv((void *)a[0], (int)a[1], type, (int)a[5], (int)a[6], comm, &pair[0]);
    if (result == MPI_SUCCESS)
        result = PMPI_Issend(packed, bytes, MPI_PACKED, (int)a[3], (int)a[4], comm, &pair[1]);
    if (result == MPI_SUCCESS)
        result = finish_exchange(visit, pair, (int)a[5], (int)a[6], a[8]);
    free(packed);
    return result;
}

/* Watches the requests complete one by one, so that the slot names one that has not. */
static int wait_all(Visit *visit)
{
    const MPI_Request *all = (const MPI_Request *)visit->arguments[1];
    for (int sends = 0; sends < 2; sends++) {
        for (int i = 0; i < (int)visit->arguments[0]; i++) {
            Need need = all[i] == MPI_REQUEST_NULL ? unknown : recall(all[i]);
            if (need.kind == NEED_OTHER || need.converted != sends)
                continue;
            wait_for(visit, need);
            for (int done = 0;
                 !done && PMPI_Request_get_status(all[i], &done, MPI_STATUS_IGNORE) == MPI_SUCCESS;)
                ;
        }
    }
    for (int i = 0; i < (int)visit->arguments[0]; i++)
        forget(all[i]);
    wait_for(visit, unknown);
    return pass_on(visit);
}

static int list_needs(Need *needs, const MPI_Request *all, int count)
{
    int listed = 0;
    for (int i = 0; i < count; i++) {
        if (all[i] == MPI_REQUEST_NULL)
            continue;
        if (listed == MAX_NEEDS) {
            needs[MAX_NEEDS - 1] = unknown;
            break;
        }
        needs[listed++] = recall(all[i]);
    }
    return listed;
}

static bool is_listed(const Waiter *waiter, const Need *need)
{
    for (const Need *other = waiter->needs; other < waiter->needs + waiter->count; other++)
        if (other->kind == need->kind && other->peer == need->peer && other->tag == need->tag &&
            other->comm == need->comm)
            return true;
    return false;
}

/* A loop may poll several things in turn, and any of them can end it. */
static void note_empty_poll(Visit *visit)
{
    const Word *a = visit->arguments;
    Waiter *waiter = visit->waiter;
    Need needs[MAX_NEEDS];
    int count = 1;
    if (visit->call->kind == PEEK)
        needs[0] = read_arguments(visit, NEED_RECEIVE);
    else if (visit->call->kind == TEST)
        needs[0] = recall(*(const MPI_Request *)a[0]);
    else
        count = list_needs(needs, (const MPI_Request *)a[1], (int)a[0]);
    for (int i = 0; i < count; i++) {
        if (waiter->count == MAX_NEEDS || is_listed(waiter, &needs[i]))
            continue;
        waiter->needs[waiter->count] = waiter->count == MAX_NEEDS - 1 ? unknown : needs[i];
        publish(visit, waiter->count + 1, true);
    }
}

/* A poll that finds nothing is no move, so a loop of them can be seen to wait. */
static int poll_once(Visit *visit)
{
    const Word *a = visit->arguments;
    const Call *call = visit->call;
    MPI_Request tested = call->kind == TEST ? *(const MPI_Request *)a[0] : MPI_REQUEST_NULL;
    int result = pass_on(visit);
    int flag_at = call->kind == TEST                                   ? 1
                  : call->kind == PEEK || call == &calls[CALL_Testany] ? 3
                                                                       : 2;
    if (result != MPI_SUCCESS || *(const int *)a[flag_at]) {
        forget(tested);
        publish(visit, 0, false);
    } else {
        note_empty_poll(visit);
    }
    atomic_fetch_add_explicit(&visit->waiter->polls, 1, memory_order_relaxed);
    return result;
}

static int finalize(Visit *visit)
{
    Need need = {.kind = NEED_COLLECTIVE, .needs_all = true, .origin = visit->call->name};
    address(&need, group_of(MPI_COMM_WORLD), MPI_ANY_SOURCE, MPI_ANY_TAG);
    wait_for(visit, need);
    int result = pass_on(visit);
    watch_finish();
    return result;
}

static int dispatch(Visit *visit)
{
    const Word *a = visit->arguments;
    switch (visit->call->kind) {
    case SEND:
        return operate(visit, NEED_SEND);
    case RECEIVE:
        return operate(visit, NEED_RECEIVE);
    case EVERYONE:
    case COLLECTIVE:
        return operate(visit, NEED_COLLECTIVE);
    case SENDRECV:
        return exchange(visit);
    case SENDRECV_REPLACE:
        return exchange_in_place(visit);
    case WAIT_ALL:
        return wait_all(visit);
    case FINALIZE:
        return finalize(visit);
    case WAIT:
        wait_for(visit, recall(*(const MPI_Request *)a[0]));
        forget(*(const MPI_Request *)a[0]);
        break;
    case WAIT_ANY:
        publish(visit, list_needs(visit->waiter->needs, (const MPI_Request *)a[1], (int)a[0]),
                false);
        break;
    case OPAQUE:
        wait_for(visit, unknown);
        break;
    case ABORT:
        session_log_abort((int)a[1]);
        break;
    default:
        break;
    }
    return pass_on(visit);
}

Intercept strict_intercept;

int strict_intercept(CallId id, const Word *arguments, MpiFunction *const *next)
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
    Visit visit = {.call = call, .arguments = arguments, .next = next, .waiter = watch_self()};
    bool polls = call->kind == PEEK || call->kind == TEST || call->kind == TEST_MANY;
    session_enter(call->name);
    int result = polls ? poll_once(&visit) : dispatch(&visit);
    if (!polls)
        publish(&visit, 0, false);
    session_leave();
    if (call->kind == FINALIZE)
        checking = false;
    return result;
}
