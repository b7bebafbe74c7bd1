/* A function of two small row-major operands whose shapes broadcast. */
#ifndef OPS_BROADCAST_H
#define OPS_BROADCAST_H

#include "base/view.h"
#include "bridge/shortcut.h"
#include "cpu/elementwise.h"

enum {
    BROADCAST_LOOPS = 3
};

/* Neighbouring dimensions in which the same operands repeat form one loop. */
typedef struct {
    tch_ints shape; /* of the result; it may point into this struct */
    int64_t sizes[VIEW_MAX_RANK];
    struct {
        int64_t count, strides[2];
    } loops[BROADCAST_LOOPS]; /* the innermost first */
} broadcast_loops;

/* False if the shapes clash, the result has more than `most` elements, or libtorch is quicker. */
bool broadcast_prepare(broadcast_loops *over, const bridge_floats *operands[2], int64_t most);

void broadcast_apply(const broadcast_loops *over, const cpu_function *f,
                     const bridge_floats *operands[2], float *out);

#endif
