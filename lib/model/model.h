/* The model handle. */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include <torchc/model.h>

#include "bridge/model.h"
#include "file/zip_reader.h"
#include "value/value.h"

struct tch_model {
    boxed box;              /* the module, as an object */
    tch_value *extra_files; /* a dict of strings */
    bool is_compiled;       /* by AOTInductor: its module has only methods that call the code */
};

/* Takes over both, even on failure. NULL gives the model no extra files. */
tch_model *model_adopt(tch_scope *s, bridge_value *module, bridge_value *extra_files);

/* The keys of a dict of strings, as a result. */
tch_strings model_names_in(tch_scope *s, const tch_value *dict);

/* Adds or replaces an entry of a model's dict of extra files. */
void model_put_extra_file(tch_scope *local, const bridge_value *files, const char *name,
                          const void *data, size_t bytes);

/* `folder` is from package_identify. */
tch_model *model_load_compiled(tch_scope *local, zip_reader *zip, const char *folder);

/* `action` completes "a compiled model cannot". */
static inline bool model_check_not_compiled(tch_scope *s, const tch_model *m, const char *action)
{
    return scope_require(s, !m->is_compiled, TCH_ERR_UNSUPPORTED,
                         "a model that AOTInductor compiled cannot %s", action);
}

#define model_enter(s, m) (scope_enter(s) && scope_check_handle(s, m, HANDLE_MODEL, "m"))

#endif
