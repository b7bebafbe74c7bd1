/* Packed sequences. */
#ifndef NN_LAYERS_PACKED_H
#define NN_LAYERS_PACKED_H

#include "nn/layers/layer.h"

enum {
    PACKED_DATA,
    PACKED_BATCH_SIZES,
    PACKED_SORTED_INDICES,
    PACKED_UNSORTED_INDICES,
    PACKED_COUNT
};

/* Checks the handles of a user's list. */
bool packed_check_list(tch_scope *s, tch_tensors packed);

/* libtorch trusts the batch sizes, so this checks them. Returns them, or the failed list. */
tch_ints packed_batch_sizes(tch_scope *local, tch_tensor *data, tch_tensor *batch_sizes);

/* Reorders the examples along `dim`, unless the indices are tch_tensor_none(). */
tch_tensor *packed_reorder(tch_scope *local, tch_tensor *t, int64_t dim, tch_tensor *indices);

#endif
