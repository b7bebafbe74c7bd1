/* The values of a graph. */
#include <torchc/value.h>

#include "inspect/index.h"
#include "scope/text.h"

#define enter_with_value(s, g, value) \
    (enter_with_graph(s, g) && graph_check_number(s, "value", value, (g)->index->value_count))

#define enter_with_kind(s, g, value, kind) \
    (enter_with_value(s, g, value) && check_kind(s, g, value, kind))

static bool check_kind(tch_scope *s, const tch_graph *g, int64_t value, tch_graph_kind wanted)
{
    static const char *const names[] = {[TCH_GRAPH_CONSTANT] = "a constant",
                                        [TCH_GRAPH_TENSOR] = "a tensor",
                                        [TCH_GRAPH_NUMBER] = "a number that varies",
                                        [TCH_GRAPH_LIST] = "a list",
                                        [TCH_GRAPH_SUBGRAPH] = "a subgraph"};
    tch_graph_kind kind = g->index->values[value].kind;
    return scope_require(s, kind == wanted, TCH_ERR_TYPE, "value %" PRId64 " is %s, not %s", value,
                         names[kind], names[wanted]);
}

int64_t tch_graph_value_count(tch_scope *s, const tch_graph *g)
{
    return enter_with_graph(s, g) ? (int64_t)g->index->value_count : 0;
}

tch_graph_kind tch_graph_value_kind(tch_scope *s, const tch_graph *g, int64_t value)
{
    return enter_with_value(s, g, value) ? g->index->values[value].kind : TCH_GRAPH_CONSTANT;
}

const char *tch_graph_value_name(tch_scope *s, const tch_graph *g, int64_t value)
{
    return enter_with_value(s, g, value) ? scope_copy_text(s, g->index->values[value].name) : NULL;
}

const char *tch_graph_value_weight(tch_scope *s, const tch_graph *g, int64_t value)
{
    return enter_with_value(s, g, value) ? scope_copy_text(s, g->index->values[value].weight)
                                         : NULL;
}

int64_t tch_graph_value_producer(tch_scope *s, const tch_graph *g, int64_t value)
{
    return enter_with_value(s, g, value) ? g->index->values[value].producer : 0;
}

tch_ints tch_graph_value_users(tch_scope *s, const tch_graph *g, int64_t value)
{
    if (!enter_with_value(s, g, value))
        return FAILED_LIST(tch_ints);
    const indexed_value *v = &g->index->values[value];
    return graph_copy_ints(s, (tch_ints){v->users, v->user_count});
}

tch_dtype tch_graph_value_dtype(tch_scope *s, const tch_graph *g, int64_t value)
{
    return enter_with_kind(s, g, value, TCH_GRAPH_TENSOR) ? g->index->values[value].dtype
                                                          : TCH_DTYPE_DEFAULT;
}

tch_ints tch_graph_value_shape(tch_scope *s, const tch_graph *g, int64_t value)
{
    return enter_with_kind(s, g, value, TCH_GRAPH_TENSOR)
               ? graph_copy_ints(s, g->index->values[value].shape)
               : FAILED_LIST(tch_ints);
}

tch_strings tch_graph_value_formulas(tch_scope *s, const tch_graph *g, int64_t value)
{
    if (!enter_with_kind(s, g, value, TCH_GRAPH_TENSOR))
        return FAILED_LIST(tch_strings);
    const tch_strings formulas = g->index->values[value].formulas;
    const char **copies = scope_reserve(s, formulas.count, sizeof *copies);
    for (size_t d = 0; copies != NULL && d < formulas.count; d++)
        copies[d] = scope_copy_text(s, formulas.data[d]);
    return scope_ok(s) ? (tch_strings){copies, formulas.count} : FAILED_LIST(tch_strings);
}

tch_ints tch_graph_value_items(tch_scope *s, const tch_graph *g, int64_t value)
{
    return enter_with_kind(s, g, value, TCH_GRAPH_LIST)
               ? graph_copy_ints(s, g->index->values[value].items)
               : FAILED_LIST(tch_ints);
}

tch_graph *tch_graph_value_subgraph(tch_scope *s, const tch_graph *g, int64_t value)
{
    tch_graph *nested = enter_with_kind(s, g, value, TCH_GRAPH_SUBGRAPH)
                            ? graph_handle_new(s, g->program, g)
                            : NULL;
    if (nested == NULL)
        return NULL;
    nested->index = g->index->values[value].subgraph;
    return scope_adopt(s, nested);
}

/* ---- Constants ---- */

static tch_value *make_literal(tch_scope *local, const program *p, const program_argument *literal)
{
    switch (literal->kind) {
    case ARGUMENT_NONE:
        return tch_value_from_scalar(local, TCH_NONE);
    case ARGUMENT_STRING:
    case ARGUMENT_OPERATOR:
    case ARGUMENT_DEVICE:
        return tch_value_from_string(local, literal->text != NULL ? literal->text : p->home_device);
    case ARGUMENT_UNKNOWN:
        scope_fail(local, TCH_ERR_UNSUPPORTED, "this constant is of a kind that torchc lacks");
        return NULL;
    default:
        return tch_value_from_scalar(local, literal->number);
    }
}

static tch_value *make_constant(tch_scope *local, const tch_graph *g, int64_t value)
{
    const indexed_value *v = &g->index->values[value];
    if (v->kind != TCH_GRAPH_LIST)
        return check_kind(local, g, value, TCH_GRAPH_CONSTANT)
                   ? make_literal(local, g->program, v->constant)
                   : NULL;
    tch_value **items = scope_reserve(local, v->items.count, sizeof(void *));
    for (size_t i = 0; i < v->items.count && scope_ok(local); i++)
        items[i] = make_constant(local, g, v->items.data[i]);
    return tch_value_list(local, (tch_values){items, v->items.count});
}

tch_value *tch_graph_value_constant(tch_scope *s, const tch_graph *g, int64_t value)
{
    if (!enter_with_value(s, g, value))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_value *made = make_constant(local, g, value);
    return scope_ok(local) ? scope_share(s, made) : NULL;
}

/* ---- Text ---- */

/* NULL after failing. */
static const char *literal_text(tch_scope *local, const program *p, const program_argument *literal)
{
    static const char *const formats[] = {[TCH_FORMAT_CONTIGUOUS] = "contiguous_format",
                                          [TCH_FORMAT_PRESERVE] = "preserve_format",
                                          [TCH_FORMAT_CHANNELS_LAST] = "channels_last",
                                          [TCH_FORMAT_CHANNELS_LAST_3D] = "channels_last_3d"};
    static const char *const layouts[] = {
        [TCH_LAYOUT_STRIDED] = "strided",       [TCH_LAYOUT_SPARSE_COO] = "sparse_coo",
        [TCH_LAYOUT_SPARSE_CSR] = "sparse_csr", [TCH_LAYOUT_SPARSE_CSC] = "sparse_csc",
        [TCH_LAYOUT_SPARSE_BSR] = "sparse_bsr", [TCH_LAYOUT_SPARSE_BSC] = "sparse_bsc",
        [TCH_LAYOUT_MKLDNN] = "mkldnn",         [TCH_LAYOUT_JAGGED] = "jagged"};
    switch (literal->kind) {
    case ARGUMENT_DTYPE:
        return tch_dtype_name((tch_dtype)literal->number.integer);
    case ARGUMENT_LAYOUT:
        return layouts[literal->number.integer];
    case ARGUMENT_MEMORY_FORMAT:
        return formats[literal->number.integer];
    case ARGUMENT_UNKNOWN:
        return "?";
    default:
        return tch_value_str(local, make_literal(local, p, literal));
    }
}

/* Writes what an argument list would show: a constant itself, and anything else by name. */
static void write_mention(tch_scope *s, FILE *out, const tch_graph *g, const indexed_value *v)
{
    SCOPE_LOCAL(local, s);
    if (v->kind != TCH_GRAPH_LIST) {
        const char *text =
            v->kind == TCH_GRAPH_CONSTANT ? literal_text(local, g->program, v->constant) : v->name;
        (void)fputs(text != NULL ? text : "", out);
        return;
    }
    (void)fputc('[', out);
    for (size_t i = 0; i < v->items.count; i++) {
        (void)fputs(i > 0 ? ", " : "", out);
        write_mention(local, out, g, &g->index->values[v->items.data[i]]);
    }
    (void)fputc(']', out);
}

const char *tch_graph_value_str(tch_scope *s, const tch_graph *g, int64_t value)
{
    text_builder text;
    FILE *out = enter_with_value(s, g, value) ? text_begin(s, &text) : NULL;
    if (out == NULL)
        return NULL;
    const indexed_value *v = &g->index->values[value];
    write_mention(s, out, g, v);
    if (v->kind == TCH_GRAPH_NUMBER) {
        (void)fprintf(out, " = %s", v->formulas.data[0]);
    } else if (v->kind == TCH_GRAPH_TENSOR && v->dtype != TCH_DTYPE_DEFAULT) {
        (void)fprintf(out, ": %s[", tch_dtype_name(v->dtype));
        for (size_t d = 0; d < v->formulas.count; d++)
            (void)fprintf(out, "%s%s", d > 0 ? ", " : "", v->formulas.data[d]);
        (void)fputc(']', out);
    }
    return text_end(s, &text);
}
