/* Runs a model that was saved in Python with
 *
 *     torch.export.save(torch.export.export(net.eval(), (example,)), "model.pt2")
 *
 *     cc run_model.c $(pkg-config --cflags --libs torchc)
 *     ./a.out model.pt2 input.npy [output.npy]
 *
 * Several inputs go in one .npz file, in order. Of several results, the first is shown and saved.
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
    tch_tensors inputs = tch_state_tensors(s, tch_state_load(s, argv[2]));
    tch_plan *plan = tch_plan_from_model(s, model, inputs, NULL); /* once */
    tch_tensors outputs = tch_plan_run(s, plan, inputs);          /* for each input */
    tch_tensor *first = outputs.count > 0 ? outputs.data[0] : NULL;
    if (argc == 4)
        tch_tensor_save(s, first, argv[3]);

    const char *text = tch_tensor_str(s, first);
    if (text != NULL)
        puts(text);
    return tch_scope_close(s) != TCH_OK; /* prints the first error, if there was one */
    /* [run] */
}
