/* Guards of the operators behind layers, whose kernels trust the shapes that a layer would pass. */
#include "ops/guard_call.h"

static bool is_batch_norm(const guarded_call *call)
{
    int64_t channels = guard_size(guard_tensor(call, "input", 0), 1);
    bool has_mean = guard_is_given(call, "running_mean");
    return guard_rank(call, "input", 2, SIZE_MAX) && guard_not_empty(call, "input") &&
           guard_numel(call, "weight", channels) && guard_numel(call, "bias", channels) &&
           guard_numel(call, "running_mean", channels) &&
           guard_numel(call, "running_var", channels) &&
           guard_require(call,
                         guard_integer(call, "training", true) ||
                             (has_mean && guard_is_given(call, "running_var")),
                         "'running_mean' and 'running_var' are needed unless 'training' is true");
}

/* The size of the batch, or -1 after failing. */
static int64_t batch_of_sequences(const guarded_call *call)
{
    if (guard_param(call, "batch_sizes") == NULL)
        return guard_rank(call, "input", 3, 3)
                   ? guard_size(guard_tensor(call, "input", 0),
                                !guard_integer(call, "batch_first", false))
                   : -1;
    tch_ints sizes = guard_integers(call, "batch_sizes");
    int64_t rows = guard_size(guard_tensor(call, "data", 0), 0);
    bool is_valid = sizes.count > 0;
    for (size_t i = 0; is_valid && i < sizes.count; i++) {
        is_valid =
            sizes.data[i] > 0 && sizes.data[i] <= (i > 0 ? sizes.data[i - 1] : rows) && rows > 0;
        rows -= is_valid ? sizes.data[i] : 0;
    }
    return guard_rank(call, "data", 2, 2) &&
                   guard_require(call, is_valid && rows == 0,
                                 "'batch_sizes' must be on the CPU, never grow, and add up to the "
                                 "rows of 'data'")
               ? sizes.data[0]
               : -1;
}

static bool is_recurrence(const guarded_call *call, int64_t gates)
{
    size_t states = gates == 4 ? 2 : 1;
    int64_t batch = batch_of_sequences(call);
    if (batch < 0 || !guard_range(call, "num_layers", 1, INT32_MAX) ||
        !guard_require(call, guard_tensor_count(call, "hx") == states, "'hx' must have %zu tensors",
                       states))
        return false;
    int64_t directions = 1 + guard_integer(call, "bidirectional", false);
    int64_t cells = guard_integer(call, "num_layers", 1) * directions;
    int64_t width = guard_size(guard_tensor(call, "hx", 0), -1);
    int64_t hidden = min_int(guard_size(guard_tensor(call, "hx", states - 1), -1), GUARD_MAX_SIZE);
    int64_t inputs =
        guard_size(guard_tensor(call, guard_is_given(call, "data") ? "data" : "input", 0), -1);
    bool has_biases = guard_integer(call, "has_biases", false);
    size_t count = (size_t)cells * (2 + 2 * has_biases + (width != hidden));
    bool fits = guard_shape(call, "hx", 0, TCH_INTS(cells, batch, width)) &&
                guard_shape(call, "hx", states - 1, TCH_INTS(cells, batch, hidden)) &&
                guard_require(call, guard_tensor_count(call, "params") == count,
                              "'params' must have %zu tensors", count);
    size_t next = 0;
    for (int64_t cell = 0; fits && cell < cells; cell++) {
        int64_t columns = cell < directions ? inputs : directions * min_int(width, GUARD_MAX_SIZE);
        fits = guard_shape(call, "params", next++, TCH_INTS(gates * hidden, columns)) &&
               guard_shape(call, "params", next++, TCH_INTS(gates * hidden, width));
        for (int i = 0; fits && has_biases && i < 2; i++)
            fits = guard_shape(call, "params", next++, TCH_INTS(gates * hidden));
        fits = fits &&
               (width == hidden || guard_shape(call, "params", next++, TCH_INTS(width, hidden)));
    }
    return fits;
}

static bool is_lstm(const guarded_call *call)
{
    return is_recurrence(call, 4);
}

static bool is_gru(const guarded_call *call)
{
    return is_recurrence(call, 3);
}

static bool is_rnn(const guarded_call *call)
{
    return is_recurrence(call, 1);
}

/* A kernel splits the weights' rows among its gates, and does not count the pieces. */
static bool has_rows_for_gates(const guarded_call *call, int64_t gates)
{
    int64_t hidden = min_int(guard_size(guard_tensor(call, "hx", 0), -1), GUARD_MAX_SIZE);
    return guard_require(call,
                         guard_size(guard_tensor(call, "w_ih", 0), 0) == gates * hidden &&
                             guard_size(guard_tensor(call, "w_hh", 0), 0) == gates * hidden,
                         "'w_ih' and 'w_hh' must have %" PRId64 " rows", gates * hidden);
}

static bool is_gru_cell(const guarded_call *call)
{
    return has_rows_for_gates(call, 3);
}

static bool is_lstm_cell(const guarded_call *call)
{
    return guard_require(call, guard_tensor_count(call, "hx") == 2, "'hx' must have 2 tensors") &&
           has_rows_for_gates(call, 4);
}

static bool is_mkldnn_lstm_layer(const guarded_call *call)
{
    enum {
        LSTM_MODE = 2
    };
    if (!guard_rank(call, "input", 3, 3) || !guard_not_empty(call, "input") ||
        !guard_range(call, "mode", LSTM_MODE, LSTM_MODE) ||
        !guard_range(call, "hidden_size", 1, INT32_MAX))
        return false;
    bridge_tensor_info input = guard_tensor(call, "input", 0);
    int64_t hidden = guard_integer(call, "hidden_size", 1);
    return guard_shape(call, "weight0", 0, TCH_INTS(4 * hidden, guard_size(input, 2))) &&
           guard_shape(call, "weight1", 0, TCH_INTS(4 * hidden, hidden)) &&
           (!guard_integer(call, "has_biases", false) ||
            (guard_numel(call, "weight2", 4 * hidden) &&
             guard_numel(call, "weight3", 4 * hidden))) &&
           guard_numel(call, "hx_", min_int(guard_size(input, 1), INT32_MAX) * hidden) &&
           guard_numel(call, "cx_", min_int(guard_size(input, 1), INT32_MAX) * hidden);
}

static bool is_embedding_bag(const guarded_call *call)
{
    int64_t count = guard_tensor(call, "indices", 0).numel;
    tch_ints offsets = guard_integers(call, "offsets");
    bool rise = true;
    for (size_t i = 1; i < offsets.count; i++)
        rise = rise && offsets.data[i - 1] <= offsets.data[i];
    /* 1.13 would put the indices after it in a bag beyond the end of its result. */
    bool ends_early = guard_integer(call, "include_last_offset", false) && offsets.count > 0 &&
                      offsets.data[offsets.count - 1] < count;
    return guard_range(call, "mode", 0, 2) && guard_rank(call, "weight", 2, 2) &&
           (count == 0 || guard_not_empty(call, "offsets")) &&
           guard_range(call, "offsets", 0, count) &&
           guard_require(call, rise, "'offsets' must not fall") &&
           guard_require(
               call, !ends_early,
               "with 'include_last_offset', 'offsets' must end at the %" PRId64 " indices", count);
}

/* Padded targets may hold anything beyond their lengths. */
static bool is_ctc_loss(const guarded_call *call)
{
    if (!guard_range(call, "input_lengths", 0, GUARD_MAX_SIZE) ||
        !guard_range(call, "target_lengths", 0, guard_tensor(call, "targets", 0).numel))
        return false;
    tch_ints lengths = guard_integers(call, "target_lengths");
    tch_ints targets = guard_integers(call, "targets");
    bridge_tensor_info layout = guard_tensor(call, "targets", 0);
    int64_t classes = guard_size(guard_tensor(call, "log_probs", 0), -1);
    size_t start = 0;
    for (size_t i = 0; i < lengths.count && start < targets.count; i++) {
        for (size_t k = start; k < start + (size_t)lengths.data[i] && k < targets.count; k++) {
            if (!scope_require(call->s, targets.data[k] >= 0 && targets.data[k] < classes,
                               TCH_ERR_RANGE,
                               "a target is %" PRId64 ", and there are %" PRId64 " classes",
                               targets.data[k], classes))
                return false;
        }
        start += (size_t)(layout.shape.count == 2 ? layout.shape.data[1] : lengths.data[i]);
    }
    return true;
}

static bool is_noisy_rectifier(const guarded_call *call)
{
    tch_ints shape = guard_tensor(call, "self", 0).shape;
    return !guard_integer(call, "training", false) ||
           (guard_shape(call, "noise", 0, shape) && guard_shape(call, "out", 0, shape));
}

static bool is_channel_shuffle(const guarded_call *call)
{
    int64_t channels = guard_size(guard_tensor(call, "self", 0), 1);
    return guard_rank(call, "self", 2, SIZE_MAX) && guard_not_empty(call, "self") &&
           guard_range(call, "groups", 1, channels) &&
           guard_require(call, channels % guard_integer(call, "groups", 1) == 0,
                         "'groups' must divide the %" PRId64 " channels", channels);
}

static bool is_pixel_shuffle(const guarded_call *call)
{
    return guard_range(call, "upscale_factor", INT64_MIN, INT32_MAX) &&
           guard_range(call, "downscale_factor", INT64_MIN, INT32_MAX);
}

static bool is_mkldnn_linear(const guarded_call *call)
{
    return guard_rank(call, "weight", 2, 2);
}

static bool is_observer(const guarded_call *call)
{
    const char *const statistics[] = {"running_min", "running_max", "scale", "zero_point"};
    bool is_per_row = guard_integer(call, "per_row_fake_quant", false);
    /* libtorch then gives them their sizes itself. */
    if (is_per_row && guard_tensor(call, "running_min", 0).numel == 0)
        return true;
    int64_t count =
        is_per_row ? guard_size(guard_tensor(call, "self", 0), guard_integer(call, "ch_axis", 0))
                   : 1;
    bool fits = true;
    for (size_t i = 0; fits && i < COUNT_OF(statistics); i++)
        fits = guard_numel(call, statistics[i], count);
    return fits;
}

static bool is_search_for_qparams(const guarded_call *call)
{
    double ratio = guard_real(call, "ratio");
    return guard_range(call, "numel", 1, guard_tensor(call, "input", 0).numel) &&
           guard_range(call, "n_bins", 1, UINT16_MAX) && guard_range(call, "bit_width", 1, 30) &&
           guard_require(call, ratio >= 0 && ratio <= 1, "'ratio' must be from 0 to 1");
}

const op_guard guards_of_layers[] = {
    {"native_batch_norm _native_batch_norm_legit batch_norm_update_stats", is_batch_norm},
    {"lstm", is_lstm},
    {"gru", is_gru},
    {"rnn_tanh rnn_relu", is_rnn},
    {"gru_cell quantized_gru_cell", is_gru_cell},
    {"lstm_cell quantized_lstm_cell", is_lstm_cell},
    {"mkldnn_rnn_layer", is_mkldnn_lstm_layer},
    {"embedding_bag _embedding_bag _embedding_bag_forward_only", is_embedding_bag},
    {"ctc_loss _ctc_loss", is_ctc_loss},
    {"rrelu_with_noise*", is_noisy_rectifier},
    {"native_channel_shuffle", is_channel_shuffle},
    {"pixel_shuffle pixel_unshuffle", is_pixel_shuffle},
    {"mkldnn_linear", is_mkldnn_linear},
    {"fused_moving_avg_obs_fake_quant", is_observer},
    {"choose_qparams_optimized", is_search_for_qparams},
    {NULL, NULL},
};
