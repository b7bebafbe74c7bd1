#include "narrow.h"

#include <strings.h>

#include "overwrite.h"

static void check_output(const model_call *call, const char *out)
{
    tch_scope *s = call->scope;
    const char *ending = strrchr(out, '.');
    if (ending == NULL || strcasecmp(ending, ".pt2") != 0)
        fail(s, TCH_ERR_ARGUMENT, "--precision writes an exported program, so %s must end in .pt2",
             printable(s, out));
    else if (is_part_of_input(s, out, call->model_path))
        fail(s, TCH_ERR_ARGUMENT,
             "%s is the input, whose weights would be lost: write to another file",
             printable(s, out));
}

/* Each run loads its own model and inputs, since it may change both. */
static tch_value *result_of(model_call call, const char *model_path)
{
    call.model_path = model_path;
    call_open(&call);
    return tch_plan_call(call.scope, call.plan, call.arguments);
}

static void compare_tensors(tch_scope *s, tch_tensor *before, tch_tensor *after, size_t number)
{
    if (tch_tensor_numel(s, before) == 0 || !tch_is_same_size(s, before, after)) {
        if (!has_failed(s))
            printf("output %zu: empty, or of another shape than before\n", number);
        return;
    }
    before = tch_tensor_to_dtype(s, before, TCH_FLOAT64);
    after = tch_tensor_to_dtype(s, after, TCH_FLOAT64);
    /* Infinities that agree, as in masked scores, are no error and have no size. */
    tch_tensor *errors = tch_masked_fill_scalar(s, tch_abs(s, tch_sub(s, after, before)),
                                                tch_eq(s, after, before), TCH_INT(0));
    before = tch_masked_fill_scalar(s, before, tch_isinf(s, before), TCH_INT(0));
    double largest = tch_tensor_item(s, tch_max(s, errors));
    double error = tch_tensor_item(s, tch_norm(s, errors));
    double size = tch_tensor_item(s, tch_norm(s, before));
    if (!has_failed(s))
        printf("output %zu: relative error %.3g, largest difference %.3g\n", number,
               error == 0 ? 0 : error / size, largest);
}

static tch_values items_of(tch_scope *s, const tch_value *v)
{
    tch_value_kind kind = tch_value_kind_of(v);
    return kind == TCH_VALUE_DICT                              ? tch_value_dict_items(s, v)
           : kind == TCH_VALUE_LIST || kind == TCH_VALUE_TUPLE ? tch_value_items(s, v)
                                                               : (tch_values){0};
}

static void compare(tch_scope *s, const tch_value *before, const tch_value *after, size_t *count)
{
    if (tch_value_kind_of(before) == TCH_VALUE_TENSOR)
        compare_tensors(s, tch_value_to_tensor(s, before), tch_value_to_tensor(s, after),
                        (*count)++);
    tch_values first = items_of(s, before), second = items_of(s, after);
    for (size_t i = 0; i < first.count && i < second.count; i++)
        compare(s, first.data[i], second.data[i], count);
}

void write_narrow_model(model_call call, const char *out, tch_dtype precision)
{
    tch_scope *s = call.scope;
    check_output(&call, out);
    /* Inputs that do not fit are found before anything is written. */
    const tch_value *before = call.input_paths.count > 0 ? result_of(call, call.model_path) : NULL;
    tch_model_save_narrow(s, tch_model_load(s, call.model_path), out, precision);
    if (before != NULL && !has_failed(s))
        compare(s, before, result_of(call, out), &(size_t){0});
}
