#include "probes/strict/requests.h"

#include "probes/strict/transfers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { REQUEST_BITS = 14, FEW_REQUESTS = 32 };

/* One need for each hash, so memory is bounded; a request that was pushed out is just unknown. */
typedef struct {
    MPI_Request request;
    Need need;
    Copy *copies; /* of all requests with this hash, the latest first */
} Slot;

static Slot slots[1 << REQUEST_BITS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A request as it was before the call: after it, another thread may get the same handle. */
typedef struct {
    MPI_Request request;
    Copy *copy;
} Held;

typedef struct {
    Visit *visit;
    Kind kind;
    MPI_Request *all;
    int count;
    Held *held;
} Batch;

static Slot *slot_of(MPI_Request request)
{
    return &slots[((uint64_t)(Word)request * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - REQUEST_BITS)];
}

void requests_remember(MPI_Request request, const Need *need, Copy *copy)
{
    Slot *slot = slot_of(request);
    if (!copy)
        transfer_begin((Word)request, need);
    pthread_mutex_lock(&lock);
    slot->request = request;
    slot->need = *need;
    if (copy) {
        copy->next = slot->copies;
        slot->copies = copy;
    }
    pthread_mutex_unlock(&lock);
}

static Need recall(MPI_Request request)
{
    const Slot *slot = slot_of(request);
    pthread_mutex_lock(&lock);
    Need need = slot->request == request && request != MPI_REQUEST_NULL ? slot->need : unknown_need;
    pthread_mutex_unlock(&lock);
    return need;
}

static void hold(const Batch *batch)
{
    pthread_mutex_lock(&lock);
    for (int i = 0; i < batch->count; i++) {
        Copy *copy = slot_of(batch->all[i])->copies;
        while (copy && copy->request != batch->all[i])
            copy = copy->next;
        batch->held[i] = (Held){batch->all[i], copy};
    }
    pthread_mutex_unlock(&lock);
}

/* Returns its copy. The library will give the handle to another request, perhaps in a call that is
 * not wrapped. */
static Copy *forget(Held *held)
{
    Slot *slot = slot_of(held->request);
    Copy *copy = held->copy;
    transfer_end((Word)held->request);
    pthread_mutex_lock(&lock);
    if (slot->request == held->request)
        slot->need = unknown_need;
    for (Copy **link = &slot->copies; copy && *link; link = &(*link)->next)
        if (*link == copy) {
            *link = copy->next;
            break;
        }
    pthread_mutex_unlock(&lock);
    *held = (Held){MPI_REQUEST_NULL, NULL};
    return copy;
}

/* Gives the program, in the place of its send, a request that is complete. */
static void let_go(const Batch *batch, int i)
{
    copy_let_go(forget(&batch->held[i]));
    PMPI_Isend(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_SELF, &batch->all[i]);
}

static bool is_buffered(const Batch *batch, int i)
{
    const Copy *copy = batch->held[i].copy;
    return copy && (copy->cancelled || watch_buffers());
}

static bool has_ended(MPI_Request request)
{
    int done = 0;
    return PMPI_Request_get_status(request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done;
}

static int list_needs(Need *needs, const Batch *batch)
{
    int listed = 0;
    for (int i = 0; i < batch->count; i++) {
        if (batch->all[i] == MPI_REQUEST_NULL)
            continue;
        if (listed == MAX_NEEDS) {
            needs[MAX_NEEDS - 1] = unknown_need;
            break;
        }
        needs[listed++] = recall(batch->all[i]);
    }
    return listed;
}

/* Watches the requests complete one by one, so that the slot names one that has not. Receives come
 * first: buffering would not have completed them. */
static int wait_all(const Batch *batch)
{
    for (int sends = 0; sends < 2; sends++) {
        for (int i = 0; i < batch->count; i++) {
            Need need = recall(batch->all[i]);
            if (need.kind == NEED_OTHER || need.converted != sends)
                continue;
            wait_for(batch->visit, need);
            while (!is_buffered(batch, i) && !has_ended(batch->all[i]))
                ;
        }
    }
    for (int i = 0; i < batch->count; i++)
        if (is_buffered(batch, i))
            let_go(batch, i);
    wait_for(batch->visit, unknown_need);
    return pass_on(batch->visit);
}

static int first_copy(const Batch *batch)
{
    for (int i = 0; i < batch->count; i++)
        if (batch->held[i].copy)
            return i;
    return -1;
}

static int first_buffered(const Batch *batch)
{
    for (int i = 0; i < batch->count; i++)
        if (is_buffered(batch, i))
            return i;
    return -1;
}

/* Makes the call on this request alone, as Fortran bindings only take back those that completed. */
static int complete_one(const Batch *batch, int i)
{
    const Word *a = batch->visit->arguments;
    const Word one[12] = {1, (Word)&batch->all[i], a[2], a[3], a[4]};
    let_go(batch, i);
    int result = call_with(batch->visit->next[batch->visit->call->twin], one);
    *(int *)a[batch->kind == WAIT_ANY || batch->kind == TEST_ANY ? 2 : 3] = i;
    return result;
}

static int wait_any(const Batch *batch)
{
    publish(batch->visit, list_needs(batch->visit->waiter->needs, batch), false);
    bool has_copy = first_copy(batch) >= 0;
    for (int i = 0; has_copy; i = (i + 1) % batch->count) {
        if (is_buffered(batch, i))
            return complete_one(batch, i);
        if (batch->all[i] != MPI_REQUEST_NULL && has_ended(batch->all[i]))
            break;
    }
    return pass_on(batch->visit);
}

static bool is_listed(const Waiter *waiter, const Need *need)
{
    for (const Need *other = waiter->needs; other < waiter->needs + waiter->count; other++)
        if (needs_are_alike(other, need))
            return true;
    return false;
}

void note_empty_poll(const Visit *visit, const Need *needs, int count)
{
    Waiter *waiter = visit->waiter;
    if (visit->read_clock) {
        publish(visit, 0, false);
        return;
    }
    for (int i = 0; i < count; i++) {
        if (waiter->count == MAX_NEEDS || is_listed(waiter, &needs[i]))
            continue;
        waiter->needs[waiter->count] = waiter->count == MAX_NEEDS - 1 ? unknown_need : needs[i];
        publish(visit, waiter->count + 1, true);
    }
    atomic_fetch_add_explicit(&waiter->polls, 1, memory_order_relaxed);
}

static int test_buffered(const Batch *batch, int send)
{
    if (batch->kind == TEST_ANY || batch->kind == TEST_SOME)
        return complete_one(batch, send);
    for (int i = 0; i < batch->count; i++)
        if (!is_buffered(batch, i) && !has_ended(batch->all[i]))
            return pass_on(batch->visit);
    for (int i = 0; i < batch->count; i++)
        if (is_buffered(batch, i))
            let_go(batch, i);
    return pass_on(batch->visit);
}

/* A poll that finds nothing is no move, so a loop of them can be seen to wait. */
static int test(const Batch *batch)
{
    int send = first_buffered(batch);
    int result = send >= 0 ? test_buffered(batch, send) : pass_on(batch->visit);
    int flag_at = batch->kind == TEST ? 1 : batch->kind == TEST_ANY ? 3 : 2;
    Need needs[MAX_NEEDS];
    if (result != MPI_SUCCESS || *(const int *)batch->visit->arguments[flag_at])
        publish(batch->visit, 0, false);
    else
        note_empty_poll(batch->visit, needs, list_needs(needs, batch));
    return result;
}

/* A send from a copy counts as buffered already, which a cancellation may always find. Few
 * libraries could cancel the synchronous send that stands for it. */
static int cancel(const Batch *batch)
{
    if (batch->held[0].copy) {
        batch->held[0].copy->cancelled = true;
        return MPI_SUCCESS;
    }
    requests_remember(batch->all[0], &unknown_need, NULL);
    return pass_on(batch->visit);
}

static int dispatch(const Batch *batch)
{
    switch (batch->kind) {
    case WAIT:
    case WAIT_ALL:
        return wait_all(batch);
    case WAIT_ANY:
    case WAIT_SOME:
        return wait_any(batch);
    case CANCEL:
        return cancel(batch);
    case FREE:
        if (batch->held[0].copy)
            let_go(batch, 0);
        return pass_on(batch->visit);
    default:
        return test(batch);
    }
}

int requests_complete(Visit *visit)
{
    const Word *a = visit->arguments;
    Kind kind = visit->call->kind;
    bool single = kind == WAIT || kind == TEST || kind == CANCEL || kind == FREE;
    Held few[FEW_REQUESTS];
    Batch batch = {visit, kind, (MPI_Request *)a[single ? 0 : 1], single ? 1 : (int)a[0], few};
    if (!batch.all || batch.count <= 0)
        return pass_on(visit);
    if (batch.count > FEW_REQUESTS && !(batch.held = calloc((size_t)batch.count, sizeof(Held))))
        abort();
    hold(&batch);
    int result = dispatch(&batch);
    for (int i = 0; i < batch.count; i++)
        if (batch.all[i] == MPI_REQUEST_NULL && batch.held[i].request != MPI_REQUEST_NULL)
            copy_free(forget(&batch.held[i]));
    if (batch.held != few)
        free(batch.held);
    return result;
}
