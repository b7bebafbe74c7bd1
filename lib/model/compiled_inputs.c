#include "model/compiled_inputs.h"

#include <torchc/ops.h>

#include "bridge/device.h"
#include "scope/text.h"

typedef struct {
    const compiled_rules *all;
    bridge_tensor_info *infos; /* one for each input */
    tch_scalar *symbols;
} call_sizes;

const char *compiled_rule_text(tch_scope *s, const compiled_rule *rule)
{
    text_builder text;
    FILE *out = text_begin(s, &text);
    if (out == NULL)
        return "?";
    fprintf(out, "%s[", tch_dtype_name(rule->dtype));
    for (size_t i = 0; i < rule->rank; i++) {
        const input_dimension *d = &rule->dimensions[i];
        fprintf(out, "%s%" PRId64 "%s", i > 0 ? ", " : "", d->least,
                d->most != d->least ? ".." : "");
        if (d->most != d->least && d->most != INT64_MAX)
            fprintf(out, "%" PRId64, d->most);
    }
    fputs("]", out);
    const char *result = text_end(s, &text);
    return result != NULL ? result : "?";
}

/* ---- Which arguments are tensors ---- */

/* Inputs are called arg7_1, arg8_1 and so on, and a fixed argument leaves a gap in the numbers. */
static int64_t number_in_name(const char *name)
{
    return strncmp(name, "arg", 3) == 0 ? strtoll(name + 3, NULL, 10) : -1;
}

/* The package has lost the value of each argument that is no tensor, so none can be checked. */
static bool pick_tensors(tch_scope *s, const name_table *names, tch_values leaves,
                         tch_tensor **tensors)
{
    size_t count = 0;
    for (size_t i = 0; i < leaves.count; i++) {
        tch_value_kind kind = tch_value_kind_of(leaves.data[i]);
        if (kind != TCH_VALUE_TENSOR && kind != TCH_VALUE_NONE)
            return scope_fail(s, TCH_ERR_TYPE,
                              "argument %zu is %s, but a compiled model takes only tensors: pass "
                              "None for a value that was fixed when it was exported",
                              i, value_type_name(s, &leaves.data[i]->box.value));
        count += kind == TCH_VALUE_TENSOR;
    }
    if (!scope_require(s, count == names->count, TCH_ERR_RANGE,
                       "the model takes %zu tensors, not %zu", names->count, count))
        return false;
    int64_t offset = 0;
    for (size_t i = 0, k = 0; i < leaves.count; i++) {
        if (tch_value_kind_of(leaves.data[i]) != TCH_VALUE_TENSOR)
            continue;
        int64_t number = number_in_name(names->names[k]);
        offset = k == 0 ? max_int(number - (int64_t)i, 0) : offset;
        if (!scope_require(s, number < 0 || number - offset == (int64_t)i, TCH_ERR_TYPE,
                           "argument %zu is a tensor, but the model was exported with its tensors "
                           "in other places",
                           i))
            return false;
        tensors[k++] = tch_value_to_tensor(s, leaves.data[i]);
    }
    return scope_ok(s);
}

/* ---- Devices, dtypes and sizes ---- */

static bool check_device(tch_scope *s, const compiled_rule *rule, const bridge_tensor_info *info,
                         size_t index)
{
    bridge_device wanted = rule->is_on_cpu ? BRIDGE_HOST : s->context.device;
    bool is_there = wanted.type == BRIDGE_CPU ? info->device.type == BRIDGE_CPU
                                              : devices_equal(info->device, wanted);
    return scope_require(s, info->layout == TCH_LAYOUT_STRIDED && is_there, TCH_ERR_TYPE,
                         "input %zu must be a dense tensor on the model's device, %s", index,
                         bridge_device_name(&s->context, wanted));
}

static bool check_ranges(tch_scope *s, const compiled_rule *rule, const bridge_tensor_info *info,
                         size_t index)
{
    bool fits = info->dtype == rule->dtype && info->shape.count == rule->rank;
    const char *advice = "";
    for (size_t i = 0; fits && i < rule->rank; i++) {
        const input_dimension *d = &rule->dimensions[i];
        fits = info->shape.data[i] >= d->least && info->shape.data[i] <= d->most;
        if (info->shape.data[i] == 1 && d->least == 2 && d->most > 2)
            advice = ": PyTorch assumes that a dynamic size is at least 2, so if the model is "
                     "right for 1, compile it with {\"" MIN_SIZE_KEY "\": \"1\"} as its "
                     "aot_inductor.metadata";
    }
    return scope_require(s, fits, info->dtype != rule->dtype ? TCH_ERR_TYPE : TCH_ERR_RANGE,
                         "input %zu is %s%s, but the model was compiled for %s%s", index,
                         tch_dtype_name(info->dtype), text_of_ints(s, info->shape),
                         compiled_rule_text(s, rule), advice);
}

/* Truncates a fraction, as the code does when it assigns one to an integer. */
static bool evaluate(tch_scope *s, const call_sizes *call, size_formula formula, int64_t *result)
{
    tch_scalar value = expression_evaluate(formula.value, call->symbols);
    double real = scalar_real(value);
    if (!scope_require(s, value.kind != TCH_SCALAR_NONE && real >= 0 && real < 0x1p63,
                       TCH_ERR_RANGE, "the inputs' sizes make the model's size %s invalid",
                       formula.text))
        return false;
    *result = value.kind == TCH_SCALAR_FLOAT ? (int64_t)real : value.integer;
    return true;
}

static bool bind_symbols(tch_scope *s, const call_sizes *call)
{
    for (size_t i = 0; i < call->all->symbols.count; i++) {
        const size_symbol *symbol = &call->all->definitions[i];
        const bridge_tensor_info *info = &call->infos[symbol->input];
        int64_t value = 0;
        if (symbol->formula.text == NULL)
            value = (symbol->is_stride ? info->strides : info->shape).data[symbol->dimension];
        else if (!evaluate(s, call, symbol->formula, &value))
            return false;
        call->symbols[i] = TCH_INT(value);
    }
    return true;
}

/* What a formula stands for, such as "size 0 of input 1", or else the formula itself. */
static const char *meaning_of(tch_scope *s, const compiled_rules *all, size_formula formula)
{
    size_t variable = formula.value.count == 1 ? formula.value.terms->variable : NO_VARIABLE;
    const size_symbol *symbol = variable != NO_VARIABLE ? &all->definitions[variable] : NULL;
    const char *text =
        symbol != NULL && symbol->formula.text == NULL && !symbol->is_stride
            ? scope_printf(s, "size %zu of input %zu", symbol->dimension, symbol->input)
            : NULL;
    return text != NULL ? text : formula.text;
}

static bool check_formulas(tch_scope *s, const call_sizes *call, size_t index)
{
    const compiled_rule *rule = &call->all->rules[index];
    for (size_t i = 0; i < rule->rank; i++) {
        size_formula formula = rule->dimensions[i].size;
        int64_t size = call->infos[index].shape.data[i];
        int64_t wanted = size;
        if ((formula.text != NULL && !evaluate(s, call, formula, &wanted)) ||
            !scope_require(s, size == wanted, TCH_ERR_RANGE,
                           "size %zu of input %zu is %" PRId64 ", but must equal %s, which is "
                           "%" PRId64,
                           i, index, size, meaning_of(s, call->all, formula), wanted))
            return false;
    }
    return true;
}

/* ---- Strides ---- */

static bool find_strides(tch_scope *s, const call_sizes *call, size_t index, int64_t *strides)
{
    const compiled_rule *rule = &call->all->rules[index];
    const bridge_tensor_info *info = &call->infos[index];
    int64_t outermost = 1;
    for (size_t i = 0; i < rule->rank; i++) {
        const input_dimension *d = &rule->dimensions[i];
        strides[i] = d->has_free_stride ? info->strides.data[i] : d->fixed_stride;
        if (d->stride.text != NULL && !evaluate(s, call, d->stride, &strides[i]))
            return false;
        outermost = max_int(outermost, strides[i] * info->shape.data[i]);
    }
    for (size_t i = 0; i < rule->rank; i++)
        strides[i] = strides[i] != UNKNOWN_STRIDE ? strides[i] : outermost;
    return true;
}

/* False if each stride steps over all that the smaller ones reach. */
static bool may_overlap(tch_ints shape, const int64_t *strides)
{
    for (size_t i = 0; i < shape.count; i++) {
        int64_t reach = 0;
        for (size_t k = 0; k < shape.count; k++)
            reach += k != i && strides[k] <= strides[i] ? strides[k] * (shape.data[k] - 1) : 0;
        if (shape.data[i] > 1 && strides[i] <= reach)
            return true;
    }
    return false;
}

static bool lay_out(tch_scope *s, const call_sizes *call, size_t index, compiled_inputs *inputs)
{
    const bridge_tensor_info *info = &call->infos[index];
    tch_tensor *t = inputs->tensors[index];
    int64_t strides[INPUT_MAX_RANK] = {0};
    inputs->copies[index].original = NULL;
    if (!call->all->rules[index].is_used || info->numel == 0 ||
        !find_strides(s, call, index, strides))
        return scope_ok(s);
    /* The code reads raw memory, and so would miss a lazy conjugation or negation. */
    bool is_right = info->data != NULL || !(tch_is_conj(s, t) || tch_is_neg(s, t));
    int64_t span = 1;
    for (size_t i = 0; i < info->shape.count; i++) {
        is_right = is_right && (info->shape.data[i] == 1 || info->strides.data[i] == strides[i]);
        span += strides[i] * (info->shape.data[i] - 1);
    }
    tch_ints wanted = {strides, info->shape.count};
    if (is_right || !scope_require(s, !may_overlap(info->shape, strides), TCH_ERR_RANGE,
                                   "input %zu must have the strides %s, like the example that the "
                                   "model was exported with: export it with a contiguous one",
                                   index, text_of_ints(s, wanted)))
        return scope_ok(s);
    tch_tensor *memory = tch_new_empty(s, t, TCH_INTS(span));
    inputs->tensors[index] = tch_copy_(s, tch_as_strided(s, memory, info->shape, wanted), t);
    tch_tensor *bytes = tch_view_dtype(s, memory, TCH_UINT8);
    inputs->copies[index] = (input_copy){t, bytes, tch_clone(s, bytes)};
    return scope_ok(s);
}

bool compiled_inputs_prepare(tch_scope *s, const compiled_rules *all, tch_values leaves,
                             compiled_inputs *inputs)
{
    size_t count = all->inputs.count;
    *inputs = (compiled_inputs){scope_reserve(s, count, sizeof(void *)),
                                scope_reserve(s, count, sizeof(input_copy)), count};
    call_sizes call = {all, scope_reserve(s, count, sizeof *call.infos),
                       scope_reserve(s, all->symbols.count, sizeof(tch_scalar))};
    bool is_fit = scope_ok(s) && pick_tensors(s, &all->inputs, leaves, inputs->tensors);
    for (size_t k = 0; is_fit && k < count; k++)
        is_fit = tensor_describe(s, inputs->tensors[k], "input", &call.infos[k]) &&
                 check_device(s, &all->rules[k], &call.infos[k], k) &&
                 check_ranges(s, &all->rules[k], &call.infos[k], k);
    is_fit = is_fit && bind_symbols(s, &call);
    for (size_t k = 0; is_fit && k < count; k++)
        is_fit = check_formulas(s, &call, k);
    for (size_t k = 0; is_fit && k < count; k++)
        is_fit = lay_out(s, &call, k, inputs);
    return is_fit;
}

/* A package does not say which inputs it writes. One that it only read must be left alone: it may
 * be expanded, or be in use by other threads. */
bool compiled_inputs_write_back(tch_scope *s, const compiled_inputs *inputs)
{
    for (size_t k = 0; k < inputs->count; k++) {
        const input_copy *copy = &inputs->copies[k];
        if (copy->original != NULL && !tch_equal(s, copy->bytes, copy->bytes_before))
            tch_copy_(s, copy->original, inputs->tensors[k]);
    }
    return scope_ok(s);
}
