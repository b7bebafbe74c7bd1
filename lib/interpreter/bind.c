/* The operators of the libtorch in use, as what runs a program's nodes. */
#include "backend/model.h"
#include "file/identify.h"
#include "interpreter/step.h"
#include "ops/lookup.h"

/* Operators under a name that libtorch 1.13 has, with the same parameters. */
static const struct {
    const char *newer, *older;
} older_names[] = {
    {"aten::_unsafe_index.Tensor", "aten::index.Tensor"},
    {"aten::_unsafe_index_put.default", "aten::index_put.default"},
};

static bool touches_files(const char *target, const bound_step *bound)
{
    const bridge_op *op = bound->op;
    for (size_t i = 0; op != NULL && i < op->param_count; i++) {
        const char *name = op->params[i].name;
        if (op->params[i].slot == BRIDGE_SLOT_STRING &&
            is_among_words("filename file_name path", name, strlen(name)))
            return true;
    }
    return text_after(target, "aten::from_file.") != NULL ||
           text_after(target, "aten::save.") != NULL;
}

static bool bind_call(tch_scope *s, interpreter *bound, const program_node *node, bound_step *into,
                      const char **obstacle)
{
    const served_operator *substitute =
        served_find(substitute_operators, text_after(node->target, "aten::"));
    bool is_too_old =
        substitute != NULL && substitute->needs != NULL && !has_operator(s, substitute->needs);
    /* libtorch's saves the old statistics for backward, and writing the new ones spoils those. */
    bool is_unfit = is_too_old || node_calls(node, "_native_batch_norm_legit_functional");
    if ((!is_unfit && bind_operator(s, bound, node, node->target, into, obstacle)) ||
        bind_served(substitute, node, into))
        return true;
    for (size_t i = 0; i < COUNT_OF(older_names); i++) {
        if (strcmp(node->target, older_names[i].newer) == 0)
            return bind_operator(s, bound, node, older_names[i].older, into, obstacle);
    }
    return false;
}

static bool bind_node(tch_scope *s, interpreter *bound, const program_node *node, bound_step *into,
                      missing_operator *missing)
{
    const char *higher_order = text_after(node->target, "higher_order::");
    bool is_bound = false;
    if (higher_order == NULL) {
        is_bound = bind_call(s, bound, node, into, &missing->argument);
    } else if (node->inputs.count > 0 && node->inputs.data[0].kind == ARGUMENT_OPERATOR &&
               is_among_words("auto_functionalized auto_functionalized_v2", higher_order,
                              strlen(higher_order))) {
        missing->target = node->inputs.data[0].text;
        is_bound = bind_operator(s, bound, node, missing->target, into, &missing->argument);
        into->run = run_functionalized;
    }
    return scope_require(
               s, !touches_files(missing->target, into), TCH_ERR_FORMAT,
               "the model calls %s, and may not use an operator that reads or writes files",
               file_quote(s, missing->target)) &&
           is_bound;
}

static void run_reshape(node_run *run)
{
    run_yield_tensor(run, tch_reshape(run->scope, run_tensor(run, "self"), run_ints(run, "size")));
}

/* An export drops each copy that the strides of its example made needless. Another libtorch or
 * another input may give other strides, so a view is free to copy if nothing could tell. */
static void relax_views(interpreter *bound)
{
    const program_graph *graph = &bound->program->graph;
    for (size_t i = 0; i < graph->node_count; i++) {
        const program_node *node = &graph->nodes[i];
        if (!bound->is_source_written[i] && node_calls(node, "view _unsafe_view") &&
            node_input(node, "size"))
            bound->steps[node->index].run = run_reshape;
    }
}

static const char *advice_for(const char *target)
{
    if (text_after(target, "aten::") != NULL)
        return "An aten operator needs torchc built on a newer libtorch, or the program saved "
               "after "
               "run_decompositions().";
    return strstr(target, "::") != NULL && text_after(target, "higher_order::") == NULL
               ? "An operator of an extension library needs tch_load_library or "
                 "tch_operator_register first."
               : NULL;
}

static operator_overload find(tch_scope *s, const char *name, size_t index)
{
    op_overloads all;
    return op_lookup(s, name, &all) && index < all.count
               ? (operator_overload){all.data[index].op, &all.data[index]}
               : (operator_overload){0};
}

const operator_set *backend_operators(void)
{
    static const operator_set libtorch = {.bind = bind_node,
                                          .finish = relax_views,
                                          .advice = advice_for,
                                          .find = find,
                                          .run = run_operator,
                                          .read_device = operator_read_device,
                                          .read_boxed = operator_read_boxed,
                                          .number_as_tensor = operator_number_as_tensor};
    return &libtorch;
}
