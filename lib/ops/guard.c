#include <fnmatch.h>
#include <stdio.h>

#include "bridge/trace.h"
#include "ops/guard_call.h"
#include "scope/text.h"
#include "tensor/tensor.h"

static bool matches_any(const char *patterns, const char *name)
{
    while (*patterns != '\0') {
        int length = (int)strcspn(patterns, " ");
        char pattern[64];
        snprintf(pattern, sizeof pattern, "aten::%.*s", length, patterns);
        if (fnmatch(pattern, name, 0) == 0)
            return true;
        patterns += length + (patterns[length] == ' ');
    }
    return false;
}

const op_guard *op_guard_for(const char *name)
{
    const op_guard *const tables[] = {guards_of_layers, guards_of_windows, guards_of_tensors};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const op_guard *guard = tables[i]; guard->names != NULL; guard++) {
            if (matches_any(guard->names, name))
                return guard;
        }
    }
    return NULL;
}

bool op_guard_allows(tch_scope *s, const op_guard *guard, const bridge_op *op,
                     const bridge_arg *placed)
{
    SCOPE_LOCAL(local, s);
    return guard->allows(&(guarded_call){local, op, placed}) && scope_ok(local);
}

const bridge_param *guard_param(const guarded_call *call, const char *name)
{
    for (size_t i = 0; i < call->op->param_count; i++) {
        if (*call->op->params[i].name == *name && strcmp(call->op->params[i].name, name) == 0)
            return &call->op->params[i];
    }
    return NULL;
}

static const bridge_arg *argument(const guarded_call *call, const char *name)
{
    static const bridge_arg absent = {.kind = BRIDGE_ARG_NONE};
    const bridge_param *param = guard_param(call, name);
    return param != NULL ? &call->placed[param - call->op->params] : &absent;
}

bool guard_is_given(const guarded_call *call, const char *name)
{
    bridge_arg_kind kind = argument(call, name)->kind;
    return kind != BRIDGE_ARG_NONE && kind != BRIDGE_ARG_DEFAULT;
}

int64_t guard_integer(const guarded_call *call, const char *name, int64_t otherwise)
{
    const bridge_arg *arg = argument(call, name);
    return arg->kind == BRIDGE_ARG_NUMBER ? arg->number.integer : otherwise;
}

double guard_real(const guarded_call *call, const char *name)
{
    const bridge_arg *arg = argument(call, name);
    return arg->kind == BRIDGE_ARG_NUMBER ? scalar_real(arg->number) : 0;
}

int64_t guard_choice(const guarded_call *call, const char *name)
{
    const bridge_arg *arg = argument(call, name);
    return arg->kind == BRIDGE_ARG_DTYPE || arg->kind == BRIDGE_ARG_LAYOUT ? arg->choice : 0;
}

const char *guard_text(const guarded_call *call, const char *name)
{
    const bridge_arg *arg = argument(call, name);
    return arg->kind == BRIDGE_ARG_STRING ? arg->list.data : "";
}

/* tch_call passes lists as values. */
static size_t length_of(const bridge_arg *arg)
{
    return arg->kind == BRIDGE_ARG_VALUE && (bridge_value_kind(arg->value) == TCH_VALUE_LIST ||
                                             bridge_value_kind(arg->value) == TCH_VALUE_TUPLE)
               ? bridge_value_count(arg->value)
               : 0;
}

/* The list keeps alive whatever this points to. */
static bridge_arg item_of(const bridge_arg *arg, size_t index)
{
    bridge_value item;
    bridge_value_item(arg->value, index, &item);
    bridge_arg view = bridge_value_view(&item);
    bridge_value_clear(&item);
    return view;
}

static tch_ints elements_of(const guarded_call *call, const char *name)
{
    bridge_tensor_info info = guard_tensor(call, name, 0);
    size_t count = (size_t)info.numel;
    if (info.dtype == TCH_INT64 && info.data != NULL)
        return (tch_ints){info.data, count};
    if (info.device.type != BRIDGE_CPU || info.layout != TCH_LAYOUT_STRIDED || count == 0)
        return TCH_EMPTY(tch_ints);
    int64_t *items = scope_reserve(call->s, count, sizeof *items);
    bridge_tracer *tracer = bridge_current_tracer();
    if (tracer != NULL)
        tracer->is_checking_arguments = true;
    bool is_read =
        items != NULL &&
        bridge_tensor_read(&call->s->context, argument(call, name)->tensor, TCH_INT64, items);
    if (tracer != NULL)
        tracer->is_checking_arguments = false;
    return is_read ? (tch_ints){items, count} : TCH_EMPTY(tch_ints);
}

tch_ints guard_integers(const guarded_call *call, const char *name)
{
    const bridge_arg *arg = argument(call, name);
    if (arg->kind == BRIDGE_ARG_NUMBER)
        return (tch_ints){&arg->number.integer, 1};
    if (arg->kind == BRIDGE_ARG_INTS)
        return (tch_ints){arg->list.data, arg->list.count};
    if (arg->kind == BRIDGE_ARG_TENSOR)
        return elements_of(call, name);
    bool is_repeated = arg->kind == BRIDGE_ARG_REPEATED_INT;
    size_t count = is_repeated ? arg->repeated.count : length_of(arg);
    int64_t *items = count > 0 ? scope_reserve(call->s, count, sizeof *items) : NULL;
    for (size_t i = 0; items != NULL && i < count; i++)
        items[i] = is_repeated ? arg->repeated.integer : item_of(arg, i).number.integer;
    return (tch_ints){items, items != NULL ? count : 0};
}

size_t guard_tensor_count(const guarded_call *call, const char *name)
{
    const bridge_arg *arg = argument(call, name);
    return arg->kind == BRIDGE_ARG_TENSORS ? arg->list.count
                                           : length_of(arg) + (arg->kind == BRIDGE_ARG_TENSOR);
}

bridge_tensor *guard_impl(const guarded_call *call, const char *name, size_t item)
{
    const bridge_arg *arg = argument(call, name);
    if (item >= guard_tensor_count(call, name))
        return NULL;
    bridge_arg one = arg->kind == BRIDGE_ARG_VALUE ? item_of(arg, item) : *arg;
    if (one.kind == BRIDGE_ARG_TENSORS)
        return ((bridge_tensor *const *)one.list.data)[item];
    return one.kind == BRIDGE_ARG_TENSOR ? one.tensor : NULL;
}

bridge_tensor_info guard_tensor(const guarded_call *call, const char *name, size_t item)
{
    bridge_tensor *impl = guard_impl(call, name, item);
    bridge_tensor_info info;
    return impl != NULL && bridge_tensor_describe(&call->s->context, impl, &info)
               ? info
               : (bridge_tensor_info){0};
}

int64_t guard_size(bridge_tensor_info tensor, int64_t dim)
{
    size_t index = (size_t)dim + (dim < 0 ? tensor.shape.count : 0);
    return index < tensor.shape.count ? tensor.shape.data[index] : 1;
}

bool guard_range(const guarded_call *call, const char *name, int64_t least, int64_t most)
{
    tch_ints values = guard_integers(call, name);
    for (size_t i = 0; i < values.count; i++) {
        int64_t value = values.data[i];
        if (!scope_require(call->s, value >= least && value <= most, TCH_ERR_RANGE,
                           "'%s' must be at %s %" PRId64 ", not %" PRId64, name,
                           value < least ? "least" : "most", value < least ? least : most, value))
            return false;
    }
    return true;
}

bool guard_rank(const guarded_call *call, const char *name, size_t least, size_t most)
{
    size_t rank = guard_tensor(call, name, 0).shape.count;
    return guard_require(call, !guard_is_given(call, name) || (rank >= least && rank <= most),
                         "'%s' must have at %s %zu dimensions, not %zu", name,
                         rank < least ? "least" : "most", rank < least ? least : most, rank);
}

bool guard_numel(const guarded_call *call, const char *name, int64_t numel)
{
    int64_t actual = guard_tensor(call, name, 0).numel;
    return guard_require(call, !guard_is_given(call, name) || actual == numel,
                         "'%s' must have %" PRId64 " elements, not %" PRId64, name, numel, actual);
}

bool guard_shape(const guarded_call *call, const char *name, size_t item, tch_ints shape)
{
    tch_ints actual = guard_tensor(call, name, item).shape;
    if (!guard_is_given(call, name) || ints_equal(actual, shape))
        return true;
    const char *place =
        guard_tensor_count(call, name) > 1 ? scope_printf(call->s, "%s[%zu]", name, item) : name;
    return place != NULL &&
           guard_require(call, false, "'%s' must have the shape %s, not %s", place,
                         text_of_ints(call->s, shape), text_of_ints(call->s, actual));
}

bool guard_not_empty(const guarded_call *call, const char *name)
{
    return guard_require(call, !guard_is_given(call, name) || guard_tensor(call, name, 0).numel > 0,
                         "'%s' must not be empty", name);
}
