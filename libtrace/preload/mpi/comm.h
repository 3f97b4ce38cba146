/* Names communicators so that all their members agree, without a message. A name is a hash of the
 * members and of an origin, which tells the call that made the communicator from every other call
 * by the same members. Windows and files have collective calls too, so each is kept as a
 * communicator of its own. */
#ifndef EMBER_PRELOAD_MPI_COMM_H
#define EMBER_PRELOAD_MPI_COMM_H

#include "preload/mpi/call.h"
#include "preload/mpi/topology.h"

struct comm {
    /* Its name in the keys of messages that this rank sends, and receives. The two differ only for
     * an intercommunicator. */
    uint64_t outward, inward;
    uint64_t rounds; /* collective calls so far */
    int rank;
    int peers; /* the size of the group that it sends to */
    bool inter;
    struct neighbours *neighbours; /* NULL until a neighbourhood collective needs them */
};

/* NULL if the call is not followed, the handle is null, or a member belongs to another job. */
struct comm *comm_of(const struct call *call, MPI_Comm handle);
struct comm *comm_of_file(const struct call *call, MPI_File handle);

/* The key of the communicator's latest collective call, and that of a new one. */
uint64_t comm_round(const struct comm *comm);
uint64_t comm_next_round(struct comm *comm);

/* For a call that needs every member: posts and awaits a new round, and returns its key as the
 * origin of what the call makes. comm_meet() also begins the wait. `comm` may be NULL. */
uint64_t comm_arrive(struct call *call, struct comm *comm);
uint64_t comm_meet(struct call *call, struct comm *comm, uint32_t reason);

/* The same for the calls that only a group's members make. */
uint64_t comm_meet_subgroup(struct call *call, MPI_Comm parent, MPI_Group group, int tag);
uint64_t comm_meet_group(struct call *call, MPI_Group group, const char *tag);

/* These note what the real call made, end the call and return its `result`. */
int comm_adopt(struct call *call, int result, const MPI_Comm *made, uint64_t origin);
int comm_adopt_window(struct call *call, int result, const MPI_Win *made, MPI_Comm parent,
                      uint64_t origin);
int comm_adopt_file(struct call *call, int result, const MPI_File *made, MPI_Comm parent,
                    uint64_t origin);

/* The same for an intercommunicator, whose two groups have no parent in common. */
int comm_adopt_joined(struct call *call, int result, const MPI_Comm *made);

/* Notes a duplicate that may not be ready to be asked about itself. The call goes on. */
void comm_adopt_copy(const struct call *call, int result, const MPI_Comm *made, MPI_Comm parent,
                     uint64_t origin);

void comm_adopt_world(void);

/* These come before the real call, and begin its wait. */
void comm_fence(struct call *call, int assertions, MPI_Win window);
void comm_free(struct call *call, const MPI_Comm *handle);
void comm_free_window(struct call *call, const MPI_Win *handle);

void comm_forget_file(MPI_File handle);

#endif
