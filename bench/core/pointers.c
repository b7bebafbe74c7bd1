/* Allocating and releasing a 64-byte pointer, beside malloc and free. */
#include <pthread.h>
#include <stdlib.h>

#include <torchc/torchc.h>

#include "../timing.h"

enum {
    BYTES = 64,
    RUNS = 2000000
};

static void *with_malloc(void *unused)
{
    for (int i = 0; i < RUNS; i++) {
        void *volatile data = malloc(BYTES);
        free(data);
    }
    return unused;
}

static void *with_torchc(void *unused)
{
    TCH_SCOPE(s, NULL);
    for (int i = 0; i < RUNS; i++) {
        tch_pointer_alloc(s, tch_element_byte(), BYTES);
        tch_scope_reset(s);
    }
    return unused;
}

/* The time of one run, as each of the threads sees it. */
static void time_threads(const char *name, const char *who, void *(*work)(void *), int count)
{
    for (int round = 0; round < TIMING_ROUNDS; round++) {
        pthread_t threads[2];
        double start = seconds_now();
        for (int i = 0; i < count; i++)
            pthread_create(&threads[i], NULL, work, NULL);
        for (int i = 0; i < count; i++)
            pthread_join(threads[i], NULL);
        report(name, who, (seconds_now() - start) / RUNS);
    }
}

int main(void)
{
    const char *const names[] = {"64-byte pointer", "64-byte pointer, on each of two threads"};
    for (int count = 1; count <= 2; count++) {
        time_threads(names[count - 1], "torchc", with_torchc, count);
        time_threads(names[count - 1], "malloc", with_malloc, count);
    }
    return 0;
}
