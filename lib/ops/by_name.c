/* tch_call: any operator from a name and values. */
#include <torchc/call.h>

#include "ops/lookup.h"
#include "runtime/modes.h"
#include "scope/text.h"
#include "tensor/tensor.h"
#include "value/arguments.h"

static bool read_value(tch_scope *s, const bridge_param *param, const bridge_value *value,
                       bridge_arg *arg)
{
    *arg = value != NULL ? bridge_value_view(value) : (bridge_arg){.kind = BRIDGE_ARG_DEFAULT};
    if (value != NULL && param->slot == BRIDGE_SLOT_OTHER)
        *arg = (bridge_arg){BRIDGE_ARG_VALUE, .value = value};
    if (param->slot != BRIDGE_SLOT_DEVICE || arg->kind != BRIDGE_ARG_STRING)
        return true;
    const char *device = arg->list.data;
    arg->kind = BRIDGE_ARG_DEVICE;
    return scope_parse_device(s, device, &arg->device);
}

/* Only a sole candidate says why it does not fit. */
static bool try_overload(tch_scope *s, const bridge_op *op, bool is_sole,
                         const call_arguments *given, bridge_arg *placed)
{
    const bridge_value *arranged[OP_MAX_PARAMS];
    if (!arguments_arrange(is_sole ? s : NULL, given, op->params, op->param_count, arranged))
        return false;
    for (size_t i = 0; i < op->param_count; i++) {
        if (!read_value(s, &op->params[i], arranged[i], &placed[i]))
            return false;
        if (!op_fit(s, op, i, &placed[i])) {
            if (is_sole)
                op_refuse(s, op, i, &placed[i]);
            return false;
        }
    }
    return true;
}

static void refuse_all(tch_scope *s, const char *name, op_overloads overloads,
                       const call_arguments *given)
{
    text_builder text;
    FILE *out = text_begin(s, &text);
    if (out == NULL)
        return;
    for (size_t i = 0; i < given->values.count; i++)
        fprintf(out, "%s%s", i > 0 ? ", " : "",
                value_type_name(s, &given->values.data[i]->box.value));
    fputs("). It has:", out);
    for (size_t i = 0; i < overloads.count; i++)
        fprintf(out, "\n  %s", overloads.data[i].op->schema);
    const char *details = text_end(s, &text);
    if (details != NULL)
        scope_fail(s, TCH_ERR_TYPE, "no overload of %s takes (%s", name, details);
}

static tch_value *adopt_tensor(tch_scope *s, bridge_tensor *tensor)
{
    bridge_value value;
    bool made =
        bridge_value_make(&s->context, &(bridge_arg){BRIDGE_ARG_TENSOR, .tensor = tensor}, &value);
    bridge_tensor_release(tensor);
    return made ? value_adopt(s, &value) : NULL;
}

static tch_value *run(tch_scope *s, const op_callee *callee, const bridge_arg *placed)
{
    const bridge_op *op = callee->op;
    bridge_tensor *tensor = NULL;
    bridge_value results[OP_MAX_RESULTS];
    if (!op_invoke(s, callee, placed, &tensor, results))
        return NULL;
    if (tensor != NULL)
        return adopt_tensor(s, tensor);
    if (op->result_count <= 1)
        return op->result_count == 1 ? value_adopt(s, &results[0]) : tch_value_none();

    const bridge_value *items[OP_MAX_RESULTS];
    for (size_t i = 0; i < op->result_count; i++)
        items[i] = &results[i];
    bridge_value tuple;
    bool packed = bridge_value_tuple(&s->context, items, op->result_count, &tuple);
    for (size_t i = 0; i < op->result_count; i++)
        bridge_value_clear(&results[i]);
    return packed ? value_adopt(s, &tuple) : NULL;
}

static tch_value *call(tch_scope *s, const char *name, const call_arguments *given)
{
    op_overloads overloads;
    if (!scope_check_pointer(s, name, "name") || !arguments_check(s, given) ||
        !op_lookup(s, name, &overloads) ||
        !scope_require(s, overloads.count > 0, TCH_ERR_UNSUPPORTED, "there is no operator %s; %s",
                       name,
                       strstr(name, "::") == NULL || text_after(name, "aten::") != NULL
                           ? "check the name, or build torchc on a newer libtorch that has it"
                           : "one from an extension needs tch_load_library"))
        return NULL;
    for (size_t i = 0; i < overloads.count && scope_ok(s); i++) {
        bridge_arg placed[OP_MAX_PARAMS];
        if (try_overload(s, overloads.data[i].op, overloads.count == 1, given, placed))
            return run(s, &overloads.data[i], placed);
    }
    if (scope_ok(s))
        refuse_all(s, name, overloads, given);
    return NULL;
}

tch_value *tch_call(tch_scope *s, const char *name, tch_values arguments)
{
    return scope_enter(s) ? call(s, name, &(call_arguments){.values = arguments}) : NULL;
}

tch_value *tch_call_with(tch_scope *s, const char *name, tch_values arguments, tch_strings keywords)
{
    return scope_enter(s) ? call(s, name, &(call_arguments){arguments, keywords}) : NULL;
}

tch_strings tch_operator_schemas(tch_scope *s, const char *name)
{
    op_overloads overloads;
    if (!scope_enter(s) || !scope_check_pointer(s, name, "name") || !op_lookup(s, name, &overloads))
        return FAILED_LIST(tch_strings);
    const char **schemas = scope_reserve(s, overloads.count, sizeof *schemas);
    for (size_t i = 0; schemas != NULL && i < overloads.count; i++)
        schemas[i] = overloads.data[i].op->schema;
    return LIST_OR_FAILED(tch_strings, schemas, overloads.count);
}

tch_status tch_load_library(tch_scope *s, const char *path)
{
    if (!scope_enter(s) || !scope_check_pointer(s, path, "path"))
        return scope_outcome(s);
    /* Without a slash, the loader would search its own folders instead of the current one. */
    const char *file = scope_printf(s, "%s%s", strchr(path, '/') != NULL ? "" : "./", path);
    if (file != NULL && bridge_load_library(&s->context, file))
        op_lookup_invalidate();
    return s->status;
}
