/* What both sides time on a GPU. Their inputs are on it already. */
#ifndef BENCH_GPU_CASES_H
#define BENCH_GPU_CASES_H

#include <stddef.h>
#include <stdint.h>

#include "../timing.h"

typedef struct {
    const char *name, *folder;
    int64_t shape[4];
    size_t dims;
} gpu_network;

static const gpu_network gpu_networks[] = {
    {"GPU, MLP 32-128-128-8, batch 1", "relu", {1, 32}, 2},
    {"GPU, ResNet-18, batch 1", "resnet", {1, 3, 224, 224}, 4},
    {"GPU, 6 encoder layers, 64 tokens", "encoder", {1, 64, 384}, 3},
};

#define GPU_STEP "GPU, Adam step, MLP 784-256-128-10, batch 64"

enum {
    GPU_NETWORK_COUNT = sizeof gpu_networks / sizeof gpu_networks[0],
    GPU_BATCH = 64
};

static const int GPU_RUNS = 200;

/* The time of one of many runs, from an idle GPU until it is idle again. The first round warms up,
 * and so is never the fastest. */
#define TIME_ON_GPU(name, who, statement, synchronize) \
    do {                                               \
        int done_ = 0;                                 \
        TIME_EACH(name, who, GPU_RUNS, {               \
            statement;                                 \
            if (++done_ % GPU_RUNS == 0)               \
                synchronize;                           \
        });                                            \
    } while (0)

#endif
