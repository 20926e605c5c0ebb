/* Copies of what is sent. A synchronous send from a copy can be let go at any time, as if the
 * library had buffered it: that is how a true deadlock is told from a need for buffering. */
#pragma once

#include "probes/strict/visit.h"

typedef struct Copy {
    struct Copy *next;
    MPI_Request request;
    Need need;
    bool cancelled; /* so nobody has to receive it */
    int room;
    int bytes;
    _Alignas(16) char data[];
} Copy;

/* NULL past the limit on a process's copies, unless it is `required`. */
Copy *copy_new(int room, bool required);
Copy *copy_pack(Word buffer, int64_t count, MPI_Datatype type, MPI_Comm comm, bool required);
void copy_free(Copy *copy);

/* Leaves the copy's request to end by itself, and frees the copy after that. */
void copy_let_go(Copy *copy);

/* Waits for the copy's request. False if buffering began first, and the copy was let go. */
bool copy_await(Copy *copy, int *result);

/* Waits for all that was let go, as part of this call, which needs `need`. */
void copies_drain(const Visit *visit, Need need);
