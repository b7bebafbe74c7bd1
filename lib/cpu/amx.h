/* The product on Intel's Advanced Matrix Extensions (AMX), which multiply tiles of bfloat16.
 *
 * A float is the exact sum of three bfloat16 slices. Six of the nine products of two floats' slices
 * reach float32's last bit, and AMX makes those in less time than vectors take for one. Narrower
 * numbers need fewer slices. The panels are the usual ones: both operands are sliced as they come.
 *
 * AMX takes subnormal numbers for zero, and an infinity has no slices. So a product that meets an
 * extreme size, or a NaN, is left to the usual tiles. */
#ifndef CPU_AMX_H
#define CPU_AMX_H

#include "cpu/product.h"

enum {
    AMX_ROWS = 16, /* of a tile, whose rows are each a cache line */
    AMX_DEPTH = 2 * AMX_ROWS,
    /* The slices of a block fit the second-level cache. */
    AMX_BLOCK_ROWS = 16 * AMX_ROWS,
    AMX_BLOCK_TILES = 48 /* along the depth */
};

/* How many slices each number of the two operands has. */
typedef struct {
    int left, right;
} amx_slices;

/* Activations that may be rounded to int8 are rounded to bfloat16 instead, as the weights are. */
static inline amx_slices amx_slices_of(const cpu_product *p)
{
    if (p->format == PRODUCT_PAIRS || p->rounds_left)
        return (amx_slices){1, 1};
    return (amx_slices){3, p->format == PRODUCT_WIDENED ? 1 : p->format == PRODUCT_HALVES ? 2 : 3};
}

static inline int64_t amx_run_numbers(const cpu_product *p)
{
    return p->run_length * (product_widens(p->format) || p->format == PRODUCT_PAIRS ? 2 : 1);
}

/* A step is AMX_DEPTH numbers of a run, or what is left of it. */
static inline int64_t amx_steps(const cpu_product *p)
{
    return p->run_count * divide_up(amx_run_numbers(p), AMX_DEPTH);
}

static inline int64_t amx_block_steps(const cpu_product *p)
{
    return even_piece(amx_steps(p), AMX_BLOCK_TILES / amx_slices_of(p).left);
}

/* Whether this CPU has AMX, and a product of this format and shape is faster on it. */
bool amx_gains(const cpu_product *p);

/* Asks Linux for AMX's registers, the first time. It refuses if a signal stack is too small for
 * them, and afterwards refuses such stacks. */
bool amx_is_allowed(void);

/* The workspace: the slices of a panel, and then those of a block of rows. */
size_t amx_worker_bytes(const cpu_product *p);

/* Does a part of a job and of the next ones. If it returns false, that part is spoilt. */
bool amx_multiply(const product_job *job, product_part part);

#endif
