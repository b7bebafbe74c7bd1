#include "cpu/planar_winograd.h"

#include "cpu/copy.h"
#include "cpu/unpacked.h"

enum {
    TAPS = 9,
    FEWEST_CHANNELS = 32,
    FEWEST_TILES = 32, /* with fewer, transforming the weights costs more than is saved */
    SUMMED_TILES = 128,
    MOST_PIECE_ROWS = 6 * TILE_ROWS
};

static int64_t tiles_of(const cpu_planar_conv *c)
{
    return divide_up(cpu_planar_conv_out(c, 0), GRADIENT_TILE) *
           divide_up(cpu_planar_conv_out(c, 1), GRADIENT_TILE);
}

/* The convolution of as many examples as are turned at once. */
static cpu_conv conv_of(const cpu_planar_conv *c, int workers)
{
    cpu_conv conv = {.window = {even_piece(c->batch, divide_up(SUMMED_TILES, tiles_of(c))),
                                {c->in[0], c->in[1]},
                                {cpu_planar_conv_out(c, 0), cpu_planar_conv_out(c, 1)},
                                {3, 3},
                                {1, 1},
                                {c->padding[0], c->padding[1]},
                                {1, 1}},
                     .in_channels = c->in_channels,
                     .out_channels = c->out_channels,
                     .groups = 1,
                     .in_stride = c->in_channels,
                     .out_stride = c->out_channels};
    cpu_conv_prepare(&conv, workers);
    return conv;
}

bool cpu_planar_winograd_suits(const cpu_planar_conv *conv)
{
    return conv->kernel[0] == 3 && conv->kernel[1] == 3 &&
           min_int(conv->in_channels, conv->out_channels) >= FEWEST_CHANNELS &&
           conv->batch * tiles_of(conv) >= FEWEST_TILES && conv_of(conv, 1).winograd_tile > 0;
}

static int64_t in_area(const cpu_conv *c)
{
    return c->window.in[0] * c->window.in[1];
}

static int64_t out_area(const cpu_conv *c)
{
    return c->window.out[0] * c->window.out[1];
}

/* Transposes the matrix of each example. */
static void transpose_all(const cpu_thread_pool *thread_pool, int64_t examples, int64_t rows,
                          int64_t columns, const float *from, float *to)
{
    cpu_copy copy = {3,
                     sizeof *to,
                     {examples, rows, columns},
                     {rows * columns, columns, 1},
                     {rows * columns, 1, rows}};
    cpu_copy_prepare(&copy);
    cpu_copy_run(thread_pool, &copy, from, to);
}

/* Hands out the workspace in turn. With no base, it only counts. */
typedef struct {
    float *base;
    int64_t used;
} layout;

static float *take(layout *l, int64_t floats)
{
    float *start = l->base != NULL ? l->base + l->used : NULL;
    l->used += workspace_for(floats);
    return start;
}

typedef struct {
    float *in, *out;
} turned_examples;

static turned_examples take_examples(layout *l, const cpu_conv *c)
{
    float *in = take(l, c->window.batch * in_area(c) * c->in_channels);
    return (turned_examples){in, take(l, c->window.batch * out_area(c) * c->out_channels)};
}

/* ---- The output, and the input's gradient ---- */

/* Returns the place of the packed weights. conv.h uses the start of the workspace. */
static float *lay_out_conv(layout *l, const cpu_conv *c, turned_examples *turned)
{
    take(l, (int64_t)(c->workspace_bytes / sizeof(float)));
    *turned = take_examples(l, c);
    return take(l, (int64_t)(c->packed_bytes / sizeof(float)));
}

static void convolve(const cpu_thread_pool *thread_pool, const cpu_planar_conv *whole,
                     const float *in, const float *weight, const int64_t strides[4],
                     const float *bias, float *out)
{
    const cpu_conv c = conv_of(whole, thread_pool->workers);
    const int64_t examples = c.window.batch;
    turned_examples turned;
    float *packed = lay_out_conv(&(layout){thread_pool->workspace, 0}, &c, &turned);
    cpu_conv_pack(&c, weight, strides, bias, packed);
    for (int64_t next = 0; next < whole->batch; next += examples) {
        /* The last examples overlap those before, so that one prepared convolution serves all. */
        const int64_t first = min_int(next, whole->batch - examples);
        transpose_all(thread_pool, examples, c.in_channels, in_area(&c),
                      in + first * c.in_channels * in_area(&c), turned.in);
        cpu_conv_run(thread_pool, &c, packed, turned.in, NULL, turned.out);
        transpose_all(thread_pool, examples, out_area(&c), c.out_channels, turned.out,
                      out + first * c.out_channels * out_area(&c));
    }
}

void cpu_planar_winograd_run(const cpu_thread_pool *thread_pool, const cpu_planar_conv *conv,
                             const float *in, const float *weight, const float *bias, float *out)
{
    convolve(thread_pool, conv, in, weight, (int64_t[]){conv->in_channels * TAPS, TAPS, 3, 1}, bias,
             out);
}

void cpu_planar_winograd_backward_input(const cpu_thread_pool *thread_pool,
                                        const cpu_planar_conv *conv, const float *weight,
                                        const float *out_grad, float *in_grad)
{
    const cpu_planar_conv backwards = cpu_planar_conv_backwards(conv);
    convolve(thread_pool, &backwards, out_grad, weight + TAPS - 1,
             (int64_t[]){TAPS, conv->in_channels * TAPS, -3, -1}, NULL, in_grad);
}

/* ---- The weight's gradient ---- */

/* Each worker has a piece's inputs, transposed, and then its products. */
static int64_t left_floats(void)
{
    return MOST_PIECE_ROWS * odd_stride_for(SUMMED_TILES);
}

static int64_t product_floats(void)
{
    return odd_stride_for(MOST_PIECE_ROWS * product_panel_width());
}

static int64_t worker_floats(void)
{
    return GRADIENT_POINTS * (left_floats() + product_floats());
}

static gradient_block lay_out_gradient(layout *l, const conv_job *job, int workers,
                                       turned_examples *turned)
{
    const cpu_conv *c = job->conv;
    const int64_t width = product_panel_width(), columns = product_padded(c->out_channels);
    gradient_block g = {.block = {job, .shape = winograd_shape_for(c, GRADIENT_TILE)},
                        .point_stride = odd_stride_for(SUMMED_TILES * width),
                        .piece_rows =
                            even_piece(divide_up(c->in_channels, workers), MOST_PIECE_ROWS)};
    *turned = take_examples(l, c);
    g.out_grad = turned->out;
    g.block.inputs = take(l, (int64_t)SUMMED_TILES * GRADIENT_POINTS * g.block.shape.in_stride);
    g.panels = take(l, columns / width * GRADIENT_POINTS * g.point_stride);
    g.sums = take(l, TAPS * c->in_channels * columns);
    g.workspace = take(l, workers * worker_floats());
    winograd_weigh_taps(GRADIENT_TILE, g.factors);
    return g;
}

static void sum_pieces(const void *data, int64_t begin, int64_t end, int worker)
{
    const gradient_block *g = data;
    const cpu_conv *c = g->block.job->conv;
    const int64_t width = product_panel_width(), columns = product_padded(c->out_channels);
    const int64_t in_stride = g->block.shape.in_stride, left_stride = odd_stride_for(SUMMED_TILES);
    float *left = g->workspace + worker * worker_floats();
    float *products = left + GRADIENT_POINTS * left_floats();
    for (int64_t piece = begin; piece < end; piece++) {
        const int64_t first = piece * g->piece_rows;
        const int64_t rows = min_int(g->piece_rows, c->in_channels - first);
        for (int64_t point = 0; point < GRADIENT_POINTS; point++)
            transpose_block(g->block.inputs + point * in_stride + first,
                            GRADIENT_POINTS * in_stride, left + point * left_floats(), left_stride,
                            rows, g->tiles);
        cpu_product p = product_of(PRODUCT_FLOATS, rows, g->tiles, width, left_stride, width);
        p.groups = GRADIENT_POINTS;
        p.left_group_stride = left_floats();
        p.panel_group_stride = g->point_stride;
        p.out_group_stride = product_floats();
        for (int64_t column = 0; column < columns; column += width) {
            const float *panels = g->panels + column / width * GRADIENT_POINTS * g->point_stride;
            product_run_alone(&(product_job){&p, left, panels, .out = products});
            for (int64_t row = 0; row < rows; row++) {
                float *sums = g->sums + (first + row) * columns + column;
                CPU_PICK(winograd_add_to_taps)
                (g, products + row * width, product_floats(), sums, c->in_channels * columns);
            }
        }
    }
}

static void sum_tiles(const cpu_thread_pool *thread_pool, gradient_block *g, int64_t tiles)
{
    const cpu_conv *c = g->block.job->conv;
    const int64_t cost_of_a_channel = 4 * GRADIENT_POINTS, most = even_piece(tiles, SUMMED_TILES);
    for (g->block.first = 0; g->block.first < tiles; g->block.first += most) {
        g->tiles = min_int(most, tiles - g->block.first);
        cpu_run(thread_pool, g->tiles, cost_of_a_channel * c->in_channels,
                CPU_PICK(winograd_inputs), &g->block);
        cpu_run(thread_pool, g->tiles, cost_of_a_channel * c->out_channels,
                CPU_PICK(winograd_gradients), g);
        cpu_run(thread_pool, divide_up(c->in_channels, g->piece_rows),
                g->piece_rows * g->tiles * c->out_channels * TAPS, sum_pieces, g);
    }
}

bool cpu_planar_winograd_backward_weights(const cpu_thread_pool *thread_pool,
                                          const cpu_planar_conv *conv, const float *in,
                                          const float *out_grad, float *weight_grad)
{
    cpu_conv c = conv_of(conv, thread_pool->workers);
    c.winograd_tile = GRADIENT_TILE;
    conv_job job = {.conv = &c};
    turned_examples turned;
    gradient_block g =
        lay_out_gradient(&(layout){thread_pool->workspace, 0}, &job, thread_pool->workers, &turned);
    job.in = turned.in;
    const int64_t columns = product_padded(c.out_channels), tap_floats = c.in_channels * columns;
    memset(g.sums, 0, (size_t)(TAPS * tap_floats) * sizeof *g.sums);
    for (int64_t first = 0; first < conv->batch; first += c.window.batch) {
        const int64_t examples = min_int(c.window.batch, conv->batch - first);
        transpose_all(thread_pool, examples, c.in_channels, in_area(&c),
                      in + first * c.in_channels * in_area(&c), turned.in);
        transpose_all(thread_pool, examples, c.out_channels, out_area(&c),
                      out_grad + first * c.out_channels * out_area(&c), turned.out);
        sum_tiles(thread_pool, &g, examples * tiles_of(conv));
    }
    cpu_copy copy = {3,
                     sizeof(float),
                     {TAPS, c.in_channels, c.out_channels},
                     {tap_floats, columns, 1},
                     {1, TAPS, c.in_channels * TAPS}};
    cpu_copy_prepare(&copy);
    cpu_copy_run(thread_pool, &copy, g.sums, weight_grad);
    return cpu_all_finite(weight_grad, TAPS * c.in_channels * c.out_channels);
}

size_t cpu_planar_winograd_workspace(const cpu_planar_conv *conv, int workers)
{
    const cpu_planar_conv backwards = cpu_planar_conv_backwards(conv);
    const cpu_conv convs[] = {conv_of(conv, workers), conv_of(&backwards, workers)};
    layout layouts[3] = {0};
    turned_examples turned;
    lay_out_conv(&layouts[0], &convs[0], &turned);
    lay_out_conv(&layouts[1], &convs[1], &turned);
    lay_out_gradient(&layouts[2], &(conv_job){.conv = convs}, workers, &turned);
    return (size_t)max_int(max_int(layouts[0].used, layouts[1].used), layouts[2].used) *
           sizeof(float);
}
