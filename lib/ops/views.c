#include "ops/views.h"

static int64_t int_or(const bridge_arg *arg, int64_t absent)
{
    return arg->kind == BRIDGE_ARG_NUMBER ? arg->number.integer : absent;
}

#define INT(place) args[place].number.integer
#define INTS(place) ((tch_ints){args[place].list.data, args[place].list.count})
#define HAS_INTS(place) (args[place].kind == BRIDGE_ARG_INTS)

/* X(operator, overload, the number of parameters, what it does to `g`) */
#define RULES(X)                                                     \
    X(view, "", 2, HAS_INTS(1) && geometry_view(g, INTS(1)))         \
    X(reshape, "", 2, HAS_INTS(1) && geometry_view(g, INTS(1)))      \
    X(flatten, "using_ints", 3, geometry_flatten(g, INT(1), INT(2))) \
    X(squeeze, "dim", 2, geometry_squeeze(g, INT(1)))                \
    X(unsqueeze, "", 2, geometry_unsqueeze(g, INT(1)))               \
    X(t, "", 1, g->rank == 2 && geometry_transpose(g, 0, 1))         \
    X(transpose, "int", 3, geometry_transpose(g, INT(1), INT(2)))    \
    X(permute, "", 2, HAS_INTS(1) && geometry_permute(g, INTS(1)))   \
    X(expand, "", 3, HAS_INTS(1) && geometry_expand(g, INTS(1)))     \
    X(select, "int", 3, geometry_select(g, INT(1), INT(2)))          \
    X(narrow, "", 4, geometry_narrow(g, INT(1), INT(2), INT(3)))     \
    X(slice, "Tensor", 5,                                            \
      geometry_slice(g, INT(1), int_or(&args[2], 0), int_or(&args[3], INT64_MAX), INT(4)))

#define DEFINE_RULE(name, overload, param_count, change)          \
    static bool apply_##name(geometry *g, const bridge_arg *args) \
    {                                                             \
        (void)args;                                               \
        return change;                                            \
    }
RULES(DEFINE_RULE)

/* How an operator cuts a tensor into pieces. The last may be shorter. */
typedef struct {
    int64_t dim, length;
    bool drops_dim;
} cutting;

static cutting cut_split(const geometry *g, const bridge_arg *args)
{
    (void)g;
    return (cutting){INT(2), INT(1), false};
}

static cutting cut_chunk(const geometry *g, const bridge_arg *args)
{
    int64_t size = geometry_size(g, INT(2));
    return (cutting){INT(2), INT(1) > 0 ? (size - 1) / INT(1) + 1 : 0, false};
}

static cutting cut_unbind(const geometry *g, const bridge_arg *args)
{
    (void)g;
    return (cutting){INT(1), 1, true};
}

struct view_rule {
    const char *name, *overload;
    size_t param_count;
    /* One of these two is NULL. */
    bool (*apply)(geometry *g, const bridge_arg *args);
    cutting (*cut)(const geometry *g, const bridge_arg *args);
};

#define ROW(name, overload, param_count, change) \
    {"aten::" #name, overload, param_count, apply_##name, NULL},
static const view_rule rules[] = {{"aten::split", "Tensor", 3, NULL, cut_split},
                                  {"aten::chunk", "", 3, NULL, cut_chunk},
                                  {"aten::unbind", "int", 2, NULL, cut_unbind},
                                  RULES(ROW)};

const view_rule *view_rule_for(const char *name, const bridge_op *op)
{
    for (const view_rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (strcmp(name, rule->name) == 0 && strcmp(op->overload, rule->overload) == 0 &&
            op->param_count == rule->param_count && !op->script_only)
            return rule;
    }
    return NULL;
}

static size_t cut_up(const geometry *g, cutting cut, geometry *pieces)
{
    int64_t size = geometry_size(g, cut.dim);
    if (size == 0 || cut.length < 1 || (size - 1) / cut.length >= VIEW_MOST_PIECES)
        return 0;
    size_t count = 0;
    for (int64_t start = 0, length = 0; start < size; start += length) {
        geometry *piece = &pieces[count++];
        *piece = *g;
        length = min_int(cut.length, size - start);
        if (!(cut.drops_dim ? geometry_select(piece, cut.dim, start)
                            : geometry_narrow(piece, cut.dim, start, length)))
            return 0;
    }
    return count;
}

size_t view_rule_apply(const view_rule *rule, const bridge_arg *placed, const geometry *whole,
                       geometry *views)
{
    if (rule->cut != NULL)
        return cut_up(whole, rule->cut(whole, placed), views);
    *views = *whole;
    return rule->apply(views, placed);
}

static bool make_pieces(tch_scope *s, bridge_tensor *whole, const geometry *g, cutting cut,
                        bridge_value *list)
{
    geometry places[VIEW_MOST_PIECES];
    bridge_tensor *pieces[VIEW_MOST_PIECES];
    size_t wanted = cut_up(g, cut, places), count = 0;
    bool made = wanted > 0;
    for (; made && count < wanted; count++)
        made = (pieces[count] = geometry_make_view(s, whole, &places[count], true)) != NULL;
    made =
        made && bridge_value_make(&s->context,
                                  &(bridge_arg){BRIDGE_ARG_TENSORS, .list = {pieces, count}}, list);
    while (count > 0)
        bridge_tensor_release(pieces[--count]);
    return made;
}

bool view_rule_try(tch_scope *s, const view_rule *rule, const bridge_arg *placed,
                   bridge_tensor **tensor, bridge_value *list)
{
    geometry g;
    if (!geometry_of(s, placed[0].tensor, &g))
        return false;
    if (rule->cut != NULL)
        return make_pieces(s, placed[0].tensor, &g, rule->cut(&g, placed), list);
    *tensor = rule->apply(&g, placed) ? geometry_make_view(s, placed[0].tensor, &g, false) : NULL;
    return *tensor != NULL;
}
