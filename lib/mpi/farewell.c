/* Sending and taking in farewells. */
#include <sched.h>

#include "mpi/nccl.h"

/* Over a network, a message may need our attention until there is a connection. */
#define SECONDS_TO_DELIVER 2.0

void comm_leave(communicator *c, const reason *why)
{
    if (c->has_left)
        return;
    c->has_left = true;
    if (why != NULL)
        c->failure = *why;
    for (int rank = 0; rank < c->size; rank++) {
        peer *p = &c->peers[rank];
        p->ours.reason = c->failure;
        p->sending = MPI_REQUEST_NULL;
        int bytes = (int)(offsetof(farewell, reason.text) + strlen(c->failure.text) + 1);
        if (rank != c->rank)
            MPI_Isend(&p->ours, bytes, MPI_BYTE, rank, TAG_FAREWELL, c->mpi, &p->sending);
    }
    double deadline = MPI_Wtime() + SECONDS_TO_DELIVER;
    for (int rank = 0; rank < c->size; rank++) {
        int is_sent = 0;
        while (MPI_Test(&c->peers[rank].sending, &is_sent, MPI_STATUS_IGNORE) == MPI_SUCCESS &&
               !is_sent && MPI_Wtime() < deadline)
            sched_yield();
    }
    nccl_leave(c);
}

int comm_listen(communicator *c)
{
    int has_come = 0;
    MPI_Status from;
    while (MPI_Iprobe(MPI_ANY_SOURCE, TAG_FAREWELL, c->mpi, &has_come, &from) == MPI_SUCCESS &&
           has_come) {
        peer *p = &c->peers[from.MPI_SOURCE];
        MPI_Recv(&p->theirs, sizeof p->theirs, MPI_BYTE, from.MPI_SOURCE, TAG_FAREWELL, c->mpi,
                 MPI_STATUS_IGNORE);
        p->is_gone = true;
        c->farewells++;
    }
    if (c->has_left)
        nccl_leave(c);
    return c->size - 1 - c->farewells;
}

bool comm_knows_of_failure(const communicator *c)
{
    bool has_failed = c->failure.status != TCH_OK;
    for (int rank = 0; rank < c->size; rank++)
        has_failed = has_failed || c->peers[rank].theirs.reason.status != TCH_OK;
    return has_failed;
}

void comm_settle(communicator *c)
{
    for (int rank = 0; rank < c->size; rank++)
        c->peers[rank].ours.meetings = c->peers[rank].meetings;
}
