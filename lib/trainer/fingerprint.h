/* Hashes of all that a training step depends on, besides the contents of tensors. */
#ifndef TRAINER_FINGERPRINT_H
#define TRAINER_FINGERPRINT_H

#include "nn/module/module.h"
#include "optim/optimizer.h"

/* The scope's modes, the inputs' shapes, the module's parts and the optimizer's options but for its
 * learning rates. 0 if an input rules out a graph on `device`. */
uint64_t fingerprint_of_step(tch_scope *s, bridge_device device, tch_tensors inputs,
                             const tch_module *m, const tch_optimizer *o);

/* All of an optimizer's options. */
uint64_t fingerprint_of_options(const tch_optimizer *o);

#endif
