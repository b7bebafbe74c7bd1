/* The model handle. */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include <torchc/model.h>

#include "bridge/model.h"
#include "tensor/boxed.h"

struct tch_model {
    boxed box; /* the TorchScript module, as an object */
};

/* Takes over `module`, even on failure. */
tch_model *model_adopt(tch_scope *s, bridge_value *module);

#define model_enter(s, m) (scope_enter(s) && scope_check_handle(s, m, HANDLE_MODEL, "m"))

#endif
