/* Two ranks take turns to be late for each kind of call in which one can wait for the other. So all
 * the work is one chain, and a rank that does not compute only waits. It prints the number of
 * turns.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
enum { TURN_MS = 20 };

static int rank, other, turn_count;
static int out[2], in[2];

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void turn(void)
{
    if (turn_count++ % 2 != rank)
        return;
    for (const double until_ms = cpu_ms() + TURN_MS; cpu_ms() < until_ms;)
        for (volatile int i = 0; i < 20000; i++) {
        }
}

static void meet_on_and_free(MPI_Comm comm)
{
    turn();
    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
}

/* Each way makes two communicators with the same members, which must not be taken for one. */
static void with_twins(void)
{
    MPI_Group group;
    MPI_Comm_group(WORLD, &group);
    for (int twin = 0; twin < 2; twin++) {
        MPI_Comm comm;
        MPI_Request request;
        turn();
        MPI_Comm_create_group(WORLD, group, 0, &comm);
        meet_on_and_free(comm);
        turn();
        MPI_Comm_idup(WORLD, &comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        meet_on_and_free(comm);
        MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, other, 0, &comm);
        turn();
        MPI_Sendrecv(out, 1, MPI_INT, 0, 0, in, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
        MPI_Comm_free(&comm);
    }
    MPI_Group_free(&group);
}

static void with_neighbours(void)
{
    static const int ones[] = {1, 1};
    static const MPI_Aint places[] = {0, sizeof(int)};
    const MPI_Datatype types[] = {MPI_INT, MPI_INT};
    MPI_Comm comms[3];
    MPI_Cart_create(WORLD, 1, (const int[]){2}, (const int[]){0}, 0, &comms[0]);
    turn();
    MPI_Graph_create(WORLD, 2, (const int[]){1, 2}, (const int[]){1, 0}, 0, &comms[1]);
    turn();
    MPI_Dist_graph_create_adjacent(WORLD, 1, &other, ones, 1, &other, ones, MPI_INFO_NULL, 0,
                                   &comms[2]);
    for (int i = 0; i < 3; i++) {
        turn();
        MPI_Neighbor_alltoallw(out, ones, places, types, in, ones, places, types, comms[i]);
        MPI_Comm_free(&comms[i]);
    }
}

static void with_a_window(void)
{
    MPI_Win window;
    void *base = NULL;
    turn();
    MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, WORLD, (void *)&base, &window);
    turn();
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);

    const bool holds = turn_count % 2 == rank;
    if (holds)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
    MPI_Barrier(WORLD);
    turn();
    if (holds) {
        MPI_Win_unlock(rank, window);
    } else {
        MPI_Win_lock_all(0, window);
        MPI_Win_flush_all(window);
        MPI_Win_unlock_all(window);
    }
    MPI_Barrier(WORLD);
    turn();
    MPI_Win_free(&window);
}

static void with_a_file(void)
{
    MPI_File file;
    turn();
    MPI_File_open(WORLD, "late.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    turn();
    MPI_File_write_at_all(file, rank * (MPI_Offset)sizeof(int), out, 1, MPI_INT, MPI_STATUS_IGNORE);
    turn();
    MPI_File_read_at_all_begin(file, 0, in, 1, MPI_INT);
    MPI_File_read_at_all_end(file, in, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    other = 1 - rank;
    MPI_Barrier(WORLD);
    with_twins();
    with_neighbours();
    with_a_window();
    with_a_file();
    if (rank == 0)
        printf("%d\n", turn_count);
    MPI_Finalize();
    return 0;
}
