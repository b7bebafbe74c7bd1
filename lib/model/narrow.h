/* Saving an exported program with its layers' weights in fewer bits. Each such weight keeps its
 * path, and nodes before its first use turn it back into what the rest of the graph expects. */
#ifndef MODEL_NARROW_H
#define MODEL_NARROW_H

#include <jansson.h>

#include "model/exported.h"

typedef struct {
    program_weight weight;
    tch_tensor *tensor;
} saved_weight;

/* Those of the program in its order, and then any new ones. */
typedef struct {
    saved_weight *data;
    size_t count;
} saved_weights;

typedef struct {
    bridge_tensor_info info;
    unsigned layer_kinds; /* a bit for each layer_kind that uses it */
    bool has_other_use;
    bool is_transposed;  /* it is [in, out] */
    size_t first_use;    /* the position of a node */
    tch_dtype precision; /* TCH_DTYPE_DEFAULT if it stays as it is */
} narrowed_weight;

typedef struct {
    narrowed_weight *weights;          /* of weights that are tied, only the first counts */
    narrowed_weight **weight_of_layer; /* for each node of the top graph, or NULL */
} narrowing;

/* ---- exported_save.c ---- */

/* With space for the scales that narrowing may add. */
saved_weights exported_list_weights(tch_scope *s, const program *p,
                                    const exported_instance *instance);

/* ---- narrow_choose.c ---- */

/* Fills in all but the precisions: which layers use each weight, and whether anything else does. */
bool narrow_find_uses(tch_scope *s, const exported *e, const saved_weights *saved, narrowing *n);

/* Fails if no weight can be narrowed. */
bool narrow_choose(tch_scope *s, const exported *e, const saved_weights *saved, tch_dtype wanted,
                   narrowing *n);

/* ---- narrow_rewrite.c ---- */

/* Changes the program's JSON and the weights, which have space for twice their count. */
void narrow_program(tch_scope *s, const exported *e, tch_dtype precision, json_t *root,
                    saved_weights *saved);

#endif
