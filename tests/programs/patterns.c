/* patterns NAME: ways in which two ranks can wait for each other, rightly or wrongly. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int rank;
static int other;
static int out = 1;
static int in;
static MPI_Request requests[2];

static void put(int tag, MPI_Comm comm)
{
    MPI_Send(&out, 1, MPI_INT, other, tag, comm);
}

static void take(int tag, MPI_Comm comm)
{
    MPI_Recv(&in, 1, MPI_INT, other, tag, comm, MPI_STATUS_IGNORE);
}

static void receive_first(void)
{
    take(0, MPI_COMM_WORLD);
    put(0, MPI_COMM_WORLD);
}

static void isend_wait(void)
{
    MPI_Isend(&out, 1, MPI_INT, other, 0, MPI_COMM_WORLD, requests);
    MPI_Waitall(1, requests, MPI_STATUSES_IGNORE);
    take(0, MPI_COMM_WORLD);
}

static void isend_test(void)
{
    MPI_Isend(&out, 1, MPI_INT, other, 0, MPI_COMM_WORLD, requests);
    for (int done = 0; !done;)
        MPI_Test(requests, &done, MPI_STATUS_IGNORE);
    take(0, MPI_COMM_WORLD);
}

static void persistent(void)
{
    int index = 0;
    MPI_Send_init(&out, 1, MPI_INT, other, 0, MPI_COMM_WORLD, requests);
    MPI_Start(requests);
    MPI_Waitany(1, requests, &index, MPI_STATUS_IGNORE);
    take(0, MPI_COMM_WORLD);
}

static void sendrecv(void)
{
    if (rank == 0) {
        MPI_Sendrecv(&out, 1, MPI_INT, other, 0, &in, 1, MPI_INT, other, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        put(1, MPI_COMM_WORLD);
    } else {
        put(0, MPI_COMM_WORLD);
        take(1, MPI_COMM_WORLD);
        take(0, MPI_COMM_WORLD);
    }
}

static void barrier(void)
{
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    other = rank;
    if (rank == 0)
        put(0, reversed);
    MPI_Barrier(reversed);
    if (rank == 1)
        take(0, reversed);
}

static void two_comms(void)
{
    MPI_Comm comms[2];
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
    for (int i = 0; i < 2; i++)
        (rank ? take : put)(0, comms[rank ? 1 - i : i]);
}

static void unreceived(void)
{
    if (rank == 0)
        put(0, MPI_COMM_WORLD);
}

static void computes(void)
{
    if (rank == 1)
        sleep(2);
    (rank ? take : put)(0, MPI_COMM_WORLD);
}

static void exchanges(void)
{
    MPI_Status status;
    out = rank + 5;
    MPI_Sendrecv(&out, 1, MPI_INT, other, 3, &in, 1, MPI_INT, other, 3, MPI_COMM_WORLD, &status);
    MPI_Sendrecv_replace(&in, 1, MPI_INT, other, 4, other, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Isend(&in, 1, MPI_INT, other, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&out, 1, MPI_INT, other, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    if (rank == 0)
        printf("%d %d %d\n", in, out, status.MPI_TAG);
}

static void *send_late(void *seconds)
{
    sleep(*(unsigned *)seconds);
    put(0, MPI_COMM_WORLD);
    return NULL;
}

static void threads(void)
{
    pthread_t sender;
    pthread_create(&sender, NULL, send_late, &(unsigned){2});
    take(0, MPI_COMM_WORLD);
    pthread_join(sender, NULL);
}

static void careless(void)
{
    pthread_t sender;
    MPI_Irecv(&in, 1, MPI_INT, other, 0, MPI_COMM_WORLD, requests);
    pthread_create(&sender, NULL, send_late, &(unsigned){0});
    pthread_join(sender, NULL);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
}

static void polls_two(void)
{
    int found = 0;
    if (rank == 2) {
        sleep(2);
        MPI_Send(&out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    } else if (rank == 1) {
        take(1, MPI_COMM_WORLD);
        take(0, MPI_COMM_WORLD);
    } else {
        MPI_Isend(&out, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, requests);
        while (!found) {
            MPI_Test(requests, &found, MPI_STATUS_IGNORE);
            MPI_Iprobe(2, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        }
        MPI_Recv(&in, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        put(1, MPI_COMM_WORLD);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
    }
}

static void aborts(void)
{
    if (rank == 1)
        MPI_Abort(MPI_COMM_WORLD, 9);
}

/* This and the next send with tag 0, for which rank 1 never asks. */
static void wrong_tag(void)
{
    (rank ? take : put)(rank, MPI_COMM_WORLD);
}

static void wrong_tag_requests(void)
{
    int found = 0;
    int indices[2];
    requests[0] = MPI_REQUEST_NULL;
    if (rank == 0)
        MPI_Isend(&out, 1, MPI_INT, other, 0, MPI_COMM_WORLD, &requests[1]);
    else
        MPI_Irecv(&in, 1, MPI_INT, other, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitsome(2, requests, &found, indices, MPI_STATUSES_IGNORE);
}

static void wrong_tag_polls(void)
{
    if (rank == 0)
        put(0, MPI_COMM_WORLD);
    for (int found = 0; rank == 1 && !found;)
        MPI_Iprobe(other, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

/* Right with buffering, and prints what arrived: the sender changes its buffer after each send. */
static void overtaken(void)
{
    enum { SENDS = 4 };
    for (int tag = 0, index = 0, done = 0; rank == 0 && tag < SENDS; tag++, done = 0) {
        out = tag + 1;
        requests[0] = MPI_REQUEST_NULL;
        MPI_Isend(&out, 1, MPI_INT, other, tag, MPI_COMM_WORLD, &requests[1]);
        if (tag == 0)
            MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
        while (tag == 1 && !done)
            MPI_Testany(2, requests, &index, &done, MPI_STATUS_IGNORE);
        while (tag == 2 && !done)
            MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        if (index != 1)
            MPI_Abort(MPI_COMM_WORLD, 1);
    }
    for (int tag = SENDS - 1; rank == 1 && tag >= 0; tag--) {
        take(tag, MPI_COMM_WORLD);
        printf("%d%s", in, tag ? "," : "\n");
    }
}

static void early_bcast(void)
{
    if (rank == 1)
        take(0, MPI_COMM_WORLD);
    MPI_Bcast(&in, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank == 0)
        put(0, MPI_COMM_WORLD);
}

static void skipped_reduce(void)
{
    if (rank == 1)
        MPI_Reduce(&out, &in, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
}

static void two_roots(void)
{
    MPI_Bcast(&in, 1, MPI_INT, rank, MPI_COMM_WORLD);
}

static void two_collectives(void)
{
    if (rank == 0)
        MPI_Bcast(&in, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void sums(void)
{
    MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Ibcast(&in, 1, MPI_INT, 1, MPI_COMM_WORLD, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    if (rank == 0)
        printf("%d\n", in);
}

/* The next ones are right, however long they take. This one's operation takes two seconds. */
static void add_slowly(void *from, void *to, int *count, MPI_Datatype *type)
{
    if (rank == 0)
        sleep(2);
    *(int *)to += *(int *)from;
}

static void slow_operation(void)
{
    MPI_Op op;
    MPI_Op_create(add_slowly, 1, &op);
    MPI_Allreduce(&out, &in, 1, MPI_INT, op, MPI_COMM_WORLD);
    MPI_Ireduce(&out, &in, 1, MPI_INT, op, 0, MPI_COMM_WORLD, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Over a slow link. Only the first pair waits in matching calls. */
static void long_transfers(void)
{
    enum { BYTES = 4 << 20 };
    static char bytes[BYTES];
    for (int waiter = -1; waiter < 2; waiter++) {
        if (rank == 0)
            MPI_Isend(bytes, BYTES, MPI_CHAR, other, 0, MPI_COMM_WORLD, requests);
        else
            MPI_Irecv(bytes, BYTES, MPI_CHAR, other, 0, MPI_COMM_WORLD, requests);
        if (rank == waiter)
            MPI_Barrier(MPI_COMM_WORLD);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
        if (rank != waiter)
            MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void deadline(void)
{
    int done = 0;
    if (rank == 0) {
        MPI_Isend(&out, 1, MPI_INT, other, 0, MPI_COMM_WORLD, requests);
        for (double until = MPI_Wtime() + 2.5; !done && MPI_Wtime() < until;)
            MPI_Test(requests, &done, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Wait(requests, MPI_STATUS_IGNORE);
    else
        take(0, MPI_COMM_WORLD);
}

static volatile sig_atomic_t rang;

static void ring(int number)
{
    rang = 1;
}

static void polls_until_alarm(void)
{
    int found = 0;
    signal(SIGALRM, ring);
    alarm(rank ? 0 : 3);
    while (rank == 0 && !rang)
        MPI_Iprobe(other, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    (rank ? put : take)(0, MPI_COMM_WORLD);
}

static void cancels(void)
{
    MPI_Isend(&out, 1, MPI_INT, other, 0, MPI_COMM_WORLD, requests);
    MPI_Cancel(requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
}

static void two_sizes(void)
{
    int all[2];
    MPI_Gather(&out, 1, rank ? MPI_CHAR : MPI_INT, all, 1, MPI_INT, 0, MPI_COMM_WORLD);
}

static void stuck(void)
{
    while (rank == 1)
        pause();
    take(0, MPI_COMM_WORLD);
}

static void segfaults(void)
{
    if (rank == 1)
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

static void exits(void)
{
    if (rank == 1)
        exit(4);
}

#define PATTERN(name)                                                                              \
    if (strcmp(argv[1], #name) == 0)                                                               \
    name()

int main(int argc, char **argv)
{
    int level = strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    other = 1 - rank;
    PATTERN(receive_first);
    PATTERN(isend_wait);
    PATTERN(isend_test);
    PATTERN(persistent);
    PATTERN(sendrecv);
    PATTERN(barrier);
    PATTERN(two_comms);
    PATTERN(unreceived);
    PATTERN(computes);
    PATTERN(exchanges);
    PATTERN(threads);
    PATTERN(careless);
    PATTERN(polls_two);
    PATTERN(aborts);
    PATTERN(wrong_tag);
    PATTERN(wrong_tag_requests);
    PATTERN(wrong_tag_polls);
    PATTERN(overtaken);
    PATTERN(early_bcast);
    PATTERN(skipped_reduce);
    PATTERN(two_roots);
    PATTERN(two_collectives);
    PATTERN(sums);
    PATTERN(slow_operation);
    PATTERN(long_transfers);
    PATTERN(deadline);
    PATTERN(polls_until_alarm);
    PATTERN(cancels);
    PATTERN(two_sizes);
    PATTERN(stuck);
    PATTERN(segfaults);
    PATTERN(exits);
    MPI_Finalize();
    return 0;
}
