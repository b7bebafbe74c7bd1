/* Memory, streams, and what follows a scope to its GPU. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support.h"

TEST(a_gpu_has_a_name_and_properties)
{
    const char *name = tch_gpu_name(gpu);
    const char *device = tch_scope_device(gpu);
    expect(name != NULL && name[0] != '\0');
    expect(device != NULL && strcmp(device, "cuda:0") == 0);
    expect(tch_gpu_property(gpu, TCH_GPU_CAPABILITY_MAJOR) >= 3);
    expect(tch_gpu_property(gpu, TCH_GPU_MULTIPROCESSORS) > 0);
    expect(tch_gpu_memory(gpu, TCH_GPU_FREE) > 0);
    expect(tch_gpu_memory(gpu, TCH_GPU_FREE) <= tch_gpu_property(gpu, TCH_GPU_TOTAL_BYTES));
}

TEST(memory_is_counted_cached_and_given_back)
{
    const int64_t bytes = 64 << 20;
    tch_gpu_empty_cache(gpu);
    tch_gpu_reset_peaks(gpu);
    int64_t before = tch_gpu_memory(gpu, TCH_GPU_ALLOCATED);
    {
        TCH_SCOPE(s, gpu);
        tch_empty(s, TCH_INTS(bytes / 4));
        expect(tch_gpu_memory(s, TCH_GPU_ALLOCATED) == before + bytes);
    }
    expect(tch_gpu_memory(gpu, TCH_GPU_ALLOCATED) == before);
    expect(tch_gpu_memory(gpu, TCH_GPU_PEAK_ALLOCATED) == before + bytes);
    int64_t reserved = tch_gpu_memory(gpu, TCH_GPU_RESERVED);
    tch_gpu_empty_cache(gpu);
    expect(tch_gpu_memory(gpu, TCH_GPU_RESERVED) <= reserved - bytes);
    tch_gpu_reset_peaks(gpu);
    expect(tch_gpu_memory(gpu, TCH_GPU_PEAK_RESERVED) < reserved);
}

TEST(a_program_goes_on_after_the_gpu_is_full)
{
    int64_t too_many = tch_gpu_property(gpu, TCH_GPU_TOTAL_BYTES);
    tch_empty(gpu, TCH_INTS(too_many));
    expect(tch_scope_status(gpu) == TCH_ERR_MEMORY);
    tch_scope_clear_error(gpu);

    tch_function *f = tch_function_compile(gpu, "def f(x, n: int):\n  return x.repeat([n])\n", "f");
    tch_tensor *x = tch_randn(cpu, TCH_INTS(1));
    tch_function_call(
        gpu, f,
        TCH_VALUES(tch_value_from_tensor(gpu, on_gpu(x)), tch_value_from_int(gpu, too_many)));
    expect(tch_scope_status(gpu) == TCH_ERR_MEMORY);
    tch_scope_clear_error(gpu);
    expect_close(on_gpu(x), x, 0);
}

TEST(an_event_orders_two_streams)
{
    TCH_SCOPE(first, gpu);
    TCH_SCOPE(second, gpu);
    tch_scope_set_stream(first, tch_stream_new(gpu));
    tch_scope_set_stream(second, tch_stream_wrap(gpu, tch_stream_native(gpu, tch_stream_new(gpu))));
    expect(tch_stream_native(gpu, tch_scope_stream(gpu)) == NULL);
    expect(tch_stream_native(gpu, tch_scope_stream(second)) != NULL);

    tch_tensor *x = tch_zeros(first, TCH_INTS(1000));
    tch_event *start = tch_event_record(first);
    keep_busy(first);
    tch_fill_scalar_(first, x, TCH_INT(1));
    tch_event *end = tch_event_record(first);
    tch_event_wait(second, end);
    expect(tch_tensor_item(second, tch_sum(second, x)) == 1000);
    expect(tch_event_is_done(gpu, end));
    expect(tch_event_seconds(gpu, start, end) > 0);
}

static void compare_loaders(tch_tensor *rows, bool is_on_gpu, int64_t workers)
{
    TCH_SCOPE(s, gpu);
    tch_scope_set_stream(s, tch_stream_new(s));
    tch_manual_seed(s, 2);
    tch_manual_seed(cpu, 2);
    tch_loader_options options = TCH_LOADER_OPTIONS_INIT;
    options.shuffle = true;
    tch_loader *reference =
        tch_loader_new(cpu, tch_dataset_from_tensors(cpu, TCH_TENSORS(rows)), 16, &options);
    options.workers = workers;
    tch_tensor *column = is_on_gpu ? tch_tensor_to_device(s, rows, NULL) : rows;
    tch_loader *loader =
        tch_loader_new(s, tch_dataset_from_tensors(s, TCH_TENSORS(column)), 16, &options);

    /* The copies are then still waiting when their pinned memory is released. */
    keep_busy(s);
    tch_tensor *ours[7] = {0};
    tch_tensors batch;
    for (size_t i = 0; i < COUNT_OF(ours) && tch_loader_next(s, loader, &batch); i++)
        ours[i] = batch.data[0];
    tch_scope_synchronize(s);
    for (size_t i = 0; i < COUNT_OF(ours) && tch_loader_next(cpu, reference, &batch); i++)
        expect_close(ours[i], batch.data[0], 0);
}

TEST(a_loader_gives_the_batches_that_it_gives_on_the_cpu)
{
    tch_tensor *rows = tch_randn(cpu, TCH_INTS(100, 300));
    for (int64_t workers = 0; workers <= 2; workers += 2) {
        compare_loaders(rows, false, workers);
        compare_loaders(rows, true, workers);
    }
}

static tch_module *make_convolutions(tch_scope *s)
{
    return tch_nn_sequential(s, TCH_MODULES(tch_nn_conv1d(s, 6, 6, TCH_INTS(3), NULL),
                                            tch_nn_batch_norm1d(s, 6, NULL),
                                            tch_nn_max_pool1d(s, TCH_INTS(2), NULL)));
}

static tch_module *make_lstm(tch_scope *s)
{
    return tch_nn_lstm(s, 8, 8, NULL);
}

static tch_module *make_encoder(tch_scope *s)
{
    tch_nn_transformer_layer_options options = TCH_NN_TRANSFORMER_LAYER_OPTIONS_INIT;
    options.dropout = 0;
    options.is_causal = true;
    return tch_nn_transformer_encoder_layer(s, 8, 2, &options);
}

TEST(layers_compute_what_they_do_on_the_cpu)
{
    tch_module *(*const makers[])(tch_scope *) = {make_perceptron, make_convolutions, make_lstm,
                                                  make_encoder};
    tch_tensor *x = tch_randn(cpu, TCH_INTS(5, 6, 8));
    for (size_t i = 0; i < COUNT_OF(makers); i++) {
        twins net = make_twins(makers[i]);
        tch_tensor *expected = tch_module_forward(cpu, net.cpu, x);
        tch_tensor *actual = tch_module_forward(gpu, net.gpu, on_gpu(x));
        expect_close(actual, expected, 1e-4);
        tch_backward(cpu, tch_sum(cpu, tch_sin(cpu, expected)));
        tch_backward(gpu, tch_sum(gpu, tch_sin(gpu, actual)));
        expect_close(tch_tensor_grad(gpu, tch_module_parameters(gpu, net.gpu).data[0]),
                     tch_tensor_grad(cpu, tch_module_parameters(cpu, net.cpu).data[0]), 1e-3);
    }
}

TEST(autocast_computes_in_half_precision)
{
    tch_tensor *x = tch_randn(gpu, TCH_INTS(8, 8));
    tch_scope_set_autocast(gpu, TCH_FLOAT16);
    expect(tch_tensor_dtype(gpu, tch_matmul(gpu, x, x)) == TCH_FLOAT16);
    tch_scope_set_autocast(gpu, TCH_DTYPE_DEFAULT);
    expect(tch_tensor_dtype(gpu, tch_matmul(gpu, x, x)) == TCH_FLOAT32);
}

TEST(files_are_saved_from_and_loaded_onto_the_gpu)
{
    char path[] = "/tmp/torchc-gpu-XXXXXX.pt";
    close(mkstemps(path, 3));
    tch_tensor *x = tch_randn(cpu, TCH_INTS(3, 4));
    tch_tensor_save(gpu, on_gpu(x), path);
    expect_close(tch_tensor_load(gpu, path), x, 0);

    tch_model_save(cpu, tch_model_compile(cpu, "def forward(self, x):\n  return x\n"), path);
    expect_close(tch_model_forward(gpu, tch_model_load(gpu, path), on_gpu(x)), x, 0);
    unlink(path);
}

static bool note_device(tch_scope *s, tch_grad_hook *self, tch_tensor *grad,
                        tch_tensor **replacement, void *device)
{
    (void)self, (void)grad, (void)replacement;
    snprintf(device, 16, "%s", tch_scope_device(s));
    return true;
}

TEST(a_callback_on_the_gpus_backward_thread_has_its_device)
{
    static char device[16];
    tch_tensor *x = tch_ones(gpu, TCH_INTS(1));
    tch_tensor_set_requires_grad(gpu, x, true);
    tch_tensor_register_hook(gpu, x, note_device, device, NULL);
    tch_backward(gpu, tch_mul(gpu, x, x));
    expect(strcmp(device, "cuda:0") == 0);
}

TEST(a_checkpoint_keeps_the_gpus_generator)
{
    tch_checkpoint *c = tch_checkpoint_new(gpu);
    tch_rand(gpu, TCH_INTS(100));
    tch_state *state = tch_checkpoint_state(gpu, c);
    tch_tensor *expected = tch_rand(gpu, TCH_INTS(100));
    tch_checkpoint_load_state(gpu, c, state);
    expect(tch_equal(gpu, tch_state_get(gpu, tch_checkpoint_state(gpu, c), "random.cuda.0.state"),
                     tch_state_get(gpu, state, "random.cuda.0.state")));
    expect_close(tch_rand(gpu, TCH_INTS(100)), expected, 0);

    /* As one from a machine without a GPU is. */
    tch_state_remove(gpu, state, "random.cuda.0.state");
    expect(tch_checkpoint_load_state(gpu, c, state) == TCH_OK);
}

TEST(tf32_drops_low_bits_only_where_it_is_allowed)
{
    /* 1 + 2^-16 is 1 in TF32, which keeps 10 bits. */
    const double number = 1 + 0x1p-16;
    tch_tensor *x = tch_mul_scalar(gpu, tch_ones(gpu, TCH_INTS(512, 512)), TCH_FLOAT(number));
    tch_tensor *identity = tch_eye(gpu, 512);
    expect(tch_tensor_item(gpu, tch_max(gpu, tch_mm(gpu, x, identity))) == number);
    tch_backend_set(gpu, TCH_BACKEND_TF32_MATMUL, true);
    bool has_tf32 = tch_gpu_property(gpu, TCH_GPU_CAPABILITY_MAJOR) >= 8;
    expect(tch_tensor_item(gpu, tch_max(gpu, tch_mm(gpu, x, identity))) == (has_tf32 ? 1 : number));
}

/* Plain dropout, and that inside attention. */
static tch_tensor *drop_out(tch_scope *s, tch_module *encoder, tch_tensor *x)
{
    return tch_module_forward(s, encoder, tch_dropout(s, x, 0.5, true));
}

TEST(a_scopes_own_generator_governs_dropout)
{
    tch_module *encoder = tch_nn_transformer_encoder_layer(gpu, 64, 2, NULL);
    tch_tensor *x = tch_randn(gpu, TCH_INTS(4, 16, 64));
    tch_manual_seed(gpu, 7);
    tch_tensor *first = drop_out(gpu, encoder, x);
    tch_tensor *second = drop_out(gpu, encoder, x);

    TCH_SCOPE(own, gpu);
    tch_scope_set_generator(own, tch_generator_new(own, 7));
    tch_manual_seed(gpu, 7);
    expect_close(drop_out(own, encoder, x), first, 0);
    expect_close(drop_out(gpu, encoder, x), first, 0);
    expect_close(drop_out(own, encoder, x), second, 0);
}
