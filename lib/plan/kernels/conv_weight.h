/* The weight of a conv_kernel, whatever its dtype, on its way into the store. */
#ifndef PLAN_KERNELS_CONV_WEIGHT_H
#define PLAN_KERNELS_CONV_WEIGHT_H

#include "plan/kernels/kernels.h"

/* Chooses the method and how to keep the weight, by its dtype and the graph's precision, and packs
 * it. The node's settings begin with a conv_settings. */
void conv_weight_prepare(graph *g, graph_node *n, bool follows_relu);

#endif
