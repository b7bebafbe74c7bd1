/* The parts of reading and writing files that take operators. A backend may refuse them. */
#ifndef BACKEND_FILES_H
#define BACKEND_FILES_H

#include <torchc/dtype.h>
#include <torchc/list.h>

struct output;

/* Writes what torch.load opens: a dict, or if `is_bare` the state's one tensor. */
void backend_write_torch_file(struct output *out, const tch_state *state, bool is_bare);

/* A sparse tensor as a file holds it. */
typedef struct {
    tch_layout layout;
    tch_dtype dtype;
    tch_ints shape;
    tch_tensor *parts[3]; /* one or two of indices, which are unchecked, and then the values */
    bool is_coalesced;
} sparse_parts;

/* `label` names the file in messages. */
tch_tensor *backend_sparse_tensor(tch_scope *s, const char *label, const sparse_parts *stored);

#endif
