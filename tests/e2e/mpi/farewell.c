/* Rank 1 sends its last message from inside MPI_Finalize, in the callback of an attribute of
 * MPI_COMM_SELF. The standard allows that. Rank 0 needs the message before it can finalize. */
#include <mpi.h>
#include <stdio.h>

static int say_farewell(MPI_Comm comm, int key, void *value, void *user)
{
    (void)comm, (void)key, (void)value, (void)user;
    return MPI_Send("bye", 4, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
}

int main(void)
{
    int rank = 0, key = 0;
    char text[4];
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_farewell, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    } else {
        MPI_Recv(text, 4, MPI_CHAR, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        puts(text);
    }
    return MPI_Finalize();
}
