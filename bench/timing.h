/* What both sides of the benchmark share. Each prints lines of "case<TAB>who<TAB>seconds". */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include <stdio.h>
#include <time.h>

static inline double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline void report(const char *name, const char *who, double seconds)
{
    printf("%s\t%s\t%g\n", name, who, seconds);
    fflush(stdout);
}

enum {
    TIMING_ROUNDS = 9
};

/* Reports the time that `statement` takes, from the fastest of several rounds of many runs. */
#define TIME_EACH(name, who, runs, statement)                    \
    do {                                                         \
        double best_ = 1e30;                                     \
        for (int round_ = 0; round_ < TIMING_ROUNDS; round_++) { \
            double start_ = seconds_now();                       \
            for (int run_ = 0; run_ < (runs); run_++) {          \
                statement;                                       \
            }                                                    \
            double took_ = (seconds_now() - start_) / (runs);    \
            best_ = took_ < best_ ? took_ : best_;               \
        }                                                        \
        report(name, who, best_);                                \
    } while (0)

/* The networks that both sides train for one epoch with Adam. */
typedef struct {
    const char *name;
    int threads, batch_size, examples;
    int channels; /* of a 3x3 convolution and a 2x2 pooling in front, or 0 for none */
    int hidden[2];
    float shift; /* added to every pixel, after which none is zero; such a case comes last */
} training_case;

static const training_case training_cases[] = {
    {"epoch, MLP 784-256-128-10, batch 64", 1, 64, 60000, 0, {256, 128}, 0},
    {"epoch, the same on two threads", 2, 64, 60000, 0, {256, 128}, 0},
    {"epoch, MLP 784-50-30-10, batch 16", 1, 16, 60000, 0, {50, 30}, 0},
    {"1/4 epoch, MLP 784-1500-700-10, batch 500", 1, 500, 15000, 0, {1500, 700}, 0},
    {"1/4 epoch, CNN with 16 channels, batch 100", 1, 100, 15000, 16, {100, 50}, 0},
    {"epoch, MLP 784-256-128-10, batch 64, dense data", 1, 64, 60000, 0, {256, 128}, -0.3F},
};

enum {
    TRAINING_CASE_COUNT = sizeof training_cases / sizeof training_cases[0],
    SMALL_TENSOR = 16,
    LARGE_TENSOR = 1 << 22
};

#endif
