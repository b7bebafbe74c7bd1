/* The work that torchc and the C++ peer both do. python_peer.py repeats these numbers. */
#ifndef BENCH_TRAINING_CASES_H
#define BENCH_TRAINING_CASES_H

#include "../timing.h"

/* Each network trains with AdamW on one thread. A first batch, which sets up kernels, is not timed.
 */
#define CNN_CASE "epoch, CNN, 12,800 images"
#define LSTM_CASE "epoch, LSTM, 3,200 sequences"
#define TRANSFORMER_CASE "epoch, transformer, 1,600 sequences"
#define LOADER_CASE "loader, 12,800 examples from a callback"

enum {
    IMAGES = 12800,
    IMAGE_BATCH = 64,

    LSTM_SEQUENCES = 3200,
    TRANSFORMER_SEQUENCES = 1600,
    SEQUENCE_BATCH = 32,
    LENGTH = 64,
    SYMBOLS = 96,
    WIDTH = 128,
    HEADS = 4,
    LAYERS = 2
};

/* Optimizers step this many parameters of one size. */
enum {
    PARAMETERS = 20
};

static const struct {
    const char *name;
    int size, runs;
} step_sizes[] = {{"20 x 100", 100, 100}, {"20 x 100,000", 100000, 3}};

#endif
