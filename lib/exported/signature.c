/* The inputs and outputs of an exported program, as the plain lists of tensors that a plan has. */
#include <torchc/model.h>

#include "backend/model.h"
#include "exported/exported.h"

/* None need not be passed after the last tensor. */
static size_t count_inputs(const program *p, bool with_last_nones)
{
    size_t count = 0, needed = 0;
    for (size_t leaf = 0; leaf < p->parameters.leaf_count; leaf++) {
        count += leaf_takes_tensor(p, leaf);
        needed = p->rules.inputs[leaf].is_fixed ? needed : count;
    }
    return with_last_nones ? count : needed;
}

run_value *exported_spread_tensors(tch_scope *s, const program *p, tch_tensors inputs)
{
    size_t needed = count_inputs(p, false), next = 0;
    run_value *leaves =
        scope_require(s, inputs.count >= needed && inputs.count <= count_inputs(p, true),
                      TCH_ERR_ARGUMENT, "the model takes %zu tensor%s, not %zu", needed,
                      needed == 1 ? "" : "s", inputs.count)
            ? scope_reserve(s, p->parameters.leaf_count, sizeof *leaves)
            : NULL;
    for (size_t leaf = 0; leaves != NULL && leaf < p->parameters.leaf_count; leaf++) {
        bool takes_tensor = leaf_takes_tensor(p, leaf);
        tch_tensor *t = takes_tensor && next < inputs.count ? inputs.data[next++] : NULL;
        leaves[leaf] = (run_value){is_given(t) ? t : NULL,
                                   takes_tensor ? TCH_NONE : p->rules.inputs[leaf].number};
    }
    return leaves;
}

bool exported_describe_input(tch_scope *s, const tch_tensor *t, input_facts *facts,
                             bridge_device *device)
{
    bridge_tensor_info info;
    bridge_storage_info storage = {0};
    if (!tensor_describe(s, t, "input", &info) ||
        (info.layout == TCH_LAYOUT_STRIDED &&
         !bridge_storage_describe(&s->context, t->impl, &storage)))
        return false;
    *facts = (input_facts){info.dtype, info.shape, info.strides, .offset = storage.offset};
    if (device != NULL)
        *device = info.device;
    return true;
}

/* ---- The public functions ---- */

const program *exported_program_of(tch_scope *s, const tch_model *m)
{
    const exported *e = scope_check_handle(s, m, HANDLE_MODEL, "m") ? backend_exported_of(m) : NULL;
    return scope_require(s, e != NULL, TCH_ERR_UNSUPPORTED,
                         "only the whole of a program from torch.export can tell this")
               ? &e->program
               : NULL;
}

tch_strings tch_model_input_names(tch_scope *s, const tch_model *m)
{
    const program *p = scope_enter(s) ? exported_program_of(s, m) : NULL;
    size_t count = p != NULL ? count_inputs(p, false) : 0;
    const char **names = p != NULL ? scope_reserve(s, count, sizeof *names) : NULL;
    for (size_t leaf = 0, i = 0; names != NULL && i < count; leaf++) {
        if (leaf_takes_tensor(p, leaf))
            names[i++] = scope_copy_text(s, tree_spec_path(s, &p->parameters, leaf));
    }
    return names != NULL && scope_ok(s) ? (tch_strings){names, count} : FAILED_LIST(tch_strings);
}

static const input_facts *input_at(tch_scope *s, const tch_model *m, size_t index)
{
    const program *p = exported_program_of(s, m);
    if (p == NULL ||
        !scope_require(s, index < count_inputs(p, false), TCH_ERR_RANGE,
                       "there is no input %zu in a model with %zu", index, count_inputs(p, false)))
        return NULL;
    size_t leaf = 0;
    while (!leaf_takes_tensor(p, leaf) || index-- > 0)
        leaf++;
    return &p->rules.inputs[leaf];
}

tch_dtype tch_model_input_dtype(tch_scope *s, const tch_model *m, size_t index)
{
    const input_facts *input = scope_enter(s) ? input_at(s, m, index) : NULL;
    return input != NULL ? input->dtype : TCH_DTYPE_DEFAULT;
}

tch_ints tch_model_input_shape(tch_scope *s, const tch_model *m, size_t index)
{
    const input_facts *input = scope_enter(s) ? input_at(s, m, index) : NULL;
    int64_t *sizes = input != NULL ? scope_reserve(s, input->shape.count, sizeof *sizes) : NULL;
    for (size_t d = 0; sizes != NULL && d < input->shape.count; d++)
        sizes[d] = max_int(input->shape.data[d], -1);
    return LIST_OR_FAILED(tch_ints, sizes, input->shape.count);
}

tch_strings tch_model_output_names(tch_scope *s, const tch_model *m)
{
    const program *p = scope_enter(s) ? exported_program_of(s, m) : NULL;
    const char **names = p != NULL ? scope_reserve(s, p->result.leaf_count, sizeof *names) : NULL;
    if (names == NULL)
        return FAILED_LIST(tch_strings);
    tree_spec result = p->result;
    result.name = "output";
    const tree_spec named = {TREE_DICT, .children = &result, .count = 1};
    size_t count = 0;
    for (size_t leaf = 0; leaf < result.leaf_count; leaf++) {
        if (p->graph.outputs.data[p->result_positions[leaf]].kind == ARGUMENT_TENSOR)
            names[count++] = tree_spec_path(s, &named, leaf);
    }
    return scope_ok(s) ? (tch_strings){names, count} : FAILED_LIST(tch_strings);
}
