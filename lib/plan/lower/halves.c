#include "plan/lower/halves.h"

#include "plan/lower/moves.h"

/* ---- Converting ---- */

/* Each element once, where the view repeats some by a stride of 0. */
static view without_repeats(view v)
{
    for (int d = 0; d < v.rank; d++)
        v.shape[d] = v.strides[d] == 0 ? min_int(v.shape[d], 1) : v.shape[d];
    return v;
}

static view convert_constant(graph *g, view v, tch_dtype dtype)
{
    if (!view_is_packed(&v, order_row_major()))
        v = constant_copy(g, v, &(void *){NULL});
    view like = v;
    like.dtype = dtype;
    void *to = NULL;
    view made = constant_new(g, like, &to);
    if (to == NULL || view_count(&v) == 0)
        return made;
    const cpu_thread_pool alone = cpu_alone(NULL);
    const void *from = v.buffer->data + v.offset * (int64_t)tch_dtype_size(v.dtype);
    if (is_half(dtype))
        cpu_round_run(&alone, &(cpu_round){float_type_of(dtype), view_count(&v)}, from, to);
    else
        cpu_widen(float_type_of(v.dtype), from, 1, to, view_count(&v));
    return made;
}

view widen(graph *g, view v)
{
    const view distinct = without_repeats(v);
    if (view_is_constant(&v))
        return view_expand_as(convert_constant(g, distinct, TCH_FLOAT32), &v);
    const view wide = apply(g, (cpu_function){.kind = CPU_IDENTITY}, distinct);
    move_share(g, distinct, wide);
    return view_expand_as(wide, &v);
}

view round_to_halves(graph *g, view v, tch_dtype dtype)
{
    view distinct = without_repeats(v), like = distinct;
    if (view_is_constant(&v))
        return view_expand_as(convert_constant(g, distinct, dtype), &v);
    like.dtype = dtype;
    view rounded = graph_add_tensor(g, like, order_of(&distinct));
    add_rounding_copy(g, distinct, rounded);
    return view_expand_as(rounded, &v);
}

void add_rounding_copy(graph *g, view from, view to)
{
    if (from.dtype == to.dtype) {
        add_copy(g, from, to);
    } else if (view_is_dense(&to)) {
        cpu_round round = {float_type_of(to.dtype), view_count(&to)};
        from = arrange(g, from, order_of(&to));
        ADD_NODE(g, round_kernel, round, 1, from, to);
    } else {
        add_copy(g, round_to_halves(g, from, to.dtype), to);
    }
}

/* ---- Calls ---- */

static bool has_halves(const graph_node *n)
{
    for (size_t i = 0; i < n->count; i++) {
        if (is_half(n->views[i].dtype))
            return true;
    }
    return false;
}

static bool is_input_of(const lowering *l, size_t input, const char *parameters)
{
    for (size_t i = 0; i < l->call->argument_count; i++) {
        const call_argument *argument = &l->call->arguments[i];
        if (input >= argument->first && input < argument->first + argument->count)
            return is_among_words(parameters, argument->name, strlen(argument->name));
    }
    return false;
}

/* Where an input's elements are now. The halves that it was moved to may since have been widened.
 */
static view current_input(const lowering *l, size_t input)
{
    return move_follow(l->graph, move_follow(l->graph, l->node->views[input]));
}

/* Whether a rule that has HALF_WEIGHTS takes this input, which is now `v`, in 16 bits. */
static bool is_read_as_half(const lowering *l, size_t input, const view *v)
{
    if (strcmp(l->call->name, "scaled_dot_product_attention") == 0)
        return is_input_of(l, input, "key value");
    if (!view_is_constant(v) || v->rank < 2)
        return false;
    return is_input_of(
               l, input,
               "weight qkv_weight proj_weight ffn_weight_1 ffn_weight_2 params w_ih w_hh") ||
           (v->rank == 2 && is_input_of(l, input, "other mat2"));
}

/* Whether a call that only moves elements does so in 16 bits. It does if its first operand is in
 * 16 bits, as a key-value cache is, unless computed numbers would be rounded for a constant. */
static bool stays_half(const lowering *l)
{
    const view first = current_input(l, 0);
    /* An embedding's table is worth packing only for indices that vary. */
    if (!is_half(first.dtype) ||
        (is_read_as_half(l, 0, &first) && !view_is_constant(&l->node->views[1])))
        return false;
    for (size_t i = 1; view_is_constant(&first) && i < l->node->input_count; i++) {
        if (is_half(l->node->views[i].dtype))
            return false;
    }
    return true;
}

/* `support` is MOVES_HALVES for all to be halves as they were recorded. */
static bool lower_converted(lowering l, bool (*lower)(lowering *), half_support support)
{
    graph *g = l.graph;
    graph_node converted = *l.node;
    converted.views = scope_copy(g->scope, converted.views, converted.count, sizeof(view));
    for (size_t i = 0; converted.views != NULL && i < converted.count; i++) {
        view *v = &converted.views[i];
        const tch_dtype recorded = v->dtype;
        if (!is_half(recorded) || v->buffer == NULL)
            continue;
        if (i >= converted.input_count) {
            v->dtype = support == MOVES_HALVES ? recorded : TCH_FLOAT32;
            continue;
        }
        *v = current_input(&l, i);
        if (support == MOVES_HALVES)
            *v = cast(g, *v, recorded);
        else if (support == NO_HALVES || !is_read_as_half(&l, i, v))
            *v = cast(g, *v, TCH_FLOAT32);
    }
    l.node = &converted;
    return scope_ok(g->scope) && lower(&l);
}

bool lower_with_halves(lowering l, bool (*lower)(lowering *), half_support support)
{
    if (!has_halves(l.node))
        return lower(&l);
    return (support == MOVES_HALVES && stays_half(&l) && lower_converted(l, lower, MOVES_HALVES)) ||
           lower_converted(l, lower, support == NO_HALVES ? NO_HALVES : HALF_WEIGHTS);
}

/* ---- Shapes ---- */

/* The half that all floating inputs are, or else TCH_DTYPE_DEFAULT. A mask may be float32. */
static tch_dtype common_half(const lowering *l)
{
    const tch_dtype first = l->node->views[0].dtype;
    for (size_t i = 1; i < l->node->input_count; i++) {
        const tch_dtype dtype = l->node->views[i].dtype;
        if (dtype != first && dtype_family_of(dtype) >= DTYPE_REAL &&
            !(dtype == TCH_FLOAT32 && is_input_of(l, i, "attn_mask")))
            return TCH_DTYPE_DEFAULT;
    }
    return is_half(first) ? first : TCH_DTYPE_DEFAULT;
}

bool shape_with_halves(const lowering *l, shape_rule *shape, view *results)
{
    if (shape(l, results))
        return true;
    const tch_dtype half = common_half(l);
    if (half == TCH_DTYPE_DEFAULT)
        return false;
    graph_node wide = *l->node;
    wide.views = scope_copy(l->graph->scope, wide.views, wide.input_count, sizeof(view));
    if (wide.views == NULL)
        return false;
    for (size_t i = 0; i < wide.input_count; i++)
        wide.views[i].dtype = computed_dtype(wide.views[i].dtype);
    lowering on_floats = *l;
    on_floats.node = &wide;
    memset(results, 0, SHAPE_MAX_RESULTS * sizeof *results);
    const bool fits = shape(&on_floats, results);
    for (view *result = results; result != results + SHAPE_MAX_RESULTS; result++)
        result->dtype = result->dtype == TCH_FLOAT32 ? arg_dtype(l, half) : result->dtype;
    return fits;
}
