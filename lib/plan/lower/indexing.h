/* What gathers and scatters share: the places in a table that tensors of indices choose. */
#ifndef PLAN_LOWER_INDEXING_H
#define PLAN_LOWER_INDEXING_H

#include "cpu/indexing.h"
#include "plan/lower/lower.h"

typedef enum {
    BY_LIST,   /* `index`: a tensor of indices, a mask or none, for each of the first dimensions */
    BY_VECTOR, /* `index_select`: one vector of them, for "dim" */
    BY_ROW,    /* `embedding`: a tensor of them, for the first dimension */
    BY_ELEMENT /* `gather`: one for each element, for "dim" */
} addressing;

/* The chosen elements of a table. Each view has their shape. */
typedef struct {
    view table; /* with stride 0 where the indices lead */
    view indices[CPU_MAX_INDICES];
    cpu_indexing how;
} selection;

static inline bool is_mask(const view *v)
{
    return v->buffer != NULL && (v->dtype == TCH_BOOL || v->dtype == TCH_UINT8);
}

/* The variant is the addressing. False if the call's indices do not fit the table, or if one is a
 * mask that is no constant. */
bool select_from(const lowering *l, view table, selection *chosen);

/* `values` has the selection's shape. GENERAL_CAST replaces what is in the table. */
void add_scatter(graph *g, selection chosen, view values, general_function combining);

#endif
