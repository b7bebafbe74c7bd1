/* The model handle. */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include <torchc/model.h>

#include "bridge/model.h"
#include "value/value.h"

struct tch_model {
    boxed box;              /* the TorchScript module, as an object */
    tch_value *extra_files; /* a dict of strings */
};

/* Takes over both, even on failure. NULL gives the model no extra files. */
tch_model *model_adopt(tch_scope *s, bridge_value *module, bridge_value *extra_files);

/* The keys of a dict of strings, as a result. */
tch_strings model_names_in(tch_scope *s, const tch_value *dict);

#define model_enter(s, m) (scope_enter(s) && scope_check_handle(s, m, HANDLE_MODEL, "m"))

#endif
