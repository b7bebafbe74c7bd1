/* Loads a network with libtorchc-lite, runs it once, and prints its title. */
#include <torchc/torchc.h>

#include "../plan/network.h"

static void run_once(const network *n)
{
    tch_scope *s = tch_scope_open(NULL);
    tch_scope_set_threads(s, n->threads);
    tch_plan *plan = tch_plan_from_model(s, tch_model_map(s, network_file(n, "model.pt2")),
                                         TCH_ABSENT(tch_tensors), NULL);
    tch_tensor *input = tch_tensor_from_data(s, n->input.data, n->input.bytes,
                                             n->input.holds_ids ? TCH_INT64 : TCH_FLOAT32,
                                             (tch_ints){n->input.shape, n->input.rank});
    const float *output = tch_tensor_data(s, tch_plan_forward(s, plan, input));
    require(output != NULL, n->title, tch_scope_message(s));
    check_output(n, output, FLOAT32_TOLERANCE);
    puts(n->title);
    fflush(stdout);
    tch_scope_close(s);
}

int main(int argc, char **argv)
{
    for_each_network(argc, argv, "model.pt2", run_once);
    return 0;
}
