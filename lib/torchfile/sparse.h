/* A sparse COO tensor as the two dense tensors that a file holds. */
#ifndef TORCHFILE_SPARSE_H
#define TORCHFILE_SPARSE_H

#include <torchc/list.h>

/* A sparse tensor's parts as they are stored, coalesced or not. */
tch_tensor *sparse_coo_indices(tch_scope *s, tch_tensor *t);
tch_tensor *sparse_coo_values(tch_scope *s, tch_tensor *t);

/* Fails if an index is out of range, which would let any later operator write outside its memory.
 * The result shares the two tensors, so nothing else may be able to change `indices`. */
tch_tensor *sparse_coo_checked(tch_scope *s, tch_tensor *indices, tch_tensor *values,
                               tch_ints shape, bool is_coalesced);

#endif
