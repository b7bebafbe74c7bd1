#include "plan/kernels/conv_weight.h"

#include "plan/store.h"

static cpu_weight_type type_of(const view *weight)
{
    if (weight->buffer->quantization != NULL)
        return weight->buffer->quantization->has_four_bits ? CPU_INT4 : CPU_INT8;
    return weight->dtype == TCH_BFLOAT16  ? CPU_BFLOAT16
           : weight->dtype == TCH_FLOAT16 ? CPU_FLOAT16
                                          : CPU_FLOAT32;
}

static const void *element_at(const view *weight, int64_t offset)
{
    return weight->buffer->data + offset * (int64_t)tch_dtype_size(weight->dtype);
}

static int64_t filter_length(const view *weight)
{
    return weight->shape[1] * weight->shape[2] * weight->shape[3];
}

/* The weights of all input channels, from the one at offset `first`, without their scales. */
static void widen_run(const view *w, int64_t first, float *to)
{
    const weight_quantization *q = w->buffer->quantization;
    if (q == NULL || !q->is_paired) {
        cpu_widen(type_of(w), element_at(w, first), w->strides[1], to, w->shape[1]);
        return;
    }
    for (int64_t i = 0; i < w->shape[1]; i++)
        to[i] = (float)quantized_value(q, w->buffer->data, first + i * w->strides[1]);
}

/* One output channel's weights in the order [y][x][in channel], with or without their scales. */
static void read_filter(const conv_settings *c, int64_t channel, bool scales, float *to)
{
    const view *w = &c->weight;
    const weight_quantization *q = scales ? w->buffer->quantization : NULL;
    const int64_t count = w->shape[1];
    for (int64_t tap = 0; tap < w->shape[2] * w->shape[3]; tap++, to += count) {
        const int64_t first = w->offset + channel * w->strides[0] +
                              tap / w->shape[3] * w->strides[2] + tap % w->shape[3] * w->strides[3];
        widen_run(w, first, to);
        for (int64_t i = 0; q != NULL && i < count; i++)
            to[i] *= q->scales[(first + i * w->strides[1]) / q->group];
        if (scales && c->scales != NULL)
            cpu_apply((cpu_function){.kind = CPU_MUL},
                      (cpu_operand[]){{to, 1}, {&c->scales[channel], 0}}, to, count);
    }
}

static void test_finite(graph *g, const graph_node *n, void *result)
{
    const conv_settings *c = n->settings;
    const int64_t length = filter_length(&c->weight);
    float *filter = scope_reserve(g->scope, (size_t)length, sizeof *filter);
    bool is_finite = filter != NULL;
    for (int64_t channel = 0; is_finite && channel < c->conv.out_channels; channel++) {
        read_filter(c, channel, true, filter);
        is_finite = cpu_all_finite(filter, length);
    }
    *(bool *)result = is_finite;
}

static bool has_finite_weights(graph *g, const graph_node *n)
{
    const conv_settings *c = n->settings;
    const bool *is_finite = store_make(
        g, n, &(store_recipe){c->weight, {(intptr_t)c->scales}, sizeof(bool), false, test_finite});
    return is_finite != NULL && *is_finite;
}

/* ---- Packing ---- */

static void pack_widened(graph *g, const conv_settings *c, void *packed)
{
    const view *w = &c->weight;
    const int64_t length = filter_length(w);
    void *floats = NULL;
    constant_new(g, (view){.dtype = TCH_FLOAT32, .rank = 1, .shape = {view_count(w)}}, &floats);
    if (floats == NULL)
        return;
    for (int64_t channel = 0; channel < w->shape[0]; channel++)
        read_filter(c, channel, true, (float *)floats + channel * length);
    const int64_t strides[] = {length, 1, w->shape[3] * w->shape[1], w->shape[1]};
    cpu_conv_pack(&c->conv, floats, strides, c->bias, packed);
}

/* Whether the weight is quantized, and each group of a kernel's lies within one of its own. */
static bool has_kernel_groups(const view *w)
{
    const weight_quantization *q = w->buffer->quantization;
    const int64_t length = filter_length(w);
    if (q == NULL || !view_is_packed(w, order_row_major()))
        return false;
    return (q->group % length == 0 && w->offset % length == 0) ||
           (length == w->shape[1] && (q->group | length | w->offset) % QUANTIZED_GROUP == 0);
}

/* `filter` has space for a filter. */
static void quantize_filter(const conv_settings *c, int64_t channel, float *filter, int8_t *values,
                            float *scales)
{
    const view *w = &c->weight;
    const int64_t length = filter_length(w);
    const bool is_given = has_kernel_groups(w);
    read_filter(c, channel, !is_given, filter);
    if (!is_given) {
        cpu_quantize(c->conv.weight_type, filter, length, values, scales);
        return;
    }
#pragma omp simd
    for (int64_t i = 0; i < length; i++)
        values[i] = (int8_t)filter[i];
    const weight_quantization *q = w->buffer->quantization;
    for (int64_t i = 0; i < length; i += QUANTIZED_GROUP)
        *scales++ = q->scales[(w->offset + channel * length + i) / q->group] *
                    (c->scales != NULL ? c->scales[channel] : 1);
}

static void pack_quantized(graph *g, const conv_settings *c, void *packed)
{
    const int64_t width = product_panel_width(), channels = c->conv.out_channels;
    const int64_t groups = divide_up(filter_length(&c->weight), QUANTIZED_GROUP);
    const int64_t length = groups * QUANTIZED_GROUP;
    float *filter = scope_reserve(g->scope, (size_t)length, sizeof *filter);
    int8_t *values = scope_reserve(g->scope, (size_t)(width * length), sizeof *values);
    float *scales = scope_reserve(g->scope, (size_t)(width * groups), sizeof *scales);
    if (!scope_ok(g->scope))
        return;
    memset(values, 0, (size_t)(width * length));
    for (int64_t first = 0; first < channels; first += width) {
        for (int64_t i = 0; i < min_int(width, channels - first); i++)
            quantize_filter(c, first + i, filter, values + i * length, scales + i * groups);
        cpu_conv_pack_quantized(&c->conv, first, values, scales, c->bias, packed);
    }
}

static void pack(graph *g, const graph_node *n, void *packed)
{
    const conv_settings *c = n->settings;
    const view *w = &c->weight;
    if (cpu_is_quantized(c->conv.weight_type))
        pack_quantized(g, c, packed);
    else if (c->conv.weight_type != type_of(w) || c->scales != NULL)
        pack_widened(g, c, packed);
    else
        cpu_conv_pack(&c->conv, element_at(w, w->offset), w->strides, c->bias, packed);
}

/* ---- Choosing ---- */

static void test_float_scales(graph *g, const graph_node *n, void *result)
{
    (void)g;
    const view *w = &((const conv_settings *)n->settings)->weight;
    const weight_quantization *q = w->buffer->quantization;
    const int64_t first = w->offset / q->group, last = (w->offset + view_count(w) - 1) / q->group;
    *(bool *)result = !cpu_are_bfloat16(q->scales + first, last - first + 1);
}

static void choose_type(graph *g, const graph_node *n, conv_settings *c)
{
    cpu_conv *conv = &c->conv;
    const weight_quantization *q = c->weight.buffer->quantization;
    const bool is_asked = g->precision == TCH_INT8 || g->precision == TCH_INT4;
    conv->allows_bfloat16 = g->precision == TCH_BFLOAT16;
    conv->rounds_inputs = is_asked || (q != NULL && q->rounds_activations);
    if (has_kernel_groups(&c->weight)) {
        const bool *has_float_scales = store_make(
            g, n, &(store_recipe){c->weight, .bytes = sizeof(bool), .make = test_float_scales});
        conv->has_float_scales = c->scales != NULL || has_float_scales == NULL || *has_float_scales;
        conv->weight_type = type_of(&c->weight);
    } else if (conv->rounds_inputs) {
        conv->weight_type =
            g->precision == TCH_INT4 && q == NULL && c->allows_int4 ? CPU_INT4 : CPU_INT8;
    } else {
        /* Folding scales into 16 bits would round the weights a second time. */
        conv->weight_type = q != NULL || c->scales != NULL ? CPU_FLOAT32 : type_of(&c->weight);
    }
}

void conv_weight_prepare(graph *g, graph_node *n, bool follows_relu)
{
    conv_settings *c = n->settings;
    cpu_conv *conv = &c->conv;
    c->scales = store_floats(g, c->scales, conv->out_channels);
    c->bias = store_floats(g, c->bias, conv->out_channels);
    choose_type(g, n, c);
    conv->expects_zeros =
        follows_relu && conv->weight_type == CPU_FLOAT32 && has_finite_weights(g, n);
    cpu_conv_prepare(conv, g->workers);
    const weight_quantization *q = c->weight.buffer->quantization;
    /* Many rows and one row may take these two formats, whose panels are the same. */
    const product_format format =
        conv->product.format == PRODUCT_PAIRS ? PRODUCT_WIDENED : conv->product.format;
    c->packed =
        store_make(g, n,
                   &(store_recipe){c->weight,
                                   {(intptr_t)c->scales, (intptr_t)c->bias, (intptr_t)conv->how,
                                    conv->groups, format, conv->winograd_tile,
                                    conv->product.run_count, q != NULL ? (intptr_t)q->scales : 0},
                                   conv->packed_bytes,
                                   true,
                                   pack});
}
