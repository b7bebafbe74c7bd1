/* RNN, LSTM and GRU. Their inputs are the data, the state, and the rest of a packed sequence. */
#include "nn/layers/recurrent.h"

#include "nn/layers/packed.h"
#include "ops/kernels/kernels.h"

typedef struct {
    recurrent_kind kind;
    tch_nn_rnn_options options;
    int64_t input_size, hidden_size, output_size, directions;
    size_t weight_count; /* the first members */
} rnn_settings;

DEFINE_OPTIONS(rnn, TCH_NN_RNN_OPTIONS_INIT)

typedef struct {
    const char *name;
    int64_t shape[2];
    size_t dims;
} weight_plan;

enum {
    MOST_WEIGHTS = 5 /* of one layer in one direction */
};

static size_t plan_weights(const rnn_settings *r, int64_t layer, weight_plan *plans)
{
    int64_t gates = recurrent_gate_count(r->kind) * r->hidden_size;
    int64_t in = layer == 0 ? r->input_size : r->output_size * r->directions;
    size_t count = 0;
    plans[count++] = (weight_plan){"weight_ih", {gates, in}, 2};
    plans[count++] = (weight_plan){"weight_hh", {gates, r->output_size}, 2};
    if (r->options.bias) {
        plans[count++] = (weight_plan){"bias_ih", {gates}, 1};
        plans[count++] = (weight_plan){"bias_hh", {gates}, 1};
    }
    if (r->options.proj_size > 0)
        plans[count++] = (weight_plan){"weight_hr", {r->output_size, r->hidden_size}, 2};
    return count;
}

/* The fused kernels trust the shapes, and a user may have replaced a weight. */
static tch_tensors gather_weights(tch_scope *local, const tch_module *m)
{
    const rnn_settings *r = SETTINGS_OF(rnn_settings, m);
    tch_tensor **weights = scope_reserve(local, r->weight_count, sizeof(void *));
    size_t position = 0;
    for (int64_t pass = 0; weights != NULL && position < r->weight_count; pass++) {
        weight_plan plans[MOST_WEIGHTS];
        size_t count = plan_weights(r, pass / r->directions, plans);
        for (size_t i = 0; i < count; i++, position++) {
            weights[position] = module_at(m, position);
            shape_require(local, weights[position], (tch_ints){plans[i].shape, plans[i].dims},
                          m->members[position].name);
        }
    }
    return LIST_OR_FAILED(tch_tensors, weights, r->weight_count);
}

static tch_tensors run_padded(tch_scope *local, const tch_module *m, tch_tensor *input,
                              tch_tensor *const *state)
{
    static __typeof__(tch_gru) *const operators[] = {[RECURRENT_GRU] = tch_gru,
                                                     [RECURRENT_TANH] = tch_rnn_tanh,
                                                     [RECURRENT_RELU] = tch_rnn_relu};
    const rnn_settings *r = SETTINGS_OF(rnn_settings, m);
    const tch_nn_rnn_options *o = &r->options;
    tch_tensors weights = gather_weights(local, m);
    const lstm_call call = {input,
                            state,
                            weights,
                            o->num_layers,
                            m->training ? o->dropout : 0,
                            o->bidirectional,
                            o->batch_first};
    tch_tensor *results[3];
    if (r->kind == RECURRENT_LSTM && scope_ok(local) && kernel_lstm(local, &call, results))
        return layer_share_all(local, local, (tch_tensors){results, COUNT_OF(results)});
    if (r->kind == RECURRENT_LSTM)
        return tch_lstm(local, input, (tch_tensors){state, 2}, weights, o->bias, o->num_layers,
                        o->dropout, m->training, o->bidirectional, o->batch_first);
    return operators[r->kind](local, input, state[0], weights, o->bias, o->num_layers, o->dropout,
                              m->training, o->bidirectional, o->batch_first);
}

static tch_tensors run_packed(tch_scope *local, const tch_module *m, tch_tensor *data,
                              tch_tensor *batch_sizes, tch_tensor *const *state)
{
    static __typeof__(tch_gru_packed) *const operators[] = {[RECURRENT_GRU] = tch_gru_packed,
                                                            [RECURRENT_TANH] = tch_rnn_tanh_packed,
                                                            [RECURRENT_RELU] = tch_rnn_relu_packed};
    const rnn_settings *r = SETTINGS_OF(rnn_settings, m);
    const tch_nn_rnn_options *o = &r->options;
    tch_tensors weights = gather_weights(local, m);
    batch_sizes = tch_contiguous(local, tch_to_device_dtype(local, batch_sizes, "cpu", TCH_INT64));
    if (r->kind == RECURRENT_LSTM)
        return tch_lstm_packed(local, data, batch_sizes, (tch_tensors){state, 2}, weights, o->bias,
                               o->num_layers, o->dropout, m->training, o->bidirectional);
    return operators[r->kind](local, data, batch_sizes, state[0], weights, o->bias, o->num_layers,
                              o->dropout, m->training, o->bidirectional);
}

static size_t forward(tch_scope *local, const tch_module *m, tch_tensor *const *inputs,
                      tch_tensor **outputs)
{
    const rnn_settings *r = SETTINGS_OF(rnn_settings, m);
    size_t state_count = recurrent_state_count(r->kind);
    tch_tensor *input = inputs[0];
    tch_tensor *const *packed = inputs + state_count; /* a packed sequence, but for its data */
    bool is_packed = is_given(packed[PACKED_BATCH_SIZES]);
    tch_ints shape = shape_checked(local, input, 2, is_packed ? 2 : 3, "input");
    if (!scope_ok(local) ||
        !scope_require(local, shape.data[shape.count - 1] == r->input_size, TCH_ERR_RANGE,
                       "the last dimension of 'input' must be %" PRId64 ", not %" PRId64,
                       r->input_size, shape.data[shape.count - 1]))
        return 0;
    bool is_batched = is_packed || shape.count == 3;
    int64_t batch_dim = r->options.batch_first ? 0 : 1;
    int64_t batch = is_packed ? packed_batch_sizes(local, input, packed[PACKED_BATCH_SIZES]).data[0]
                              : shape.data[batch_dim];

    tch_tensor *state[2] = {NULL};
    recurrent_first_state(local, r->kind, input, inputs + 1,
                          (int64_t[3]){r->options.num_layers * r->directions, batch},
                          is_batched ? 3 : 2, (int64_t[]){r->output_size, r->hidden_size}, state);
    for (size_t i = 0; i < state_count; i++)
        state[i] = is_batched ? packed_reorder(local, state[i], 1, packed[PACKED_SORTED_INDICES])
                              : tch_unsqueeze(local, state[i], 1);
    tch_tensors results =
        is_packed ? run_packed(local, m, input, packed[PACKED_BATCH_SIZES], state)
                  : run_padded(local, m,
                               is_batched ? input : tch_unsqueeze(local, input, batch_dim), state);
    outputs[0] = is_batched ? results.data[0] : tch_squeeze_dim(local, results.data[0], batch_dim);
    for (size_t i = 1; i <= state_count; i++)
        outputs[i] =
            is_batched ? packed_reorder(local, results.data[i], 1, packed[PACKED_UNSORTED_INDICES])
                       : tch_squeeze_dim(local, results.data[i], 1);
    return 1 + state_count;
}

static bool read_settings(tch_scope *s, const tch_nn_rnn_options *options, rnn_settings *r)
{
    const tch_nn_rnn_options *o = &r->options;
    if (!scope_read_options(s, &r->options, options) ||
        !recurrent_read(s, &r->kind, o->nonlinearity, r->input_size, r->hidden_size) ||
        !layer_count_check(s, o->num_layers, 1, "num_layers") ||
        !chance_check(s, o->dropout, "dropout") ||
        !scope_require(s, o->proj_size == 0 || r->kind == RECURRENT_LSTM, TCH_ERR_ARGUMENT,
                       "'proj_size' must be 0 except for an LSTM") ||
        !scope_require(s, o->proj_size >= 0 && o->proj_size < r->hidden_size, TCH_ERR_RANGE,
                       "'proj_size' must be from 0 to %" PRId64 ", not %" PRId64,
                       r->hidden_size - 1, o->proj_size))
        return false;
    r->output_size = o->proj_size > 0 ? o->proj_size : r->hidden_size;
    r->directions = o->bidirectional ? 2 : 1;
    weight_plan plans[MOST_WEIGHTS];
    r->weight_count = plan_weights(r, 0, plans) * (size_t)(o->num_layers * r->directions);
    return true;
}

static tch_module *new_rnn(tch_scope *s, recurrent_kind kind, int64_t input_size,
                           int64_t hidden_size, const tch_nn_rnn_options *options)
{
    static const char *const names[] = {"LSTM", "GRU", "RNN", "RNN"};
    rnn_settings r = {kind, rnn_defaults, input_size, .hidden_size = hidden_size};
    if (!read_settings(s, options, &r))
        return NULL;
    SCOPE_LOCAL(local, s);
    layer_class layer = {names[kind], .forward_many = forward, 1,
                         recurrent_state_count(kind) + PACKED_COUNT - 1};
    tch_module *m = module_new(local, layer, &r, sizeof r);
    for (int64_t pass = 0; pass < r.options.num_layers * r.directions && scope_ok(local); pass++) {
        weight_plan plans[MOST_WEIGHTS];
        size_t count = plan_weights(&r, pass / r.directions, plans);
        for (size_t i = 0; i < count; i++) {
            const char *name =
                scope_printf(local, "%s_l%" PRId64 "%s", plans[i].name, pass / r.directions,
                             pass % r.directions ? "_reverse" : "");
            tch_tensor *t = layer_add_parameter(
                local, m, name, true, (tch_ints){plans[i].shape, plans[i].dims}, r.options.dtype);
            layer_fill_uniform(local, t, hidden_size);
        }
    }
    return module_finish(s, local, m);
}

#define DEFINE_RNN(function, kind)                                                         \
    tch_module *tch_nn_##function(tch_scope *s, int64_t input_size, int64_t hidden_size,   \
                                  const tch_nn_rnn_options *options)                       \
    {                                                                                      \
        return scope_enter(s) ? new_rnn(s, kind, input_size, hidden_size, options) : NULL; \
    }

DEFINE_RNN(rnn, RECURRENT_TANH)
DEFINE_RNN(lstm, RECURRENT_LSTM)
DEFINE_RNN(gru, RECURRENT_GRU)

tch_module *tch_nn_rnn_base(tch_scope *s, tch_tag mode, int64_t input_size, int64_t hidden_size,
                            const tch_nn_rnn_options *options)
{
    int kind = scope_enter(s) ? variant_check_tag(s, TCH_VARIANT_RNN_BASE_MODE, mode, "mode") : -1;
    return kind >= 0 ? new_rnn(s, (recurrent_kind)kind, input_size, hidden_size, options) : NULL;
}

tch_tensors tch_module_forward_packed(tch_scope *s, tch_module *m, tch_tensors packed,
                                      tch_tensors state)
{
    if (!enter_with_module(s, m) || !packed_check_list(s, packed) ||
        !scope_check_handles(s, state, HANDLE_TENSOR, "state") ||
        !scope_require(s, m->layer.forward_many == forward, TCH_ERR_TYPE,
                       "'m' must be an RNN, an LSTM or a GRU, not %s", module_name(m)))
        return FAILED_LIST(tch_tensors);
    SCOPE_LOCAL(local, s);
    size_t state_count = recurrent_state_count(SETTINGS_OF(rnn_settings, m)->kind);
    scope_require(local, state.count == 0 || state.count == state_count, TCH_ERR_RANGE,
                  "'state' needs 0 or %zu tensors, not %zu", state_count, state.count);
    tch_tensor *tensors[PACKED_COUNT + 2] = {packed.data[PACKED_DATA]};
    for (size_t i = 0; i < state_count; i++)
        tensors[1 + i] = i < state.count ? state.data[i] : tch_tensor_none();
    memcpy(tensors + 1 + state_count, packed.data + 1, (PACKED_COUNT - 1) * sizeof(void *));
    tch_tensors results =
        tch_module_forward_many(local, m, (tch_tensors){tensors, PACKED_COUNT + state_count});

    tensors[PACKED_DATA] = results.data[0];
    memcpy(tensors + 1, packed.data + 1, (PACKED_COUNT - 1) * sizeof(void *));
    memcpy(tensors + PACKED_COUNT, results.data + 1, state_count * sizeof(void *));
    return layer_share_all(s, local, (tch_tensors){tensors, PACKED_COUNT + state_count});
}
