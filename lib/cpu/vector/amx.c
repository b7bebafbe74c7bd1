/* Slices a block of rows, and then each panel in turn, and multiplies the slices. */
#include "cpu/vector/amx_slices.h"
#include "cpu/vector/tile.h"

enum {
    TWO_TILES = 2 * AMX_ROWS /* rows or columns */
};

typedef struct {
    amx_block block;
    const char *ahead; /* each term of each step fetches the next `fetched` bytes from here */
    int64_t fetched;
    float left_size; /* the greatest so far */
    vector sum_sizes;
} progress;

VECTOR_INLINE int term_count(amx_slices slices)
{
    return slices.left == 1 ? 1 : slices.right == 1 ? 3 : 3 + slices.right;
}

/* Multiplies one or two tiles of rows by two of columns, from the block's `row` and `column` on. */
VECTOR_INLINE void multiply_slices(const amx_slices slices, progress *now, int64_t row,
                                   int64_t column, amx_tile sums[2][2])
{
    /* The slices of each term. It shares one with the last, which stays in its register. */
    static const amx_slices terms[] = {{0, 0}, {2, 0}, {1, 0}, {1, 1}, {0, 1}, {0, 2}};
    const amx_block *b = &now->block;
    const int64_t steps = b->steps, fetched = now->fetched;
    const bool is_tall = b->part.end_row - b->part.first_row - row > AMX_ROWS;
    const amx_tile *left = b->left + row / AMX_ROWS * steps * slices.left;
    const amx_tile *right = b->right + column / LANES * steps * slices.right;
    const char *ahead = now->ahead;
    AMX_REGISTERS;
    AMX_ZERO(0);
    AMX_ZERO(1);
    AMX_ZERO(2);
    AMX_ZERO(3);
    for (int64_t step = 0; step < steps; step++, left += slices.left, right += slices.right) {
        const int count = term_count(slices);
        EACH(i, count) {
            const amx_tile *rows = left + terms[i].left, *columns = right + terms[i].right;
            const bool has_rows = i > 0 && terms[i].left == terms[i - 1].left;
            const bool has_columns = i > 0 && terms[i].right == terms[i - 1].right;
            if (!has_rows)
                AMX_STREAM(4, rows);
            if (!has_columns)
                AMX_LOAD(6, columns);
            AMX_ADD_PRODUCT(0, 4, 6);
            if (!has_columns)
                AMX_LOAD(7, columns + steps * slices.right);
            AMX_ADD_PRODUCT(1, 4, 7);
            for (const char *end = ahead + fetched; ahead < end; ahead += CACHE_LINE)
                __builtin_prefetch(ahead, 0, 2);
            if (!is_tall)
                continue;
            if (!has_rows)
                AMX_STREAM(5, rows + steps * slices.left);
            AMX_ADD_PRODUCT(2, 5, 6);
            AMX_ADD_PRODUCT(3, 5, 7);
        }
    }
    AMX_STORE(&sums[0][0], 0);
    AMX_STORE(&sums[0][1], 1);
    AMX_STORE(&sums[1][0], 2);
    AMX_STORE(&sums[1][1], 3);
    now->ahead = ahead;
}

static void multiply_tiles(progress *now, int64_t row, int64_t column, amx_tile sums[2][2])
{
    const amx_slices slices = amx_slices_of(now->block.job->product);
    if (slices.left == 1)
        multiply_slices((amx_slices){1, 1}, now, row, column, sums);
    else if (slices.right == 1)
        multiply_slices((amx_slices){3, 1}, now, row, column, sums);
    else if (slices.right == 2)
        multiply_slices((amx_slices){3, 2}, now, row, column, sums);
    else
        multiply_slices((amx_slices){3, 3}, now, row, column, sums);
}

/* Returns the greatest sizes of the sums. */
static vector store_sums(const amx_block *b, bool is_last, amx_tile sums[2][2], int64_t row,
                         int64_t column)
{
    const cpu_product *p = b->job->product;
    const int64_t rows = min_int(TWO_TILES, b->part.end_row - row);
    const int64_t columns = min_int(TWO_TILES, b->part.end_column - column);
    const bool adds_to_out = b->first_step > 0 || p->adds_to_out;
    const float *bias = b->job->bias, *residual = is_last ? b->job->residual : NULL;
    const int64_t out_stride = p->out_stride, residual_stride = p->residual_stride;
    float low = -INFINITY, high = INFINITY;
    if (is_last)
        cpu_function_bounds(p->activation, &low, &high);
    vector sizes = {0};
    float *out = b->job->out + row * out_stride + column;
    for (int64_t r = 0; r < rows; r++, out += out_stride) {
        FOR_EACH_VECTOR(i, count, columns, {
            vector sum = sums[r / AMX_ROWS][i / LANES].rows[r % AMX_ROWS];
            sizes = greater_sizes(sizes, sum);
            if (adds_to_out)
                sum += vector_load(out + i, count);
            else if (bias != NULL)
                sum += vector_load(bias + column + i, count);
            if (residual != NULL)
                sum += vector_load(residual + (row + r) * residual_stride + column + i, count);
            vector_store(out + i, vector_clamp(sum, low, high), count);
            __builtin_prefetch(out + i + TWO_TILES, 1, 2);
        });
    }
    return sizes;
}

/* While the rows go over one panel, they fetch the next. */
static void multiply_panel(progress *now)
{
    const amx_block *b = &now->block;
    const cpu_product *p = b->job->product;
    const int64_t rows = b->part.end_row - b->part.first_row;
    const int64_t columns = b->part.end_column - b->part.first_column;
    const bool is_last = b->first_step + b->steps == amx_steps(p);
    amx_slice_weights(b);
    now->ahead = (const char *)(amx_weights_at(b, b->first_step) + p->panel_stride);
    now->fetched = divide_up(p->panel_stride * (int64_t)sizeof(float) / amx_steps(p),
                             2 * divide_up(rows, TWO_TILES) * term_count(amx_slices_of(p)));
    for (int64_t column = 0; column < columns; column += TWO_TILES) {
        for (int64_t row = 0; row < rows; row += TWO_TILES) {
            amx_tile sums[2][2];
            multiply_tiles(now, row, column, sums);
            const vector sizes = store_sums(b, is_last, sums, b->part.first_row + row,
                                            b->part.first_column + column);
            now->sum_sizes = greater_sizes(now->sum_sizes, sizes);
        }
    }
    float low = 0, high = 0;
    float *out = b->job->out + b->part.first_row * p->out_stride + b->part.first_column;
    if (is_last && !cpu_function_bounds(p->activation, &low, &high))
        VARIANT(activate_rows)(&p->activation, out, rows, columns, p->out_stride);
}

/* The block's columns count through its job and the next ones. */
static void multiply_block(progress *now, amx_block whole)
{
    now->left_size = fmaxf(now->left_size, amx_slice_rows(&whole));
    amx_block *b = &now->block;
    for (*b = whole; b->job != NULL; b->job = b->job->next) {
        const product_part share = take_share(b->job, PANEL_WIDTH, &whole.part);
        for (b->part = share; b->part.first_column < share.end_column;
             b->part.first_column += PANEL_WIDTH) {
            b->part.end_column = min_int(b->part.first_column + PANEL_WIDTH, share.end_column);
            multiply_panel(now);
        }
    }
}

/* Within these sizes, what AMX takes for zero lies far below the last bit of the greatest sum. */
static bool had_usual_sizes(const progress *now)
{
    const float least = 0x1p-50F, most = 0x1p50F, left = now->left_size;
    return !isnan(vector_sum(0 * now->sum_sizes)) &&
           (left == 0 || (left > least && left < most && vector_greatest(now->sum_sizes) > least));
}

bool amx_multiply(const product_job *job, product_part part)
{
    const cpu_product *p = job->product;
    const int64_t steps = amx_steps(p), block_steps = amx_block_steps(p);
    const int64_t rows = TWO_TILES * even_piece(divide_up(part.end_row - part.first_row, TWO_TILES),
                                                AMX_BLOCK_ROWS / TWO_TILES);
    amx_block b = {job, part, .right = job->workspace};
    b.left = b.right + PANEL_VECTORS * block_steps * amx_slices_of(p).right;
    progress now = {0};
    amx_begin();
    for (; b.part.first_row < part.end_row; b.part.first_row += rows) {
        b.part.end_row = min_int(b.part.first_row + rows, part.end_row);
        for (b.first_step = 0; b.first_step < steps; b.first_step += block_steps) {
            b.steps = min_int(block_steps, steps - b.first_step);
            multiply_block(&now, b);
        }
    }
    amx_end();
    return had_usual_sizes(&now);
}

bool amx_is_allowed(void)
{
    static atomic_int answer;
    if (answer == 0)
        answer = amx_ask_for_registers() ? 1 : -1;
    return answer > 0;
}
