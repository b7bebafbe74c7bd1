#include "nn/kernels/tile.h"

#include "nn/panel.h"

enum {
    TILE_HEIGHT = 6 /* two vectors for each row, and three more, fill AVX2's 16 registers */
};

#if defined(__x86_64__)

/* Keeps the compiler from loading all factors first, which leaves too few registers for the sums.
 */
#define SETTLE(a, b) __asm__ volatile("" : "+x"(a), "+x"(b) : : "memory")

/* With AVX-512, libtorch's own products are twice as wide as these. */
bool tile_is_fastest(void)
{
    return cpu_chosen == CPU_AVX2;
}

tile_panels tile_pack(matrix m, float *workspace)
{
    for (int64_t column = 0; column < m.columns; column += TILE_WIDTH) {
        matrix block = m;
        block.data += column * m.column_stride;
        block.columns = min_int(TILE_WIDTH, m.columns - column);
        panel_pack(block, TILE_WIDTH, workspace + column * m.rows);
    }
    return (tile_panels){workspace, tile_round_up(m.columns), TILE_WIDTH, m.rows * TILE_WIDTH,
                         NULL};
}

#else

#define SETTLE(a, b)

bool tile_is_fastest(void)
{
    return false;
}

tile_panels tile_pack(matrix m, float *workspace)
{
    (void)m;
    return (tile_panels){.data = workspace};
}

#endif

typedef struct {
    matrix a;
    const int64_t *a_starts;
    tile_panels b;
    bool adds;
    float *result;
    int64_t result_step;
} tile_job;

/* Compiled once for each height, and for each way to find the rows of b. */
VECTOR_INLINE void multiply_tile(const tile_job *job, int64_t row, const int height,
                                 const bool is_listed)
{
    const float *a[TILE_HEIGHT];
    vector sums[TILE_HEIGHT][2];
    EACH(i, height) {
        a[i] = job->a.data +
               (job->a_starts != NULL ? job->a_starts[row + i] : (row + i) * job->a.row_stride);
        sums[i][0] = sums[i][1] = vector_of(0);
    }
    const tile_panels panel = job->b;
    const int64_t depth = job->a.columns;
    const int64_t a_step = job->a.column_stride;
    for (int64_t k = 0; k < depth; k++) {
        const vector *b =
            (const vector *)(panel.data + (is_listed ? panel.row_starts[k] : k * panel.row_stride));
        vector left = b[0];
        vector right = b[1];
        EACH(i, height) {
            vector factor = vector_of(a[i][k * a_step]);
            sums[i][0] += factor * left;
            sums[i][1] += factor * right;
            SETTLE(sums[i][0], sums[i][1]);
        }
    }
    float *result = job->result + row * job->result_step;
    const int64_t step = job->result_step;
    const bool adds = job->adds;
    EACH(i, height) {
        vector *to = (vector *)(result + i * step);
        if (adds) {
            sums[i][0] += to[0];
            sums[i][1] += to[1];
        }
        to[0] = sums[i][0];
        to[1] = sums[i][1];
    }
}

VECTOR_INLINE void multiply_panel(const tile_job *job, const bool is_listed)
{
    /* Two tiles of four rows keep the units busier than one of six and one of two. */
    int64_t rows = job->a.rows;
    int64_t row = 0;
    for (; rows - row >= TILE_HEIGHT && rows - row != 8; row += TILE_HEIGHT)
        multiply_tile(job, row, TILE_HEIGHT, is_listed);
    for (; rows - row >= 4; row += 4)
        multiply_tile(job, row, 4, is_listed);
    for (; rows - row >= 2; row += 2)
        multiply_tile(job, row, 2, is_listed);
    if (row < rows)
        multiply_tile(job, row, 1, is_listed);
}

VECTOR_CODE void tile_multiply(matrix a, const int64_t *a_starts, tile_panels b, bool adds,
                               float *result, int64_t result_step)
{
    tile_job job = {a, a_starts, b, adds, result, result_step};
    for (int64_t column = 0; column < b.columns; column += TILE_WIDTH) {
        job.b.data = b.data + column / TILE_WIDTH * b.panel_stride;
        job.result = result + column;
        if (b.row_starts != NULL)
            multiply_panel(&job, true);
        else
            multiply_panel(&job, false);
    }
}
