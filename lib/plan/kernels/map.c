#include "plan/kernels/map.h"

#include "cpu/halves.h"
#include "plan/frame.h"

enum {
    PIECE = 512,   /* elements */
    LONG_ROW = 128 /* from here on, a piece is not made of several rows */
};

/* The output as rows, with as few dimensions as the inputs allow. */
typedef struct map_layout {
    int64_t width, rows;
    int64_t piece_width, piece_rows, pieces_per_row;
    bool is_direct[MAP_MAX_INPUTS]; /* a piece of it can be used where it lies */
    view inputs[];
} map_layout;

bool map_reads(tch_dtype dtype)
{
    return dtype == TCH_FLOAT32 || dtype == TCH_BOOL || dtype == TCH_UINT8 || dtype == TCH_INT32 ||
           dtype == TCH_INT64 || is_half(dtype);
}

static void prepare(graph *g, graph_node *n)
{
    map_layout *l = ((map_settings *)n->settings)->layout =
        graph_allocate(g, 1, sizeof *l + n->input_count * sizeof(view));
    if (l == NULL)
        return;
    const dim_order order = order_of(node_output(n));
    for (size_t i = 0; i < n->input_count; i++)
        l->inputs[i] = view_at_least_1d(view_permute(n->views[i], order));
    for (int dim = l->inputs[0].rank - 2; dim >= 0; dim--)
        views_merge(l->inputs, n->input_count, dim);
    l->width = view_last_size(&l->inputs[0]);
    l->rows = view_count(node_output(n)) / l->width;
    l->pieces_per_row = divide_up(l->width, PIECE);
    l->piece_width = min_int(l->width, PIECE);
    l->piece_rows = l->width < LONG_ROW ? min_int(PIECE / l->width, l->rows) : 1;
    for (size_t i = 0; i < n->input_count; i++) {
        const view *v = &l->inputs[i];
        bool is_one_number = true;
        for (int d = 0; d < v->rank; d++)
            is_one_number &= v->strides[d] == 0;
        l->is_direct[i] =
            v->dtype == TCH_FLOAT32 && v->strides[v->rank - 1] <= 1 &&
            (l->piece_rows == 1 || is_one_number || view_is_packed(v, order_row_major()));
    }
    n->workspace = (size_t)g->workers * (MAP_MAX_INPUTS + MAP_MAX_STEPS) * PIECE * sizeof(float);
}

static int64_t row_offset(const view *v, int64_t row)
{
    return cpu_row_offset(v->shape, v->strides, v->rank, row);
}

/* Masks are common enough to be vectorized. */
FOR_EACH_CPU
static void convert_bytes(const uint8_t *in, float *out, int64_t count)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        out[i] = in[i];
}

static void convert(const void *data, tch_dtype dtype, int64_t offset, int64_t step, float *out,
                    int64_t count)
{
#define CONVERT(type)                   \
    for (int64_t i = 0; i < count; i++) \
    out[i] = (float)((const type *)data)[offset + i * step]
    if (dtype == TCH_FLOAT32 && step == 1)
        memcpy(out, (const float *)data + offset, (size_t)count * sizeof *out);
    else if (dtype == TCH_FLOAT32)
        CONVERT(float);
    else if (is_half(dtype))
        cpu_widen(float_type_of(dtype), (const uint16_t *)data + offset, step, out, count);
    else if (dtype == TCH_INT64)
        CONVERT(int64_t);
    else if (dtype == TCH_INT32)
        CONVERT(int32_t);
    else if (step == 1)
        convert_bytes((const uint8_t *)data + offset, out, count);
    else
        CONVERT(uint8_t);
#undef CONVERT
}

typedef struct {
    int64_t row, rows, column, width;
} piece;

static cpu_operand fetch(const map_layout *l, size_t input, const void *data, piece p,
                         float *workspace)
{
    const view *v = &l->inputs[input];
    int64_t step = v->strides[v->rank - 1];
    if (l->is_direct[input])
        return (cpu_operand){(const float *)data + row_offset(v, p.row) + p.column * step, step};
    for (int64_t r = 0; r < p.rows; r++)
        convert(data, v->dtype, row_offset(v, p.row + r) + p.column * step, step,
                workspace + r * p.width, p.width);
    return (cpu_operand){workspace, 1};
}

typedef struct {
    const graph_node *node;
    void *const *operands;
    float (*workspace)[MAP_MAX_INPUTS + MAP_MAX_STEPS][PIECE];
} map_job;

static void do_piece(const map_job *job, piece p, float (*workspace)[PIECE])
{
    const map_settings *map = job->node->settings;
    size_t input_count = job->node->input_count;
    cpu_operand values[MAP_MAX_INPUTS + MAP_MAX_STEPS];
    for (size_t i = 0; i < input_count; i++)
        values[i] = fetch(map->layout, i, job->operands[i], p, workspace[i]);
    for (int i = 0; i < map->step_count; i++) {
        const map_step *step = &map->steps[i];
        cpu_operand operands[3];
        for (int k = 0; k < step->operand_count; k++)
            operands[k] = values[step->operands[k]];
        float *out = i + 1 < map->step_count ? workspace[MAP_FIRST_RESULT + i]
                                             : (float *)job->operands[input_count] +
                                                   p.row * map->layout->width + p.column;
        cpu_apply(step->function, operands, out, p.rows * p.width);
        values[MAP_FIRST_RESULT + i] = (cpu_operand){out, 1};
    }
}

static void work(const void *data, int64_t begin, int64_t end, int worker)
{
    const map_job *job = data;
    const map_layout *l = ((const map_settings *)job->node->settings)->layout;
    for (int64_t i = begin; i < end; i++) {
        piece p = {.row = i / l->pieces_per_row * l->piece_rows,
                   .column = i % l->pieces_per_row * l->piece_width};
        p.rows = min_int(l->piece_rows, l->rows - p.row);
        p.width = min_int(l->piece_width, l->width - p.column);
        do_piece(job, p, job->workspace[worker]);
    }
}

static bool run(const run_frame *frame, const graph_node *n, void *const *operands)
{
    const map_settings *map = n->settings;
    const map_layout *l = map->layout;
    const int64_t cost_of_a_step = 4;
    cpu_run(&frame->team.thread_pool, divide_up(l->rows, l->piece_rows) * l->pieces_per_row,
            l->piece_rows * l->piece_width * map->step_count * cost_of_a_step, work,
            &(map_job){n, operands, frame->team.thread_pool.workspace});
    return true;
}

const node_kernel map_kernel = {"elementwise", prepare, run};
