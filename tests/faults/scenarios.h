/* Pieces of work that take several calls, in the notation of sweep/script.h. */
#ifndef FAULTS_SCENARIOS_H
#define FAULTS_SCENARIOS_H

#include <stddef.h>

#define PERCEPTRON "nn_sequential([nn_linear(32, 64, NULL), nn_relu(), nn_linear(64, 4, NULL)])"
#define CONVOLUTIONS                                                                    \
    "nn_sequential([nn_conv2d(4, 16, [3], NULL), nn_batch_norm2d(16, NULL), nn_relu()," \
    "nn_max_pool2d([2], NULL), nn_dropout(0.5)])"

typedef struct {
    const char *name;
    const char *setup;   /* runs without faults */
    const char *work;    /* runs with them */
    const char *answer;  /* then gives a handle, whose contents must always be the same */
    const char *written; /* a file that the work replaces, or NULL */
} scenario;

extern const scenario scenarios[];
extern const size_t scenario_count;

#endif
