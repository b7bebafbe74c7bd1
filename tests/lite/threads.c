/* Many threads on one model. */
#include <pthread.h>

#include "support.h"

enum {
    THREADS = 4
};

typedef struct {
    tch_plan *plan;
    const char *name;
} job;

static void *run_fork(void *context)
{
    const job *shared = context;
    tch_scope *own = tch_scope_open(NULL);
    tch_scope_set_threads(own, 1);
    expect(all_calls_match(own, tch_plan_fork(own, shared->plan), shared->name));
    expect(tch_scope_close(own) == TCH_OK);
    return NULL;
}

TEST(threads_share_a_plan)
{
    static const char *const names[] = {"images", "decoder", "loop"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        job shared = {sample_plan(s, names[i], NULL), names[i]};
        pthread_t threads[THREADS];
        int started = 0;
        while (started < THREADS && pthread_create(&threads[started], NULL, run_fork, &shared) == 0)
            started++;
        expect(started == THREADS);
        while (started > 0)
            pthread_join(threads[--started], NULL);
    }
}
