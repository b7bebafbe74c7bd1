/* The backend's models. The structs are those of lib/exported, lib/walk and lib/file. */
#ifndef BACKEND_MODEL_H
#define BACKEND_MODEL_H

#include <torchc/handle.h>

struct exported;
struct exported_contents;
struct operator_set;
struct zip_reader;

/* What runs the nodes of the programs that it loads. */
const struct operator_set *backend_operators(void);

/* Whether it can write a program to a file again, for which it needs the text of the graph and the
 * sample inputs. */
bool backend_saves_programs(void);

/* A model of a program that has been read, which the scope owns. */
tch_model *backend_exported_model(tch_scope *local, struct exported *e,
                                  const struct exported_contents *contents);

/* A model from TorchScript, or from AOTInductor. `folder` is from package_identify. */
tch_model *backend_load_code(tch_scope *local, struct zip_reader *zip, bool is_compiled,
                             const char *folder);

/* NULL unless the handle is the whole of an exported program. */
const struct exported *backend_exported_of(const void *handle);

#endif
