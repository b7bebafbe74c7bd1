/* torchc bench --trace */
#include "trace.h"

#include "program.h"

enum {
    TABLE_ROWS = 20
};

static void run_in_ranges(const model_call *call, const char *title, route *run, int runs)
{
    for (int i = 0; i < runs; i++) {
        TCH_SCOPE(s, call->scope);
        tch_profiler_begin_range(s, title);
        run(s, call);
    }
}

void trace_runs(const model_call *call, int runs, const char *path)
{
    tch_scope *s = call->scope;
    tch_profiler *p = tch_profiler_new(s, NULL);
    tch_profiler_start(s, p);
    run_in_ranges(call, "plan", this_program.run_planned, runs);
    run_in_ranges(call, "libtorch", this_program.run_unplanned, runs);
    tch_profiler_stop(s, p);
    const char *table = tch_profiler_table(s, p, TABLE_ROWS);
    if (tch_profiler_save_trace(s, p, path) == TCH_OK)
        printf("\n%s has a trace of %d more run%s of each:\n%s", printable(s, path), runs,
               runs == 1 ? "" : "s", table);
}
