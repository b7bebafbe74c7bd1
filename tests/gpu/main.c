/* Runs the GPU's tests. Usage: gpu [NAME] */
#include <stdio.h>
#include <stdlib.h>

#include "support.h"

tch_scope *cpu, *gpu;

static bool has_failed;

void expect_at(const char *file, int line, bool holds, const char *what)
{
    if (!holds)
        printf("# %s:%d: expected %s\n", file, line, what);
    has_failed |= !holds;
}

bool are_close(tch_tensor *actual, tch_tensor *expected, double tolerance)
{
    TCH_SCOPE(s, gpu);
    const char *device = tch_tensor_device(s, actual);
    return device != NULL && strncmp(device, "cuda", 4) == 0 &&
           tch_is_same_size(s, actual, expected) &&
           tch_allclose_with(s, tch_tensor_to_device(s, actual, "cpu"),
                             tch_tensor_to_device(s, expected, "cpu"), tolerance, tolerance, false);
}

twins make_twins(tch_module *(*make)(tch_scope *s))
{
    twins both = {make(cpu), make(gpu)};
    tch_module_load_state(gpu, both.gpu, tch_module_state(cpu, both.cpu));
    return both;
}

tch_module *make_perceptron(tch_scope *s)
{
    return tch_nn_sequential(s, TCH_MODULES(tch_nn_linear(s, 8, 32, NULL), tch_nn_tanh(s),
                                            tch_nn_linear(s, 32, 4, NULL)));
}

void keep_busy(tch_scope *s)
{
    TCH_SCOPE(inner, s);
    tch_tensor *large = tch_ones(inner, TCH_INTS(1 << 24));
    for (int i = 0; i < 100; i++)
        tch_sin_(inner, large);
}

static void close_checked(tch_scope *s)
{
    if (tch_scope_status(s) != TCH_OK)
        printf("# %s\n", tch_scope_message(s));
    has_failed |= tch_scope_close(s) != TCH_OK;
}

static bool passes(void (*test)(void))
{
    int64_t handles = tch_memory_total_count();
    has_failed = false;
    cpu = tch_scope_open(NULL);
    gpu = tch_scope_open(NULL);
    tch_scope_set_device(gpu, "cuda");
    /* TensorFloat-32 keeps 10 bits, and the results are compared with the CPU's. */
    tch_backend_set(gpu, TCH_BACKEND_TF32_MATMUL, false);
    tch_backend_set(gpu, TCH_BACKEND_TF32_CONVOLUTION, false);
    tch_manual_seed(cpu, 1);
    tch_manual_seed(gpu, 1);
    test();
    tch_scope_synchronize(gpu);
    close_checked(gpu);
    close_checked(cpu);
    expect(tch_memory_total_count() == handles);
    return !has_failed;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    TCH_SCOPE(probe, NULL);
    bool has_gpu = tch_gpu_count(probe) > 0;
    tch_scope_set_device(probe, "cuda");
    const char *reason = tch_scope_message(probe);

    int ran = 0;
    bool all_passed = true;
    for (const listed_test *test = first_test; test != NULL; test = test->next) {
        if (argc > 1 && strcmp(argv[1], test->name) != 0)
            continue;
        bool passed = !has_gpu || passes(test->run);
        printf("%sok %d - %s%s%s\n", passed ? "" : "not ", ++ran, test->name,
               has_gpu ? "" : " # SKIP no GPU: ", has_gpu ? "" : reason);
        all_passed = all_passed && passed;
    }
    printf("1..%d\n", ran);
    return all_passed && ran > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
