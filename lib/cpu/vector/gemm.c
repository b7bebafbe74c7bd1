/* Walks over the blocks of a part of a GEMM, and packs each as it comes. */
#include "cpu/gemm.h"

#include "cpu/amx.h"
#include "cpu/unpacked.h"
#include "cpu/vector/skip_zeros.h"

enum {
    SPARSE_ROWS = 256,
    FEWEST_TO_FETCH = 1 << 18 /* elements of the right operand; fewer are in a cache already */
};

bool VARIANT(gains_by_skipping)(const cpu_gemm *gemm, double density)
{
    /* Costs are in the time of a multiply-add of one vector, for each element on the left. */
    const double least_strip = 8; /* in a narrower strip, each sum waits for the one before */
    const double to_start_a_row = 50, to_scan = 0.2;
    const int64_t panels = divide_up(gemm->right.columns, PANEL_WIDTH);
    const double strips = (double)divide_up(panels, STRIP_PANELS);
    const double loads = fmax((double)(panels * PANEL_VECTORS) + strips, least_strip * strips);
    const double depth = (double)min_int(gemm->right.rows, STRIP_DEPTH);
    return density * loads + strips * to_start_a_row / depth + to_scan <
           (double)divide_up(gemm->right.columns, LANES);
}

static cpu_matrix block_of(cpu_matrix m, int64_t row, int64_t column, int64_t rows, int64_t columns)
{
    return (cpu_matrix){m.data + row * m.row_stride + column * m.column_stride, rows, columns,
                        m.row_stride, m.column_stride};
}

/* The block itself if its rows have no gaps, and else a copy. */
static cpu_matrix in_rows(cpu_matrix m, float *workspace)
{
    if (m.column_stride == 1)
        return m;
    const int64_t stride = odd_stride_for(m.columns);
    transpose_block(m.data, m.column_stride, workspace, stride, m.rows, m.columns);
    return (cpu_matrix){workspace, m.rows, m.columns, stride, 1};
}

typedef struct {
    const cpu_gemm *gemm;
    product_part part; /* narrowed to the rows of the block */
    int64_t depth, most_panels, panel_stride;
    float *panels;
    void *slices; /* NULL if AMX is not used */
    cpu_matrix left;
    uint64_t masks[SPARSE_ROWS];
} walk;

/* The columns that are left are cut into blocks of about the same width. */
static cpu_matrix right_block(const walk *w, int64_t k, int64_t column)
{
    const int64_t left = w->part.end_column - column;
    const int64_t width = even_piece(divide_up(left, PANEL_WIDTH), w->most_panels) * PANEL_WIDTH;
    return block_of(w->gemm->right, k, column, min_int(w->depth, w->gemm->right.rows - k),
                    min_int(width, left));
}

static upcoming_runs block_after(const walk *w, int64_t k, int64_t end_column)
{
    const cpu_matrix right = w->gemm->right;
    const bool wraps = end_column == w->part.end_column;
    if (right.rows * right.columns < FEWEST_TO_FETCH || (wraps && k + w->depth >= right.rows))
        return (upcoming_runs){0};
    cpu_matrix next =
        wraps ? right_block(w, k + w->depth, w->part.first_column) : right_block(w, k, end_column);
    next = next.column_stride == 1 ? next : cpu_transposed(next);
    return (upcoming_runs){next.data, next.rows, next.columns, next.row_stride};
}

static bool has_finite_panels(const walk *w, cpu_matrix right)
{
    bool is_finite = true;
    for (int64_t i = 0; i * PANEL_WIDTH < right.columns; i++)
        is_finite &= VARIANT(all_finite)(w->panels + i * w->panel_stride, right.rows * PANEL_WIDTH);
    return is_finite;
}

/* False if AMX has spoilt it. */
static bool multiply_block(const walk *w, cpu_matrix right, int64_t k, int64_t column)
{
    const cpu_gemm *g = w->gemm;
    const cpu_matrix left = w->left;
    const int64_t stride = g->right.columns;
    const float *bias = g->bias != NULL ? g->bias + column : NULL;
    float *out = g->out + w->part.first_row * stride + column;
    const cpu_function activation =
        k + right.rows == g->right.rows ? g->activation : (cpu_function){CPU_IDENTITY, 0, 0};
    const product_matrix unpacked = {right.data, right.rows, right.columns, right.row_stride,
                                     right.column_stride};
    VARIANT(pack_panels)(unpacked, w->panels, w->panel_stride);
    if (g->skips_zeros && has_finite_panels(w, right)) {
        const strip s = {.rows = left.rows,
                         .blocks = 1,
                         .columns = right.columns,
                         .left = left.data,
                         .right = w->panels,
                         .start = k > 0 ? out : bias,
                         .masks = w->masks,
                         .out = out,
                         .left_stride = left.row_stride,
                         .panel_stride = w->panel_stride,
                         .start_stride = k > 0 ? stride : 0,
                         .out_stride = stride,
                         .mask_stride = 1,
                         .ahead = block_after(w, k, column + right.columns)};
        VARIANT(multiply_strip_skipping_zeros)(&s);
        if (activation.kind != CPU_IDENTITY)
            VARIANT(activate_rows)(&activation, out, left.rows, right.columns, stride);
        return true;
    }
    cpu_product p =
        product_of(PRODUCT_FLOATS, left.rows, right.rows, right.columns, left.row_stride, stride);
    p.panel_stride = w->panel_stride;
    p.activation = activation;
    p.adds_to_out = k > 0;
    const product_job job = {&p, left.data, w->panels, bias, .out = out, .workspace = w->slices};
    if (w->slices != NULL)
        return amx_multiply(&job, (product_part){0, 0, left.rows, 0, right.columns});
    product_run_alone(&job);
    return true;
}

static bool walk_blocks(const cpu_gemm *g, product_part part, float *workspace, void *slices)
{
    const int64_t depth = g->right.rows;
    const int64_t rows = part.end_row - part.first_row;
    const int64_t height = g->skips_zeros               ? even_piece(rows, SPARSE_ROWS)
                           : g->left.column_stride == 1 ? rows
                           : slices != NULL             ? min_int(rows, AMX_BLOCK_ROWS)
                                                        : even_piece(rows, GEMM_ROWS);
    walk w;
    w.gemm = g;
    w.part = part;
    w.panels = workspace;
    w.slices = slices;
    const int64_t unit = slices != NULL ? AMX_DEPTH : LANES;
    w.depth =
        g->skips_zeros ? STRIP_DEPTH : even_piece(divide_up(depth, unit), GEMM_DEPTH / unit) * unit;
    w.panel_stride = g->skips_zeros ? STRIP_PANEL_STRIDE : w.depth * PANEL_WIDTH;
    w.most_panels = g->skips_zeros ? STRIP_PANELS : GEMM_PANEL_FLOATS / w.panel_stride;
    for (; w.part.first_row < part.end_row; w.part.first_row += height) {
        for (int64_t k = 0; k < depth; k += w.depth) {
            w.left = in_rows(block_of(g->left, w.part.first_row, k,
                                      min_int(height, part.end_row - w.part.first_row),
                                      min_int(w.depth, depth - k)),
                             workspace + GEMM_PANEL_FLOATS);
            for (int64_t row = 0; g->skips_zeros && row < w.left.rows; row++)
                w.masks[row] = find_nonzeros(w.left.data + row * w.left.row_stride, w.left.columns);
            for (int64_t column = part.first_column; column < part.end_column;) {
                const cpu_matrix right = right_block(&w, k, column);
                if (!multiply_block(&w, right, k, column))
                    return false;
                column += right.columns;
            }
        }
    }
    return true;
}

void VARIANT(multiply_blocks)(const cpu_gemm *g, product_part part, float *workspace)
{
    float *panels = workspace + g->amx_bytes / sizeof *workspace;
    if (g->amx_bytes == 0 || !walk_blocks(g, part, panels, workspace))
        walk_blocks(g, part, panels, NULL);
}
