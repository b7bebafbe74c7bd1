/* Optimizers, and steps that are replayed. */
#include <stdio.h>

#include "support.h"

enum {
    OPTIMIZER_COUNT = 6,
    STEPS = 12
};

static tch_optimizer *make_optimizer(tch_scope *s, tch_module *net, int which)
{
    tch_tensors parameters = tch_module_parameters(s, net);
    tch_sgd_options sgd = TCH_SGD_OPTIONS_INIT;
    sgd.momentum = 0.9;
    tch_adagrad_options adagrad = TCH_ADAGRAD_OPTIONS_INIT;
    adagrad.lr_decay = 0.1;
    tch_optimizer *const all[OPTIMIZER_COUNT] = {tch_optim_adam(s, parameters, 0.01, NULL),
                                                 tch_optim_adamw(s, parameters, 0.01, NULL),
                                                 tch_optim_sgd(s, parameters, 0.01, NULL),
                                                 tch_optim_sgd(s, parameters, 0.01, &sgd),
                                                 tch_optim_adagrad(s, parameters, 0.01, &adagrad),
                                                 tch_optim_rmsprop(s, parameters, 0.001, NULL)};
    return all[which];
}

static bool compute(tch_scope *s, tch_module *m, tch_tensors inputs, tch_tensor **outputs,
                    void *reads_back)
{
    outputs[0] = tch_mean(s, tch_cos(s, tch_module_forward(s, m, inputs.data[0])));
    tch_backward(s, outputs[0]);
    tch_clip_grad_norm_(s, tch_module_parameters(s, m), 1);
    if (reads_back != NULL)
        tch_tensor_item(s, outputs[0]);
    return true;
}

static tch_tensor *step_by_hand(tch_scope *s, tch_module *m, tch_optimizer *o, tch_tensor *x)
{
    TCH_SCOPE(step, s);
    tch_tensor *loss = NULL;
    tch_optimizer_zero_grad(step, o);
    compute(step, m, TCH_TENSORS(x), &loss, NULL);
    tch_optimizer_step(step, o);
    return tch_detach(s, loss);
}

static void expect_same_weights(twins net)
{
    expect_close(tch_parameters_to_vector(gpu, tch_module_parameters(gpu, net.gpu)),
                 tch_parameters_to_vector(cpu, tch_module_parameters(cpu, net.cpu)), 1e-4);
}

static void expect_replays(tch_trainer *trainer, int64_t count)
{
    int64_t replays = tch_trainer_count(gpu, trainer, TCH_TRAINER_REPLAYS);
    expect(replays == count);
    if (replays != count && tch_scope_status(gpu) == TCH_OK)
        printf("# %d replays, and the last step was %s\n", (int)replays,
               tch_trainer_describe(gpu, trainer));
}

TEST(each_optimizer_steps_as_on_the_cpu)
{
    for (int which = 0; which < OPTIMIZER_COUNT; which++) {
        twins net = make_twins(make_perceptron);
        tch_optimizer *reference = make_optimizer(cpu, net.cpu, which);
        tch_optimizer *o = make_optimizer(gpu, net.gpu, which);
        for (int step = 0; step < STEPS; step++) {
            tch_tensor *x = tch_randn(cpu, TCH_INTS(16, 8));
            step_by_hand(cpu, net.cpu, reference, x);
            step_by_hand(gpu, net.gpu, o, on_gpu(x));
        }
        expect_same_weights(net);
    }
}

TEST(replayed_steps_follow_a_schedule_and_survive_a_short_batch)
{
    for (int which = 0; which < OPTIMIZER_COUNT; which++) {
        twins net = make_twins(make_perceptron);
        tch_optimizer *reference = make_optimizer(cpu, net.cpu, which);
        tch_optimizer *o = make_optimizer(gpu, net.gpu, which);
        tch_scheduler *schedules[] = {tch_lr_cosine(cpu, reference, STEPS, 0),
                                      tch_lr_cosine(gpu, o, STEPS, 0)};
        tch_trainer *trainer = tch_trainer_new(gpu, net.gpu, o, 1, compute, NULL, NULL);
        tch_tensor *expected[STEPS];
        tch_tensor *actual[STEPS];
        for (int step = 0; step < STEPS; step++) {
            tch_tensor *x = tch_randn(cpu, TCH_INTS(step == 7 ? 5 : 16, 8));
            expected[step] = step_by_hand(cpu, net.cpu, reference, x);
            actual[step] = tch_trainer_step(gpu, trainer, TCH_TENSORS(on_gpu(x))).data[0];
            tch_scheduler_step(cpu, schedules[0]);
            tch_scheduler_step(gpu, schedules[1]);
        }
        expect_close(tch_stack(gpu, (tch_tensors){actual, STEPS}),
                     tch_stack(cpu, (tch_tensors){expected, STEPS}), 1e-4);
        expect_same_weights(net);
        /* The first step changes an optimizer that makes buffers, which plain SGD does not. */
        expect_replays(trainer, STEPS - 4 + (which == 2));
    }
}

static tch_module *make_noisy(tch_scope *s)
{
    return tch_nn_sequential(s, TCH_MODULES(make_perceptron(s), tch_nn_batch_norm1d(s, 4, NULL),
                                            tch_nn_dropout(s, 0.5)));
}

TEST(replays_draw_and_keep_statistics_as_eager_steps_do)
{
    tch_module *first = make_noisy(gpu);
    tch_module *nets[] = {first, tch_module_clone(gpu, first)};
    tch_tensor *x = tch_randn(gpu, TCH_INTS(16, 8));
    for (size_t i = 0; i < COUNT_OF(nets); i++) {
        TCH_SCOPE(s, gpu);
        tch_manual_seed(s, 3);
        tch_scope_set_autocast(s, TCH_FLOAT16);
        tch_trainer *trainer = tch_trainer_new(s, nets[i], make_optimizer(s, nets[i], 0), 1,
                                               compute, i == 0 ? NULL : nets, NULL);
        for (int step = 0; step < STEPS; step++)
            tch_trainer_step(s, trainer, TCH_TENSORS(x));
        expect_replays(trainer, i == 0 ? STEPS - 3 : 0);
    }
    tch_tensors replayed = tch_state_tensors(gpu, tch_module_state(gpu, nets[0]));
    tch_tensors eager = tch_state_tensors(gpu, tch_module_state(gpu, nets[1]));
    for (size_t i = 0; i < replayed.count && i < eager.count; i++)
        expect_close(replayed.data[i], eager.data[i], 1e-5);
}

static bool fail_when_captured(tch_scope *s, tch_module *m, tch_tensors inputs,
                               tch_tensor **outputs, void *calls)
{
    return compute(s, m, inputs, outputs, NULL) && ++*(int *)calls != 4;
}

TEST(a_capture_that_fails_trains_nothing_and_leaves_the_gpu_usable)
{
    static int calls;
    twins net = make_twins(make_perceptron);
    tch_optimizer *reference = make_optimizer(cpu, net.cpu, 0);
    tch_trainer *trainer = tch_trainer_new(gpu, net.gpu, make_optimizer(gpu, net.gpu, 0), 1,
                                           fail_when_captured, &calls, NULL);
    for (int step = 0; step < STEPS; step++) {
        tch_tensor *x = tch_randn(cpu, TCH_INTS(16, 8));
        step_by_hand(cpu, net.cpu, reference, x);
        tch_trainer_step(gpu, trainer, TCH_TENSORS(on_gpu(x)));
    }
    expect(calls == STEPS + 1);
    expect_same_weights(net);
    expect(tch_rand(gpu, TCH_INTS(4)) != NULL);
}

TEST(graphs_give_their_memory_back)
{
    tch_module *net = make_perceptron(gpu);
    tch_trainer *trainer =
        tch_trainer_new(gpu, net, make_optimizer(gpu, net, 0), 1, compute, NULL, NULL);
    tch_tensor *x = tch_randn(gpu, TCH_INTS(1 << 16, 8));
    int64_t reserved[4];
    for (size_t round = 0; round < COUNT_OF(reserved); round++) {
        for (int step = 0; step < 4; step++) {
            TCH_SCOPE(s, gpu);
            tch_trainer_step(s, trainer, TCH_TENSORS(x));
        }
        tch_trainer_forget(gpu, trainer);
        tch_gpu_empty_cache(gpu);
        reserved[round] = tch_gpu_memory(gpu, TCH_GPU_RESERVED);
    }
    expect(tch_trainer_count(gpu, trainer, TCH_TRAINER_CAPTURES) == COUNT_OF(reserved));
    expect(reserved[3] <= reserved[1]);
}

TEST(a_result_that_is_kept_from_before_does_not_break_a_capture)
{
    twins net = make_twins(make_perceptron);
    tch_optimizer *reference = make_optimizer(cpu, net.cpu, 0);
    tch_tensor *x = tch_randn(cpu, TCH_INTS(16, 8));
    tch_tensor *input = on_gpu(x);
    tch_module_forward(gpu, net.gpu, input);
    tch_scope_synchronize(gpu);

    /* The result's gradient accumulators are on neither this stream nor the graph's. */
    tch_scope_set_stream(gpu, tch_stream_new(gpu));
    tch_trainer *trainer =
        tch_trainer_new(gpu, net.gpu, make_optimizer(gpu, net.gpu, 0), 1, compute, NULL, NULL);
    for (int step = 0; step < STEPS; step++) {
        step_by_hand(cpu, net.cpu, reference, x);
        tch_trainer_step(gpu, trainer, TCH_TENSORS(input));
    }
    expect_replays(trainer, STEPS - 3);
    expect_same_weights(net);
}

TEST(replays_draw_from_a_scopes_own_generator)
{
    tch_module *first = make_noisy(gpu);
    tch_module *nets[] = {first, tch_module_clone(gpu, first)};
    tch_tensor *x = tch_randn(gpu, TCH_INTS(16, 8));
    tch_tensor *losses[COUNT_OF(nets)];
    for (size_t i = 0; i < COUNT_OF(nets); i++) {
        tch_scope_set_generator(gpu, tch_generator_new(gpu, 3));
        tch_optimizer *o = make_optimizer(gpu, nets[i], 0);
        tch_trainer *trainer = tch_trainer_new(gpu, nets[i], o, 1, compute, NULL, NULL);
        for (int step = 0; step < STEPS; step++)
            losses[i] = i == 0 ? tch_trainer_step(gpu, trainer, TCH_TENSORS(x)).data[0]
                               : step_by_hand(gpu, nets[i], o, x);
        expect_replays(trainer, i == 0 ? STEPS - 3 : 0);
    }
    expect_close(losses[0], losses[1], 1e-4);
}
