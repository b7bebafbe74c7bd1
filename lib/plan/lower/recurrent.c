/* Recurrent layers and cells. */
#include "plan/lower/lower.h"

enum {
    WEIGHT_IH,
    WEIGHT_HH,
    BIAS_IH,
    BIAS_HH,
    WEIGHT_COUNT
};

static int64_t direction_count(const lowering *l)
{
    return arg_int(l, "bidirectional", false) ? 2 : 1;
}

/* Of one direction of one layer, without a projection. */
static size_t weight_count(const lowering *l)
{
    return arg_int(l, "has_biases", false) ? WEIGHT_COUNT : BIAS_IH;
}

static void read_weights(const lowering *l, size_t first, view weights[WEIGHT_COUNT])
{
    const size_t count = weight_count(l);
    for (size_t i = 0; i < WEIGHT_COUNT; i++)
        weights[i] = i < count ? arg_list_item(l, "params", first + i) : (view){0};
}

static void read_cell_weights(const lowering *l, view weights[WEIGHT_COUNT])
{
    static const char *const names[WEIGHT_COUNT] = {"w_ih", "w_hh", "b_ih", "b_hh"};
    for (size_t i = 0; i < WEIGHT_COUNT; i++)
        weights[i] = arg_tensor(l, names[i]);
}

/* ---- Lowering ---- */

/* `in` and `out` are [time, batch, width]. An absent second state has no buffer. */
static void add_direction(graph *g, cpu_cell cell, bool is_reversed, const view *weights, view in,
                          const view first[2], view out, const view last[2])
{
    view gates = linear(g, in, weights[WEIGHT_IH], weights[BIAS_IH]);
    gates = arrange_inner(g, gates, 1U << 2);
    recurrent_settings settings = {{.cell = cell,
                                    .length = out.shape[0],
                                    .batch = out.shape[1],
                                    .hidden = out.shape[2],
                                    .gate_strides = {gates.strides[0], gates.strides[1]},
                                    .out_strides = {out.strides[0], out.strides[1]},
                                    .is_reversed = is_reversed},
                                   weights[WEIGHT_HH],
                                   weights[BIAS_HH],
                                   NULL};
    view h = arrange(g, first[0], order_row_major());
    view c = arrange(g, first[1], order_row_major());
    ADD_NODE(g, recurrent_kernel, settings, 3, gates, h, c, out, last[0], last[1]);
}

static bool can_pack(const view *weights)
{
    return view_is_constant(&weights[WEIGHT_HH]) &&
           (weights[BIAS_HH].buffer == NULL || view_is_constant(&weights[BIAS_HH]));
}

/* Reads h and perhaps c, and makes room for what they become. */
static size_t read_states(const lowering *l, view first[2], view last[2])
{
    size_t count = arg_list_length(l, "hx");
    for (size_t i = 0; i < 2; i++) {
        first[i] = arg_list_item(l, "hx", i);
        last[i] = i < count ? graph_add_tensor(l->graph, first[i], order_row_major()) : (view){0};
    }
    return count;
}

static void select_states(const view all[2], int64_t index, view selected[2])
{
    for (int i = 0; i < 2; i++)
        selected[i] = all[i].buffer != NULL ? view_select(all[i], 0, index) : all[i];
}

static bool lower_layers(lowering *l)
{
    graph *g = l->graph;
    int64_t directions = direction_count(l);
    int64_t passes = arg_int(l, "num_layers", 1) * directions;
    bool batch_first = arg_int(l, "batch_first", false);
    /* Packed sequences and projections are left to libtorch. */
    if (arg_is_given(l, "batch_sizes") ||
        arg_list_length(l, "params") != weight_count(l) * (size_t)passes)
        return false;
    view first[2];
    view last[2];
    size_t state_count = read_states(l, first, last);
    int64_t hidden = view_last_size(&first[0]);
    view in = batch_first ? view_transpose(arg_first(l), 0, 1) : arg_first(l);
    view out = in;
    for (int64_t pass = 0; pass < passes; pass++) {
        view weights[WEIGHT_COUNT];
        read_weights(l, (size_t)pass * weight_count(l), weights);
        if (!can_pack(weights))
            return false;
        if (pass % directions == 0) {
            in = out;
            out.shape[2] = directions * hidden;
            out =
                graph_add_tensor(g, out, batch_first ? (dim_order){{1, 0, 2}} : order_row_major());
        }
        view from[2];
        view to[2];
        select_states(first, pass, from);
        select_states(last, pass, to);
        add_direction(g, l->variant, pass % directions == 1, weights, in, from,
                      view_narrow(out, 2, pass % directions * hidden, hidden), to);
    }
    bool delivered = deliver(l, batch_first ? view_transpose(out, 0, 1) : out);
    for (size_t i = 0; delivered && i < state_count; i++)
        delivered = deliver_at(l, 1 + i, last[i]);
    return delivered;
}

static bool lower_cell(lowering *l)
{
    view weights[WEIGHT_COUNT];
    read_cell_weights(l, weights);
    view in = arg_first(l);
    view first[2];
    view last[2];
    size_t state_count = read_states(l, first, last);
    if (!can_pack(weights) || in.rank != 2 || first[0].rank != 2 ||
        first[0].shape[0] != in.shape[0])
        return false;
    view out = graph_add_tensor(l->graph, view_unsqueeze(first[0], 0), order_row_major());
    add_direction(l->graph, l->variant, false, weights, view_unsqueeze(in, 0), first, out, last);
    bool delivered = true;
    for (size_t i = 0; delivered && i < state_count; i++)
        delivered = deliver_at(l, i, last[i]);
    return delivered;
}

/* ---- Shapes ---- */

static bool is_floats_of(view v, tch_ints shape)
{
    return v.dtype == TCH_FLOAT32 && ints_equal(view_shape(&v), shape);
}

/* `width` is that of h, which is `hidden` unless an LSTM projects it. */
static bool weights_fit(cpu_cell cell, const view *weights, int64_t inputs, int64_t hidden,
                        int64_t width)
{
    const int64_t rows = (cell == CPU_LSTM ? 4 : cell == CPU_GRU ? 3 : 1) * hidden;
    bool fits = is_floats_of(weights[WEIGHT_IH], TCH_INTS(rows, inputs)) &&
                is_floats_of(weights[WEIGHT_HH], TCH_INTS(rows, width));
    for (int i = BIAS_IH; i <= BIAS_HH; i++)
        fits &= weights[i].buffer == NULL || is_floats_of(weights[i], TCH_INTS(rows));
    return fits;
}

/* Copies the shapes of h and perhaps c, which must each be `leading` and one more dimension.
 * Returns that last size of the last of them, or 0 if they do not fit. */
static int64_t shape_states(const lowering *l, tch_ints leading, view *states)
{
    const size_t count = l->variant == CPU_LSTM ? 2 : 1;
    bool fits = arg_list_length(l, "hx") == count;
    for (size_t i = 0; fits && i < count; i++) {
        states[i] = arg_list_item(l, "hx", i);
        fits = states[i].dtype == TCH_FLOAT32 && (size_t)states[i].rank == leading.count + 1 &&
               ints_equal((tch_ints){states[i].shape, leading.count}, leading) &&
               view_last_size(&states[i]) <= INT32_MAX;
    }
    return fits ? view_last_size(&states[count - 1]) : 0;
}

static bool shape_layers(const lowering *l, view *results)
{
    const int64_t directions = direction_count(l), layers = arg_int(l, "num_layers", 1);
    const size_t given = arg_list_length(l, "params");
    view *out = results, *states = results + 1;
    if (arg_is_given(l, "batch_sizes") || !shape_of_floats(l, out) || out->rank != 3 ||
        layers < 1 || layers > (int64_t)given)
        return false;
    const int64_t passes = layers * directions;
    const int64_t batch = out->shape[arg_int(l, "batch_first", false) ? 0 : 1];
    const int64_t hidden = shape_states(l, TCH_INTS(passes, batch), states);
    const int64_t width = hidden > 0 ? view_last_size(&states[0]) : 0;
    const size_t per_pass = weight_count(l) + (width != hidden);
    bool fits = hidden > 0 && given == per_pass * (size_t)passes;
    for (int64_t pass = 0; fits && pass < passes; pass++) {
        const size_t first = (size_t)pass * per_pass;
        const int64_t inputs = pass < directions ? out->shape[2] : directions * width;
        view weights[WEIGHT_COUNT];
        read_weights(l, first, weights);
        fits = weights_fit(l->variant, weights, inputs, hidden, width) &&
               (width == hidden || is_floats_of(arg_list_item(l, "params", first + per_pass - 1),
                                                TCH_INTS(width, hidden)));
    }
    out->shape[2] = directions * width;
    return fits;
}

static bool shape_cell(const lowering *l, view *results)
{
    view in = arg_first(l), weights[WEIGHT_COUNT];
    read_cell_weights(l, weights);
    if (in.dtype != TCH_FLOAT32 || in.rank != 2)
        return false;
    const int64_t hidden = shape_states(l, TCH_INTS(in.shape[0]), results);
    return hidden > 0 && view_last_size(&results[0]) == hidden &&
           weights_fit(l->variant, weights, in.shape[1], hidden, hidden);
}

const lowering_rule recurrent_rules[] = {
    {"lstm", shape_layers, lower_layers, CPU_LSTM},
    {"gru", shape_layers, lower_layers, CPU_GRU},
    {"rnn_tanh", shape_layers, lower_layers, CPU_RNN_TANH},
    {"rnn_relu", shape_layers, lower_layers, CPU_RNN_RELU},
    {"lstm_cell", shape_cell, lower_cell, CPU_LSTM},
    {"gru_cell", shape_cell, lower_cell, CPU_GRU},
    {"rnn_tanh_cell", shape_cell, lower_cell, CPU_RNN_TANH},
    {"rnn_relu_cell", shape_cell, lower_cell, CPU_RNN_RELU},
    {0},
};
