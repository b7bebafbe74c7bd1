#include "mpi/unfinished.h"

struct unfinished_message {
    unfinished_message *next;
    MPI_Request request;
    void *owner;  /* NULL for a stray message */
    char stray[]; /* receives one */
};

void unfinished_add(communicator *c, MPI_Request request, void *owner)
{
    unfinished_message *m = malloc(sizeof *m);
    /* With no way to learn when MPI is done with it, the memory has to stay. */
    if (m == NULL) {
        MPI_Request_free(&request);
        return;
    }
    *m = (unfinished_message){c->unfinished, request, owner};
    c->unfinished = m;
}

/* False if there is none, or no memory for it. */
static bool receive_stray(communicator *c, int rank)
{
    int has_come = 0;
    int bytes = 0;
    MPI_Status status;
    if (MPI_Iprobe(rank, MPI_ANY_TAG, c->mpi, &has_come, &status) != MPI_SUCCESS || !has_come ||
        MPI_Get_count(&status, MPI_BYTE, &bytes) != MPI_SUCCESS)
        return false;
    unfinished_message *m = malloc(sizeof *m + (size_t)bytes);
    if (m == NULL)
        return false;
    *m = (unfinished_message){c->unfinished, MPI_REQUEST_NULL, NULL};
    c->unfinished = m;
    return MPI_Irecv(m->stray, bytes, MPI_BYTE, rank, status.MPI_TAG, c->mpi, &m->request) ==
           MPI_SUCCESS;
}

void unfinished_receive_strays(communicator *c)
{
    /* A rank's farewell is its last message. Before that, it might take this for a real receive. */
    for (int rank = 0; rank < c->size; rank++) {
        while (c->peers[rank].is_gone && receive_stray(c, rank))
            continue;
    }
}

bool unfinished_poll(communicator *c)
{
    for (unfinished_message **link = &c->unfinished; *link != NULL;) {
        unfinished_message *m = *link;
        int is_through = 0;
        MPI_Test(&m->request, &is_through, MPI_STATUS_IGNORE);
        if (!is_through) {
            link = &m->next;
            continue;
        }
        *link = m->next;
        tch_release(m->owner);
        free(m);
    }
    return c->unfinished == NULL;
}
