/* Finding what runs each node, on the libtorch in use. */
#include "base/names.h"
#include "file/identify.h"
#include "interpreter/step.h"
#include "ops/lookup.h"
#include "scope/text.h"

typedef struct {
    tch_scope *scope;
    interpreter *bound;
    /* What cannot run, each once. */
    char **missing;
    size_t missing_count;
    name_index missing_index;
    bool lacks_aten, lacks_torchao, lacks_extension;
} binder;

/* Operators under a name that libtorch 1.13 has, with the same parameters. */
static const struct {
    const char *newer, *older;
} older_names[] = {
    {"aten::_unsafe_index.Tensor", "aten::index.Tensor"},
    {"aten::_unsafe_index_put.default", "aten::index_put.default"},
};

static void run_arithmetic(node_run *run)
{
    tch_scalar operands[ARITHMETIC_MAX_OPERANDS];
    for (size_t i = 0; i < run->node->inputs.count; i++)
        operands[i] = run_evaluate(run, &run->node->inputs.data[i]).number;
    tch_scalar result = arithmetic_apply(run->step->arithmetic, operands);
    if (scope_require(run->scope, result.kind != TCH_SCALAR_NONE, TCH_ERR_RANGE,
                      "the inputs lead to a number that is not defined, as by a division by zero"))
        run_yield(run, (run_value){.number = result});
}

static bool bind_arithmetic(const program_node *node, bound_step *into)
{
    const arithmetic_function *function = arithmetic_find(node->target, strlen(node->target));
    *into = (bound_step){run_arithmetic, .arithmetic = function};
    return function != NULL && arithmetic_operand_count(function) == node->inputs.count;
}

static const served_operator *find_served(const served_operator *table, const char *name)
{
    for (; name != NULL && table->run != NULL; table++) {
        if (is_among_words(table->targets, name, strlen(name)))
            return table;
    }
    return NULL;
}

static bool bind_served(const served_operator *served, const program_node *node, bound_step *into)
{
    for (size_t i = 0; served != NULL && i < node->inputs.count; i++) {
        const program_argument *input = &node->inputs.data[i];
        if (input->kind != ARGUMENT_NONE &&
            (input->kind == ARGUMENT_UNKNOWN ||
             !is_among_words(served->parameters, input->name, strlen(input->name))))
            return false;
    }
    if (served != NULL)
        *into = (bound_step){.run = served->run};
    return served != NULL;
}

/* Named inputs, such as which operands the body writes, only describe what it does anyway. */
static bool bind_higher_order(const served_operator *served, const program_node *node,
                              bound_step *into)
{
    const char *form = served != NULL ? served->parameters : "?";
    for (size_t i = 0; i < node->inputs.count && *node->inputs.data[i].name == '\0'; i++) {
        argument_kind kind = node->inputs.data[i].kind;
        char letter = (char)(kind == ARGUMENT_GRAPH ? 'G' : kind == ARGUMENT_LIST ? 'L' : 'v');
        if (kind == ARGUMENT_UNKNOWN || (*form == '*' ? letter == 'G' : letter != *form++))
            return false;
    }
    if (served != NULL)
        *into = (bound_step){.run = served->run};
    return *form == '\0' || *form == '*';
}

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

static void note_missing(binder *b, const char *target, const char *obstacle)
{
    SCOPE_LOCAL(local, b->scope);
    size_t length = strlen(target);
    const char *overload = strrchr(target, '.');
    length -= overload != NULL && strcmp(overload, ".default") == 0 ? strlen(overload) : 0;
    const char *line = scope_printf(local, "%.*s%s%s", (int)min_int((int64_t)length, 200), target,
                                    obstacle != NULL ? " with this argument " : "",
                                    obstacle != NULL ? file_quote(local, obstacle) : "");
    if (line == NULL || name_find(&b->missing_index, b->missing, line) != NAME_NOT_FOUND)
        return;
    if (scope_require(local, name_append(&b->missing_index, &b->missing, b->missing_count, line),
                      TCH_ERR_MEMORY, "out of memory"))
        b->missing_count++;
    bool is_aten = text_after(target, "aten::") != NULL;
    bool is_torchao =
        is_among_words("torchao quantized_decomposed export", target, strcspn(target, ":"));
    b->lacks_aten |= is_aten;
    b->lacks_torchao |= is_torchao;
    b->lacks_extension |= !is_aten && !is_torchao && strstr(target, "::") != NULL &&
                          text_after(target, "higher_order::") == NULL;
}

static bool bind_aten(binder *b, const program_node *node, bound_step *into, const char **obstacle)
{
    const char *name = text_after(node->target, "aten::");
    const served_operator *substitute = find_served(substitute_operators, name);
    bool is_too_old = substitute != NULL && substitute->needs != NULL &&
                      !has_operator(b->scope, substitute->needs);
    /* libtorch's saves the old statistics for backward, and writing the new ones spoils those. */
    bool is_unfit = is_too_old || node_calls(node, "_native_batch_norm_legit_functional");
    if (bind_served(find_served(bookkeeping_operators, name), node, into) ||
        (!is_unfit && operator_bind(b->scope, b->bound, node, node->target, into, obstacle)) ||
        bind_served(substitute, node, into))
        return true;
    for (size_t i = 0; i < COUNT_OF(older_names); i++) {
        if (strcmp(node->target, older_names[i].newer) == 0)
            return operator_bind(b->scope, b->bound, node, older_names[i].older, into, obstacle);
    }
    return false;
}

static void bind_node(void *context, const program_graph *graph, program_node *node)
{
    (void)graph;
    binder *b = context;
    bound_step *into = &b->bound->steps[node->index];
    const char *target = node->target, *obstacle = NULL;
    const char *higher_order = text_after(target, "higher_order::");
    bool is_bound = false;
    if (!scope_ok(b->scope))
        return;
    b->bound->reads_strides |=
        node_calls(node, "as_strided as_strided_ as_strided_copy as_strided_scatter");
    if (higher_order != NULL && node->inputs.count > 0 &&
        node->inputs.data[0].kind == ARGUMENT_OPERATOR &&
        is_among_words("auto_functionalized auto_functionalized_v2", higher_order,
                       strlen(higher_order))) {
        target = node->inputs.data[0].text;
        is_bound = operator_bind(b->scope, b->bound, node, target, into, &obstacle);
        into->run = run_functionalized;
    } else if (higher_order != NULL) {
        is_bound = bind_higher_order(find_served(higher_order_operators, higher_order), node, into);
    } else {
        is_bound = strstr(target, "::") != NULL ? bind_aten(b, node, into, &obstacle)
                                                : bind_arithmetic(node, into);
    }
    if (scope_require(b->scope, !touches_files(target, into), TCH_ERR_FORMAT,
                      "the model calls %s, and may not use an operator that reads or writes files",
                      file_quote(b->scope, target)) &&
        !is_bound)
        note_missing(b, target, obstacle);
}

static void refuse_missing(const binder *b, const char *label)
{
    text_builder text;
    FILE *out = text_begin(b->scope, &text);
    if (out == NULL)
        return;
    for (size_t i = 0; i < b->missing_count; i++)
        fprintf(out, "\n  %s", b->missing[i]);
    if (b->lacks_extension)
        fputs("\nAn operator of an extension library needs tch_load_library or "
              "tch_operator_register first.",
              out);
    if (b->lacks_torchao)
        fputs(
            "\nOf torchao's schemes, torchc runs those with integers and a scale for each tensor, "
            "row or group, outside any nested graph. Export the model in floats, and use "
            "torchc convert --precision.",
            out);
    if (b->lacks_aten)
        fputs("\nAn aten operator needs torchc built on a newer libtorch, or the program saved "
              "after run_decompositions().",
              out);
    const char *list = text_end(b->scope, &text);
    if (list != NULL)
        scope_fail(b->scope, TCH_ERR_UNSUPPORTED, "%s needs %zu operator%s that cannot run here:%s",
                   label, b->missing_count, b->missing_count > 1 ? "s" : "", list);
}

static void run_reshape(node_run *run)
{
    run_yield_tensor(run, tch_reshape(run->scope, run_tensor(run, "self"), run_ints(run, "size")));
}

/* An export drops each copy that the strides of its example made needless. Another libtorch or
 * another input may give other strides, so a view is free to copy if nothing could tell. */
static void relax_views(tch_scope *s, interpreter *bound)
{
    const program_graph *graph = &bound->program->graph;
    bool is_known = find_writes(s, bound);
    for (size_t i = 0; is_known && i < graph->node_count; i++) {
        const program_node *node = &graph->nodes[i];
        if (!bound->is_source_written[i] && node_calls(node, "view _unsafe_view") &&
            node_input(node, "size"))
            bound->steps[node->index].run = run_reshape;
    }
}

bool interpreter_bind(tch_scope *s, const char *label, const program *p, interpreter *bound)
{
    SCOPE_LOCAL(local, s);
    scope_make_host(local);
    *bound = (interpreter){.program = p};
    bound->steps = arena_take(local, &bound->memory, p->node_count * sizeof *bound->steps);
    binder b = {local, bound, .missing = NULL};
    graph_visit_nodes(&p->graph, bind_node, &b);
    if (b.missing_count > 0)
        refuse_missing(&b, label);
    names_free(&b.missing_index, b.missing, b.missing_count);
    if (scope_ok(local))
        relax_views(local, bound);
    return scope_ok(local);
}

void interpreter_free(interpreter *bound)
{
    arena_free(&bound->memory);
}
