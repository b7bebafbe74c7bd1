/* One step of a recurrent layer for one sequence, once its products are done. */
#ifndef CPU_CELL_H
#define CPU_CELL_H

#include "cpu/recurrent.h"

typedef struct {
    cpu_cell cell;
    int64_t hidden;
    const float *from_input, *from_state; /* each gate's share */
    float *h, *c;                         /* both are updated */
    float *out;
} cell_step;

typedef void cell_updater(const cell_step *stride);
CPU_DECLARE(cell_updater, update_cell);

#endif
