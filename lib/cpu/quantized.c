/* A convolution or a linear layer with int8 or int4 weights: direct.c's, in the product of
 * quantized.h. The packed words are the bias and the panels. */
#include "cpu/quantized.h"

#include "cpu/conv_methods.h"

enum {
    /* Smaller layers gain nothing, and are often the first and the last, which matter most. */
    LEAST_DEPTH = 64,
    FEWEST_COLUMNS = 32
};

static size_t worker_bytes(const cpu_product *p)
{
    const int64_t bytes =
        p->rounds_left
            ? quantized_block_strips(p) * 2 * quantized_groups(p) * (int64_t)sizeof(rounded_group)
            : widened_panels(p) * quantized_groups(p) * QUANTIZED_GROUP * product_panel_width() *
                  (int64_t)sizeof(float);
    return (size_t)(divide_up(bytes, CACHE_LINE) * CACHE_LINE);
}

static bool prepare(cpu_conv *given, int workers)
{
    cpu_conv c = *given;
    cpu_product *p = &c.product;
    c.allows_bfloat16 = false;
    if (!cpu_is_quantized(c.weight_type) || c.groups != 1 || !direct_method.prepare(&c, workers) ||
        p->run_count * p->run_length < LEAST_DEPTH || p->columns < FEWEST_COLUMNS ||
        (p->run_count > 1 && p->run_length % QUANTIZED_GROUP != 0))
        return false;
    c.weight_type = given->weight_type;
    p->format = c.weight_type == CPU_INT8 ? PRODUCT_INT8 : PRODUCT_INT4;
    p->rounds_left = c.rounds_inputs;
    p->has_float_scales = c.has_float_scales;
    p->may_skip_zeros = false;
    p->panel_stride = quantized_groups(p) * block_words(p, product_panel_width());
    if (p->panel_stride > INT32_MAX)
        return false;
    static const char *const names[2][2] = {{"int8 weights", "int8 product"},
                                            {"int4 weights", "int4 product"}};
    c.method = names[c.weight_type == CPU_INT4][c.rounds_inputs];
    c.packed_bytes = (size_t)(product_padded(p->columns) +
                              divide_up(p->columns, product_panel_width()) * p->panel_stride) *
                     sizeof(float);
    p->worker_bytes = worker_bytes(p);
    c.workspace_bytes += (size_t)workers * p->worker_bytes;
    direct_try_amx(&c, workers);
    *given = c;
    return true;
}

void cpu_conv_pack_quantized(const cpu_conv *c, int64_t first, const int8_t *values,
                             const float *scales, const float *bias, void *packed)
{
    const cpu_product *p = &c->product;
    const int64_t width = product_panel_width(), columns = min_int(width, p->columns - first);
    product_pack_bias(bias != NULL ? bias + first : NULL, columns, (float *)packed + first);
    float *panel = (float *)packed + product_padded(p->columns) + first / width * p->panel_stride;
    CPU_PICK(pack_quantized)(p, values, scales, columns, panel);
}

static void read_row(const cpu_conv *c, const float *packed, int64_t row, float *to)
{
    CPU_PICK(read_quantized)(&c->product, packed + product_padded(c->out_channels), row, to);
}

const conv_method quantized_method = {prepare, NULL, direct_run, read_row};
