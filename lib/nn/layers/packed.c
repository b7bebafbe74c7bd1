#include "nn/layers/packed.h"

#include <torchc/call.h>
#include <torchc/nn_recurrent.h>
#include <torchc/value.h>

bool packed_check_list(tch_scope *s, tch_tensors packed)
{
    return scope_check_handles(s, packed, HANDLE_TENSOR, "packed") &&
           scope_require(
               s, packed.count >= PACKED_COUNT && is_given(packed.data[PACKED_BATCH_SIZES]),
               TCH_ERR_ARGUMENT, "'packed' must start with the %d tensors of a packed sequence",
               PACKED_COUNT);
}

tch_ints packed_batch_sizes(tch_scope *local, tch_tensor *data, tch_tensor *batch_sizes)
{
    int64_t rows_left = shape_checked(local, data, 1, SIZE_MAX, "data").data[0];
    tch_ints sizes = ints_of_vector(local, batch_sizes, "batch_sizes");
    bool fits = sizes.count > 0;
    for (size_t i = 0; fits && i < sizes.count; i++) {
        fits = sizes.data[i] > 0 && sizes.data[i] <= rows_left &&
               (i == 0 || sizes.data[i] <= sizes.data[i - 1]);
        rows_left -= fits ? sizes.data[i] : 0;
    }
    return scope_ok(local) &&
                   scope_require(local, fits && rows_left == 0, TCH_ERR_RANGE,
                                 "'batch_sizes' must be above 0, never rise, and add up to the "
                                 "length of the data")
               ? sizes
               : FAILED_LIST(tch_ints);
}

tch_tensor *packed_reorder(tch_scope *local, tch_tensor *t, int64_t dim, tch_tensor *indices)
{
    if (!is_given(indices))
        return t;
    shape_require(local, indices, TCH_INTS(tch_tensor_size(local, t, dim)), "sorted_indices");
    return tch_index_select(local, t, dim,
                            tch_tensor_to_device(local, indices, tch_tensor_device(local, t)));
}

static bool check_lengths(tch_scope *local, tch_ints lengths, int64_t batch, int64_t longest,
                          bool must_be_sorted)
{
    if (!scope_ok(local) || !scope_check_pointer(local, lengths.data, "lengths") ||
        !scope_require(local, lengths.count == (size_t)batch && batch > 0, TCH_ERR_RANGE,
                       "there are %zu lengths for %" PRId64
                       " sequences, and at least one is needed",
                       lengths.count, batch))
        return false;
    for (size_t i = 0; i < lengths.count; i++) {
        if (!scope_require(local, lengths.data[i] >= 1 && lengths.data[i] <= longest, TCH_ERR_RANGE,
                           "'lengths' must be from 1 to %" PRId64 ", not %" PRId64, longest,
                           lengths.data[i]) ||
            !scope_require(
                local, !must_be_sorted || i == 0 || lengths.data[i] <= lengths.data[i - 1],
                TCH_ERR_ARGUMENT, "'lengths' must not rise unless 'enforce_sorted' is false"))
            return false;
    }
    return true;
}

static tch_tensors pack(tch_scope *s, tch_scope *local, tch_tensor *input, tch_ints lengths,
                        bool batch_first, bool is_sorted)
{
    tch_ints shape = shape_checked(local, input, 2, SIZE_MAX, "input");
    if (!check_lengths(local, lengths, shape.data[!batch_first], shape.data[batch_first],
                       is_sorted))
        return FAILED_LIST(tch_tensors);
    void *memory = NULL;
    tch_tensor *on_cpu =
        tensor_allocate(local, TCH_INTS((int64_t)lengths.count), TCH_INT64, &memory);
    if (on_cpu == NULL)
        return FAILED_LIST(tch_tensors);
    memcpy(memory, lengths.data, lengths.count * sizeof *lengths.data);

    tch_tensor *order = tch_tensor_none();
    tch_tensor *inverse = tch_tensor_none();
    if (!is_sorted) {
        tch_tensors sorted = tch_sort_with(local, on_cpu, 0, true);
        on_cpu = sorted.data[0];
        order = tch_tensor_to_device(local, sorted.data[1], tch_tensor_device(local, input));
        inverse = tch_sort(local, order).data[1];
        input = tch_index_select(local, input, !batch_first, order);
    }
    tch_values arguments =
        TCH_VALUES(tch_value_from_tensor(local, input), tch_value_from_tensor(local, on_cpu),
                   tch_value_from_bool(local, batch_first));
    tch_tensors packed =
        tch_value_to_tensors(local, tch_call(local, "_pack_padded_sequence.default", arguments));
    return layer_share_all(s, local, TCH_TENSORS(packed.data[0], packed.data[1], order, inverse));
}

tch_tensors tch_pack_padded_sequence(tch_scope *s, tch_tensor *input, tch_tensor *lengths,
                                     bool batch_first, bool enforce_sorted)
{
    if (!scope_enter(s) || !tensor_check(s, lengths, "lengths"))
        return FAILED_LIST(tch_tensors);
    SCOPE_LOCAL(local, s);
    return pack(s, local, input, ints_of_vector(local, lengths, "lengths"), batch_first,
                enforce_sorted);
}

tch_tensors tch_pack_sequence(tch_scope *s, tch_tensors sequences, bool enforce_sorted)
{
    if (!scope_enter(s) || !scope_check_handles(s, sequences, HANDLE_TENSOR, "sequences"))
        return FAILED_LIST(tch_tensors);
    SCOPE_LOCAL(local, s);
    int64_t *lengths = scope_reserve(local, sequences.count, sizeof *lengths);
    for (size_t i = 0; lengths != NULL && i < sequences.count; i++)
        lengths[i] = shape_checked(local, sequences.data[i], 1, SIZE_MAX, "sequences").data[0];
    scope_require(local, sequences.count > 0, TCH_ERR_ARGUMENT, "'sequences' is empty");
    return pack(s, local, tch_pad_sequence(local, sequences), (tch_ints){lengths, sequences.count},
                false, enforce_sorted);
}

tch_tensors tch_pad_packed_sequence(tch_scope *s, tch_tensors packed, bool batch_first,
                                    double padding_value, tch_scalar total_length)
{
    if (!scope_enter(s) || !packed_check_list(s, packed))
        return FAILED_LIST(tch_tensors);
    SCOPE_LOCAL(local, s);
    tch_tensor *data = packed.data[PACKED_DATA];
    tch_tensor *batch_sizes = packed.data[PACKED_BATCH_SIZES];
    int64_t longest = (int64_t)packed_batch_sizes(local, data, batch_sizes).count;
    int64_t length = total_length.kind == TCH_SCALAR_INT ? total_length.integer : longest;
    if (!scope_ok(local) ||
        !scope_require(local,
                       total_length.kind == TCH_SCALAR_INT || total_length.kind == TCH_SCALAR_NONE,
                       TCH_ERR_TYPE, "'total_length' must be an int or TCH_NONE") ||
        !size_check(local, length, longest, "total_length"))
        return FAILED_LIST(tch_tensors);
    tch_values arguments =
        TCH_VALUES(tch_value_from_tensor(local, data), tch_value_from_tensor(local, batch_sizes),
                   tch_value_from_bool(local, batch_first),
                   tch_value_from_float(local, padding_value), tch_value_from_int(local, length));
    tch_tensors padded =
        tch_value_to_tensors(local, tch_call(local, "_pad_packed_sequence.default", arguments));
    tch_tensor *order = packed.data[PACKED_UNSORTED_INDICES];
    return layer_share_all(s, local,
                           TCH_TENSORS(packed_reorder(local, padded.data[0], !batch_first, order),
                                       packed_reorder(local, padded.data[1], 0, order)));
}
