#include "common/steps.h"

const char *const step_kind_names[] = {"sweep",  "trial",   "retest", "closing",
                                       "resume", "control", NULL};

const char *const ended_by_names[] = {
    "", "silence", "rank", "deadline", "time-limit", "interrupt", "deadlock", "controller", NULL};

unsigned name_index(const char *const *names, const char *name)
{
    unsigned index = 0;
    while (names[index] && !same(names[index], name))
        index++;
    return index;
}
