/* The packed weights are those of the direct method, then a matrix for each point, and then the
 * shares. The workspace has the energies, and then a block for each worker. */
#include "cpu/winograd.h"

#include "cpu/amx.h"
#include "cpu/unpacked.h"

enum {
    BLOCK_TILES = 4 * TILE_ROWS,
    CACHED_WEIGHTS = 300000, /* with more than these, blocks are larger and fewer */
    LARGE_BLOCK_TILES = 11 * TILE_ROWS
};

static int outputs_along(const cpu_conv *c, int axis, int tile)
{
    return c->window.size[axis] == 1 ? 1 : tile;
}

winograd_shape winograd_shape_for(const cpu_conv *c, int tile)
{
    /* The gap keeps a tile's points out of each other's sets in the cache. */
    const int64_t gap = CACHE_LINE / sizeof(float);
    winograd_shape shape = {.points = 1,
                            .in_stride = divide_up(c->in_channels, gap) * gap + gap,
                            .out_stride = divide_up(c->out_channels, gap) * gap + gap};
    for (int axis = 0; axis < 2; axis++) {
        /* A dilated window sees that many images, which are interleaved. */
        int64_t dilation = c->window.dilation[axis];
        int outputs = shape.outputs[axis] = outputs_along(c, axis, tile);
        shape.tiles[axis] = min_int(dilation, c->window.out[axis]) *
                            divide_up(c->window.out[axis], dilation * outputs);
        shape.points *= outputs + c->window.size[axis] - 1;
    }
    return shape;
}

static int64_t tile_count(const cpu_conv *c, const winograd_shape *shape)
{
    return c->window.batch * shape->tiles[0] * shape->tiles[1];
}

/* The cost of a matrix product, in multiplications. With few rows, it waits for its weights
 * instead. */
static int64_t product_cost(const cpu_conv *c, int64_t rows)
{
    int64_t rows_per_fetch = cpu_chosen >= CPU_AVX512 ? 20 : 10;
    return (rows + rows_per_fetch / 2 + max_int(rows_per_fetch - rows, 0)) * c->in_channels *
           c->out_channels;
}

static int64_t cost_for(const cpu_conv *c, int tile)
{
    int64_t transform_cost = cpu_chosen >= CPU_AVX512 ? 24 : 14;
    winograd_shape shape = winograd_shape_for(c, tile);
    int64_t tiles = tile_count(c, &shape);
    return shape.points *
           (product_cost(c, tiles) + transform_cost * tiles * (c->in_channels + c->out_channels));
}

static int64_t tiles_per_block(const cpu_conv *c, const winograd_shape *shape)
{
    int64_t tiles = tile_count(c, shape);
    int64_t most =
        shape->points * c->winograd_floats <= CACHED_WEIGHTS ? BLOCK_TILES : LARGE_BLOCK_TILES;
    return min_int(tiles,
                   divide_up(divide_up(tiles, divide_up(tiles, most)), TILE_ROWS) * TILE_ROWS);
}

static int64_t block_floats(const cpu_conv *c, const winograd_shape *shape)
{
    return tiles_per_block(c, shape) * shape->points * (shape->in_stride + shape->out_stride);
}

static int64_t input_pixels(const cpu_conv *c)
{
    return c->window.batch * c->window.in[0] * c->window.in[1];
}

static bool prepare(cpu_conv *c, int workers)
{
    const cpu_window *w = &c->window;
    if (c->groups != 1 || w->size[1] != 3 || (w->size[0] != 1 && w->size[0] != 3) ||
        w->stride[0] != 1 || w->stride[1] != 1)
        return false;
    cpu_conv direct = *c;
    direct_method.prepare(&direct, workers);
    int tile = cost_for(c, 4) < cost_for(c, 2) ? 4 : 2;
    /* What bfloat16 gains at most: with vdpbf16ps, and on AMX. */
    const int gain = direct.product.format == PRODUCT_FLOATS ? 1
                     : amx_gains(&direct.product)            ? 5
                                                             : 2;
    int64_t direct_cost = 3 * w->size[0] * product_cost(c, direct.product.rows) / gain;
    if (cost_for(c, tile) > direct_cost / 10 * 9)
        return false;
    c->winograd_tile = tile;
    c->winograd_floats = c->in_channels * product_padded(c->out_channels);
    c->method = tile == 4 ? "Winograd 4" : "Winograd 2";
    winograd_shape shape = winograd_shape_for(c, tile);
    cpu_conv patches = winograd_patch_conv(c, &shape, 1);
    c->product = patches.product;
    c->packed_bytes = patches.packed_bytes + winograd_share_bytes(c) +
                      (size_t)(shape.points * c->winograd_floats) * sizeof(float);
    c->workspace_bytes =
        (size_t)(workspace_for(input_pixels(c)) + workers * block_floats(c, &shape)) *
        sizeof(float);
    return true;
}

static int64_t first_matrix(const cpu_conv *c)
{
    return product_padded(c->out_channels) + c->product.panel_group_stride;
}

static int64_t first_share(const cpu_conv *c)
{
    return first_matrix(c) + winograd_shape_for(c, c->winograd_tile).points * c->winograd_floats;
}

int winograd_weigh_taps(int outputs, double factors[MOST_POINTS][3])
{
    const double points[] = {0, WINOGRAD_NEAR, -WINOGRAD_NEAR, WINOGRAD_FAR, -WINOGRAD_FAR};
    int finite = outputs == 1 ? 1 : outputs + 1;
    for (int i = 0; i < finite; i++) {
        double scale = 1;
        for (int k = 0; k < finite; k++)
            scale /= k != i ? points[i] - points[k] : 1;
        for (int tap = 0; tap < 3; tap++, scale *= points[i])
            factors[i][tap] = scale;
    }
    memcpy(factors[finite], (double[]){0, 0, 1}, sizeof factors[0]);
    return outputs == 1 ? 1 : finite + 1;
}

/* One row of a panel of each matrix, from that row of each tap. */
FOR_EACH_CPU
static void transform_weights(const cpu_conv *c, double factors[2][MOST_POINTS][3],
                              const int points[2], const float *taps, float *matrices)
{
    const int64_t width = product_panel_width(), tap_stride = c->in_channels * width;
    double column[3][WIDEST_PANEL];
    for (int64_t y = c->window.size[0]; y < 3; y++)
        memset(column[y], 0, sizeof column[y]);
    for (int x = 0; x < points[1]; x++) {
        const double *f = factors[1][x];
        for (int64_t y = 0; y < c->window.size[0]; y++) {
            const float *row = taps + 3 * y * tap_stride;
#pragma omp simd
            for (int64_t i = 0; i < width; i++)
                column[y][i] =
                    f[0] * row[i] + f[1] * row[tap_stride + i] + f[2] * row[2 * tap_stride + i];
        }
        for (int y = 0; y < points[0]; y++) {
            f = factors[0][y];
            float *to = matrices + (y * points[1] + x) * c->winograd_floats;
#pragma omp simd
            for (int64_t i = 0; i < width; i++)
                to[i] = (float)(f[0] * column[0][i] + f[1] * column[1][i] + f[2] * column[2][i]);
        }
    }
}

static void pack(const cpu_conv *c, const void *weight, const int64_t strides[4], const float *bias,
                 float *packed)
{
    direct_method.pack(c, weight, strides, bias, packed);
    const float *panels = packed + product_padded(c->out_channels);
    winograd_pack_shares(c, panels, (winograd_shares *)(packed + first_share(c)));
    double factors[2][MOST_POINTS][3];
    const int points[] = {winograd_weigh_taps(outputs_along(c, 0, c->winograd_tile), factors[0]),
                          winograd_weigh_taps(c->winograd_tile, factors[1])};
    const int64_t width = product_panel_width();
    for (int64_t row = 0; row < c->winograd_floats / width; row++)
        transform_weights(c, factors, points,
                          panels + row / c->in_channels * c->product.panel_stride +
                              row % c->in_channels * width,
                          packed + first_matrix(c) + row * width);
}

static void multiply_points(const cpu_thread_pool *thread_pool, const winograd_block *b,
                            int64_t tiles)
{
    const cpu_conv *c = b->job->conv;
    const winograd_shape *shape = &b->shape;
    cpu_product p = product_of(PRODUCT_FLOATS, tiles, c->in_channels, c->out_channels,
                               shape->points * shape->in_stride, shape->points * shape->out_stride);
    p.groups = shape->points;
    p.left_group_stride = shape->in_stride;
    p.panel_group_stride = c->winograd_floats;
    p.out_group_stride = shape->out_stride;
    product_run(thread_pool,
                &(product_job){
                    .product = &p, b->inputs, b->job->packed + first_matrix(c), .out = b->outputs});
}

static void run_block(const cpu_thread_pool *thread_pool, winograd_block b, int64_t index)
{
    const cpu_conv *c = b.job->conv;
    const winograd_shape *shape = &b.shape;
    int64_t most = tiles_per_block(c, shape);
    bool is_uneven[LARGE_BLOCK_TILES];
    b.first = index * most;
    b.outputs = b.inputs + most * shape->points * shape->in_stride;
    b.is_uneven = is_uneven;
    int64_t tiles = min_int(most, tile_count(c, shape) - b.first);
    const int64_t cost_of_a_number = 4;
    cpu_run(thread_pool, tiles, cost_of_a_number * shape->points * c->in_channels,
            CPU_PICK(winograd_inputs), &b);
    int64_t uneven[LARGE_BLOCK_TILES];
    int64_t uneven_count = 0;
    for (int64_t piece = 0; piece < tiles; piece++) {
        if (is_uneven[piece])
            uneven[uneven_count++] = piece;
    }
    if (uneven_count < tiles) {
        multiply_points(thread_pool, &b, tiles);
        cpu_run(thread_pool, tiles, cost_of_a_number * shape->points * c->out_channels,
                CPU_PICK(winograd_outputs), &b);
    }
    if (uneven_count > 0)
        winograd_run_directly(thread_pool, &b, uneven, uneven_count);
}

static void run_blocks(const void *data, int64_t begin, int64_t end, int worker)
{
    winograd_block b = *(const winograd_block *)data;
    b.inputs += worker * block_floats(b.job->conv, &b.shape);
    cpu_thread_pool alone = cpu_alone(NULL);
    for (int64_t index = begin; index < end; index++)
        run_block(&alone, b, index);
}

static void run(const cpu_thread_pool *thread_pool, const conv_job *job)
{
    const cpu_conv *c = job->conv;
    winograd_block b = {job, (const winograd_shares *)(job->packed + first_share(c)),
                        winograd_shape_for(c, c->winograd_tile),
                        .energies = thread_pool->workspace};
    b.inputs = b.energies + workspace_for(input_pixels(c));
    cpu_run(thread_pool, input_pixels(c), c->in_channels, CPU_PICK(winograd_energies), &b);
    int64_t blocks = divide_up(tile_count(c, &b.shape), tiles_per_block(c, &b.shape));
    if (blocks >= 4 * (int64_t)thread_pool->workers || blocks % thread_pool->workers == 0) {
        cpu_run(thread_pool, blocks, cost_for(c, c->winograd_tile) / blocks, run_blocks, &b);
    } else {
        for (int64_t index = 0; index < blocks; index++)
            run_block(thread_pool, b, index);
    }
}

const conv_method winograd_method = {prepare, pack, run, NULL};
