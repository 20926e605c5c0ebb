/* exchange BYTES [safe]: every rank sends to the next, then receives from the one before.
 * With "safe", odd ranks receive first. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int bytes = (int)strtol(argv[1], NULL, 10);
    int next = (rank + 1) % size;
    int previous = (rank + size - 1) % size;
    int receives_first = argc > 2 && rank % 2;
    char *buffer = calloc((size_t)bytes + 1, 1);
    if (receives_first)
        MPI_Recv(buffer, bytes, MPI_BYTE, previous, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(buffer, bytes, MPI_BYTE, next, 7, MPI_COMM_WORLD);
    if (!receives_first)
        MPI_Recv(buffer, bytes, MPI_BYTE, previous, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 0)
        puts("exchanged");
    free(buffer);
    MPI_Finalize();
    return 0;
}
