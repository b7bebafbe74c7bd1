#include "model/compiled_inputs.h"

#include <torchc/ops.h>

#include "base/names.h"
#include "bridge/dtypes.h"
#include "scope/text.h"

enum {
    LINE_BYTES = 512
};

/* ---- Reading the source ---- */

static tch_dtype dtype_in(const char *line)
{
#define ROW(ours, python_name, their_name, size, family) [ours] = "(at::k" their_name ")",
    static const char *const names[] = {[TCH_DTYPE_DEFAULT] = "", DTYPES(ROW)};
#undef ROW
    size_t dtype = strstr(line, "(at::k") != NULL ? COUNT_OF(names) - 1 : 0;
    while (dtype > 0 && strstr(line, names[dtype]) == NULL)
        dtype--;
    return (tch_dtype)dtype;
}

/* NULL if the rank is too high, and then nothing is known. */
static input_dimension *dimension_at(input_rule *rule, size_t index)
{
    if (index >= INPUT_MAX_RANK)
        rule->dtype = TCH_DTYPE_DEFAULT;
    for (; index < INPUT_MAX_RANK && rule->rank <= index; rule->rank++)
        rule->dimensions[rule->rank] = (input_dimension){0, INT64_MAX, UNKNOWN_STRIDE, 0};
    return index < INPUT_MAX_RANK ? &rule->dimensions[index] : NULL;
}

/* From `if (4 != x_size[1])`, `if (4 != x_stride[0])`, `if (x_size[0] < 2)` or `... > 64)`. */
static void read_check(const char *line, input_rule *rule)
{
    const char *bracket = strchr(line, '[');
    if (strncmp(line, "if (", 4) != 0 || bracket == NULL) {
        rule->dtype =
            rule->rank == 0 && dtype_in(line) != TCH_DTYPE_DEFAULT ? dtype_in(line) : rule->dtype;
        return;
    }
    char *rest = NULL;
    input_dimension *d = dimension_at(rule, strtoul(bracket + 1, &rest, 10));
    if (d == NULL)
        return;
    /* Exporting calls 2 the least of any free size, but the code works for 1 too. */
    if (strncmp(rest, "] <", 3) == 0)
        d->least = strcmp(rest, "] < 2) {") == 0 ? 1 : strtoll(rest + 3, NULL, 10);
    else if (strncmp(rest, "] >", 3) == 0)
        d->most = strtoll(rest + 3, NULL, 10);
    else if (strstr(line, "_stride[") != NULL)
        d->stride = strtoll(line + 4, NULL, 10);
    else
        d->least = d->most = strtoll(line + 4, NULL, 10);
}

/* From `assert_size_stride(x, {s77, 4L}, ...`. */
static void read_symbols(const char *arguments, const input_rules *all)
{
    size_t length = strcspn(arguments, ",");
    for (input_rule *rule = all->rules; rule != all->rules + all->count; rule++) {
        const char *at = strchr(arguments, '{');
        if (strlen(rule->name) != length || strncmp(rule->name, arguments, length) != 0)
            continue;
        for (size_t i = 0; at != NULL && i < rule->rank && (*at == '{' || *at == ','); i++) {
            at += 1 + strspn(at + 1, " ");
            size_t size = strspn(at, "s0123456789L");
            rule->dimensions[i].symbol =
                *at == 's' && strchr(",}", at[size]) != NULL ? hash_bytes(at, size) : 0;
            at += size;
        }
    }
}

static const char *after(const char *line, const char *token)
{
    const char *found = strstr(line, token);
    return found != NULL ? found + strlen(token) : NULL;
}

/* `checking` is the input whose function check_input_N this line is in, or NULL. */
static bool read_line(const char *line, input_rules *all, input_rule **checking)
{
    const char *name = after(line, "inputs_info_[") != NULL ? after(line, ".name = \"") : NULL;
    const char *number = after(line, "void check_input_");
    const char *asserted = after(line, "assert_size_stride(");
    if (name != NULL) {
        *checking = NULL;
        if (!array_make_room(&all->rules, all->count, sizeof *all->rules))
            return false;
        input_rule *added = memset(&all->rules[all->count++], 0, sizeof *added);
        snprintf(added->name, sizeof added->name, "%.*s", (int)strcspn(name, "\""), name);
    } else if (number != NULL || *line == '}') {
        size_t index = number != NULL ? strtoul(number, NULL, 10) : SIZE_MAX;
        *checking = index < all->count ? &all->rules[index] : NULL;
    } else if (*checking != NULL) {
        read_check(line + strspn(line, " "), *checking);
    } else if (asserted != NULL && all->count > 0) {
        read_symbols(asserted, all);
    }
    return true;
}

bool input_rules_read(tch_scope *s, const char *source, size_t bytes, input_rules *read)
{
    input_rule *checking = NULL;
    for (size_t start = 0, length = 0; start < bytes; start += length + 1) {
        const char *end = memchr(source + start, '\n', bytes - start);
        length = end != NULL ? (size_t)(end - source) - start : bytes - start;
        char line[LINE_BYTES];
        *(char *)mempcpy(line, source + start, length < sizeof line ? length : sizeof line - 1) =
            '\0';
        if (!read_line(line, read, &checking))
            return scope_fail(s, TCH_ERR_MEMORY, "out of memory");
    }
    return true;
}

/* ---- Checking ---- */

const char *input_rule_text(tch_scope *s, const input_rule *rule)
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

static bool fits(const input_rule *rule, const bridge_tensor_info *info)
{
    bool is_fit = info->dtype == rule->dtype && info->shape.count == rule->rank;
    for (size_t i = 0; is_fit && i < rule->rank; i++)
        is_fit = info->shape.data[i] >= rule->dimensions[i].least &&
                 info->shape.data[i] <= rule->dimensions[i].most;
    return is_fit;
}

/* A stride that depends on a free size is not in the source. Those are the outer ones, in order. */
static tch_tensor *with_strides(tch_scope *s, const input_rule *rule, tch_tensor *t,
                                const bridge_tensor_info *info)
{
    const int64_t *sizes = info->shape.data;
    int64_t strides[INPUT_MAX_RANK];
    int64_t span = 1;
    for (size_t i = 0; i < rule->rank; i++)
        span = max_int(span, rule->dimensions[i].stride * sizes[i]);
    bool is_right = true;
    for (size_t i = rule->rank; i-- > 0;) {
        bool is_known = rule->dimensions[i].stride != UNKNOWN_STRIDE;
        strides[i] = is_known ? rule->dimensions[i].stride : span;
        span *= is_known ? 1 : sizes[i];
        is_right = is_right && (sizes[i] <= 1 || info->strides.data[i] == strides[i]);
    }
    return is_right
               ? t
               : tch_copy_(
                     s, tch_new_empty_strided(s, t, info->shape, (tch_ints){strides, rule->rank}),
                     t);
}

static bool check_equal_sizes(tch_scope *s, const input_rules *all, const bridge_tensor_info *infos,
                              size_t index, size_t dimension)
{
    uint64_t symbol = all->rules[index].dimensions[dimension].symbol;
    int64_t size = infos[index].shape.data[dimension];
    for (size_t k = 0; symbol != 0 && k <= index; k++) {
        for (size_t i = 0; all->rules[k].dtype != TCH_DTYPE_DEFAULT && i < all->rules[k].rank;
             i++) {
            if (all->rules[k].dimensions[i].symbol == symbol)
                return scope_require(s, infos[k].shape.data[i] == size, TCH_ERR_RANGE,
                                     "size %zu of input %zu is %" PRId64
                                     ", but must equal size %zu "
                                     "of input %zu, which is %" PRId64,
                                     dimension, index, size, i, k, infos[k].shape.data[i]);
        }
    }
    return true;
}

bool input_rules_apply(tch_scope *s, const input_rules *all, tch_tensor **inputs, size_t count)
{
    bridge_tensor_info *infos = scope_reserve(s, count, sizeof *infos);
    if (infos == NULL || !scope_require(s, all->count == 0 || all->count == count, TCH_ERR_RANGE,
                                        "the model takes %zu tensors, not %zu", all->count, count))
        return false;
    for (size_t k = 0; k < count && tensor_describe(s, inputs[k], "input", &infos[k]); k++) {
        const input_rule *rule = all->count > 0 ? &all->rules[k] : NULL;
        const bridge_tensor_info *info = &infos[k];
        if (!scope_require(
                s,
                info->layout == TCH_LAYOUT_STRIDED && info->device.type == s->context.device.type,
                TCH_ERR_TYPE, "input %zu must be a dense tensor on the model's device", k))
            return false;
        if (rule == NULL || rule->dtype == TCH_DTYPE_DEFAULT) {
            inputs[k] = tch_contiguous(s, inputs[k]);
            continue;
        }
        if (!scope_require(s, fits(rule, info),
                           info->dtype != rule->dtype ? TCH_ERR_TYPE : TCH_ERR_RANGE,
                           "input %zu is %s%s, but the model was compiled for %s", k,
                           tch_dtype_name(info->dtype), text_of_ints(s, info->shape),
                           input_rule_text(s, rule)))
            return false;
        for (size_t i = 0; i < rule->rank; i++)
            check_equal_sizes(s, all, infos, k, i);
        inputs[k] = with_strides(s, rule, inputs[k], info);
    }
    return scope_ok(s);
}
