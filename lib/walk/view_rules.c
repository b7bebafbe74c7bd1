#include "walk/view_rules.h"

#include "base/view.h"

static int64_t int_or(const bridge_arg *arg, int64_t absent)
{
    return arg->kind == BRIDGE_ARG_NUMBER ? arg->number.integer : absent;
}

#define INT(place) args[place].number.integer
#define INTS(place) ((tch_ints){args[place].list.data, args[place].list.count})
#define HAS_INTS(place) (args[place].kind == BRIDGE_ARG_INTS)

/* X(operator, overload, the number of parameters, what it does to `v`) */
#define RULES(X)                                                     \
    X(view, "", 2, HAS_INTS(1) && view_try_reshape(v, INTS(1)))      \
    X(reshape, "", 2, HAS_INTS(1) && view_try_reshape(v, INTS(1)))   \
    X(flatten, "using_ints", 3, view_try_flatten(v, INT(1), INT(2))) \
    X(squeeze, "dim", 2, view_try_squeeze(v, INT(1)))                \
    X(unsqueeze, "", 2, view_try_unsqueeze(v, INT(1)))               \
    X(t, "", 1, v->rank == 2 && view_try_transpose(v, 0, 1))         \
    X(transpose, "int", 3, view_try_transpose(v, INT(1), INT(2)))    \
    X(permute, "", 2, HAS_INTS(1) && view_try_permute(v, INTS(1)))   \
    X(expand, "", 3, HAS_INTS(1) && view_try_expand(v, INTS(1)))     \
    X(select, "int", 3, view_try_select(v, INT(1), INT(2)))          \
    X(narrow, "", 4, view_try_narrow(v, INT(1), INT(2), INT(3)))     \
    X(slice, "Tensor", 5,                                            \
      view_try_slice(v, INT(1), int_or(&args[2], 0), int_or(&args[3], INT64_MAX), INT(4)))

#define DEFINE_RULE(name, overload, param_count, change)      \
    static bool apply_##name(view *v, const bridge_arg *args) \
    {                                                         \
        (void)args;                                           \
        return change;                                        \
    }
RULES(DEFINE_RULE)

/* How an operator cuts a tensor into pieces. The last may be shorter. */
typedef struct {
    int64_t dim, length;
    bool drops_dim;
} cutting;

static cutting cut_split(const view *v, const bridge_arg *args)
{
    (void)v;
    return (cutting){INT(2), INT(1), false};
}

static cutting cut_chunk(const view *v, const bridge_arg *args)
{
    int64_t size = view_size_at(v, INT(2));
    return (cutting){INT(2), INT(1) > 0 ? (size - 1) / INT(1) + 1 : 0, false};
}

static cutting cut_unbind(const view *v, const bridge_arg *args)
{
    (void)v;
    return (cutting){INT(1), 1, true};
}

struct view_rule {
    const char *name, *overload;
    size_t param_count;
    /* One of these two is NULL. */
    bool (*apply)(view *v, const bridge_arg *args);
    cutting (*cut)(const view *v, const bridge_arg *args);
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

static size_t cut_up(const view *v, cutting cut, view *pieces)
{
    int64_t size = view_size_at(v, cut.dim);
    if (size == 0 || cut.length < 1 || (size - 1) / cut.length >= VIEW_MOST_PIECES)
        return 0;
    size_t count = 0;
    for (int64_t start = 0, length = 0; start < size; start += length) {
        view *piece = &pieces[count++];
        *piece = *v;
        length = min_int(cut.length, size - start);
        if (!(cut.drops_dim ? view_try_select(piece, cut.dim, start)
                            : view_try_narrow(piece, cut.dim, start, length)))
            return 0;
    }
    return count;
}

size_t view_rule_apply(const view_rule *rule, const bridge_arg *placed, const view *whole,
                       view *views)
{
    if (rule->cut != NULL)
        return cut_up(whole, rule->cut(whole, placed), views);
    *views = *whole;
    return rule->apply(views, placed);
}

bool view_rule_gives_list(const view_rule *rule)
{
    return rule->cut != NULL;
}
