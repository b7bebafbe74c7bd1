#include "cpu/amx.h"

enum {
    FEWEST_COLUMNS = 64,
    LEAST_DEPTH = 64
};

/* With fewer, slicing the weights costs more than AMX saves. */
static int64_t fewest_rows(const cpu_product *p)
{
    static const int64_t rows[] = {
        [PRODUCT_FLOATS] = 64, [PRODUCT_LISTED] = INT64_MAX, [PRODUCT_WIDENED] = 12,
        [PRODUCT_HALVES] = 24, [PRODUCT_PAIRS] = 6,          [PRODUCT_INT8] = 44,
        [PRODUCT_INT4] = 44};
    return p->format >= PRODUCT_INT8 && !p->rounds_left ? INT64_MAX : rows[p->format];
}

bool amx_gains(const cpu_product *p)
{
    if (cpu_chosen != CPU_AMX || p->groups != 1 || p->rows < fewest_rows(p))
        return false;
    const int64_t depth = p->run_count * amx_run_numbers(p);
    return p->columns >= FEWEST_COLUMNS && depth >= LEAST_DEPTH &&
           4 * depth >= 3 * AMX_DEPTH * amx_steps(p) && amx_is_allowed();
}

size_t amx_worker_bytes(const cpu_product *p)
{
    const amx_slices slices = amx_slices_of(p);
    const int64_t rows = min_int(divide_up(p->rows, AMX_ROWS) * AMX_ROWS, AMX_BLOCK_ROWS);
    return (size_t)((product_panel_width() * slices.right + rows * slices.left) *
                    amx_block_steps(p) * CACHE_LINE);
}

#if !defined(__x86_64__)
bool amx_is_allowed(void)
{
    return false;
}

bool amx_multiply(const product_job *job, product_part part)
{
    (void)job, (void)part;
    return false;
}
#endif
