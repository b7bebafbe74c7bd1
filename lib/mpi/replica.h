/* A network with a copy on every rank, and the hooks that follow its backward passes. */
#ifndef MPI_REPLICA_H
#define MPI_REPLICA_H

#include <pthread.h>

#include "mpi/call.h"

#define REPLICA_KIND "replica"

typedef struct averaging averaging;

typedef struct {
    communicator *c;
    tch_mpi_comm *comm;
    void *network;
    tch_mpi_replica_options options;

    tch_scope *hook_owner;
    tch_tensors trained; /* last first, which is about the order of their gradients */
    tch_grad_hook **hooks;

    pthread_mutex_t lock; /* libtorch has a thread for each device */
    averaging *averaging; /* NULL outside tch_mpi_backward */
} replica_state;

/* Brings `trained` and the hooks up to date with the network. */
bool replica_watch(const mpi_call *call, replica_state *r);

/* The hook of a parameter has been called. False after failing. */
bool averaging_note(averaging *a, size_t parameter);

#endif
