/* Model handles, and running a model. */
#include "model/model.h"

#include "classtype/function.h"
#include "tensor/tensor.h"

static const handle_class model_class = {.kind = HANDLE_MODEL, .finalize = boxed_finalize};

tch_model *model_adopt(tch_scope *s, bridge_value *module)
{
    return scope_adopt(s, boxed_wrap(s, &model_class, module));
}

static tch_value *call(tch_scope *s, tch_model *m, const char *name, const call_arguments *given)
{
    bridge_function *method = method_find(s, &m->box.value, name);
    bridge_value result;
    return method != NULL && function_run(s, method, &m->box.value, given, &result)
               ? value_adopt(s, &result)
               : NULL;
}

tch_value *tch_model_call(tch_scope *s, tch_model *m, const char *method, tch_values arguments)
{
    return model_enter(s, m) ? call(s, m, method, &(call_arguments){.values = arguments}) : NULL;
}

tch_value *tch_model_call_with(tch_scope *s, tch_model *m, const char *method, tch_values arguments,
                               tch_strings keywords)
{
    return model_enter(s, m) ? call(s, m, method, &(call_arguments){arguments, keywords}) : NULL;
}

tch_tensor *tch_model_forward(tch_scope *s, tch_model *m, tch_tensor *input)
{
    if (!model_enter(s, m) || !tensor_check(s, input, "input"))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_value *output =
        tch_model_call(local, m, "forward", TCH_VALUES(tch_value_from_tensor(local, input)));
    if (output == NULL ||
        !scope_require(local, bridge_value_kind(&output->box.value) == TCH_VALUE_TENSOR,
                       TCH_ERR_TYPE, "the model returns %s, not Tensor: use tch_model_call",
                       value_type_name(local, &output->box.value)))
        return NULL;
    return tensor_adopt(s, bridge_value_take_tensor(&output->box.value));
}
