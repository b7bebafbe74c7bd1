/* An exported program as a model. Each of its modules is an object, whose attributes hold all that
 * can change: weights, submodules and the training flag. The program itself belongs to the classes,
 * so clones share it. Only the whole model has a `forward`, which interprets the graph. */
#ifndef MODEL_EXPORTED_H
#define MODEL_EXPORTED_H

#include "backend/model.h"
#include "bridge/exported.h"
#include "bridge/function.h"
#include "exported/exported.h"
#include "interpreter/interpreter.h"
#include "model/model.h"
#include "tensor/state.h"

enum {
    TRAINING_SLOT = 0
};

/* What the class of one module keeps. */
typedef struct exported_module {
    exported *whole;
    size_t slot; /* in its parent */
} exported_module;

/* NULL unless the model is an exported program, or a module of one. */
static inline const exported_module *exported_module_of(const tch_model *m)
{
    return bridge_exported_part(&m->box.value);
}

/* The position among the program's modules. */
static inline size_t exported_position(const exported_module *module)
{
    return (size_t)(module - module->whole->modules);
}

/* ---- exported_object.c ---- */

/* Makes the objects of the modules, given a tensor for each weight, and returns the whole model's.
 */
tch_value *exported_make_object(tch_scope *local, exported *e, tch_value *const *weights);

/* Takes out of a module's state what Python's state dict would not have. */
void exported_remove_unsaved(tch_scope *local, const exported_module *module, tch_state *state);

/* Fails, saying why, unless the module and all inside it can run in that mode. */
bool exported_check_mode(tch_scope *s, const exported_module *module, bool training);

/* What an object holds now. All of it lies in the scope. */
typedef struct {
    program_settings settings;
    run_value *inputs; /* of the graph; only the weights are filled in */
    bool has_device;
    bridge_device device; /* of the weights */
} exported_instance;

bool exported_read_instance(tch_scope *local, const exported *e, const bridge_value *object,
                            exported_instance *instance);

/* ---- exported_call.c ---- */

/* Checks the arguments, and adds them to the instance's inputs. Fixed ones at the end may be
 * absent.
 */
bool exported_read_arguments(tch_scope *local, const exported *e, tch_values arguments,
                             exported_instance *instance);

/* False if a plain list of tensors is just the first arguments. */
bool exported_nests_tensors(const program *p);

/* The arguments that a plain list of tensors stands for. */
tch_values exported_nest_tensors(tch_scope *local, const program *p, tch_tensors inputs);

/* Nests the graph's outputs as `forward` returns them. */
tch_value *exported_result(tch_scope *local, const program *p, const run_value *outputs);

/* Runs `forward`. Unless `state` is NULL, it has a tensor to use for each weight of the state. */
tch_value *exported_forward(tch_scope *local, const exported *e, const bridge_value *object,
                            tch_values arguments, tch_tensor *const *state);

/* Gives the whole model's class its `forward`, and a constant that describes the inputs. */
bool exported_add_forward(tch_scope *local, exported *e, tch_value *object);

/* ---- exported_save.c ---- */

/* Fails if C has added a function to one of the model's classes. `action` completes "the model
 * cannot". */
bool exported_check_unchanged(tch_scope *s, const tch_model *m, const char *action);

/* The program's JSON, with an instance's modes, dtype and device. The caller owns it. */
struct json_t *exported_to_json(tch_scope *s, const program *p, const exported_instance *instance);

/* With a `precision` other than TCH_DTYPE_DEFAULT, the layers' weights are narrowed to it. */
void exported_save(tch_scope *local, const tch_model *m, const char *path, tch_dtype precision);

#endif
