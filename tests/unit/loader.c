/* Loaders with worker threads. */
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

enum {
    SIZE = 53,
    MOST_VALUES = 8 * SIZE
};

typedef struct {
    bool is_stream;
    _Atomic int64_t failing_index; /* fails once; -1 for none */
    _Atomic int64_t calls, running, most_running;
    int64_t next_index; /* of a stream */
    int destructions;
} source;

static void count_source_destruction(void *context)
{
    ((source *)context)->destructions++;
}

/* The example is its index plus a random fraction. Uneven delays put the workers out of step. */
static bool noisy_example(tch_scope *scope, const tch_dataset *self, int64_t index,
                          tch_tensor **example, void *context)
{
    (void)self;
    source *from = context;
    from->calls++;
    int64_t running = ++from->running;
    if (running > from->most_running)
        from->most_running = running;
    usleep(index % 5 == 0 ? 200 : 0);
    from->running--;
    if (from->is_stream) {
        if (index != 0 && index != from->next_index)
            tch_scope_fail(scope, TCH_ERR_RANGE, "the stream was read out of order");
        from->next_index = index < SIZE ? index + 1 : -1;
    }
    if (atomic_compare_exchange_strong(&from->failing_index, &(int64_t){index}, -1))
        return tch_scope_fail(scope, TCH_ERR_IO, "the file is damaged") == TCH_OK;
    if (index < SIZE)
        example[0] = tch_add_scalar(scope, tch_rand(scope, TCH_INTS(1)), TCH_INT(index));
    return true;
}

static tch_loader *open_loader(source *from, int64_t batch_size, int64_t workers, int64_t prefetch)
{
    tch_loader_options options = TCH_LOADER_OPTIONS_INIT;
    options.shuffle = !from->is_stream;
    options.workers = workers;
    options.prefetch = prefetch;
    tch_manual_seed(s, 7);
    tch_dataset *d =
        from->is_stream
            ? tch_dataset_from_stream(s, 1, noisy_example, from, count_source_destruction)
            : tch_dataset_from_callback(s, SIZE, 1, noisy_example, from, count_source_destruction);
    return tch_loader_new(s, d, batch_size, &options);
}

typedef struct {
    size_t count;
    float values[MOST_VALUES];
} record;

static bool read_batch(tch_loader *loader, record *seen)
{
    TCH_SCOPE(step, s);
    tch_tensors batch;
    if (!tch_loader_next(step, loader, &batch))
        return false;
    size_t count = (size_t)tch_tensor_numel(step, batch.data[0]);
    tch_tensor_read(step, batch.data[0], TCH_FLOAT32, seen->values + seen->count,
                    count * sizeof(float));
    seen->count += count;
    return true;
}

static void read_epoch(tch_loader *loader, record *seen)
{
    while (read_batch(loader, seen)) {
    }
}

static record two_epochs(bool is_stream, int64_t batch_size, int64_t workers, int64_t prefetch)
{
    source from = {.is_stream = is_stream, .failing_index = -1};
    tch_loader *loader = open_loader(&from, batch_size, workers, prefetch);
    record seen = {0};
    read_epoch(loader, &seen);
    read_epoch(loader, &seen);
    ck_assert_int_le(from.most_running, is_stream || workers == 0 ? 1 : workers);
    tch_scope_reset(s);
    ck_assert_int_eq(from.destructions, 1);
    return seen;
}

static void assert_same_record(const record *a, const record *b)
{
    ck_assert_uint_eq(a->count, b->count);
    ck_assert_mem_eq(a->values, b->values, a->count * sizeof(float));
}

TEST(any_count_of_workers_gives_the_same_batches)
{
    for (int round = 0; round < 20; round++) {
        bool is_stream = round % 2 == 0;
        int64_t batch_size = 1 + (int64_t)random_below(round < 18 ? 9 : 2 * SIZE);
        record alone = two_epochs(is_stream, batch_size, 0, 1);
        ck_assert_uint_eq(alone.count, 2 * SIZE);
        ck_assert_mem_ne(alone.values, alone.values + SIZE, SIZE * sizeof(float));
        record helped = two_epochs(is_stream, batch_size, 1 + (int64_t)random_below(7),
                                   1 + (int64_t)random_below(3));
        assert_same_record(&alone, &helped);
    }
}
END_TEST

TEST(each_batch_has_random_numbers_of_its_own)
{
    record seen = two_epochs(true, 1, 0, 1);
    double sum = 0;
    for (size_t i = 1; i < seen.count; i++)
        sum += fabs(fmod(seen.values[i], 1) - fmod(seen.values[i - 1], 1));
    ck_assert_double_eq_tol(sum / (double)seen.count, 1.0 / 3, 0.08);
}
END_TEST

TEST(workers_run_ahead_but_only_so_far)
{
    source from = {.failing_index = -1};
    record seen = {0};
    read_batch(open_loader(&from, 2, 3, 2), &seen);
    const int64_t expected = 2 * (1 + 3 * 2);
    for (int waits = 0; from.calls < expected && waits < 60000; waits++)
        usleep(1000);
    usleep(20000);
    ck_assert_int_eq(from.calls, expected);
    tch_scope_reset(s);
}
END_TEST

TEST(an_error_arrives_when_its_batch_is_due_and_the_batch_is_tried_again)
{
    for (int round = 0; round < 4; round++) {
        bool is_stream = round % 2 == 0;
        record expected = two_epochs(is_stream, 4, 0, 1);
        source from = {.is_stream = is_stream, .failing_index = (int64_t)expected.values[30]};
        tch_loader *loader = open_loader(&from, 4, round / 2 * 3, 2);
        record seen = {0};
        read_epoch(loader, &seen);
        assert_fails(s, TCH_ERR_IO, "the file is damaged");
        ck_assert_int_eq(tch_loader_position(s, loader), 7);
        read_epoch(loader, &seen);
        read_epoch(loader, &seen);
        assert_same_record(&seen, &expected);
        tch_scope_reset(s);
    }
}
END_TEST

TEST(an_error_in_a_batch_that_is_never_taken_is_dropped)
{
    source from = {.is_stream = true, .failing_index = 1};
    tch_loader *loader = open_loader(&from, 1, 1, 4);
    record seen = {0};
    ck_assert(read_batch(loader, &seen));
    for (int waits = 0; from.failing_index == 1 && waits < 60000; waits++)
        usleep(1000);
    tch_loader_rewind(s, loader);
    ck_assert_int_eq(tch_loader_epoch(s, loader), 1);
    read_epoch(loader, &seen);
    ck_assert_uint_eq(seen.count, 1 + SIZE);
    ck_assert_str_eq(logged(), "");
    tch_scope_reset(s);
}
END_TEST

TEST(a_forked_child_starts_workers_of_its_own)
{
    source from = {.failing_index = -1};
    tch_loader *loader = open_loader(&from, 4, 1, 1);
    record seen = {0};
    read_batch(loader, &seen);
    /* Until the worker is idle, and so holds none of libtorch's locks. */
    while (from.calls < 8)
        usleep(1000);
    usleep(100000);
    pid_t child = fork();
    read_epoch(loader, &seen);
    if (child == 0)
        _exit(seen.count != SIZE);
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    tch_scope_reset(s);
}
END_TEST

TEST(a_dataset_that_cannot_be_made_lets_go_of_its_context)
{
    int destructions = 0;
    tch_dataset_from_callback(s, -1, 1, noisy_example, &destructions, count_destruction);
    assert_fails(s, TCH_ERR_RANGE, "'size' must be at least 0");
    tch_dataset_from_stream(s, 0, noisy_example, &destructions, count_destruction);
    assert_fails(s, TCH_ERR_RANGE, "'column_count' must be from 1");
    tch_loader_set_collate(s, NULL, 1, NULL, &destructions, count_destruction);
    assert_fails(s, TCH_ERR_ARGUMENT, "'callback' is NULL");
    ck_assert_int_eq(destructions, 3);
}
END_TEST
