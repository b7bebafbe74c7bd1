/* Recorded buffers whose elements a kernel has put elsewhere. */
#ifndef PLAN_LOWER_MOVES_H
#define PLAN_LOWER_MOVES_H

#include "plan/graph.h"

/* Says that the elements of `recorded` are those of `actual`, which has the same shape. */
void move_add(graph *g, view recorded, view actual);

/* A view of the elements of `recorded`, wherever they are now. */
view move_follow(graph *g, view recorded);

/* As move_follow, with the recorded strides. */
view move_follow_exactly(graph *g, view recorded);

/* Finds the elements of `copied` in the tensor that they were copied from, if nothing has written
 * to that since and some strides reach them. */
bool move_find_original(const view *copied, view *found);

#endif
