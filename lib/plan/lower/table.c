/* The table of operators, by name. */
#include <pthread.h>

#include "plan/lower/halves.h"

typedef enum {
    ANY_DTYPES,
    FLOAT_OUTPUTS, /* each output is float32 */
    FLOATS_ONLY    /* and so is each input that is not an integer or a bool */
} dtype_need;

typedef struct {
    const lowering_rule *rules;
    dtype_need need; /* for which a half counts as float32 */
    half_support halves;
    int added_dims; /* the most that a rule adds to a tensor without checking for room */
} table_part;

static const table_part parts[] = {
    {movement_rules, ANY_DTYPES, MOVES_HALVES, 0},
    {rearranging_rules, ANY_DTYPES, MOVES_HALVES, 0},
    {indexing_rules, ANY_DTYPES, MOVES_HALVES, 0},
    {scatter_rules, ANY_DTYPES, MOVES_HALVES, 1},
    {elementwise_rules, FLOAT_OUTPUTS, NO_HALVES, 0},
    {formula_rules, ANY_DTYPES, NO_HALVES, 0},
    {product_rules, FLOATS_ONLY, HALF_WEIGHTS, 2},
    {general_product_rules, ANY_DTYPES, NO_HALVES, 2},
    {image_rules, FLOATS_ONLY, HALF_WEIGHTS, 2},
    {volume_rules, FLOATS_ONLY, HALF_WEIGHTS, 2},
    {resampling_rules, FLOATS_ONLY, HALF_WEIGHTS, 2},
    {upsampling_rules, FLOATS_ONLY, NO_HALVES, 2},
    {padding_rules, ANY_DTYPES, NO_HALVES, 0},
    {window_rules, ANY_DTYPES, NO_HALVES, 2},
    {einsum_rules, FLOATS_ONLY, NO_HALVES, 2},
    {row_rules, FLOATS_ONLY, NO_HALVES, 1},
    {reduction_rules, ANY_DTYPES, NO_HALVES, 0},
    {statistics_rules, ANY_DTYPES, NO_HALVES, 1},
    {distance_rules, ANY_DTYPES, NO_HALVES, 1},
    {attention_rules, FLOATS_ONLY, HALF_WEIGHTS, 2},
    {recurrent_rules, FLOATS_ONLY, HALF_WEIGHTS, 2},
};

enum {
    SLOT_COUNT = 2048 /* about three times the names in all rows */
};

typedef struct {
    const char *name;
    size_t length;
    const lowering_rule *rule;
    const table_part *part;
} slot;

/* Open addressing, so the rows of one name follow each other in the table's order. */
static slot slots[SLOT_COUNT];

static void fill_slots(void)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        for (const lowering_rule *rule = parts[i].rules; rule->names != NULL; rule++) {
            for (const char *name = rule->names; *name != '\0' && *name != '=';
                 name += strspn(name, " ")) {
                size_t length = strcspn(name, " "), at = hash_bytes(name, length) % SLOT_COUNT;
                while (slots[at].rule != NULL)
                    at = (at + 1) % SLOT_COUNT;
                slots[at] = (slot){name, length, rule, &parts[i]};
                name += length;
            }
        }
    }
}

/* The row of an operator that comes after `previous`, or its first if that is NULL. */
static const slot *next_row(const char *name, const slot *previous)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_slots);
    size_t length = strlen(name);
    length -= length > 1 && name[length - 1] == '_' && name[length - 2] != '_';
    size_t at = previous != NULL ? (size_t)(previous - slots) + 1 : hash_bytes(name, length);
    for (; slots[at %= SLOT_COUNT].rule != NULL; at++) {
        if (slots[at].length == length && memcmp(slots[at].name, name, length) == 0)
            return &slots[at];
    }
    return NULL;
}

const lowering_rule *table_find_shape(const char *name)
{
    const slot *row = next_row(name, NULL);
    while (row != NULL && row->rule->shape == NULL)
        row = next_row(name, row);
    return row != NULL ? row->rule : NULL;
}

bool table_has_kernel(const char *name)
{
    const slot *row = next_row(name, NULL);
    while (row != NULL && row->rule->lower == NULL)
        row = next_row(name, row);
    return row != NULL;
}

bool table_shape(lowering l, view *results)
{
    for (size_t i = 0; i < l.node->input_count; i++) {
        if (!has_modest_size(&l.node->views[i]))
            return false;
    }
    for (const slot *row = next_row(l.call->name, NULL); row != NULL;
         row = next_row(l.call->name, row)) {
        l.rule = row->rule;
        l.variant = row->rule->variant;
        memset(results, 0, SHAPE_MAX_RESULTS * sizeof *results);
        if (row->rule->shape != NULL && shape_with_halves(&l, row->rule->shape, results))
            return true;
    }
    return false;
}

static bool meets(const graph_node *n, const table_part *part)
{
    const dtype_need need = part->need;
    const call_settings *call = n->settings;
    for (size_t i = 0; i < n->count; i++) {
        const view *v = &n->views[i];
        bool is_output = i >= n->input_count;
        bool is_unread = i > n->input_count && i < n->input_count + call->result_count &&
                         v->buffer != NULL && v->buffer->reads == 0;
        bool is_floating = dtype_family_of(v->dtype) >= DTYPE_REAL;
        bool must_be_float = is_output ? need != ANY_DTYPES : need == FLOATS_ONLY && is_floating;
        /* Only `cat` passes over an empty tensor. */
        if (v->buffer != NULL && !is_unread &&
            (v->rank > VIEW_MAX_RANK - part->added_dims ||
             (must_be_float && computed_dtype(v->dtype) != TCH_FLOAT32) ||
             (view_count(v) == 0 && (is_output || strstr(call->name, "cat") == NULL))))
            return false;
    }
    /* No rule writes to several arguments, as a call with `out=` may. */
    return n->input_count > 0 && n->count > n->input_count && !n->has_effects &&
           n->count - n->input_count <= call->result_count + 1;
}

bool table_lower(graph *g, const graph_node *call)
{
    lowering l = {g, call, call->settings, .recorded = call};
    for (const slot *row = next_row(l.call->name, NULL); row != NULL;
         row = next_row(l.call->name, row)) {
        l.rule = row->rule;
        l.variant = row->rule->variant;
        if (row->rule->lower != NULL && meets(call, row->part) &&
            lower_with_halves(l, row->rule->lower, row->part->halves))
            return true;
    }
    return false;
}
