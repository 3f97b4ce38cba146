/* MPI programs for three ranks, chosen by the first argument.
 *
 * In "messages", every message has a size of its own. Rank 0 prints the size of each as it gets it,
 * so a test can tell whether each await was given the right post. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
enum { ROOM = 1 << 20, RANKS = 3, THREADS = 2, THREAD_MESSAGES = 200 };

static char out[ROOM], in[4][ROOM];
static int rank;

static void got(const MPI_Status *status)
{
    int size = 0;
    MPI_Get_count(status, MPI_BYTE, &size);
    printf("%d\n", size);
}

static void take(int source, int tag, MPI_Comm comm)
{
    MPI_Status status;
    MPI_Status_set_cancelled(&status, 1); /* as an unset status may be */
    MPI_Recv(in[0], ROOM, MPI_BYTE, source, tag, comm, &status);
    got(&status);
}

static void finish(MPI_Request *request)
{
    MPI_Status status;
    MPI_Wait(request, &status);
    got(&status);
}

static void send_all(MPI_Comm twin)
{
    MPI_Request request;
    MPI_Send(out, 1, MPI_BYTE, 0, 1, WORLD);
    MPI_Send(out, 2, MPI_BYTE, 0, 2, WORLD);
    MPI_Send(out, 3, MPI_BYTE, 0, 1, WORLD);
    MPI_Send(out, 4, MPI_BYTE, 0, 3, twin);
    MPI_Send(out, 5, MPI_BYTE, 0, 3, WORLD);
    for (int size = 6; size <= 8; size++)
        MPI_Send(out, size, MPI_BYTE, 0, 4, WORLD);
    MPI_Ssend(out, 3, MPI_INT, 0, 5, WORLD);
    MPI_Isend(out, ROOM, MPI_BYTE, 0, 6, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Send_init(out, 13, MPI_BYTE, 0, 7, WORLD, &request);
    for (int i = 0; i < 2; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    for (int size = 14; size <= 17; size++)
        MPI_Send(out, size, MPI_BYTE, 0, 8, WORLD);
    MPI_Send(out, 99, MPI_BYTE, MPI_PROC_NULL, 0, WORLD);
}

static void take_all(MPI_Comm twin)
{
    MPI_Request requests[3];
    MPI_Status status;
    take(1, 2, WORLD); /* out of the order of sending, by tag and by communicator */
    take(1, 1, WORLD);
    take(MPI_ANY_SOURCE, 1, WORLD);
    take(1, 3, WORLD);
    take(1, 3, twin);

    for (int i = 0; i < 3; i++) /* completed in the opposite order to their starts */
        MPI_Irecv(in[i], ROOM, MPI_BYTE, i == 0 ? MPI_ANY_SOURCE : 1, 4, WORLD, &requests[i]);
    for (int i = 3; i-- > 0;)
        finish(&requests[i]);

    take(1, MPI_ANY_TAG, WORLD);
    MPI_Irecv(in[0], ROOM, MPI_BYTE, 1, 6, WORLD, &requests[0]);
    for (int done = 0; !done;)
        MPI_Test(&requests[0], &done, &status);
    got(&status);

    MPI_Recv_init(in[0], ROOM, MPI_BYTE, 1, 7, WORLD, &requests[0]);
    for (int i = 0; i < 2; i++) {
        MPI_Start(&requests[0]);
        finish(&requests[0]);
    }
    MPI_Request_free(&requests[0]);

    MPI_Probe(1, 8, WORLD, MPI_STATUS_IGNORE);
    take(1, 8, WORLD);
    MPI_Message message;
    MPI_Mprobe(1, 8, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in[0], ROOM, MPI_BYTE, &message, &status);
    got(&status);
    requests[0] = MPI_REQUEST_NULL;
    MPI_Irecv(in[0], ROOM, MPI_BYTE, 1, 8, WORLD, &requests[1]);
    int index = 0;
    MPI_Waitany(2, requests, &index, &status);
    got(&status);
    MPI_Irecv(in[0], ROOM, MPI_BYTE, 2, 8, WORLD, &requests[0]);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    take(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD);
}

static void messages(void)
{
    MPI_Comm twin;
    MPI_Comm_dup(WORLD, &twin);
    if (rank == 0)
        take_all(twin);
    else if (rank == 1)
        send_all(twin);
    MPI_Comm_free(&twin);
}

/* Each comment gives the bytes that reach another rank. */
static void collectives(void)
{
    static const int counts[RANKS] = {100, 200, 400}, places[RANKS] = {0, 1000, 2000};
    const int mine[RANKS] = {counts[rank], counts[rank], counts[rank]};
    MPI_Request request;
    MPI_Barrier(WORLD);
    MPI_Bcast(out, 5, MPI_INT, 1, WORLD);                           /* 2 x 20 */
    MPI_Reduce(out, in[0], 3, MPI_DOUBLE, MPI_SUM, 2, WORLD);       /* 2 x 24 */
    MPI_Allreduce(MPI_IN_PLACE, in[0], 7, MPI_INT, MPI_SUM, WORLD); /* 6 x 28 */
    MPI_Alltoall(out, 11, MPI_BYTE, in[0], 11, MPI_BYTE, WORLD);    /* 6 x 11 */
    MPI_Scan(out, in[0], 1, MPI_INT, MPI_SUM, WORLD);               /* 2 x 4 */
    /* 200 + 400, 100 + 400, 2 x 700 and 2 x 700 */
    MPI_Gatherv(out, counts[rank], MPI_BYTE, in[0], counts, places, MPI_BYTE, 0, WORLD);
    MPI_Scatterv(out, counts, places, MPI_BYTE, in[0], counts[rank], MPI_BYTE, 1, WORLD);
    MPI_Allgatherv(out, counts[rank], MPI_BYTE, in[0], counts, places, MPI_BYTE, WORLD);
    MPI_Alltoallv(out, counts, places, MPI_BYTE, in[0], mine, places, MPI_BYTE, WORLD);
    MPI_Ibcast(out, 10000, MPI_BYTE, 0, WORLD, &request); /* 2 x 10,000 */
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    MPI_Comm part;
    MPI_Comm_split(WORLD, rank == 1, 0, &part);
    MPI_Bcast(out, 100000, MPI_BYTE, 0, part); /* 100,000 */
    MPI_Comm_free(&part);
}

static void *pass_round(void *tag)
{
    const int number = *(const int *)tag;
    for (int i = 0; i < THREAD_MESSAGES; i++)
        MPI_Sendrecv(out, 10, MPI_BYTE, (rank + 1) % RANKS, number, in[number], 10, MPI_BYTE,
                     (rank + RANKS - 1) % RANKS, number, WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

static void threads(void)
{
    static int tags[THREADS] = {0, 1};
    pthread_t each[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&each[i], NULL, pass_round, &tags[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(each[i], NULL);
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    int provided = 0;
    MPI_Init_thread(&argc, &argv,
                    strcmp(name, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &provided);
    MPI_Comm_rank(WORLD, &rank);
    if (strcmp(name, "messages") == 0)
        messages();
    else if (strcmp(name, "collectives") == 0)
        collectives();
    else if (strcmp(name, "threads") == 0)
        threads();
    else
        MPI_Abort(WORLD, 2);
    MPI_Finalize();
    return 0;
}
