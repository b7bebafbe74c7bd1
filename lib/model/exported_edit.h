/* Making a new model from an exported program, with changes to its graph and its weights. */
#ifndef MODEL_EXPORTED_EDIT_H
#define MODEL_EXPORTED_EDIT_H

#include "graph/edit.h"
#include "model/narrow.h"

typedef struct {
    const tch_model *model;
    const exported *whole;
    json_t *root;
    graph_editor editor;
    saved_weights old;  /* the model's own */
    narrowing uses;     /* of those */
    tch_state *weights; /* of the new model, by path. They start as those of the old one. */
} model_edit;

/* Checks the handle, and leaves `local` in the modes for making weights. model_edit_finish must
 * follow, even after failing. `action` completes "the model cannot". */
bool model_edit_begin(tch_scope *local, const tch_model *m, const char *action, model_edit *edit);

/* The new model, which has the old one's modes and extra files, or NULL if the scope has failed. */
tch_model *model_edit_finish(tch_scope *local, model_edit *edit);

#endif
