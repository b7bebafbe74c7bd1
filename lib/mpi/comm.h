/* A communicator, and how a rank tells the others that it has stopped using it.
 *
 * Each rank sends each other rank one farewell: when it fails, releases the communicator or exits.
 * Whoever waits for a rank also looks for its farewell, so nobody waits in vain. */
#ifndef MPI_COMM_H
#define MPI_COMM_H

#include <mpi.h>
#include <torchc/mpi.h>
#include <torchc/torchc.h>

#include "base/base.h"

#define COMM_KIND "communicator"

enum {
    TAG_FAREWELL,
    TAG_MEETING,
    TAG_FIRST_TRANSFER,
    MOST_TRANSFERS = 32767 - TAG_FIRST_TRANSFER, /* MPI promises no more tags */
    REASON_SIZE = 1000
};

typedef struct {
    tch_status status; /* for the other ranks to report; TCH_OK if this one has just left */
    bool is_stuck;     /* some rank does not answer, so MPI_Finalize would never return */
    char text[REASON_SIZE];
} reason;

typedef struct {
    int64_t meetings; /* with the receiver, in calls that the sender saw to their end */
    reason reason;
} farewell;

typedef struct {
    int64_t meetings; /* that this rank has begun with it */
    bool is_gone;
    farewell theirs, ours;
    MPI_Request sending;
} peer;

typedef struct nccl_link nccl_link;
typedef struct unfinished_message unfinished_message;

typedef struct communicator {
    MPI_Comm mpi;
    int rank, size, local_rank;
    tch_mpi_options options;
    int calls;     /* under way; more than one if a gradient hook makes another */
    int farewells; /* how many have come */
    bool has_left;
    reason failure;
    unfinished_message *unfinished;
    nccl_link *nccl;

    bool is_released;
    struct communicator *next;
    peer peers[];
} communicator;

/* Sends the farewells and then leaves NCCL, unless that has been done. `why` is NULL if nothing is
 * wrong. */
void comm_leave(communicator *c, const reason *why);

/* Takes in the farewells that have come, and returns how many are still to come. */
int comm_listen(communicator *c);

/* Whether this rank has failed, or a farewell has told that another has. */
bool comm_knows_of_failure(const communicator *c);

/* Notes that every call so far has come to its end. */
void comm_settle(communicator *c);

/* Whether a rank has left without finishing the call that this one is in. */
static inline bool comm_is_deserted_by(const communicator *c, int rank)
{
    const peer *p = &c->peers[rank];
    return p->is_gone && p->theirs.meetings < p->meetings;
}

#endif
