/* Numbered jobs on a few threads. Each job has a last part that runs alone and in the jobs' order,
 * so the result is that of one thread. */
#pragma once

#include "common/base.h"

typedef struct Turns Turns;

/* Runs `work` on this thread and, for several jobs, on some more. Returns when all are done. */
void turns_run(guint jobs, void (*work)(Turns *turns, void *data), void *data);

/* False when no job is left. */
bool turns_take(Turns *turns, guint *job);

/* Waits until all earlier jobs are finished. The turn then lasts until turns_finish. */
void turns_await(Turns *turns, guint job);
void turns_finish(Turns *turns);
