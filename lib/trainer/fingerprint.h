/* Hashes that tell training steps apart. Changes to the module are left to a module_watch. */
#ifndef TRAINER_FINGERPRINT_H
#define TRAINER_FINGERPRINT_H

#include "optim/optimizer.h"

/* The scope's modes, the backend switches, the inputs' shapes, and the optimizer's buffers and
 * options but for its learning rates. 0 if an input rules out a graph on `device`. */
uint64_t fingerprint_of_step(tch_scope *s, bridge_device device, tch_tensors inputs,
                             const tch_optimizer *o);

/* All of an optimizer's options. */
uint64_t fingerprint_of_options(const tch_optimizer *o);

#endif
