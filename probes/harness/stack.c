#include "probes/harness/stack.h"

#include "probes/harness/log.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <string.h>

static const void *mpi_module;

void stack_init(const void *mpi_function)
{
    /* The first backtrace loads a library and allocates, which a signal handler must not. */
    Stack unused;
    stack_capture(&unused, 0);
    Dl_info info;
    if (mpi_function && dladdr(mpi_function, &info))
        mpi_module = info.dli_fbase;
}

__attribute__((noinline)) void stack_capture(Stack *stack, int skipped)
{
    int depth = backtrace(stack->frames, STACK_MAX_FRAMES);
    int first = skipped + 1 < depth ? skipped + 1 : depth;
    memmove(stack->frames, stack->frames + first, (size_t)(depth - first) * sizeof(void *));
    stack->depth = depth - first;
}

void stack_log(const char *thread, const Stack *stack)
{
    Dl_info places[STACK_MAX_FRAMES] = {0};
    bool in_mpi = false;
    for (int i = 0; i < stack->depth; i++)
        if (dladdr(stack->frames[i], &places[i]))
            in_mpi |= places[i].dli_fbase == mpi_module;

    Record record;
    log_begin(&record, REC_STACK);
    record_text(&record, "thread", thread);
    if (mpi_module)
        record_flag(&record, "in_mpi", in_mpi);
    record_open_array(&record, "frames");
    for (int i = 0; i < stack->depth; i++) {
        const Dl_info *place = &places[i];
        const char *module = place->dli_fname ? basename(place->dli_fname) : "?";
        char frame[256];
        if (place->dli_sname)
            snprintf(frame, sizeof frame, "%s (%s)", place->dli_sname, module);
        else
            snprintf(frame, sizeof frame, "%s+%#zx", module,
                     (size_t)stack->frames[i] - (size_t)place->dli_fbase);
        record_text(&record, NULL, frame);
    }
    record_close(&record);
    log_write(&record);
}
