/* Decides which members of a torch.save archive hold the elements of which tensors. */
#ifndef TORCHFILE_TORCH_LAYOUT_H
#define TORCHFILE_TORCH_LAYOUT_H

#include "file/zip_writer.h"
#include "io/torch_file.h"

enum {
    MOST_PARTS = 3,
    OTHER_MEMBERS = 3 /* left free at the start */
};

/* A strided tensor, and the member of the archive that has its elements. */
typedef struct {
    tch_tensor *tensor;
    bridge_tensor_info info;
    bridge_storage_info storage;
    size_t member;
    int64_t offset, member_count; /* in elements */
    bool is_compacted;            /* the member has its elements in row-major order */
} piece;

typedef struct {
    tch_scope *scope;
    piece
        *pieces; /* for each tensor, itself or its sparse parts; then any scales and zero points */
    size_t piece_count;
    zip_item *members;
    size_t member_count;
} torch_layout;

/* All that it makes lies in the scope. */
bool torch_lay_out(tch_scope *s, const tch_state *state, torch_layout *layout);

bool is_quantized_by_channel(tch_scope *s, tch_tensor *t);

#endif
