/* The operators that run nested graphs: branches, loops, and regions with modes of their own. */
#include "walk/walk.h"

typedef struct {
    run_value *data;
    size_t count;
} run_values;

static const program_argument *input_at(const node_run *run, size_t position)
{
    return &run->node->inputs.data[position];
}

static size_t length_of(const program_argument *argument)
{
    return argument->kind == ARGUMENT_LIST ? argument->items.count : 1;
}

/* The node's unnamed inputs from `first` on, with lists spliced in. They must suit the graph. */
static run_values operands_from(const node_run *run, size_t first, const program_graph *graph)
{
    size_t end = first, count = 0;
    for (; end < run->node->inputs.count && *input_at(run, end)->name == '\0'; end++)
        count += length_of(input_at(run, end));
    run_value *values =
        scope_require(run->scope, count == graph->inputs.count, TCH_ERR_FORMAT,
                      "a graph takes %zu inputs, and is given %zu", graph->inputs.count, count)
            ? scope_reserve(run->scope, count, sizeof *values)
            : NULL;
    for (size_t i = first, filled = 0; values != NULL && i < end; i++) {
        const program_argument *input = input_at(run, i);
        for (size_t k = 0; k < length_of(input); k++)
            values[filled++] =
                run_evaluate(run, input->kind == ARGUMENT_LIST ? &input->items.data[k] : input);
    }
    return (run_values){values, values != NULL ? count : 0};
}

static void yield_all(node_run *run, const run_value *values, size_t count)
{
    for (size_t i = 0; values != NULL && i < count; i++)
        run_yield(run, values[i]);
}

/* Runs a nested graph in the modes of the node's scope. */
static void run_inner(node_run *run, const program_graph *graph, size_t first_operand)
{
    run_values operands = operands_from(run, first_operand, graph);
    if (scope_ok(run->scope))
        yield_all(run, run_graph(run->scope, run, graph, operands.data), graph->outputs.count);
}

static bool is_true(tch_scope *s, run_value value)
{
    return value.tensor != NULL ? backend_is_nonzero(s, value.tensor)
                                : arithmetic_is_true(value.number);
}

static void run_cond(node_run *run)
{
    bool is_first = is_true(run->scope, run_evaluate(run, input_at(run, 0)));
    run_inner(run, input_at(run, is_first ? 1 : 2)->graph, 3);
}

static void run_with_grad(node_run *run)
{
    run->scope->context.grad = is_true(run->scope, run_evaluate(run, input_at(run, 0)));
    run_inner(run, input_at(run, 1)->graph, 2);
}

/* A region is for one type of device, and does nothing to a model that was exported on another. */
static void run_with_autocast(node_run *run)
{
    bridge_context *modes = &run->scope->context;
    const program_argument *device = input_at(run, 0), *given = input_at(run, 1);
    tch_dtype dtype = given->kind == ARGUMENT_DTYPE      ? (tch_dtype)given->number.integer
                      : modes->device.type == BRIDGE_CPU ? TCH_BFLOAT16
                                                         : TCH_FLOAT16;
    bool is_on = is_true(run->scope, run_evaluate(run, input_at(run, 2))) &&
                 (dtype == TCH_BFLOAT16 || dtype == TCH_FLOAT16);
    if (device->kind == ARGUMENT_STRING &&
        strcmp(device->text, run->interpreter->program->home_device) == 0)
        modes->autocast = is_on ? dtype : TCH_DTYPE_DEFAULT;
    run_inner(run, input_at(run, 4)->graph, 5);
}

/* A loop holds references to what it carries, so that each round can have a scope of its own. */
static void carry(run_value *carried, const run_value *next, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        tch_tensor *before = carried[i].tensor;
        carried[i] = next != NULL ? next[i] : (run_value){0};
        handle_retain(carried[i].tensor);
        handle_release(before);
    }
}

static bool start_carrying(node_run *run, run_values operands, size_t count, bool body_fits)
{
    if (operands.data == NULL || !scope_require(run->scope, body_fits, TCH_ERR_FORMAT,
                                                "a loop's graphs do not suit what it carries"))
        return false;
    for (size_t i = 0; i < count; i++)
        handle_retain(operands.data[i].tensor);
    return true;
}

static bool count_rounds(const node_run *run, tch_scope *s, uint64_t rounds)
{
    uint32_t limit = s->context.loop_limit;
    limit = limit > 0 ? limit : TCH_DEFAULT_LOOP_LIMIT;
    return scope_require(s, (*run->loop_rounds += rounds) <= limit, TCH_ERR_RANGE,
                         "the model's loops need more than %" PRIu32
                         " rounds, the limit: raise it with tch_scope_set_loop_limit",
                         limit);
}

static void run_while(node_run *run)
{
    const program_graph *test = input_at(run, 0)->graph, *body = input_at(run, 1)->graph;
    run_values operands = operands_from(run, 2, body);
    size_t count = length_of(input_at(run, 2));
    if (!start_carrying(run, operands, count,
                        test->inputs.count == operands.count && test->outputs.count == 1 &&
                            body->outputs.count == count))
        return;
    for (bool goes_on = true; goes_on;) {
        SCOPE_LOCAL(round, run->scope);
        const run_value *verdict = run_graph(round, run, test, operands.data);
        goes_on = verdict != NULL && is_true(round, *verdict) && count_rounds(run, round, 1);
        const run_value *next = goes_on ? run_graph(round, run, body, operands.data) : NULL;
        goes_on = next != NULL;
        if (goes_on)
            carry(operands.data, next, count);
    }
    yield_all(run, operands.data, count);
    carry(operands.data, NULL, count);
}

static tch_tensor *row_of(tch_scope *s, tch_tensor *sequence, int64_t index, int64_t length)
{
    tch_ints shape = tch_tensor_shape(s, sequence);
    if (!scope_ok(s) || !scope_require(s, shape.count > 0 && shape.data[0] == length, TCH_ERR_RANGE,
                                       "a loop's sequences differ in length"))
        return NULL;
    return backend_row(s, sequence, length > 0 ? index : -1);
}

/* The operands are `carried` values, sequences, and extras. The body gets a row of each sequence,
 * and returns what to carry and then rows to stack. With no rows, a made-up one shows their shapes.
 */
static void run_over_rows(node_run *run, size_t carried, const program_argument *sequences)
{
    tch_scope *s = run->scope;
    const program_graph *body = input_at(run, 0)->graph;
    run_values operands = operands_from(run, 1, body);
    if (!start_carrying(run, operands, carried,
                        body->outputs.count >= carried && sequences->items.count > 0))
        return;
    int64_t length = tch_tensor_size(s, operands.data[carried].tensor, 0);
    size_t rounds = (size_t)max_int(length, 1), stacks = body->outputs.count - carried;
    tch_tensor **rows = count_rounds(run, s, rounds)
                            ? scope_reserve(s, rounds, (stacks + 1) * sizeof(void *))
                            : NULL;
    for (size_t i = 0; rows != NULL && i < rounds && scope_ok(s); i++) {
        SCOPE_LOCAL(round, s);
        for (size_t k = 0; k < sequences->items.count; k++)
            operands.data[carried + k].tensor = row_of(
                round, run_evaluate(run, &sequences->items.data[k]).tensor, (int64_t)i, length);
        const run_value *next = scope_ok(round) ? run_graph(round, run, body, operands.data) : NULL;
        for (size_t k = 0; next != NULL && k < stacks; k++)
            rows[k * rounds + i] = scope_share(s, next[carried + k].tensor);
        if (next != NULL && length > 0)
            carry(operands.data, next, carried);
    }
    yield_all(run, operands.data, carried);
    carry(operands.data, NULL, carried);
    for (size_t k = 0; rows != NULL && k < stacks && scope_ok(s); k++) {
        tch_tensors parts = {rows + k * rounds, rounds};
        run_yield_tensor(run, parts.data[0] != NULL ? backend_stack(s, parts, length) : NULL);
    }
}

static void run_scan(node_run *run)
{
    run_over_rows(run, length_of(input_at(run, 1)), input_at(run, 2));
}

static void run_map(node_run *run)
{
    run_over_rows(run, 0, input_at(run, 1));
}

const served_operator higher_order_operators[] = {
    {"cond", "vGGL", run_cond, NULL},
    {"while_loop", "GGLL", run_while, NULL},
    {"scan", "GLLL", run_scan, NULL},
    {"map_impl", "GLL", run_map, NULL},
    {"wrap_with_set_grad_enabled", "vG*", run_with_grad, NULL},
    {"wrap_with_autocast", "vvvvG*", run_with_autocast, NULL},
    {0},
};
