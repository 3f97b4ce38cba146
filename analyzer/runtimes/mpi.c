/* MPI. Its calls are recorded by libtrace/preload/mpi. */
#include "runtimes/runtime.h"

static bool detect(const struct process_metadata *process)
{
    return process->rank >= 0 || (process->capabilities & CAN_MESSAGES) != 0;
}

static char *advise(const struct explanation *explanation, const struct finding *finding)
{
    (void)explanation;
    if (finding->rank >= 0)
        return g_strdup_printf("Move work from rank %" G_GINT64_FORMAT
                               " to the ranks that wait for it, or let them do other work "
                               "meanwhile (MPI_Irecv, MPI_Iallreduce).",
                               finding->rank);
    if (finding->kind == LOSS_LATE_SENDER)
        return g_strdup("Move work from the sender to the ranks that wait, send sooner, or let the "
                        "receivers do other work meanwhile (MPI_Irecv).");
    if (finding->kind == LOSS_TRANSFER)
        return g_strdup(
            "Send fewer or smaller messages, or overlap them with work (MPI_Isend, MPI_Irecv).");
    return NULL;
}

const struct runtime mpi_runtime = {
    .name = "MPI",
    .detect = detect,
    .process_noun = "rank",
    .advise = advise,
};
