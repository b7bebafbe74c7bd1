/* Model handles, running a model, and using it as an instance of its class. */
#include "model/model.h"

#include "classtype/class.h"
#include "classtype/function.h"
#include "classtype/object.h"
#include "eager/operators.h"
#include "exported/exported.h"

static void finalize(void *object)
{
    boxed_finalize(object);
    handle_release(((tch_model *)object)->extra_files);
}

static const char *describe(tch_scope *s, const void *object)
{
    return scope_printf(s, "model %s", value_type_name(s, boxed_content(object)));
}

static const handle_class model_class = {.kind = HANDLE_MODEL,
                                         .finalize = finalize,
                                         .equals = boxed_equals,
                                         .hash = boxed_hash,
                                         .describe = describe};

tch_model *model_adopt(tch_scope *s, bridge_value *module, bridge_value *extra_files)
{
    bridge_value no_files = {0};
    if (extra_files == NULL)
        bridge_extra_files_new(&s->context, &no_files);
    tch_value *files = value_wrap(s, extra_files != NULL ? extra_files : &no_files);
    tch_model *m = boxed_wrap(s, &model_class, sizeof *m, module);
    if (m != NULL)
        m->extra_files = files;
    else
        handle_release(files);
    return scope_adopt(s, m);
}

tch_value *tch_model_call(tch_scope *s, tch_model *m, const char *method, tch_values arguments)
{
    return model_enter(s, m)
               ? method_call(s, &m->box.value, method, &(call_arguments){.values = arguments})
               : NULL;
}

tch_value *tch_model_call_with(tch_scope *s, tch_model *m, const char *method, tch_values arguments,
                               tch_strings keywords)
{
    return model_enter(s, m)
               ? method_call(s, &m->box.value, method, &(call_arguments){arguments, keywords})
               : NULL;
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

tch_strings tch_model_missing_in_lite(tch_scope *s, const tch_model *m)
{
    const program *p = scope_enter(s) ? exported_program_of(s, m) : NULL;
    if (p == NULL)
        return FAILED_LIST(tch_strings);
    interpreter trial;
    tch_strings missing = bind_nodes(s, p, &kernel_operators, &trial);
    interpreter_free(&trial);
    return scope_ok(s) ? missing : FAILED_LIST(tch_strings);
}

tch_value *tch_model_get(tch_scope *s, const tch_model *m, const char *name)
{
    return model_enter(s, m) ? object_get(s, &m->box.value, name) : NULL;
}

tch_status tch_model_set(tch_scope *s, tch_model *m, const char *name, tch_value *value)
{
    if (model_enter(s, m))
        object_set(s, &m->box.value, name, value);
    return scope_outcome(s);
}

tch_class *tch_model_class(tch_scope *s, const tch_model *m)
{
    return model_enter(s, m) ? class_of_object(s, &m->box.value) : NULL;
}

tch_value *tch_model_to_value(tch_scope *s, const tch_model *m)
{
    return model_enter(s, m)
               ? value_from_arg(s, (bridge_arg){BRIDGE_ARG_VALUE, .value = &m->box.value})
               : NULL;
}

tch_model *tch_model_from_value(tch_scope *s, const tch_value *v)
{
    if (!value_enter(s, v) ||
        !value_expect(s, v, bridge_object_is_module(&v->box.value), "a module"))
        return NULL;
    bridge_value module;
    bridge_value_copy(&v->box.value, &module);
    return model_adopt(s, &module, NULL);
}

tch_model *tch_model_compile(tch_scope *s, const char *source)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_class *c = tch_class_new(local, "Model", true);
    tch_class_add_attribute(local, c, "training", tch_type_bool(), TCH_ATTRIBUTE_PLAIN);
    tch_value *instance = tch_object_new(local, c, TCH_VALUES(tch_value_from_bool(local, false)));
    tch_class_define(local, c, source);
    return scope_share(s, tch_model_from_value(local, instance));
}
