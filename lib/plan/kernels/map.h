/* The node for a run of elementwise functions, which works on pieces that stay in the cache.
 *
 * Its inputs have the shape of its output and any strides. Its output is float32, and fills a
 * buffer. */
#ifndef PLAN_KERNELS_MAP_H
#define PLAN_KERNELS_MAP_H

#include "cpu/elementwise.h"
#include "plan/graph.h"

enum {
    MAP_MAX_INPUTS = NODE_MAX_OPERANDS - 1,
    MAP_MAX_STEPS = 16,
    MAP_FIRST_RESULT = MAP_MAX_INPUTS /* the operand that stands for the result of step 0 */
};

typedef struct {
    cpu_function function;
    int operand_count;
    int operands[3]; /* each an input, or the result of an earlier step */
} map_step;

typedef struct {
    int step_count;
    map_step steps[MAP_MAX_STEPS];
    struct map_layout *layout;
} map_settings;

extern const node_kernel map_kernel;

/* Whether an input may have this dtype. It is converted to float32. */
bool map_reads(tch_dtype dtype);

#endif
