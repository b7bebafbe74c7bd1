/* Devices, as far as they can be tested without a GPU. tests/gpu has the rest. */
#include <time.h>

#include "support.h"

TEST(a_missing_gpu_is_explained)
{
    char name[32];
    int count = tch_gpu_count(s);
    ck_assert_uint_eq(tch_devices(s).count, 1 + (size_t)count);
    snprintf(name, sizeof name, "cuda:%d", count);
    tch_scope_set_device(s, name);
    bool has_cuda = strstr(tch_scope_message(s), "for the CPU only") == NULL;
    assert_fails(s, TCH_ERR_UNSUPPORTED,
                 count > 0  ? "the last GPU is"
                 : has_cuda ? "NVIDIA's driver"
                            : "build torchc on one with CUDA");
}
END_TEST

TEST(a_program_that_asks_about_its_gpu_runs_on_the_cpu)
{
    ck_assert_str_eq(tch_gpu_name(s), "");
    ck_assert_int_eq(tch_gpu_property(s, TCH_GPU_TOTAL_BYTES), 0);
    ck_assert_int_eq(tch_gpu_memory(s, TCH_GPU_PEAK_RESERVED), 0);
    ck_assert_int_eq(tch_gpu_reset_peaks(s), TCH_OK);
    ck_assert_int_eq(tch_gpu_empty_cache(s), TCH_OK);
    ck_assert_int_eq(tch_scope_synchronize(s), TCH_OK);
    ck_assert(tch_handle_equals(tch_scope_stream(s), tch_stream_wrap(s, NULL)));
    ck_assert_ptr_null(tch_stream_native(s, tch_scope_stream(s)));
    tch_stream_wrap(s, &s);
    assert_fails(s, TCH_ERR_ARGUMENT, "not cpu");
    tch_gpu_memory(s, (tch_gpu_memory_kind)5);
    assert_fails(s, TCH_ERR_ARGUMENT, "'counter' is 5");
}
END_TEST

TEST(events_on_the_cpu_are_done_at_once_and_tell_the_time)
{
    tch_event *start = tch_event_record(s);
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    tch_event *end = tch_event_record(s);
    ck_assert(tch_event_is_done(s, end));
    ck_assert_int_eq(tch_event_wait(s, end), TCH_OK);
    ck_assert_double_ge(tch_event_seconds(s, start, end), 0.002);
    ck_assert_double_eq(tch_event_seconds(s, end, start), -tch_event_seconds(s, start, end));
    tch_scope_set_device(s, "meta");
    ck_assert(isnan(tch_event_seconds(s, start, tch_event_record(s))));
    assert_fails(s, TCH_ERR_ARGUMENT, "cpu and meta");
}
END_TEST

TEST(a_full_gpu_inside_torchscript_is_out_of_memory)
{
    tch_function *f =
        tch_function_compile(s, "def f():\n  assert False, 'CUDA out of memory. Tried'\n", "f");
    tch_function_call(s, f, TCH_EMPTY(tch_values));
    assert_fails(s, TCH_ERR_MEMORY, "CUDA out of memory");
}
END_TEST

static void assert_on_meta(tch_tensors tensors)
{
    ck_assert_msg(tensors.count > 0, "%s", tch_scope_message(s));
    for (size_t i = 0; i < tensors.count; i++)
        ck_assert_str_eq(tch_tensor_device(s, tensors.data[i]), "meta");
}

TEST(layers_weights_and_batches_follow_the_scopes_device)
{
    const char *path = temporary_path("weights.safetensors");
    tch_state_save(s, tch_module_state(s, tch_nn_batch_norm2d(s, 3, NULL)), path);
    tch_dataset *on_cpu = tch_dataset_from_tensors(
        s, TCH_TENSORS(tch_ones(s, TCH_INTS(9, 2)), tch_ones(s, TCH_INTS(9))));
    tch_scope_set_device(s, "meta");

    assert_on_meta(TCH_TENSORS(tch_randn(s, TCH_INTS(2)), vector(1, 2), tch_eye(s, 2)));
    tch_module *net = tch_nn_sequential(
        s, TCH_MODULES(tch_nn_conv2d(s, 1, 3, TCH_INTS(3), NULL), tch_nn_batch_norm2d(s, 3, NULL),
                       tch_nn_lstm(s, 2, 2, NULL), tch_nn_embedding(s, 5, 2, NULL),
                       tch_nn_transformer_encoder_layer(s, 4, 2, NULL)));
    assert_on_meta(tch_state_tensors(s, tch_module_state(s, net)));
    assert_on_meta(tch_state_tensors(s, tch_state_load(s, path)));
    assert_on_meta(tch_dataset_get(s, on_cpu, 3));
    for (int64_t workers = 0; workers < 2; workers++) {
        tch_loader_options options = TCH_LOADER_OPTIONS_INIT;
        options.shuffle = true;
        options.workers = workers;
        tch_tensors batch;
        tch_loader_next(s, tch_loader_new(s, on_cpu, 4, &options), &batch);
        assert_on_meta(batch);
    }
}
END_TEST

static bool note_device(tch_scope *scope, tch_grad_hook *self, tch_tensor *grad,
                        tch_tensor **replacement, void *device)
{
    (void)self, (void)grad, (void)replacement;
    snprintf(device, 8, "%s", tch_scope_device(scope));
    return true;
}

TEST(a_callback_in_a_backward_pass_has_the_device)
{
    char device[8] = "";
    tch_scope_set_device(s, "meta");
    tch_tensor *x = tch_ones(s, TCH_EMPTY(tch_ints));
    tch_tensor_set_requires_grad(s, x, true);
    tch_tensor_register_hook(s, x, note_device, device, NULL);
    tch_backward(s, tch_mul(s, x, x));
    ck_assert_str_eq(device, "meta");
}
END_TEST

TEST(a_checkpoint_from_a_machine_with_other_gpus_loads)
{
    tch_manual_seed(s, 1);
    tch_checkpoint *c = tch_checkpoint_new(s);
    tch_state *state = tch_checkpoint_state(s, c);
    double expected = tch_tensor_item(s, tch_rand(s, TCH_INTS(1)));
    tch_tensor *bytes = tch_tensor_to_dtype(s, tch_zeros(s, TCH_INTS(16)), TCH_UINT8);
    tch_state_set(s, state, "random.cuda.99.state", bytes);
    tch_checkpoint_load_state(s, c, state);
    ck_assert_double_eq(tch_tensor_item(s, tch_rand(s, TCH_INTS(1))), expected);
}
END_TEST
