/* Recurrent layers and cells. */
#include "plan/lower/lower.h"

enum {
    WEIGHT_IH,
    WEIGHT_HH,
    BIAS_IH,
    BIAS_HH,
    WEIGHT_COUNT
};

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
    int64_t directions = arg_int(l, "bidirectional", false) ? 2 : 1;
    int64_t passes = arg_int(l, "num_layers", 1) * directions;
    size_t weight_count = arg_int(l, "has_biases", false) ? WEIGHT_COUNT : BIAS_IH;
    bool batch_first = arg_int(l, "batch_first", false);
    /* Packed sequences and projections are left to libtorch. */
    if (arg_is_given(l, "batch_sizes") ||
        arg_list_length(l, "params") != weight_count * (size_t)passes)
        return false;
    view first[2];
    view last[2];
    size_t state_count = read_states(l, first, last);
    int64_t hidden = view_last_size(&first[0]);
    view in = batch_first ? view_transpose(arg_first(l), 0, 1) : arg_first(l);
    view out = in;
    for (int64_t pass = 0; pass < passes; pass++) {
        view weights[WEIGHT_COUNT] = {0};
        for (size_t i = 0; i < weight_count; i++)
            weights[i] = arg_list_item(l, "params", (size_t)pass * weight_count + i);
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
    view weights[] = {arg_tensor(l, "w_ih"), arg_tensor(l, "w_hh"), arg_tensor(l, "b_ih"),
                      arg_tensor(l, "b_hh")};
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

const lowering_rule recurrent_rules[] = {
    {"lstm", NULL, lower_layers, CPU_LSTM},
    {"gru", NULL, lower_layers, CPU_GRU},
    {"rnn_tanh", NULL, lower_layers, CPU_RNN_TANH},
    {"rnn_relu", NULL, lower_layers, CPU_RNN_RELU},
    {"lstm_cell", NULL, lower_cell, CPU_LSTM},
    {"gru_cell", NULL, lower_cell, CPU_GRU},
    {"rnn_tanh_cell", NULL, lower_cell, CPU_RNN_TANH},
    {"rnn_relu_cell", NULL, lower_cell, CPU_RNN_RELU},
    {0},
};
