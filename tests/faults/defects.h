/* Shared by the test-only libraries that inject faults through PMPI. DEFECT=name picks one.
 *
 * LD_PRELOAD also brings these libraries into programs without libmpi. They load there because
 * calls bind lazily and MPI's data symbols are weak, so never take the address of a PMPI function.
 */
#ifndef DEFECTS_H
#define DEFECTS_H

#include <mpi.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#pragma weak ompi_mpi_byte
#pragma weak ompi_mpi_comm_self
#pragma weak ompi_mpi_comm_world
#pragma weak ompi_mpi_op_no_op
#pragma weak ompi_mpi_packed

enum { KIB = 1024, MIB = 1024 * KIB };

/* Each use remembers its answer, so that tight loops do not pay for getenv. */
#define DEFECT(name)                                                                               \
    ({                                                                                             \
        static atomic_int answer;                                                                  \
        is_chosen(name, &answer);                                                                  \
    })

static inline bool is_chosen(const char *name, atomic_int *answer)
{
    if (*answer == 0) {
        const char *chosen = getenv("DEFECT");
        *answer = chosen && strcmp(chosen, name) == 0 ? 1 : -1;
    }
    return *answer > 0;
}

static inline double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static inline void *allocate(size_t size)
{
    void *memory = calloc(size ? size : 1, 1);
    if (!memory)
        abort();
    return memory;
}

static inline long bytes_of(int count, MPI_Datatype type)
{
    int size = 0;
    PMPI_Type_size(type, &size);
    return (long)count * size;
}

/* The distance from the first byte of the data to just past the last, which starts at *start. */
static inline long span_of(int count, MPI_Datatype type, MPI_Aint *start)
{
    MPI_Aint lower, extent, true_extent;
    PMPI_Type_get_extent(type, &lower, &extent);
    PMPI_Type_get_true_extent(type, start, &true_extent);
    return count > 0 ? (count - 1) * extent + true_extent : 0;
}

static inline bool has_gaps(int count, MPI_Datatype type)
{
    MPI_Aint start;
    return span_of(count, type, &start) > bytes_of(count, type);
}

static inline bool is_plain(int count, MPI_Datatype type)
{
    MPI_Aint start;
    return span_of(count, type, &start) == bytes_of(count, type) && start == 0;
}

/* A copy to damage, since a send buffer may be read-only or shared. The caller frees it. */
static inline char *packed_copy(const void *buffer, int count, MPI_Datatype type)
{
    int size = (int)bytes_of(count, type), position = 0;
    char *copy = allocate(size);
    if (size > 0)
        PMPI_Pack(buffer, count, type, copy, size, &position, MPI_COMM_SELF);
    return copy;
}

static inline int completed_request(MPI_Request *request)
{
    return PMPI_Isend(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_SELF, request);
}

#endif
