/* Call stacks, taken in signal handlers and named afterwards. */
#pragma once

#include "probes/harness/record.h"

enum { STACK_MAX_FRAMES = 40 };

typedef struct {
    void *frames[STACK_MAX_FRAMES];
    int depth;
} Stack;

/* `mpi_function` is any function of the MPI library, or NULL in a program that has none. */
void stack_init(const void *mpi_function);

/* The caller's stack, less its `skipped` innermost frames. Safe in a signal handler. */
void stack_capture(Stack *stack, int skipped);

/* Writes REC_STACK. It takes the loader's lock, so write what matters more before it. */
void stack_log(const char *thread, const Stack *stack);
