/* Tests that all ranks run together. Each has an open scope `s` and a new communicator `world`, and
 * fails if the scope ends with an error or a handle is left. */
#ifndef TESTS_MPI_SUPPORT_H
#define TESTS_MPI_SUPPORT_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <mpi.h>
#include <torchc/mpi.h>
#include <torchc/torchc.h>

#include "../listed.h"

enum {
    RANKS = 3
};

extern tch_scope *s;
extern tch_mpi_comm *world;
extern int rank;

/* A folder that all ranks see. */
extern const char *folder;

/* By this rank, so far. */
extern size_t bytes_sent;

/* Checks the scope's error, and clears it. */
#define expect_error(status, text) expect_error_at(__FILE__, __LINE__, status, text)
void expect_error_at(const char *file, int line, tch_status status, const char *text);

/* The same shape and dtype, and elements within a distance. */
bool are_close(tch_tensor *a, tch_tensor *b, double distance);

/* Replaces `world`, as is needed after a failure. */
void start_again(void);

/* A process that starts and ends MPI itself, in the way that `name` says. Returns its status. */
int run_ending(const char *name);

#endif
