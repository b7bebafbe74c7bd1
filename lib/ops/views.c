#include "ops/views.h"

#include "tensor/geometry.h"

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

struct view_rule {
    const char *name, *overload;
    size_t param_count;
    bool (*apply)(geometry *g, const bridge_arg *args);
};

#define ROW(name, overload, param_count, change) \
    {"aten::" #name, overload, param_count, apply_##name},
static const view_rule rules[] = {RULES(ROW)};

const view_rule *view_rule_for(const char *name, const bridge_op *op)
{
    for (const view_rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (strcmp(name, rule->name) == 0 && strcmp(op->overload, rule->overload) == 0 &&
            op->param_count == rule->param_count && !op->script_only)
            return rule;
    }
    return NULL;
}

bridge_tensor *view_rule_try(tch_scope *s, const view_rule *rule, const bridge_arg *placed)
{
    geometry g;
    return geometry_of(s, placed[0].tensor, &g) && rule->apply(&g, placed)
               ? geometry_make_view(s, placed[0].tensor, &g)
               : NULL;
}
