/* An exported program that has been loaded: what all models of one file share. */
#ifndef EXPORTED_EXPORTED_H
#define EXPORTED_EXPORTED_H

#include "file/source.h"
#include "walk/bind.h"

struct model_snapshot;

typedef struct {
    size_t tied_to; /* the first weight that is the same tensor, which may be this one */
    size_t slot;    /* in its module, if the backend makes objects of those */
} exported_weight;

/* All of its arrays lie in the program's memory. */
typedef struct exported {
    handle_header header;
    program program;
    interpreter interpreter;
    exported_weight *weights;   /* in the order of the program's */
    size_t *state, state_count; /* the positions of the weights that the graph writes */

    /* The backend's to fill in. */
    struct exported_module *modules;
    const void *sample_inputs; /* Python needs these to check guards */
    size_t sample_input_bytes;
} exported;

typedef struct {
    const char *name;
    const void *data;
    size_t bytes;
} package_file;

/* What else the file holds, for as long as it is being loaded. */
typedef struct exported_contents {
    tch_tensor **weights; /* for each of the program's; tied ones are one handle */
    package_file *extra_files;
    size_t extra_file_count;
    package_file sample_inputs;
} exported_contents;

/* ---- read.c ---- */

/* Reads a program and finds its operators. `local` owns the result, which has no weights yet. */
exported *exported_new(tch_scope *local, const char *label, const char *json, size_t bytes);

/* Given a tensor for each weight, makes those that are the same elements of one storage one again.
 */
bool exported_tie_weights(tch_scope *local, exported *e, tch_tensor **tensors);

/* Takes over the source, which is empty afterwards. `folder` is from package_identify. */
tch_model *exported_load(tch_scope *local, file_source *from, const char *label,
                         const char *folder);

/* ---- signature.c ---- */

/* Whether a leaf of the parameters takes one of a plain list of tensors. Any other has one value.
 */
static inline bool leaf_takes_tensor(const program *p, size_t leaf)
{
    const input_facts *wanted = &p->rules.inputs[leaf];
    return !wanted->is_fixed || (wanted->number.kind == TCH_SCALAR_NONE && wanted->text == NULL);
}

/* Checks the handle. NULL after failing, as for a model of another kind. */
const program *exported_program_of(tch_scope *s, const tch_model *m);

/* A value for each leaf of the parameters, in the scope. NULL after failing. */
run_value *exported_spread_tensors(tch_scope *s, const program *p, tch_tensors inputs);

/* What the rules for inputs need to know of a tensor. `device` may be NULL. */
bool exported_describe_input(tch_scope *s, const tch_tensor *t, input_facts *facts,
                             bridge_device *device);

/* ---- plans.c. `inputs` are those of the graph, with the weights filled in. ---- */

/* The weights that the program writes, by name. */
tch_state *exported_state(tch_scope *s, const exported *e, const run_value *inputs);

/* Fills in the snapshot's `roles`, as if no weight could change but by a run. */
void exported_find_roles(struct model_snapshot *model, const exported *e);

#endif
