#include "probes/strict/buffers.h"

#include "probes/strict/transfers.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

enum { MAX_COPIED_BYTES = 64 << 20 };

static _Atomic int64_t copied_bytes;
static Copy *first_let_go;
static Copy **last_let_go = &first_let_go;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

Copy *copy_new(int room, bool required)
{
    size_t size = sizeof(Copy) + (size_t)room;
    Copy *copy = required || copied_bytes + (int64_t)size <= MAX_COPIED_BYTES ? malloc(size) : NULL;
    if (!copy)
        return NULL;
    *copy = (Copy){.request = MPI_REQUEST_NULL, .need = unknown_need, .room = room};
    copied_bytes += (int64_t)size;
    return copy;
}

void copy_free(Copy *copy)
{
    if (!copy)
        return;
    transfer_end((uintptr_t)copy);
    copied_bytes -= (int64_t)sizeof(Copy) + copy->room;
    free(copy);
}

Copy *copy_pack(Word buffer, int64_t count, MPI_Datatype type, MPI_Comm comm, bool required)
{
    int room = 0;
    if (count < 0 || count > INT_MAX ||
        PMPI_Pack_size((int)count, type, comm, &room) != MPI_SUCCESS || room < 0)
        return NULL;
    Copy *copy = copy_new(room, required);
    if (!copy || !room ||
        PMPI_Pack((void *)buffer, (int)count, type, copy->data, room, &copy->bytes, comm) ==
            MPI_SUCCESS)
        return copy;
    copy_free(copy);
    return NULL;
}

/* Frees the oldest as far as they have ended, and returns the next. Call it with the lock held. */
static const Copy *reap(void)
{
    for (int done = 1; first_let_go;) {
        Copy *copy = first_let_go;
        if (PMPI_Test(&copy->request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
            return copy;
        first_let_go = copy->next;
        copy_free(copy);
    }
    last_let_go = &first_let_go;
    return NULL;
}

void copy_let_go(Copy *copy)
{
    /* Its data stays for good, since the library may read it at any time. */
    if (copy->cancelled) {
        PMPI_Request_free(&copy->request);
        return;
    }
    pthread_mutex_lock(&lock);
    reap();
    copy->next = NULL;
    *last_let_go = copy;
    last_let_go = &copy->next;
    pthread_mutex_unlock(&lock);
}

bool copy_await(Copy *copy, int *result)
{
    int done = 0;
    while ((*result = PMPI_Test(&copy->request, &done, MPI_STATUS_IGNORE)) == MPI_SUCCESS && !done)
        if (watch_buffers()) {
            copy_let_go(copy);
            return false;
        }
    return true;
}

void copies_drain(const Visit *visit, Need need)
{
    pthread_mutex_lock(&lock);
    const Copy *shown = NULL;
    for (const Copy *copy; (copy = reap()); shown = copy) {
        if (copy == shown)
            continue;
        Need *needs = visit->waiter->needs;
        needs[0] = need;
        needs[1] = copy->need;
        needs[1].converted = false;
        publish(visit, copy->need.kind == NEED_SEND ? 2 : 1, false);
    }
    pthread_mutex_unlock(&lock);
}
