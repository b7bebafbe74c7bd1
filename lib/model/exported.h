/* An exported program as a model. Each of its modules is an object, whose attributes hold all that
 * can change: weights, submodules and the training flag. The program itself belongs to the classes,
 * so clones share it. Only the whole model has a `forward`, which interprets the graph. */
#ifndef MODEL_EXPORTED_H
#define MODEL_EXPORTED_H

#include "bridge/exported.h"
#include "bridge/function.h"
#include "interpreter/interpreter.h"
#include "model/model.h"
#include "tensor/state.h"

enum {
    TRAINING_SLOT = 0
};

typedef struct exported exported;

/* What the class of one module keeps. */
typedef struct {
    exported *whole;
    size_t slot; /* in its parent */
} exported_module;

typedef struct {
    size_t slot;    /* in its module */
    size_t tied_to; /* the first weight that is the same tensor, which may be this one */
} exported_weight;

struct exported {
    handle_header header;
    program program;
    interpreter interpreter;
    /* The modules and weights are in the order of the program's, and lie in its memory. */
    exported_module *modules;
    exported_weight *weights;
    size_t *state, state_count; /* the positions of the weights that the graph writes */
    const void *sample_inputs;  /* Python needs these to check guards */
    size_t sample_input_bytes;
};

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

/* ---- exported_load.c ---- */

/* Takes over the source, which is empty afterwards. `folder` is from package_identify. */
tch_model *exported_load(tch_scope *local, file_source *from, const char *label,
                         const char *folder);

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

/* Nests the graph's outputs as `forward` returns them. */
tch_value *exported_result(tch_scope *local, const program *p, const run_value *outputs);

/* Runs `forward`. Unless `state` is NULL, it has a tensor to use for each weight of the state. */
tch_value *exported_forward(tch_scope *local, const exported *e, const bridge_value *object,
                            tch_values arguments, tch_tensor *const *state);

/* Gives the whole model's class its `forward`, and a constant that describes the inputs. */
bool exported_add_forward(tch_scope *local, exported *e, tch_value *object);

/* ---- exported_save.c ---- */

/* With a `precision` other than TCH_DTYPE_DEFAULT, the layers' weights are narrowed to it. */
void exported_save(tch_scope *local, const tch_model *m, const char *path, tch_dtype precision);

#endif
