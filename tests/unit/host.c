/* What a long-lived host does to the library: many threads, and forks. */
#include <dirent.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

enum {
    WIDTH = 256,
    MOST_THREADS = 10,
    MIB = 1 << 20
};

static void run_threads(size_t count, void *(*work)(void *), void *context)
{
    pthread_t threads[MOST_THREADS];
    for (size_t i = 0; i < count; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, work, context), 0);
    for (size_t i = 0; i < count; i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        ck_assert_ptr_eq(result, context);
    }
}

/* Resident memory also has what malloc keeps for each thread, and so hides a small leak. */
static int64_t allocated_bytes(void)
{
    tch_memory_trim();
    struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

static int thread_count(void)
{
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (const struct dirent *task = readdir(tasks); task != NULL; task = readdir(tasks))
        count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

static void *make_tensors(void *count)
{
    TCH_SCOPE(own, NULL);
    for (int i = 0; i < *(int *)count / 2; i++) {
        tch_tensor *t = tch_empty(own, TCH_INTS(i % 100 == 0 ? 5000 : 8));
        tch_alias(own, t);
        tch_scope_reset(own);
    }
    return tch_scope_status(own) == TCH_OK ? count : NULL;
}

TEST(ten_threads_that_make_100000_tensors_each_leave_memory_flat)
{
    run_threads(MOST_THREADS, make_tensors, &(int){100});
    int64_t before = allocated_bytes();
    int threads = thread_count();
    run_threads(MOST_THREADS, make_tensors, &(int){100000});
    ck_assert_int_lt(allocated_bytes() - before, MIB / 4);
    ck_assert_int_le(thread_count(), threads + MOST_THREADS);
}
END_TEST

/* Each way of running one network. */
typedef struct {
    tch_module *module;
    tch_model *model;
    tch_plan *plans[2];
    tch_tensor *input, *expected;
} network;

static network make_network(int64_t rows)
{
    tch_manual_seed(s, 0);
    network n = {.input = tch_randn(s, TCH_INTS(rows, WIDTH))};
    tch_module *layer = tch_nn_layer_norm(s, TCH_INTS(WIDTH), NULL);
    n.module = tch_nn_sequential(s, TCH_MODULES(layer, tch_nn_tanh(s)));
    tch_module_set_training(s, n.module, false);
    n.model = tch_model_compile(s, "def forward(self, x):\n"
                                   "  return torch.layer_norm(x, [256]).tanh()");
    n.plans[0] = tch_plan_from_module(s, n.module, TCH_TENSORS(n.input), NULL);
    n.plans[1] = tch_plan_from_model(s, n.model, TCH_TENSORS(n.input), NULL);
    n.expected = tch_model_forward(s, n.model, n.input);
    return n;
}

static bool is_expected(tch_scope *own, const network *n, tch_tensor *output)
{
    return tch_tensor_item(own, tch_dist(own, output, n->expected)) < 1e-3;
}

static void *run_network(void *context)
{
    const network *n = context;
    tch_scope *own = tch_scope_open_isolated(s);
    bool is_right = is_expected(own, n, tch_model_forward(own, n->model, n->input)) &&
                    is_expected(own, n, tch_module_forward(own, n->module, n->input));
    for (size_t i = 0; i < COUNT_OF(n->plans); i++)
        is_right = is_right && is_expected(own, n, tch_plan_forward(own, n->plans[i], n->input));
    return tch_scope_close(own) == TCH_OK && is_right ? context : NULL;
}

TEST(a_thousand_short_threads_that_run_a_network_leave_memory_and_threads_flat)
{
    /* Large enough for each to start OpenMP threads of its own. */
    tch_scope_set_threads(s, 2);
    network n = make_network(160);
    run_threads(4, run_network, &n);
    int threads = thread_count();
    /* A plan keeps room for the most threads that it has seen at once. A leak shows in each round.
     */
    int64_t least_growth = INT64_MAX;
    for (int round = 0; round < 5; round++) {
        int64_t before = allocated_bytes();
        for (int i = 0; i < 50; i++)
            run_threads(4, run_network, &n);
        int64_t growth = allocated_bytes() - before;
        least_growth = growth < least_growth ? growth : least_growth;
    }
    ck_assert_int_lt(least_growth, 200 * 32);
    ck_assert_int_le(thread_count(), threads + 16);
}
END_TEST

typedef struct {
    tch_tensor *loss, *parameter, *output;
    tch_module *child;
    tch_function *method;
    tch_value *self;
    tch_plan *plan;
} remains;

static void *use_and_release(void *context)
{
    remains *r = context;
    TCH_SCOPE(own, NULL);
    tch_backward(own, r->loss);
    bool is_right =
        tch_tensor_item(own, tch_tensor_grad(own, r->parameter)) == 1 &&
        tch_tensor_item(own, r->output) == 2 &&
        tch_tensor_item(own, tch_plan_forward(own, r->plan, tch_ones(own, TCH_INTS(1, 1)))) == 2 &&
        tch_module_forward(own, r->child, r->output) != NULL &&
        tch_function_call(own, r->method,
                          TCH_VALUES(r->self, tch_value_from_tensor(own, r->output))) != NULL;
    void *handles[] = {r->plan, r->self, r->method, r->child, r->parameter, r->loss, r->output};
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        tch_release(handles[i]);
    return is_right ? context : NULL;
}

TEST(another_thread_uses_and_releases_handles_whose_module_and_model_are_gone)
{
    tch_scope *first = tch_scope_open(s);
    tch_module *net = tch_nn_sequential(first, TCH_MODULES(tch_nn_linear(first, 1, 1, NULL)));
    tch_model *model = tch_model_compile(first, "def forward(self, x):\n  return x + 1");
    tch_tensor *one = tch_ones(first, TCH_INTS(1));
    remains r = {tch_retain(tch_module_forward(first, net, one)),
                 tch_retain(tch_module_parameter(first, net, "0.bias")),
                 tch_retain(tch_model_forward(first, model, one)),
                 tch_retain(tch_module_child(first, net, "0")),
                 tch_retain(tch_class_method(first, tch_model_class(first, model), "forward")),
                 tch_retain(tch_model_to_value(first, model)),
                 tch_retain(tch_plan_from_model(first, model, TCH_TENSORS(one), NULL))};
    tch_scope_close(first);
    run_threads(1, use_and_release, &r);
}
END_TEST

static bool count_threads(tch_scope *own, tch_value *self, tch_values arguments, tch_value **result,
                          void *context)
{
    (void)self, (void)arguments, (void)context;
    *result = tch_value_from_int(own, tch_scope_threads(own));
    return true;
}

static void *check_settings(void *scope)
{
    tch_model *model = tch_model_compile(
        scope,
        "def forward(self, x):\n"
        "  return (x @ x), torch.is_grad_enabled(), torch.ops.host.threads(x), torch.rand(1)");
    tch_values seen = tch_value_items(
        scope,
        tch_model_call(scope, model, "forward",
                       TCH_VALUES(tch_value_from_tensor(scope, tch_ones(scope, TCH_INTS(2, 2))))));
    tch_manual_seed(scope, 5);
    return tch_tensor_dtype(scope, tch_value_to_tensor(scope, seen.data[0])) == TCH_BFLOAT16 &&
                   !tch_value_to_bool(scope, seen.data[1]) &&
                   tch_value_to_int(scope, seen.data[2]) == 3 &&
                   tch_equal(scope, tch_value_to_tensor(scope, seen.data[3]),
                             tch_rand(scope, TCH_INTS(1)))
               ? scope
               : NULL;
}

TEST(a_model_on_another_thread_has_the_modes_of_its_scope)
{
    tch_operator_register(s, "host::threads(Tensor x) -> int", count_threads, NULL, NULL);
    lasting_handles = 1;
    TCH_SCOPE(moved, s);
    tch_scope_set_grad(moved, false);
    tch_scope_set_threads(moved, 3);
    tch_scope_set_autocast(moved, TCH_BFLOAT16);
    tch_manual_seed(moved, 5);
    run_threads(1, check_settings, moved);
}
END_TEST

static void assert_in_child(void *(*work)(void *), void *context)
{
    pid_t child = fork();
    if (child == 0) {
        alarm(30);
        _exit(work(context) != context);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
}

static void *train_and_multiply(void *context)
{
    const network *n = context;
    tch_tensor *ones = tch_ones(s, TCH_INTS(WIDTH, WIDTH));
    tch_tensor *image = tch_ones(s, TCH_INTS(16, 8, 32, 32));
    tch_backward(s, tch_sum(s, tch_module_forward(s, n->module, n->input)));
    return tch_tensor_item(s, tch_mean(s, tch_mm(s, ones, ones))) == WIDTH &&
                   tch_tensor_item(
                       s, tch_max(s, tch_conv2d(s, image, tch_ones(s, TCH_INTS(8, 8, 3, 3))))) == 72
               ? run_network(context)
               : NULL;
}

TEST(a_child_forked_after_any_parallel_work_does_the_same_work)
{
    tch_scope_set_threads(s, 2);
    network n = make_network(1000);
    ck_assert_ptr_nonnull(train_and_multiply(&n));
    assert_in_child(train_and_multiply, &n);
}
END_TEST

static void *has_three_threads(void *context)
{
    return tch_scope_threads(s) == 3 ? context : NULL;
}

TEST(a_daemon_that_forks_before_any_thread_starts_keeps_its_thread_count)
{
    tch_scope_set_threads(s, 3);
    assert_elements(tch_neg(s, vector(1)), -1);
    assert_in_child(has_three_threads, s);
}
END_TEST

static pthread_barrier_t in_handler;

static void wait_twice(tch_log_level level, const char *message, void *context)
{
    (void)level, (void)message, (void)context;
    pthread_barrier_wait(&in_handler);
    pthread_barrier_wait(&in_handler);
}

static void *log_something(void *context)
{
    tch_release(context);
    return context;
}

static void *change_handler(void *context)
{
    tch_log_set_handler(NULL, NULL);
    return context;
}

TEST(a_child_forked_while_a_thread_logs_can_use_the_log)
{
    pthread_barrier_init(&in_handler, NULL, 2);
    tch_log_set_handler(wait_twice, NULL);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, log_something, vector(1)), 0);
    pthread_barrier_wait(&in_handler);
    assert_in_child(change_handler, NULL);
    pthread_barrier_wait(&in_handler);
    pthread_join(thread, NULL);
}
END_TEST

/* The executor's optimizer, which is what stalls, would compute this model's gradient in one step
 * of its own. So this needs no clock. */
TEST(no_call_of_a_model_stops_to_optimize_it)
{
    tch_model *model = tch_model_compile(s, "def forward(self, x):\n"
                                            "  return (x.tanh() * x + x.sigmoid()).relu() * x");
    for (int64_t call = 0; call < 12; call++) {
        tch_tensor *x = tch_ones(s, TCH_INTS(1 + call / 4, 3));
        tch_tensor_set_requires_grad(s, x, true);
        ck_assert_str_eq(tch_tensor_grad_fn_name(s, tch_model_forward(s, model, x)),
                         "MulBackward0");
    }
}
END_TEST

static bool warn(tch_scope *own, tch_grad_hook *self, tch_tensor *grad, tch_tensor **replacement,
                 void *model)
{
    (void)self, (void)replacement;
    return tch_model_forward(own, model, grad) != NULL;
}

TEST(warnings_of_models_and_backward_passes_go_to_the_handler_alone)
{
    const char *path = write_file("stderr", "", 0);
    ck_assert_ptr_nonnull(freopen(path, "w", stderr));
    tch_model *model = tch_model_compile(s, "def forward(self, x):\n"
                                            "  torch.warn('from a model')\n  return x");
    tch_tensor *x = vector(1);
    tch_tensor_set_requires_grad(s, x, true);
    tch_tensor *y = tch_exp(s, x);
    tch_tensor_grad(s, y);
    tch_tensor_register_hook(s, y, warn, model, NULL);
    tch_grad_options options = TCH_GRAD_OPTIONS_INIT;
    options.create_graph = true;
    tch_backward_with(s, TCH_TENSORS(y), TCH_EMPTY(tch_tensors), &options);
    tch_tensor_set_grad(s, x, tch_tensor_none());
    const char *texts[] = {"from a model", "not a leaf", "reference cycle"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        ck_assert_msg(strstr(logged(), texts[i]) != NULL, "no \"%s\" in %s", texts[i], logged());
    ck_assert_int_eq(lseek(STDERR_FILENO, 0, SEEK_END), 0);
}
END_TEST
