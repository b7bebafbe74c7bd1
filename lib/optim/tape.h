/* An optimizer's step, made so that a CUDA graph can repeat it.
 *
 * A graph keeps the numbers that its kernels were given. So each that changes (a learning rate, a
 * bias correction) lies in a cell on the GPU, and the tape remembers how to refill it. */
#ifndef OPTIM_TAPE_H
#define OPTIM_TAPE_H

#include "optim/update.h"

typedef struct {
    update_formula *formula;
    size_t slot;
    tch_tensor *tensor;
    double value; /* the number that the tensor holds */
} tape_cell;

typedef struct {
    bool is_stepped;
    size_t leader;         /* the slot whose cells it shares */
    tch_tensor *grad;      /* the gradient that the graph writes */
    optimizer_slot before; /* the capture; it holds no references */
} tape_slot;

/* All zeros is a tape that records nothing. A step with it runs at once, but on the same kernels
 * as a replay, and so gives the same bits. */
struct update_tape {
    tch_tensor *narrow, *wide; /* the cells' memory, in float32 and float64 */
    tape_cell *cells;
    tape_slot *slots;
    size_t cell_count, slot_count;
};

/* Before a capture, whose own memory a replay overwrites. */
bool tape_begin(tch_scope *local, update_tape *tape, const tch_optimizer *o, bridge_device device);

/* `tape` may be NULL. */
void tape_note_slot(update_tape *tape, size_t slot, size_t leader);

/* After a capture, even one that failed. It trained nothing, so this undoes what it counted and
 * made. False unless the tape can be replayed. */
bool tape_end(tch_scope *local, update_tape *tape, tch_optimizer *o);

/* Whether the parameters that share cells have still taken equally many steps. */
bool tape_fits(const update_tape *tape, const tch_optimizer *o);

/* Before and after each replay. */
bool tape_fill_cells(tch_scope *local, update_tape *tape, const tch_optimizer *o);
void tape_count_step(tch_scope *local, const update_tape *tape, tch_optimizer *o);

/* Leaves it all zeros. */
void tape_clear(update_tape *tape);

#endif
