/* as_strided, to which run_decompositions turns unfold among others, has the strides and the offset
 * of the example built in. On an input that lies otherwise, it would read the wrong elements. */
#include "backend/tensor.h"
#include "interpreter/step.h"

/* Strides with no gaps, in the order of the example's. */
static tch_ints strides_like(tch_scope *s, tch_ints shape, tch_ints example)
{
    int64_t *strides = scope_reserve(s, shape.count, sizeof *strides);
    for (size_t d = 0; strides != NULL && d < shape.count; d++) {
        strides[d] = 1;
        for (size_t inner = 0; inner < shape.count; inner++) {
            if (example.data[inner] < example.data[d] ||
                (example.data[inner] == example.data[d] && inner > d))
                strides[d] *= shape.data[inner];
        }
    }
    return LIST_OR_FAILED(tch_ints, strides, shape.count);
}

static tch_tensor *lay_out(tch_scope *s, const interpreter *bound, size_t leaf, tch_tensor *t)
{
    const program *p = bound->program;
    bridge_tensor_info info;
    bridge_storage_info storage;
    if (!tensor_describe(s, t, "input", &info) || info.layout != TCH_LAYOUT_STRIDED ||
        info.numel == 0 || !bridge_storage_describe(&s->context, t->impl, &storage))
        return t;
    tch_ints strides = strides_like(s, info.shape, p->rules.inputs[leaf].strides);
    bool is_right = storage.offset == 0;
    for (size_t d = 0; d < strides.count; d++)
        is_right = is_right && (info.shape.data[d] == 1 || info.strides.data[d] == strides.data[d]);
    if (is_right ||
        !scope_require(s,
                       !interpreter_writes(bound, &p->graph.inputs.data[p->input_positions[leaf]]),
                       TCH_ERR_RANGE,
                       "the model writes to argument '%s' and relies on its strides, so "
                       "that must be a whole tensor that lies as the example did",
                       tree_spec_path(s, &p->parameters, leaf)))
        return t;
    return tch_copy_(s, tch_new_empty_strided(s, t, info.shape, strides), t);
}

run_value *lay_out_as_exported(tch_scope *s, const interpreter *bound, const run_value *inputs)
{
    const program *p = bound->program;
    run_value *all = scope_copy(s, inputs, p->graph.inputs.count, sizeof *inputs);
    for (size_t i = 0; i < p->parameters.leaf_count && scope_ok(s); i++) {
        run_value *input = &all[p->input_positions[i]];
        if (input->tensor != NULL)
            input->tensor = lay_out(s, bound, i, input->tensor);
    }
    return scope_ok(s) ? all : NULL;
}
