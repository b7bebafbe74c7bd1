/* Parameters that are computed from others, in the layout of Python's torch.nn.utils.parametrize.
 *
 * The parameter's member stays in its place, empty. The module's child "parametrizations" has a
 * child of the same name, which holds the originals. Its child "0" computes the value from them. */
#ifndef NN_MODULE_PARAMETRIZE_H
#define NN_MODULE_PARAMETRIZE_H

#include "nn/module/tree.h"

/* The parameter of that name, if it can be parametrized. NULL after failing. */
tch_tensor *parametrize_target(tch_scope *s, const tch_module *m, const char *name);

/* From now on the parameter is what `formula` gives for the originals, which are one or two. */
void parametrize(tch_scope *local, tch_module *m, const char *name, tch_module *formula,
                 tch_tensors originals);

tch_tensor *parametrized_value(tch_scope *s, const tch_module *m, const char *name);

/* What a built-in layer's forward pass runs on: the module itself, or a copy that has the value of
 * each parametrized weight in its place. NULL after failing. */
const tch_module *parametrized_stand_in(tch_scope *local, const tch_module *m);

/* What Python's older weight_norm calls a tensor, such as "conv.weight_g", or NULL. */
const char *parametrized_old_path(tch_scope *local, const tree_entry *entry);

#endif
