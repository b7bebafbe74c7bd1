#include "cpu/unpacked.h"

#include "cpu/matvec.h"

bool right_is_packed(product_matrix matrix, int64_t rows)
{
    const int64_t rows_worth_packing = 3;
    return rows >= rows_worth_packing || (matrix.depth_stride != 1 && matrix.column_stride != 1);
}

int64_t right_workspace(product_matrix matrix, int64_t rows)
{
    return right_is_packed(matrix, rows)
               ? workspace_for(matrix.depth * product_padded(matrix.columns))
               : 0;
}

static void pack_panels(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const right_operand *right = data;
    int64_t width = product_panel_width();
    product_matrix part = right->matrix;
    part.data += begin * width * part.column_stride;
    part.columns = min_int(end * width, part.columns) - begin * width;
    product_pack(PRODUCT_FLOATS, part, (float *)right->panels + begin * width * part.depth,
                 width * part.depth);
}

right_operand right_prepare(const cpu_thread_pool *thread_pool, product_matrix matrix, int64_t rows,
                            float *workspace)
{
    right_operand right = {matrix, right_is_packed(matrix, rows) ? workspace : NULL};
    int64_t width = product_panel_width();
    if (right.panels != NULL)
        cpu_run(thread_pool, divide_up(matrix.columns, width), 2 * width * matrix.depth,
                pack_panels, &right);
    return right;
}

void right_multiply(const cpu_thread_pool *thread_pool, const right_operand *right,
                    left_operand left)
{
    const product_matrix *m = &right->matrix;
    if (right->panels != NULL) {
        cpu_product p = product_of(PRODUCT_FLOATS, left.rows, left.depth, left.columns,
                                   left.left_stride, left.out_stride);
        p.panel_stride = m->depth * product_panel_width();
        product_run(thread_pool,
                    &(product_job){.product = &p, left.left, right->panels, .out = left.out});
        return;
    }
    cpu_matvec matvec = {left.depth, left.columns, m->depth_stride, m->column_stride};
    for (int64_t row = 0; row < left.rows; row++)
        cpu_matvec_run(thread_pool, &matvec, left.left + row * left.left_stride, m->data, NULL,
                       left.out + row * left.out_stride);
}
