/* One step of a recurrent layer. */
#include "nn/layers/recurrent.h"

enum {
    WEIGHT_IH,
    WEIGHT_HH,
    BIAS_IH,
    BIAS_HH
};

typedef struct {
    recurrent_kind kind;
    int64_t hidden_size;
} cell_settings;

DEFINE_OPTIONS(rnn_cell, TCH_NN_RNN_CELL_OPTIONS_INIT)

bool recurrent_read(tch_scope *s, recurrent_kind *kind, tch_tag nonlinearity, int64_t input_size,
                    int64_t hidden_size)
{
    if (variant_check_tag(s, TCH_VARIANT_RNN_NONLINEARITY, nonlinearity, "nonlinearity") < 0 ||
        !scope_require(s, nonlinearity == TCH_TAG_TANH || *kind >= RECURRENT_TANH, TCH_ERR_ARGUMENT,
                       "'nonlinearity' must be kTanh for an LSTM or a GRU"))
        return false;
    if (nonlinearity == TCH_TAG_RELU)
        *kind = RECURRENT_RELU;
    return size_check(s, input_size, 1, "input_size") &&
           size_check(s, hidden_size, 1, "hidden_size");
}

void recurrent_first_state(tch_scope *local, recurrent_kind kind, tch_tensor *input,
                           tch_tensor *const *given, int64_t *shape, size_t dims,
                           const int64_t *last_sizes, tch_tensor **state)
{
    for (size_t i = 0; i < recurrent_state_count(kind); i++) {
        shape[dims - 1] = last_sizes[i];
        state[i] = given[i];
        scope_require(local, is_given(given[i]) == is_given(given[0]), TCH_ERR_ARGUMENT,
                      "an LSTM takes both parts of its state, or neither");
        if (is_given(given[i]))
            shape_require(local, given[i], (tch_ints){shape, dims}, i == 0 ? "h_0" : "c_0");
        else
            state[i] = tch_new_zeros(local, input, (tch_ints){shape, dims});
    }
}

static size_t forward(tch_scope *local, const tch_module *m, tch_tensor *const *inputs,
                      tch_tensor **outputs)
{
    static __typeof__(tch_gru_cell_with) *const operators[] = {
        [RECURRENT_GRU] = tch_gru_cell_with,
        [RECURRENT_TANH] = tch_rnn_tanh_cell_with,
        [RECURRENT_RELU] = tch_rnn_relu_cell_with};
    const cell_settings *c = SETTINGS_OF(cell_settings, m);
    size_t count = recurrent_state_count(c->kind);
    tch_tensor *input = inputs[0];
    tch_ints shape = shape_checked(local, input, 1, 2, "input");
    if (!scope_ok(local))
        return 0;
    tch_tensor *state[2] = {NULL};
    recurrent_first_state(local, c->kind, input, inputs + 1, (int64_t[2]){shape.data[0]},
                          shape.count, (int64_t[]){c->hidden_size, c->hidden_size}, state);
    bool is_batched = shape.count == 2;
    if (!is_batched) {
        input = tch_unsqueeze(local, input, 0);
        for (size_t i = 0; i < count; i++)
            state[i] = tch_unsqueeze(local, state[i], 0);
    }
    if (c->kind == RECURRENT_LSTM)
        count = layer_output_all(
            outputs, tch_lstm_cell_with(local, input, (tch_tensors){state, 2},
                                        module_at(m, WEIGHT_IH), module_at(m, WEIGHT_HH),
                                        module_at(m, BIAS_IH), module_at(m, BIAS_HH)));
    else
        outputs[0] = operators[c->kind](local, input, state[0], module_at(m, WEIGHT_IH),
                                        module_at(m, WEIGHT_HH), module_at(m, BIAS_IH),
                                        module_at(m, BIAS_HH));
    for (size_t i = 0; !is_batched && i < count; i++)
        outputs[i] = tch_squeeze_dim(local, outputs[i], 0);
    return count;
}

static tch_module *new_cell(tch_scope *s, const char *name, recurrent_kind kind, int64_t input_size,
                            int64_t hidden_size, const tch_nn_rnn_cell_options *options)
{
    static const char *const names[] = {"weight_ih", "weight_hh", "bias_ih", "bias_hh"};
    tch_nn_rnn_cell_options o = rnn_cell_defaults;
    cell_settings c = {kind, hidden_size};
    if (!scope_read_options(s, &o, options) ||
        !recurrent_read(s, &c.kind, o.nonlinearity, input_size, hidden_size))
        return NULL;
    SCOPE_LOCAL(local, s);
    layer_class layer = {name, .forward_many = forward, 1, recurrent_state_count(kind)};
    tch_module *m = module_new(local, layer, &c, sizeof c);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        bool is_weight = i < BIAS_IH;
        int64_t shape[] = {recurrent_gate_count(kind) * hidden_size,
                           i == WEIGHT_IH ? input_size : hidden_size};
        tch_tensor *t = layer_add_parameter(local, m, names[i], is_weight || o.bias,
                                            (tch_ints){shape, is_weight ? 2 : 1}, o.dtype);
        layer_fill_uniform(local, t, hidden_size);
    }
    return module_finish(s, local, m);
}

#define DEFINE_CELL(function, name, kind)                                                         \
    tch_module *tch_nn_##function(tch_scope *s, int64_t input_size, int64_t hidden_size,          \
                                  const tch_nn_rnn_cell_options *options)                         \
    {                                                                                             \
        return scope_enter(s) ? new_cell(s, name, kind, input_size, hidden_size, options) : NULL; \
    }

DEFINE_CELL(rnn_cell, "RNNCell", RECURRENT_TANH)
DEFINE_CELL(lstm_cell, "LSTMCell", RECURRENT_LSTM)
DEFINE_CELL(gru_cell, "GRUCell", RECURRENT_GRU)
