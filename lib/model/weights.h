/* Loading weights by name, for models and for the modules above them. */
#ifndef MODEL_WEIGHTS_H
#define MODEL_WEIGHTS_H

#include "tensor/state.h"

/* Copies each tensor of `given` into the one of `own` that has its name. If they do not fit, this
 * lists every difference and changes nothing. `owner` names the receiver, such as "model". */
bool weights_load(tch_scope *local, const char *owner, const tch_state *own, const tch_state *given,
                  bool is_strict);

#endif
