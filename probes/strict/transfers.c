#include "probes/strict/transfers.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    /* A smaller one cannot last for a stall time. Listing it would only hide deadlocks, since it
     * stays listed until the program completes its request. */
    LARGE_BYTES = 16 << 10,
    MAX_RECORDED = 128,
    BUFFERED_KEY = 0,
};

typedef struct {
    uintptr_t key;
    Need need;
} Transfer;

static Transfer *transfers;
static _Atomic size_t count;
static size_t room;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_listed(uintptr_t key, const Need *need)
{
    for (size_t i = 0; i < count; i++)
        if (transfers[i].key == key && needs_are_alike(&transfers[i].need, need))
            return true;
    return false;
}

void transfer_begin(uintptr_t key, const Need *need)
{
    if (need->bytes < LARGE_BYTES || (need->kind != NEED_SEND && need->kind != NEED_RECEIVE))
        return;
    pthread_mutex_lock(&lock);
    if (count == room) {
        room = 2 * room + MAX_RECORDED;
        Transfer *larger = realloc(transfers, room * sizeof *transfers);
        if (!larger)
            abort();
        transfers = larger;
    }
    if (!is_listed(key, need))
        transfers[count++] = (Transfer){key, *need};
    pthread_mutex_unlock(&lock);
}

void transfer_end(uintptr_t key)
{
    if (!count)
        return;
    pthread_mutex_lock(&lock);
    for (size_t i = count; i-- > 0;)
        if (transfers[i].key == key)
            transfers[i] = transfers[--count];
    pthread_mutex_unlock(&lock);
}

void transfer_begin_buffered(const Need *need)
{
    transfer_begin(BUFFERED_KEY, need);
}

void transfers_end_buffered(void)
{
    transfer_end(BUFFERED_KEY);
}

bool transfers_record(Record *record)
{
    pthread_mutex_lock(&lock);
    record_open_array(record, "transfers");
    for (size_t i = 0; i < count && i < MAX_RECORDED; i++) {
        const Need *need = &transfers[i].need;
        record_open_object(record, NULL);
        record_text(record, "kind", need->kind == NEED_SEND ? "send" : "receive");
        record_int(record, "peer", need->peer);
        record_int(record, "tag", need->tag);
        record_int(record, "comm", need->comm);
        record_close(record);
    }
    record_close(record);
    bool all = count <= MAX_RECORDED;
    pthread_mutex_unlock(&lock);
    return all;
}
