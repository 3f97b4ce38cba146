#include "preload/mpi/clocks.h"

#include <string.h>
#include <unistd.h>

#include "preload/common.h"

/* The quickest round trip is the one that counts. A rank makes as many as it can in a millisecond,
 * which bounds the delay of a large job, but never so few that one hiccup could spoil them all. */
enum { LEAST_TRIPS = 16, TRIPS_NS = 1000000, HOST_BYTES = 256 };
enum { TAG_MORE, TAG_LAST };

static void answer(MPI_Comm comm, int rank)
{
    MPI_Status status = {.MPI_TAG = TAG_MORE};
    while (status.MPI_TAG == TAG_MORE) {
        NEXT(PMPI_Recv)(NULL, 0, MPI_BYTE, rank, MPI_ANY_TAG, comm, &status);
        const int64_t time_ns = monotonic_ns();
        NEXT(PMPI_Send)(&time_ns, 1, MPI_INT64_T, rank, 0, comm);
    }
}

/* How far rank 0's clock was ahead of this one. */
struct bounds {
    int64_t least_ns, most_ns;
    uint64_t ticks; /* when; 0 is now */
};

/* Rank 0 read its clock between the question and the answer, however slow either was. */
static struct bounds ask(MPI_Comm comm)
{
    struct bounds best = {0, INT64_MAX, 0};
    int64_t began_ns = 0;
    for (int trip = 1, tag = TAG_MORE; tag == TAG_MORE; trip++) {
        int64_t theirs_ns = 0;
        const int64_t asked_ns = monotonic_ns();
        if (trip == 2) /* The first waits for rank 0 to be free. */
            began_ns = asked_ns;
        if (trip >= LEAST_TRIPS && asked_ns - began_ns >= TRIPS_NS)
            tag = TAG_LAST;
        NEXT(PMPI_Send)(NULL, 0, MPI_BYTE, 0, tag, comm);
        NEXT(PMPI_Recv)(&theirs_ns, 1, MPI_INT64_T, 0, 0, comm, MPI_STATUS_IGNORE);
        const int64_t answered_ns = monotonic_ns();
        if (answered_ns - asked_ns < best.most_ns - best.least_ns)
            best = (struct bounds){theirs_ns - answered_ns, theirs_ns - asked_ns, ember_now()};
    }
    return best;
}

static bool shares_host(MPI_Comm comm)
{
    char mine[HOST_BYTES] = "";
    char first[HOST_BYTES];
    gethostname(mine, sizeof mine - 1);
    memcpy(first, mine, sizeof first);
    NEXT(PMPI_Bcast)(first, HOST_BYTES, MPI_BYTE, 0, comm);
    return memcmp(mine, first, sizeof mine) == 0;
}

void clocks_compare(MPI_Comm comm)
{
    int rank = 0;
    int ranks = 0;
    NEXT(PMPI_Comm_rank)(comm, &rank);
    NEXT(PMPI_Comm_size)(comm, &ranks);
    const bool same_host = shares_host(comm);
    struct bounds bounds = rank > 0 ? ask(comm) : (struct bounds){0};

    /* One host has one clock, unless a container or a library shifts it. */
    if (same_host && bounds.least_ns <= 0 && bounds.most_ns >= 0)
        bounds = (struct bounds){0};
    const int64_t error_ns = (bounds.most_ns - bounds.least_ns + 1) / 2;
    EMBER_EMIT_AT(bounds.ticks, CLOCK_SYNC, (uint64_t)(bounds.least_ns + error_ns),
                  (uint64_t)error_ns, (uint64_t)ranks);

    for (int other = 1; rank == 0 && other < ranks; other++)
        answer(comm, other);

    /* Without this, the ranks that were served first would start early, and seem to wait for the
     * rest. */
    NEXT(PMPI_Barrier)(comm);
}
