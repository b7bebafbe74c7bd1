/**
 * @file
 * Recurrent layers and packed sequences.
 */
#ifndef TORCHC_NN_RECURRENT_H
#define TORCHC_NN_RECURRENT_H

#include <torchc/dtype.h>
#include <torchc/enumtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup nn_recurrent Recurrent layers
 * @ingroup nn
 * Layers that carry a state along a sequence, and their single steps.
 *
 * A packed sequence is a list of four tensors, as in Python: `data, batch_sizes, sorted_indices,
 * unsorted_indices`. The last two are tch_tensor_none() if it came sorted.
 * @{
 */

/** Options of the recurrent layers. */
typedef struct {
    size_t size;          /**< Set by #TCH_NN_RNN_OPTIONS_INIT. */
    int64_t num_layers;   /**< Default: 1. */
    int64_t proj_size;    /**< For an LSTM, the size of the output. Default: 0, as the state. */
    double dropout;       /**< Between layers. Default: 0. */
    tch_tag nonlinearity; /**< An RNNNonlinearity, for tch_nn_rnn(). Default: tanh. */
    tch_dtype dtype;      /**< Of the parameters. Default: float32. */
    bool bias;            /**< Whether there is a bias. Default: true. */
    bool batch_first;     /**< The batch comes before the steps. Default: false. */
    bool bidirectional;   /**< Default: false. */
    bool reserved[5];     /**< Leave false. */
} tch_nn_rnn_options;

/** The defaults of ::tch_nn_rnn_options. */
#define TCH_NN_RNN_OPTIONS_INIT                                                                   \
    {                                                                                             \
        sizeof(tch_nn_rnn_options), 1, 0, 0, TCH_TAG_TANH, TCH_DTYPE_DEFAULT, true, false, false, \
        {                                                                                         \
            false                                                                                 \
        }                                                                                         \
    }

/**
 * The function twin of #TCH_NN_RNN_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_rnn_options_init(tch_nn_rnn_options *options, size_t size);

/**
 * Make an `RNN` layer.
 *
 * Inputs: `input, [h_0]`. Outputs: `output, h_n`.
 *
 * @param s            Scope that owns the result.
 * @param input_size   Size of the input's last dimension.
 * @param hidden_size  Size of the state.
 * @param options      Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_rnn(tch_scope *s, int64_t input_size, int64_t hidden_size,
                               const tch_nn_rnn_options *options);

/**
 * Make an `LSTM` layer.
 *
 * Inputs: `input, [h_0, c_0]`. Outputs: `output, h_n, c_n`.
 *
 * @param s            Scope that owns the result.
 * @param input_size   Size of the input's last dimension.
 * @param hidden_size  Size of the state.
 * @param options      Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_lstm(tch_scope *s, int64_t input_size, int64_t hidden_size,
                                const tch_nn_rnn_options *options);

/**
 * Make a `GRU` layer.
 *
 * Inputs: `input, [h_0]`. Outputs: `output, h_n`.
 *
 * @param s            Scope that owns the result.
 * @param input_size   Size of the input's last dimension.
 * @param hidden_size  Size of the state.
 * @param options      Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_gru(tch_scope *s, int64_t input_size, int64_t hidden_size,
                               const tch_nn_rnn_options *options);

/**
 * Make the recurrent layer that a tag names.
 *
 * @param s            Scope that owns the result.
 * @param mode         A tag of ::TCH_VARIANT_RNN_BASE_MODE.
 * @param input_size   Size of the input's last dimension.
 * @param hidden_size  Size of the state.
 * @param options      Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_rnn_base(tch_scope *s, tch_tag mode, int64_t input_size,
                                    int64_t hidden_size, const tch_nn_rnn_options *options);

/** Options of the recurrent cells. */
typedef struct {
    size_t size;          /**< Set by #TCH_NN_RNN_CELL_OPTIONS_INIT. */
    tch_tag nonlinearity; /**< An RNNNonlinearity, for tch_nn_rnn_cell(). Default: tanh. */
    tch_dtype dtype;      /**< Of the parameters. Default: float32. */
    bool bias;            /**< Whether there is a bias. Default: true. */
    bool reserved[7];     /**< Leave false. */
} tch_nn_rnn_cell_options;

/** The defaults of ::tch_nn_rnn_cell_options. */
#define TCH_NN_RNN_CELL_OPTIONS_INIT                                            \
    {                                                                           \
        sizeof(tch_nn_rnn_cell_options), TCH_TAG_TANH, TCH_DTYPE_DEFAULT, true, \
        {                                                                       \
            false                                                               \
        }                                                                       \
    }

/**
 * The function twin of #TCH_NN_RNN_CELL_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_rnn_cell_options_init(tch_nn_rnn_cell_options *options, size_t size);

/**
 * Make an `RNNCell` layer.
 *
 * Inputs: `input, [h]`.
 *
 * @param s            Scope that owns the result.
 * @param input_size   Size of the input's last dimension.
 * @param hidden_size  Size of the state.
 * @param options      Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_rnn_cell(tch_scope *s, int64_t input_size, int64_t hidden_size,
                                    const tch_nn_rnn_cell_options *options);

/**
 * Make an `LSTMCell` layer.
 *
 * Inputs: `input, [h, c]`. Outputs: `h, c`.
 *
 * @param s            Scope that owns the result.
 * @param input_size   Size of the input's last dimension.
 * @param hidden_size  Size of the state.
 * @param options      Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_lstm_cell(tch_scope *s, int64_t input_size, int64_t hidden_size,
                                     const tch_nn_rnn_cell_options *options);

/**
 * Make a `GRUCell` layer.
 *
 * Inputs: `input, [h]`.
 *
 * @param s            Scope that owns the result.
 * @param input_size   Size of the input's last dimension.
 * @param hidden_size  Size of the state.
 * @param options      Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_gru_cell(tch_scope *s, int64_t input_size, int64_t hidden_size,
                                    const tch_nn_rnn_cell_options *options);

/**
 * Pack a batch of padded sequences.
 *
 * @param s               Scope that owns the result.
 * @param input           Of shape (T, N, ...).
 * @param lengths         A vector with the length of each sequence, from 1 to T.
 * @param batch_first     Whether @p input has shape (N, T, ...) instead.
 * @param enforce_sorted  Require the longest first, instead of sorting. Python's default is true.
 * @return The packed sequence.
 * @since 0.1
 */
TCH_API tch_tensors tch_pack_padded_sequence(tch_scope *s, tch_tensor *input, tch_tensor *lengths,
                                             bool batch_first, bool enforce_sorted);

/**
 * Pack sequences of different lengths.
 *
 * @param s               Scope that owns the result.
 * @param sequences       Each of shape (L, ...).
 * @param enforce_sorted  Require the longest first, instead of sorting. Python's default is true.
 * @return The packed sequence.
 * @since 0.1
 */
TCH_API tch_tensors tch_pack_sequence(tch_scope *s, tch_tensors sequences, bool enforce_sorted);

/**
 * Turn a packed sequence into a padded batch, in its first order.
 *
 * @param s              Scope that owns the result.
 * @param packed         A packed sequence. Items past the fourth are not used.
 * @param batch_first    Whether the result has shape (N, T, ...), not (T, N, ...).
 * @param padding_value  What to fill in.
 * @param total_length   T, or #TCH_NONE for the longest length.
 * @return The batch, and a vector of the lengths.
 * @since 0.1
 */
TCH_API tch_tensors tch_pad_packed_sequence(tch_scope *s, tch_tensors packed, bool batch_first,
                                            double padding_value, tch_scalar total_length);

/**
 * Run an `RNN`, an `LSTM` or a `GRU` on a packed sequence.
 *
 * @param s       Scope that owns the result.
 * @param m       The layer. Its hooks see the data, the state, and then the rest of @p packed.
 * @param packed  A packed sequence. Items past the fourth are not used.
 * @param state   `h_0`, and `c_0` for an `LSTM`; or an empty list for zeros.
 * @return The four tensors of the packed output, then `h_n`, and `c_n` for an `LSTM`.
 * @since 0.1
 */
TCH_API tch_tensors tch_module_forward_packed(tch_scope *s, tch_module *m, tch_tensors packed,
                                              tch_tensors state);

/** @} */

TCH_END_DECLS

#endif
