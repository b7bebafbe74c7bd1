/* Running a whole program. */
#include <torchc/autograd.h>

#include "interpreter/step.h"

static void run_and_count_batch(node_run *run)
{
    run->step->run(run);
    const program *p = run->interpreter->program;
    if (run->node->batch_counter != NO_INDEX && run->settings->training[run->node->module])
        tch_add_scalar_(run->scope,
                        run->top_inputs[p->weights[run->node->batch_counter].input].tensor,
                        TCH_INT(1));
}

run_value *interpreter_run(tch_scope *s, const interpreter *bound, const program_settings *settings,
                           const run_value *inputs)
{
    const program *p = bound->program;
    const run_value *laid_out =
        bound->reads_strides ? lay_out_as_exported(s, bound, inputs) : inputs;
    const node_run top = {s, bound, settings, inputs, .substitute = run_and_count_batch};
    run_value *outputs = laid_out != NULL ? run_graph(s, &top, &p->graph, laid_out) : NULL;
    for (size_t i = 0; outputs != NULL && i < p->write_count; i++) {
        SCOPE_LOCAL(local, s);
        tch_tensor *target = inputs[p->writes[i].input].tensor;
        /* The program can only have written to a parameter with gradients off. */
        if (tch_tensor_requires_grad(local, target) && tch_is_leaf(local, target))
            local->context.grad = false;
        tch_copy_(local, target, outputs[p->writes[i].output].tensor);
    }
    return scope_ok(s) ? outputs : NULL;
}
