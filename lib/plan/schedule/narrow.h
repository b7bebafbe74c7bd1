/* Weights that a program stores in fewer bits, and widens with nodes of its own.
 *
 * Folding those nodes would keep a float32 copy of each. So while a snapshot is folded, their
 * results are stand-ins that say how to widen the stored numbers. A layer takes a stand-in as its
 * weight and gives the stored numbers to its kernel. Any other node gets a real tensor. */
#ifndef PLAN_SCHEDULE_NARROW_H
#define PLAN_SCHEDULE_NARROW_H

#include "plan/schedule/scheduler.h"

typedef struct {
    tch_tensor handle;  /* has the impl of `stored`, so that the snapshot owns that storage */
    tch_tensor *stored; /* bfloat16, float16 or int8; dense, and at the start of its storage */
    tch_dtype stored_dtype;
    int64_t count;                    /* of the stored numbers */
    view view;                        /* into those, with the dtype that the program sees */
    weight_quantization quantization; /* its scales are NULL unless the numbers are integers */
    bool is_scaled;
} narrow_weight;

extern const handle_class narrow_class;

static inline const narrow_weight *as_narrow(const tch_tensor *t)
{
    return t != NULL && t->header.type == &narrow_class ? (const narrow_weight *)t : NULL;
}

/* ---- narrow_match.c ---- */

/* Yields the results of a node whose inputs are known, if it is a step in widening a weight. */
bool narrow_match(model_snapshot *model, node_run *run);

/* ---- narrow.c ---- */

/* Runs a node whose inputs are known. */
void narrow_fold(model_snapshot *model, node_run *run);

/* For a node that is not folded: widens each stand-in but a layer's weight. */
void narrow_widen_operands(node_run *run);

/* A folded value as a schedule sees it: a stand-in is symbolic, so that libtorch never gets it. */
run_value narrow_as_symbolic(scheduler *sc, run_value folded);

/* After its shape rule, points a layer's call at the stored numbers of its weight. */
void narrow_use_stored(pending_node *p);

#endif
