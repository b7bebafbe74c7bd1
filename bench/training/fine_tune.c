/* Usage: fine_tune FOLDER... Times AdamW steps on the programs that fine_tune_peer.py exported. */
#include <string.h>

#include <torchc/torchc.h>

#include "../timing.h"

static double step(tch_scope *outer, tch_model *model, tch_optimizer *o, tch_tensor *x,
                   tch_tensor *labels)
{
    TCH_SCOPE(s, outer);
    tch_optimizer_zero_grad(s, o);
    tch_tensor *loss = tch_cross_entropy(s, tch_model_forward(s, model, x), labels);
    tch_backward(s, loss);
    tch_optimizer_step(s, o);
    return tch_tensor_item(s, loss);
}

static const char *file_in(const char *folder, const char *name)
{
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

int main(int argc, char **argv)
{
    tch_scope *root = tch_scope_open(NULL);
    tch_scope_set_threads(root, 1);
    for (int i = 1; i < argc; i++) {
        TCH_SCOPE(s, root);
        tch_model *model = tch_model_load(s, file_in(argv[i], "model.pt2"));
        tch_tensor *x = tch_tensor_load(s, file_in(argv[i], "x.npy"));
        tch_tensor *labels = tch_tensor_load(s, file_in(argv[i], "labels.npy"));
        tch_model_set_training(s, model, true);
        const tch_tensors parameters = tch_model_parameters(s, model);
        for (size_t k = 0; k < parameters.count; k++)
            tch_tensor_set_requires_grad(s, parameters.data[k], true);
        tch_optimizer *o = tch_optim_adamw(s, parameters, 1e-5, NULL);
        tch_manual_seed(s, 0);
        char name[256];
        snprintf(name, sizeof name, "AdamW step, %s", strrchr(argv[i], '/') + 1);
        double loss = 0;
        TIME_EACH(name, "torchc", 1, loss = step(s, model, o, x, labels));
        printf("%s: the last loss is %.4f in torchc\n", name, loss);
    }
    return tch_scope_close(root) != TCH_OK;
}
