/* Plans, which are CUDA graphs. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "support.h"

static void expect_graph(tch_plan *p, tch_tensors inputs)
{
    const char *description = tch_plan_describe(gpu, p, inputs);
    if (description != NULL && strstr(description, "CUDA graph") == NULL)
        tch_scope_fail(gpu, TCH_ERR_TORCH, description);
}

TEST(a_plan_gives_what_its_module_gives_as_the_weights_change)
{
    tch_module *net = make_perceptron(gpu);
    tch_optimizer *sgd = tch_optim_sgd(gpu, tch_module_parameters(gpu, net), 0.1, NULL);
    tch_tensor *x = tch_randn(gpu, TCH_INTS(2, 8));
    tch_plan *p = tch_plan_from_module(gpu, net, TCH_TENSORS(x), NULL);
    expect_graph(p, TCH_TENSORS(x));
    tch_tensor *expected[3];
    tch_tensor *actual[3];
    for (size_t i = 0; i < COUNT_OF(actual); i++) {
        x = tch_t(gpu, tch_randn(gpu, TCH_INTS(8, 2)));
        actual[i] = tch_plan_forward(gpu, p, x);
        expected[i] = tch_module_forward(gpu, net, x);
        tch_backward(gpu, tch_sum(gpu, expected[i]));
        tch_optimizer_step(gpu, sgd);
    }
    for (size_t i = 0; i < COUNT_OF(actual); i++)
        expect_close(actual[i], expected[i], 1e-5);
    expect(tch_plan_count(gpu, p, TCH_PLAN_RECORDINGS) == 1);
    expect(tch_plan_count(gpu, p, TCH_PLAN_EAGER_RUNS) == 0);

    tch_module_register_module(gpu, net, "1", tch_nn_relu(gpu));
    expect_close(tch_plan_forward(gpu, p, x), tch_module_forward(gpu, net, x), 1e-5);
    expect_graph(p, TCH_TENSORS(x));
}

TEST(a_plan_of_a_model_may_write_to_its_input)
{
    tch_model *m = tch_model_compile(
        gpu, "def forward(self, x, h):\n  return torch.mm(x, h), torch.mm(h, h)\n");
    tch_tensor *x = tch_randn(gpu, TCH_INTS(4, 4));
    tch_tensor *h = tch_randn(gpu, TCH_INTS(4, 4));
    tch_tensor *expected[] = {tch_mm(gpu, x, h), tch_mm(gpu, h, h)};
    tch_plan *p = tch_plan_from_model(gpu, m, TCH_TENSORS(x, h), NULL);
    expect_graph(p, TCH_TENSORS(x, h));
    tch_plan_run_into(gpu, p, TCH_TENSORS(x, h), TCH_TENSORS(h, x));
    expect_close(h, expected[0], 1e-5);
    expect_close(x, expected[1], 1e-5);
}

TEST(recording_draws_nothing_and_a_replay_draws_what_the_module_would)
{
    tch_module *dropout = tch_nn_dropout(gpu, 0.5);
    tch_tensor *x = tch_ones(gpu, TCH_INTS(1000));
    tch_tensor *first = tch_module_forward(gpu, dropout, x);
    tch_tensor *second = tch_module_forward(gpu, dropout, x);
    tch_manual_seed(gpu, 1);
    tch_checkpoint *c = tch_checkpoint_new(gpu);
    tch_tensor *state = tch_state_get(gpu, tch_checkpoint_state(gpu, c), "random.cuda.0.state");
    tch_plan *p = tch_plan_from_module(gpu, dropout, TCH_TENSORS(x), NULL);
    expect_graph(p, TCH_TENSORS(x));
    expect(tch_equal(gpu, tch_state_get(gpu, tch_checkpoint_state(gpu, c), "random.cuda.0.state"),
                     state));
    expect_close(tch_plan_forward(gpu, p, x), first, 0);
    expect_close(tch_plan_forward(gpu, p, x), second, 0);

    tch_scope_set_generator(gpu, tch_generator_new(gpu, 5));
    tch_plan_forward(gpu, p, x);
    expect(tch_plan_count(gpu, p, TCH_PLAN_EAGER_RUNS) == 1);
}

/* It takes int64[2, n], and appends to a key-value cache. */
static tch_model *load_decoder(tch_scope *s)
{
    char path[FILENAME_MAX];
    const char *top = getenv("top_srcdir");
    snprintf(path, sizeof path, "%s/tests/data/lite/decoder.pt2", top != NULL ? top : ".");
    return tch_model_load(s, path);
}

TEST(an_exported_decoder_and_its_forks_replay_on_their_own_caches)
{
    tch_tensor *example = on_gpu(tch_randint(cpu, 512, TCH_INTS(2, 1)));
    tch_plan *p = tch_plan_from_model(gpu, load_decoder(gpu), TCH_TENSORS(example), NULL);
    expect_graph(p, TCH_TENSORS(example));
    tch_plan *streams[] = {p, tch_plan_fork(gpu, p), tch_plan_fork(gpu, p)};
    tch_model *references[] = {load_decoder(cpu), load_decoder(cpu), load_decoder(cpu)};
    tch_scope_set_grad(cpu, false);
    for (size_t step = 0; step < 4 * COUNT_OF(streams); step++) {
        size_t i = step % COUNT_OF(streams);
        tch_tensor *tokens = tch_randint(cpu, 512, TCH_INTS(2, 1));
        expect_close(tch_plan_forward(gpu, streams[i], on_gpu(tokens)),
                     tch_model_forward(cpu, references[i], tokens), 1e-3);
        expect(tch_plan_count(gpu, streams[i], TCH_PLAN_EAGER_RUNS) == 0);
    }
    tch_plan_reset_state(gpu, streams[1]);
    expect_close(
        tch_plan_forward(gpu, streams[1], example),
        tch_model_forward(cpu, load_decoder(cpu), tch_tensor_to_device(cpu, example, NULL)), 1e-3);
}

typedef struct {
    tch_plan *plan;
    tch_tensor *input, *expected;
    bool is_right;
} client;

static void *serve(void *data)
{
    client *c = data;
    tch_scope *s = tch_scope_open_isolated(gpu);
    tch_scope_set_stream(s, tch_stream_new(s));
    tch_tensor *outputs[100];
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        outputs[i] = tch_plan_forward(s, c->plan, c->input);
    tch_tensor *errors =
        tch_sub(s, tch_stack(s, (tch_tensors){outputs, COUNT_OF(outputs)}), c->expected);
    c->is_right = tch_tensor_item(s, tch_max(s, tch_abs(s, errors))) < 1e-4;
    tch_scope_close(s);
    return NULL;
}

TEST(threads_with_streams_of_their_own_share_a_plan)
{
    tch_module *net = make_perceptron(gpu);
    tch_scope_set_grad(gpu, false);
    tch_plan *p =
        tch_plan_from_module(gpu, net, TCH_TENSORS(tch_zeros(gpu, TCH_INTS(4096, 8))), NULL);
    client clients[4];
    pthread_t threads[COUNT_OF(clients)];
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        tch_tensor *x = tch_randn(gpu, TCH_INTS(4096, 8));
        clients[i] = (client){p, x, tch_module_forward(gpu, net, x), false};
    }
    tch_scope_synchronize(gpu);
    size_t started = 0;
    while (started < COUNT_OF(clients) &&
           pthread_create(&threads[started], NULL, serve, &clients[started]) == 0)
        started++;
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        expect(clients[i].is_right);
    expect(tch_plan_count(gpu, p, TCH_PLAN_EAGER_RUNS) == 0);
}
