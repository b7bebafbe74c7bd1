/* Plans and a trainer on a GPU. Usage: gpu [NETWORKS-FOLDER]; with none, it only looks for a GPU.
 */
#include <torchc/torchc.h>

#include "cases.h"

static void run_plan(tch_scope *outer, tch_plan *plan, tch_tensor *input)
{
    TCH_SCOPE(s, outer);
    tch_plan_forward(s, plan, input);
}

static void time_network(tch_scope *outer, const char *folder, const gpu_network *network)
{
    TCH_SCOPE(s, outer);
    char path[4096];
    snprintf(path, sizeof path, "%s/%s/model.pt", folder, network->folder);
    tch_tensor *input = tch_randn(s, (tch_ints){network->shape, network->dims});
    tch_plan *plan = tch_plan_from_model(s, tch_model_load(s, path), TCH_TENSORS(input), NULL);
    if (plan == NULL)
        return;
    TIME_ON_GPU(network->name, "torchc", run_plan(s, plan, input), tch_scope_synchronize(s));
    if (tch_plan_count(s, plan, TCH_PLAN_EAGER_RUNS) > GPU_RUNS)
        printf("%s: %s\n", network->name, tch_plan_describe(s, plan, TCH_TENSORS(input)));
}

static bool compute(tch_scope *s, tch_module *net, tch_tensors batch, tch_tensor **loss,
                    void *context)
{
    (void)context;
    *loss = tch_cross_entropy(s, tch_module_forward(s, net, batch.data[0]), batch.data[1]);
    return tch_backward(s, *loss) == TCH_OK;
}

static void take_step(tch_scope *outer, tch_trainer *trainer, tch_tensors batch)
{
    TCH_SCOPE(s, outer);
    tch_trainer_step(s, trainer, batch);
}

static void time_step(tch_scope *s)
{
    tch_module *net =
        tch_nn_sequential(s, TCH_MODULES(tch_nn_linear(s, 784, 256, NULL), tch_nn_relu(s),
                                         tch_nn_linear(s, 256, 128, NULL), tch_nn_relu(s),
                                         tch_nn_linear(s, 128, 10, NULL)));
    tch_optimizer *adam = tch_optim_adam(s, tch_module_parameters(s, net), 1e-3, NULL);
    tch_trainer *trainer = tch_trainer_new(s, net, adam, 1, compute, NULL, NULL);
    tch_tensors batch =
        TCH_TENSORS(tch_rand(s, TCH_INTS(GPU_BATCH, 784)), tch_randint(s, 10, TCH_INTS(GPU_BATCH)));
    if (trainer == NULL)
        return;
    TIME_ON_GPU(GPU_STEP, "torchc", take_step(s, trainer, batch), tch_scope_synchronize(s));
    if (tch_trainer_count(s, trainer, TCH_TRAINER_EAGER_STEPS) > GPU_RUNS)
        printf("%s: %s\n", GPU_STEP, tch_trainer_describe(s, trainer));
}

int main(int argc, char **argv)
{
    tch_scope *s = tch_scope_open(NULL);
    if (tch_scope_set_device(s, "cuda") == TCH_OK && argc > 1) {
        printf("The GPU is %s.\n", tch_gpu_name(s));
        for (int i = 0; i < GPU_NETWORK_COUNT; i++)
            time_network(s, argv[1], &gpu_networks[i]);
        time_step(s);
    }
    return tch_scope_close(s) != TCH_OK;
}
