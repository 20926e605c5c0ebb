#include "collect/turns.h"

#include <pthread.h>

/* Beyond this the part that runs alone is the limit, and a login node is shared. */
enum { MAX_THREADS = 4 };

/* TSan sees pthread's locks, and not GLib's. */
struct Turns {
    pthread_mutex_t lock;
    pthread_cond_t moved_on;
    guint jobs;
    guint taken;
    guint finished;
    void (*work)(Turns *turns, void *data);
    void *data;
};

static void *help(void *shared)
{
    Turns *turns = shared;
    turns->work(turns, turns->data);
    return NULL;
}

void turns_run(guint jobs, void (*work)(Turns *turns, void *data), void *data)
{
    Turns turns = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, jobs, 0, 0, work, data};
    guint threads = MIN(MIN(jobs, MAX_THREADS), g_get_num_processors());
    pthread_t helpers[MAX_THREADS];
    guint started = 0;
    while (started + 1 < threads && pthread_create(&helpers[started], NULL, help, &turns) == 0)
        started++;
    work(&turns, data);
    while (started)
        pthread_join(helpers[--started], NULL);
}

bool turns_take(Turns *turns, guint *job)
{
    pthread_mutex_lock(&turns->lock);
    *job = turns->taken++;
    pthread_mutex_unlock(&turns->lock);
    return *job < turns->jobs;
}

void turns_await(Turns *turns, guint job)
{
    pthread_mutex_lock(&turns->lock);
    while (turns->finished < job)
        pthread_cond_wait(&turns->moved_on, &turns->lock);
    pthread_mutex_unlock(&turns->lock);
}

void turns_finish(Turns *turns)
{
    pthread_mutex_lock(&turns->lock);
    turns->finished++;
    pthread_cond_broadcast(&turns->moved_on);
    pthread_mutex_unlock(&turns->lock);
}
