/* A profiler's ranges, limits, lifetime and threads. */
#include <pthread.h>
#include <unistd.h>

#include "support.h"

/* 0 if there is no such row. */
static int64_t cell(const tch_profiler *p, const char *name, tch_profiler_column column)
{
    TCH_SCOPE(reading, NULL);
    tch_strings names = tch_profiler_names(reading, p);
    tch_ints values = tch_profiler_values(reading, p, column);
    ck_assert_str_eq(tch_scope_message(reading), "");
    for (size_t i = 0; i < names.count; i++) {
        if (strcmp(names.data[i], name) == 0)
            return values.data[i];
    }
    return 0;
}

#define calls(p, name) cell(p, name, TCH_PROFILER_CALLS)

static tch_profiler *start(int64_t max_events)
{
    tch_profiler_options options = TCH_PROFILER_OPTIONS_INIT;
    options.max_events = max_events;
    tch_profiler *p = tch_profiler_new(s, &options);
    tch_profiler_start(s, p);
    return p;
}

static void mark(tch_scope *scope, const char *name)
{
    tch_profiler_begin_range(scope, name);
    tch_profiler_end_range(scope);
}

TEST(self_time_and_memory_leave_out_the_ranges_inside)
{
    tch_profiler *p = start(100);
    tch_profiler_begin_range(s, "outer");
    tch_pointer_alloc(s, tch_element_byte(), 1000);
    for (int i = 1; i <= 2; i++) {
        tch_profiler_begin_range(s, "inner");
        tch_pointer_alloc(s, tch_element_byte(), 30);
        usleep(2000 * (useconds_t)i);
        tch_profiler_end_range(s);
    }
    tch_profiler_stop(s, p);
    const int64_t inner = cell(p, "inner", TCH_PROFILER_TOTAL_NS);
    ck_assert_int_ge(inner, 6000000);
    ck_assert_int_ge(cell(p, "inner", TCH_PROFILER_LONGEST_NS), 4000000);
    ck_assert_int_le(cell(p, "inner", TCH_PROFILER_LONGEST_NS), inner - 2000000);
    ck_assert_int_eq(cell(p, "outer", TCH_PROFILER_SELF_NS) + inner,
                     cell(p, "outer", TCH_PROFILER_TOTAL_NS));
    ck_assert_int_eq(cell(p, "outer", TCH_PROFILER_BYTES), 1060);
    ck_assert_int_eq(cell(p, "outer", TCH_PROFILER_SELF_BYTES), 1000);
    ck_assert_int_eq(calls(p, "inner"), 2);
}
END_TEST

TEST(a_range_belongs_to_its_scope)
{
    mark(s, "unseen");
    tch_profiler *p = start(100);
    tch_profiler_begin_range(s, "outer");
    {
        TCH_SCOPE(child, s);
        tch_profiler_end_range(child);
        tch_profiler_begin_range(child, "failed");
        tch_scope_fail(child, TCH_ERR_IO, "on purpose");
    }
    assert_fails(s, TCH_ERR_IO, "on purpose");
    ck_assert_int_eq(calls(p, "failed"), 1);
    ck_assert_uint_eq(tch_profiler_names(s, p).count, 1);
}
END_TEST

TEST(a_profiler_sees_only_its_scopes_while_it_runs)
{
    tch_tensor *x = vector(1, 2);
    TCH_SCOPE(earlier, s);
    tch_profiler *p = start(100);
    TCH_SCOPE(later, s);
    TCH_SCOPE(other, s);
    tch_profiler *second = tch_profiler_new(other, NULL);
    tch_profiler_start(other, second);
    tch_scope *scopes[] = {s, earlier, later, other};
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        tch_cumsum(scopes[i], x, 0);
    ck_assert_int_eq(calls(p, "aten::cumsum"), 2);
    ck_assert_int_eq(calls(second, "aten::cumsum"), 1);
    tch_profiler_stop(s, p);
    tch_cumsum(later, x, 0);
    mark(later, "unseen");
    ck_assert_int_eq(calls(p, "aten::cumsum") + calls(p, "unseen"), 2);
    tch_profiler_start(earlier, p);
    tch_cumsum(s, x, 0);
    tch_cumsum(earlier, x, 0);
    ck_assert_int_eq(calls(p, "aten::cumsum"), 3);
}
END_TEST

TEST(a_scope_keeps_its_profiler_alive_through_a_failed_call)
{
    tch_profiler *p = start(100);
    tch_scope_reset(s);
    tch_mm(s, vector(1, 2), vector(1, 2, 3));
    assert_fails(s, TCH_ERR_TORCH, "tch_mm");
    ck_assert_int_eq(calls(p, "aten::mm"), 1);
    tch_profiler_stop(s, p);
}
END_TEST

TEST(the_table_stays_exact_past_the_limits)
{
    tch_profiler *p = start(1500);
    for (int i = 0; i < 10100; i++) {
        char name[32];
        snprintf(name, sizeof name, "step %d", i);
        mark(s, name);
    }
    mark(s, "step 7");
    ck_assert_uint_eq(tch_profiler_names(s, p).count, 10001);
    ck_assert_int_eq(calls(p, "(other)"), 100);
    ck_assert_int_eq(calls(p, "step 7"), 2);
    ck_assert_int_eq(tch_profiler_dropped_events(s, p), 10101 - 1500);
    ck_assert_ptr_nonnull(strstr(tch_profiler_table(s, p, 1), "no room for 8601"));
    ck_assert_ptr_null(start(-1));
    assert_fails(s, TCH_ERR_RANGE, "'max_events' must be 0 or more");
}
END_TEST

static void *serve(void *modes)
{
    tch_scope *own = tch_scope_open_isolated(modes);
    for (int i = 0; i < 200; i++) {
        mark(own, "request");
        tch_cumsum(own, tch_ones(own, TCH_INTS(3)), 0);
    }
    tch_scope_close(own);
    return NULL;
}

TEST(threads_record_while_another_reads)
{
    tch_profiler *p = start(500);
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, serve, s);
    ck_assert_int_le(calls(p, "request"), 600);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(calls(p, "request"), 600);
    ck_assert_int_eq(calls(p, "aten::cumsum"), 600);
}
END_TEST

static void *end_range(void *scope)
{
    tch_profiler_end_range(scope);
    return NULL;
}

TEST(a_range_may_end_on_another_thread)
{
    tch_profiler *p = start(10);
    tch_profiler_begin_range(s, "moved");
    vector(1, 2);
    pthread_t thread;
    pthread_create(&thread, NULL, end_range, s);
    pthread_join(thread, NULL);
    ck_assert_int_gt(cell(p, "moved", TCH_PROFILER_TOTAL_NS), 0);
    ck_assert_int_eq(cell(p, "moved", TCH_PROFILER_SELF_NS), 0);
    ck_assert_int_eq(cell(p, "moved", TCH_PROFILER_BYTES), 0);
}
END_TEST

static bool slow_example(tch_scope *scope, const tch_dataset *self, int64_t index,
                         tch_tensor **example, void *context)
{
    (void)self, (void)index, (void)context;
    mark(scope, "example");
    usleep(1000);
    *example = tch_ones(scope, TCH_INTS(2));
    return true;
}

TEST(workers_follow_the_scope_that_takes_their_batches)
{
    tch_loader_options options = TCH_LOADER_OPTIONS_INIT;
    options.workers = options.prefetch = 1;
    tch_loader *l = tch_loader_new(s, tch_dataset_from_callback(s, 12, 1, slow_example, NULL, NULL),
                                   2, &options);
    tch_tensors batch;
    ck_assert(tch_loader_next(s, l, &batch));
    tch_profiler *p = start(1000);
    while (tch_loader_next(s, l, &batch)) {
    }
    /* The second batch was begun before the worker could know. */
    ck_assert_int_ge(calls(p, "make a batch"), 4);
    ck_assert_int_le(calls(p, "make a batch"), 5);
    ck_assert_int_eq(calls(p, "example"), 2 * calls(p, "make a batch"));
    ck_assert_int_eq(calls(p, "wait for a batch"), 6);
    ck_assert_int_ge(cell(p, "make a batch", TCH_PROFILER_TOTAL_NS), 8000000);
}
END_TEST
