#include "walk/bind.h"

#include "base/names.h"
#include "file/identify.h"
#include "scope/text.h"
#include "tensor/state.h"

typedef struct {
    tch_scope *scope;
    interpreter *bound;
    /* What cannot run, each once. */
    char **missing;
    size_t missing_count;
    name_index missing_index;
} binder;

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

const served_operator *served_find(const served_operator *table, const char *name)
{
    for (; name != NULL && table->run != NULL; table++) {
        if (is_among_words(table->targets, name, strlen(name)))
            return table;
    }
    return NULL;
}

bool bind_served(const served_operator *served, const program_node *node, bound_step *into)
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
    const char *form = served->parameters;
    for (size_t i = 0; i < node->inputs.count && *node->inputs.data[i].name == '\0'; i++) {
        argument_kind kind = node->inputs.data[i].kind;
        char letter = (char)(kind == ARGUMENT_GRAPH ? 'G' : kind == ARGUMENT_LIST ? 'L' : 'v');
        if (kind == ARGUMENT_UNKNOWN || (*form == '*' ? letter == 'G' : letter != *form++))
            return false;
    }
    *into = (bound_step){.run = served->run};
    return *form == '\0' || *form == '*';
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
}

static void bind_node(void *context, const program_graph *graph, program_node *node)
{
    (void)graph;
    binder *b = context;
    bound_step *into = &b->bound->steps[node->index];
    missing_operator missing = {node->target, NULL};
    if (!scope_ok(b->scope))
        return;
    b->bound->reads_strides |=
        node_calls(node, "as_strided as_strided_ as_strided_copy as_strided_scatter");
    const served_operator *nesting =
        served_find(higher_order_operators, text_after(node->target, "higher_order::"));
    const served_operator *bookkeeping =
        served_find(bookkeeping_operators, text_after(node->target, "aten::"));
    bool is_bound = strstr(node->target, "::") == NULL ? bind_arithmetic(node, into)
                    : nesting != NULL
                        ? bind_higher_order(nesting, node, into)
                        : bind_served(bookkeeping, node, into) ||
                              b->bound->operators->bind(b->scope, b->bound, node, into, &missing);
    if (!is_bound && scope_ok(b->scope))
        note_missing(b, missing.target, missing.argument);
}

tch_strings bind_nodes(tch_scope *s, const program *p, const operator_set *operators,
                       interpreter *bound)
{
    SCOPE_LOCAL(local, s);
    scope_make_host(local);
    *bound = (interpreter){.program = p, .operators = operators};
    bound->steps = arena_take(local, &bound->memory, p->node_count * sizeof *bound->steps);
    binder b = {local, bound, .missing = NULL};
    graph_visit_nodes(&p->graph, bind_node, &b);
    tch_strings missing = scope_ok(local) ? state_list_names(s, b.missing, b.missing_count)
                                          : FAILED_LIST(tch_strings);
    names_free(&b.missing_index, b.missing, b.missing_count);
    return missing;
}

static const char *advice_for(const operator_set *operators, const char *target)
{
    return is_among_words("torchao quantized_decomposed export", target, strcspn(target, ":"))
               ? "Of torchao's schemes, torchc runs those with integers and a scale for each "
                 "tensor, row or group, outside any nested graph. Export the model in floats, and "
                 "use torchc convert --precision."
               : operators->advice(target);
}

static void refuse(tch_scope *s, const char *label, const operator_set *operators,
                   tch_strings missing)
{
    const char **advised = scope_reserve(s, missing.count, sizeof *advised);
    text_builder text;
    FILE *out = advised != NULL ? text_begin(s, &text) : NULL;
    if (out == NULL)
        return;
    for (size_t i = 0; i < missing.count; i++)
        fprintf(out, "\n  %s", missing.data[i]);
    for (size_t i = 0, count = 0; i < missing.count; i++) {
        const char *advice = advised[count] = advice_for(operators, missing.data[i]);
        size_t first = 0;
        while (advised[first] != advice)
            first++;
        if (first == count && advice != NULL) {
            fprintf(out, "\n%s", advice);
            count++;
        }
    }
    const char *list = text_end(s, &text);
    if (list != NULL)
        scope_fail(s, TCH_ERR_UNSUPPORTED, "%s needs %zu operator%s that cannot run here:%s", label,
                   missing.count, missing.count > 1 ? "s" : "", list);
}

bool interpreter_bind(tch_scope *s, const char *label, const program *p,
                      const operator_set *operators, interpreter *bound)
{
    SCOPE_LOCAL(local, s);
    tch_strings missing = bind_nodes(local, p, operators, bound);
    if (missing.count > 0)
        refuse(local, label, operators, missing);
    if (scope_ok(local) && find_writes(local, bound) && operators->finish != NULL)
        operators->finish(bound);
    return scope_ok(local);
}

void interpreter_free(interpreter *bound)
{
    arena_free(&bound->memory);
}
