/* Fits a line to four points. The other clients do the same, each in its own language. */
#include <stdio.h>

#include <torchc/torchc.h>

static tch_tensor *column(tch_scope *s, const float *data, int64_t count)
{
    return tch_tensor_from_data(s, data, count * sizeof *data, TCH_FLOAT32, TCH_INTS(count, 1));
}

int main(void)
{
    tch_scope *s = tch_scope_open(NULL);
    tch_tensor *x = column(s, (const float[]){0, 1, 2, 3}, 4);
    tch_tensor *y = column(s, (const float[]){1, 3, 5, 7}, 4);
    tch_module *line = tch_nn_linear(s, 1, 1, NULL);

    /* [options] */
    tch_sgd_options options = TCH_SGD_OPTIONS_INIT;
    options.momentum = 0.5;
    tch_optimizer *sgd = tch_optim_sgd(s, tch_module_parameters(s, line), 0.1, &options);
    /* [options] */

    for (int i = 0; i < 300; i++) {
        TCH_SCOPE(step, s);
        tch_optimizer_zero_grad(step, sgd);
        tch_backward(step, tch_mse_loss(step, tch_module_forward(step, line, x), y));
        tch_optimizer_step(step, sgd);
    }

    tch_tensor *ten = column(s, (const float[]){10}, 1);
    printf("f(10) = %.2f\n", tch_tensor_item(s, tch_module_forward(s, line, ten)));
    return tch_scope_close(s) != TCH_OK;
}
