/* Runs a model that was saved in Python with torch.jit.script(net).save("model.pt").
 *
 *     cc run_model.c $(pkg-config --cflags --libs torchc)
 *     ./a.out model.pt input.npy [output.npy]
 */
#include <stdio.h>

#include <torchc/torchc.h>

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 4) {
        fprintf(stderr, "usage: %s MODEL INPUT.npy [OUTPUT.npy]\n", argv[0]);
        return 2;
    }
    /* [run] */
    tch_scope *s = tch_scope_open(NULL);
    tch_model *model = tch_model_load(s, argv[1]);
    tch_tensor *input = tch_tensor_load(s, argv[2]);
    tch_plan *plan = tch_plan_from_model(s, model, TCH_TENSORS(input), NULL); /* once */
    tch_tensor *output = tch_plan_forward(s, plan, input);                    /* for each input */
    if (argc == 4)
        tch_tensor_save(s, output, argv[3]);

    const char *text = tch_tensor_str(s, output);
    if (text != NULL)
        puts(text);
    return tch_scope_close(s) != TCH_OK; /* prints the first error, if there was one */
    /* [run] */
}
