/* A mock of NCCL and the CUDA runtime for two ranks, which the program's own symbols put in place
 * of the real ones. libtorchc-mpi is told that each float32 tensor is on a GPU.
 *
 * It keeps NCCL's rules for a non-blocking communicator: a call returns before its work is on the
 * stream, no other may come until then, and destroying or aborting waits for the other rank. */
#ifndef TESTS_MPI_NCCL_MOCK_H
#define TESTS_MPI_NCCL_MOCK_H

typedef enum {
    MOCK_WORKS,
    MOCK_FAILS_TO_CONNECT,
    MOCK_FAILS_TO_REDUCE,
    MOCK_HANGS,     /* in ncclAllReduce, until the other rank calls mock_wake() */
    MOCK_TIME_FLIES /* an hour passes at each query of an event */
} mock_behaviour;

/* Both ranks call it at the start of a test. */
void mock_start(mock_behaviour own);

void mock_wake(void);

/* Waits for this rank's communicator to end. Returns "destroyed", "aborted" or "alive". */
const char *mock_ending(void);

#endif
