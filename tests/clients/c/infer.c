/* Runs a model on one row of four numbers, and prints the result exactly. It links with libtorchc
 * and with libtorchc-lite. Usage: infer MODEL.pt2 */
#include <stdio.h>

#include <torchc/torchc.h>

int main(int argc, char **argv)
{
    float row[] = {1, -2, 3, -4}, result[3] = {0};
    tch_scope *s = tch_scope_open(NULL);
    tch_model *model = tch_model_map(s, argc == 2 ? argv[1] : NULL);
    tch_plan *plan = tch_plan_from_model(s, model, TCH_ABSENT(tch_tensors), NULL);
    tch_tensor *input = tch_tensor_from_data(s, row, sizeof row, TCH_FLOAT32, TCH_INTS(1, 4));
    tch_tensor *output = tch_plan_forward(s, plan, input);
    if (tch_tensor_read(s, output, TCH_FLOAT32, result, sizeof result) == TCH_OK)
        printf("%a %a %a\n", result[0], result[1], result[2]);
    return tch_scope_close(s) != TCH_OK;
}
