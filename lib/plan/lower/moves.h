/* Recorded buffers whose elements a kernel has put elsewhere. */
#ifndef PLAN_LOWER_MOVES_H
#define PLAN_LOWER_MOVES_H

#include "plan/graph.h"

/* Says that the elements of `recorded` are those of `actual`, which has the same shape. It may be
 * float32 where `recorded` is a half. */
void move_add(graph *g, view recorded, view actual);

/* Sends later readers of `original` to a copy of it, if the copy is whole and stays true. */
void move_share(graph *g, view original, view copy);

/* A view of the elements of `recorded`, wherever they are now. */
view move_follow(graph *g, view recorded);

/* As move_follow, with the recorded strides and dtype. */
view move_follow_exactly(graph *g, view recorded);

/* Finds the elements of `copied` in the tensor that they were copied from, if nothing has written
 * to that since and some strides reach them. */
bool move_find_original(const view *copied, view *found);

#endif
