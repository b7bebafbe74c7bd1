/* A convolution as one product, whose rows are the pixels under each position of the window. */
#include "cpu/amx.h"
#include "cpu/conv_methods.h"
#include "cpu/fast_product.h"
#include "cpu/unpacked.h"

static int64_t extent_of(const cpu_window *w, int axis)
{
    return (w->out[axis] - 1) * w->stride[axis] + (w->size[axis] - 1) * w->dilation[axis] + 1;
}

static bool stays_inside(const cpu_window *w, int axis)
{
    return w->padding[axis] == 0 && extent_of(w, axis) <= w->in[axis];
}

/* The words that some channels take on the left of the product. */
static int64_t words_of(const cpu_conv *c, int64_t channels)
{
    return c->product.format == PRODUCT_PAIRS ? channels / 2 : channels;
}

static int64_t bias_floats(const cpu_conv *c)
{
    return c->groups * product_padded(c->product.columns);
}

/* The packed floats are the bias and the panels. The fast method's survey comes after them. */
static int64_t packed_floats(const cpu_conv *c)
{
    return bias_floats(c) + c->groups * c->product.panel_group_stride;
}

static int64_t staged_floats(const cpu_conv *c)
{
    return workspace_for(c->window.batch * c->staged[0] * c->staged[1] *
                         words_of(c, c->in_channels));
}

static product_format format_for(const cpu_conv *c, int64_t rows)
{
    const int64_t channels = c->in_channels / c->groups;
    const int64_t weights = c->window.size[0] * c->window.size[1] * channels * c->out_channels;
    const product_format rounded =
        c->allows_bfloat16 ? product_rounded_format(rows, channels, weights) : PRODUCT_FLOATS;
    if (c->weight_type == CPU_FLOAT32)
        return rounded;
    if (c->weight_type == CPU_FLOAT16)
        return PRODUCT_HALVES;
    return rounded == PRODUCT_PAIRS ? PRODUCT_PAIRS : PRODUCT_WIDENED;
}

static bool prepare(cpu_conv *c, int workers)
{
    (void)workers;
    const cpu_window *w = &c->window;
    int64_t rows = w->batch * w->out[0] * w->out[1];
    int64_t taps = w->size[0] * w->size[1];
    int64_t channels = c->in_channels / c->groups;
    if (cpu_is_quantized(c->weight_type) || channels % 2 != 0)
        c->weight_type = CPU_FLOAT32;
    const product_format format = format_for(c, rows);
    cpu_product *p = &c->product;
    *p = product_of(format, rows, channels, c->out_channels / c->groups, 0, c->out_stride);
    bool stages = format == PRODUCT_PAIRS || !stays_inside(w, 0) || !stays_inside(w, 1);
    for (int axis = 0; axis < 2; axis++)
        c->staged[axis] = stages ? extent_of(w, axis) : 0;
    int64_t pixel = stages ? words_of(c, c->in_channels) : c->in_stride;
    int64_t line = pixel * (stages ? c->staged[1] : w->in[1]);
    int64_t image = line * (stages ? c->staged[0] : w->in[0]);
    p->row_starts =
        (product_grid){{w->out[1], w->out[0]}, {w->stride[1] * pixel, w->stride[0] * line, image}};
    p->run_starts = (product_grid){{w->size[1], w->size[0]},
                                   {w->dilation[1] * pixel, w->dilation[0] * line, 0}};
    p->run_count = taps;
    /* A line of the window is one run where its pixels touch. */
    if (p->run_starts.strides[0] == words_of(c, channels)) {
        p->run_starts.sizes[0] = 1;
        p->run_count = w->size[0];
        p->run_length *= w->size[1];
    }
    p->groups = c->groups;
    p->panel_stride *= taps;
    p->left_group_stride = words_of(c, channels);
    p->panel_group_stride = p->run_count * p->run_length * product_padded(p->columns);
    p->out_group_stride = p->columns;
    p->residual_stride = c->residual_stride;
    p->activation = c->activation;
    if (conv_is_linear(c)) {
        p->row_starts = product_line(pixel);
        p->may_skip_zeros = c->expects_zeros && format == PRODUCT_FLOATS;
    }
    c->method = format == PRODUCT_FLOATS   ? "product"
                : format == PRODUCT_HALVES ? "float16 product"
                                           : "bfloat16 product";
    c->packed_bytes = (size_t)packed_floats(c) * sizeof(float);
    c->workspace_bytes = (size_t)staged_floats(c) * sizeof(float);
    return true;
}

/* Where each filter's taps are adjacent, forwards or backwards, they are moved together. */
static bool pack_by_transposing(const cpu_conv *c, const float *weight, const int64_t strides[4],
                                float *panels)
{
    const cpu_product *p = &c->product;
    const int64_t taps = c->window.size[0] * c->window.size[1], direction = strides[3];
    if (p->format != PRODUCT_FLOATS || c->groups != 1 || taps < 4 || llabs(direction) != 1 ||
        (c->window.size[0] > 1 && strides[2] != direction * c->window.size[1]))
        return false;
    const int64_t width = product_panel_width(), tap_stride = c->in_channels * width;
    const int64_t lowest = direction > 0 ? 0 : taps - 1;
    for (int64_t out = 0; out < p->columns; out += width, panels += p->panel_stride) {
        if (p->columns - out < width)
            memset(panels, 0, (size_t)p->panel_stride * sizeof *panels);
        for (int64_t in = 0; in < c->in_channels; in++)
            transpose_block(weight + out * strides[0] + in * strides[1] - lowest, strides[0],
                            panels + lowest * tap_stride + in * width, direction * tap_stride, taps,
                            min_int(width, p->columns - out));
    }
    return true;
}

static void pack(const cpu_conv *c, const void *weight, const int64_t strides[4], const float *bias,
                 float *packed)
{
    const cpu_product *p = &c->product;
    const int64_t *size = c->window.size;
    for (int64_t group = 0; group < c->groups; group++) {
        product_pack_bias(bias != NULL ? bias + group * p->columns : NULL, p->columns,
                          packed + group * product_padded(p->columns));
        float *panels = packed + bias_floats(c) + group * p->panel_group_stride;
        if (pack_by_transposing(c, weight, strides, panels))
            continue;
        for (int64_t tap = 0; tap < size[0] * size[1]; tap++) {
            const int64_t first = group * p->columns * strides[0] + tap / size[1] * strides[2] +
                                  tap % size[1] * strides[3];
            product_matrix matrix = {NULL, c->in_channels / c->groups, p->columns, strides[1],
                                     strides[0]};
            float *to = panels + tap * p->panel_stride / (size[0] * size[1]);
            if (c->weight_type != CPU_FLOAT32) {
                product_pack_halves(p->format, (const uint16_t *)weight + first, matrix, to,
                                    p->panel_stride);
                continue;
            }
            matrix.data = (const float *)weight + first;
            product_pack(p->format, matrix, to, p->panel_stride);
        }
    }
}

static void stage_pixels(const cpu_conv *c, const float *from, float *to, int64_t count)
{
    int64_t together = c->in_stride == c->in_channels ? count : 1;
    for (int64_t i = 0; i < count; i += together) {
        const float *source = from + i * c->in_stride;
        const int64_t floats = together * c->in_channels;
        if (c->product.format == PRODUCT_PAIRS)
            CPU_PICK(round_floats)(source, to + i * c->in_channels / 2, floats);
        else
            memcpy(to + i * c->in_channels, source, (size_t)floats * sizeof *to);
    }
}

/* Copies lines of the input to `out`, which here is the staged image. */
static void stage_lines(const void *data, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const conv_job *job = data;
    const cpu_conv *c = job->conv;
    const cpu_window *w = &c->window;
    int64_t pixel = words_of(c, c->in_channels);
    int64_t before = min_int(w->padding[1], c->staged[1]);
    for (int64_t line = begin; line < end; line++) {
        int64_t y = line % c->staged[0] - w->padding[0];
        int64_t inside = y >= 0 && y < w->in[0] ? min_int(w->in[1], c->staged[1] - before) : 0;
        float *to = job->out + line * c->staged[1] * pixel;
        memset(to, 0, (size_t)(before * pixel) * sizeof *to);
        if (inside > 0)
            stage_pixels(c,
                         job->in + (line / c->staged[0] * w->in[0] + y) * w->in[1] * c->in_stride,
                         to + before * pixel, inside);
        memset(to + (before + inside) * pixel, 0,
               (size_t)((c->staged[1] - before - inside) * pixel) * sizeof *to);
    }
}

static product_job product_job_of(const conv_job *job, float *workspace)
{
    const cpu_conv *c = job->conv;
    const bool has_workspace = c->product.worker_bytes > 0;
    return (product_job){
        &c->product,
        c->staged[0] > 0 ? workspace : job->in,
        job->packed + bias_floats(c),
        job->packed,
        job->residual,
        .out = job->out,
        .survey = has_workspace && c->how == &fast_method ? job->packed + packed_floats(c) : NULL,
        .workspace = has_workspace ? workspace + staged_floats(c) : NULL};
}

bool cpu_conv_joins(const cpu_conv *a, const cpu_conv *b)
{
    const cpu_product *p = &a->product, *q = &b->product;
    return a->how->run == direct_run && a->how == b->how && conv_is_linear(a) &&
           conv_is_linear(b) && a->in_channels == b->in_channels && a->in_stride == b->in_stride &&
           p->rows == q->rows && p->format == q->format && p->rounds_left == q->rounds_left &&
           p->has_float_scales == q->has_float_scales && p->uses_amx == q->uses_amx &&
           p->worker_bytes == q->worker_bytes;
}

void cpu_conv_run_joined(const cpu_thread_pool *thread_pool, const conv_job *jobs, size_t count)
{
    const cpu_conv *c = jobs->conv;
    if (c->staged[0] > 0)
        cpu_run(thread_pool, c->window.batch * c->staged[0], c->staged[1] * c->in_channels,
                stage_lines, &(conv_job){.conv = c, .in = jobs->in, .out = thread_pool->workspace});
    product_job products[MOST_JOINED_LAYERS];
    products[0] = product_job_of(jobs, thread_pool->workspace);
    for (size_t i = 1; i < count; i++) {
        products[i] = product_job_of(&jobs[i], thread_pool->workspace);
        products[i - 1].next = &products[i];
    }
    product_run(thread_pool, products);
}

void direct_run(const cpu_thread_pool *thread_pool, const conv_job *job)
{
    cpu_conv_run_joined(thread_pool, job, 1);
}

static void read_row(const cpu_conv *c, const float *packed, int64_t row, float *to)
{
    product_read_column(&c->product, packed + bias_floats(c), row, to);
}

const conv_method direct_method = {prepare, pack, direct_run, read_row};

/* ---- The same, by fast_product.h. The weights decide, so that all sizes of input share them. ----
 */

static bool prepare_fast(cpu_conv *c, int workers)
{
    cpu_conv fast = *c;
    if (!prepare(&fast, workers) || !fast_product_suits(&fast.product))
        return false;
    fast.product.worker_bytes = (size_t)fast_product_strips(&fast.product) * sizeof(staged_strip);
    if (fast.product.worker_bytes > 0)
        fast.method = "fast product";
    fast.packed_bytes += (size_t)fast_product_survey_floats(&fast.product) * sizeof(float);
    fast.workspace_bytes += (size_t)workers * fast.product.worker_bytes;
    *c = fast;
    return true;
}

static void pack_fast(const cpu_conv *c, const void *weight, const int64_t strides[4],
                      const float *bias, float *packed)
{
    pack(c, weight, strides, bias, packed);
    fast_product_survey(&c->product, packed + bias_floats(c), packed + packed_floats(c));
}

const conv_method fast_method = {prepare_fast, pack_fast, direct_run, read_row};

/* ---- The same, by amx.h where that gains ---- */

void direct_try_amx(cpu_conv *c, int workers)
{
    static const char *const names[] = {
        [PRODUCT_FLOATS] = "AMX product",         [PRODUCT_WIDENED] = "AMX bfloat16 product",
        [PRODUCT_HALVES] = "AMX float16 product", [PRODUCT_PAIRS] = "AMX bfloat16 product",
        [PRODUCT_INT8] = "AMX int8 product",      [PRODUCT_INT4] = "AMX int4 product"};
    cpu_product *p = &c->product;
    p->uses_amx = amx_gains(p);
    if (!p->uses_amx)
        return;
    const size_t more = (size_t)max_int((int64_t)amx_worker_bytes(p) - (int64_t)p->worker_bytes, 0);
    p->worker_bytes += more;
    c->workspace_bytes += (size_t)workers * more;
    c->method = names[p->format];
}

static bool prepare_amx(cpu_conv *c, int workers)
{
    if (cpu_chosen != CPU_AMX || !prepare(c, workers))
        return false;
    direct_try_amx(c, workers);
    return true;
}

const conv_method amx_method = {prepare_amx, pack, direct_run, read_row};
