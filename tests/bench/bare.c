/* Baselines. "bare empty" starts and ends MPI; "bare bcast BYTES" prints broadcasts a second;
 * "bare send" and "bare ssend" print the seconds of a round trip. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank;

static double broadcast(int bytes)
{
    char *buffer = memset(malloc(bytes), 1, bytes);
    int calls = bytes > 1024 ? 4000 : 4000000;
    double began = 0;
    for (int i = -calls / 10; i < calls; i++) {
        began = i ? began : MPI_Wtime();
        MPI_Bcast(buffer, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    free(buffer);
    return calls / (MPI_Wtime() - began);
}

static double ping_pong(int synchronous)
{
    enum { TRIPS = 300000 };
    double value = 0;
    double began = 0;
    for (int i = -TRIPS / 10; i < TRIPS; i++) {
        began = i ? began : MPI_Wtime();
        if (rank == 1)
            MPI_Recv(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        (synchronous ? MPI_Ssend : MPI_Send)(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
        if (rank == 0)
            MPI_Recv(&value, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return (MPI_Wtime() - began) / TRIPS;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double result = strcmp(argv[1], "bcast") == 0 ? broadcast((int)strtol(argv[2], NULL, 10))
                    : strstr(argv[1], "send")     ? ping_pong(strcmp(argv[1], "ssend") == 0)
                                                  : 0;
    if (rank == 0)
        printf("%g\n", result);
    MPI_Finalize();
    return 0;
}
