/* Sliding windows in their general form, for what the kernels of images do not take: the elements
 * under each window are copied out as a column (im2col), or added back from one (col2im). */
#include "plan/lower/image.h"

/* A batch of padded images, and the places of a window on it. */
typedef struct {
    int dims;
    window_axis axes[MOST_IMAGE_DIMS];
    int64_t counts[MOST_IMAGE_DIMS];
    view padded;
} windows;

static view with_batch(view v, int dims)
{
    return v.rank == dims + 1 ? view_unsqueeze(v, 0) : v;
}

/* `sizes` are the window's, or NULL for those of "kernel_size". `counts` is NULL for as many places
 * as fit. False if none does. */
static bool read_windows(const lowering *l, view images, const int64_t *sizes,
                         const int64_t *counts, windows *w)
{
    *w = (windows){images.rank - 2, .padded = images};
    if (w->dims < 1 || w->dims > MOST_IMAGE_DIMS)
        return false;
    for (int i = 0; i < w->dims; i++) {
        window_axis *axis = &w->axes[i];
        const int64_t size = sizes != NULL ? sizes[i] : arg_int_at(l, "kernel_size", (size_t)i, 0);
        if (!read_window_axis(l, (size_t)i, size, sizes != NULL ? 1 : size, axis))
            return false;
        axis->padding = padding_for_axis(l, i + 2 - w->dims, w->dims, size);
        const int64_t in = images.shape[2 + i], travel = window_travel(in, *axis);
        if (counts == NULL && travel < 0)
            return false;
        w->counts[i] = counts != NULL ? counts[i] : travel / axis->stride + 1;
        w->padded.shape[2 + i] = max_int(axis->padding + in, (w->counts[i] - 1) * axis->stride +
                                                                 axis->dilation * (size - 1) + 1);
    }
    return has_modest_size(&w->padded);
}

/* The images within their padding. */
static view inside_of(const windows *w, view padded, const view *images)
{
    for (int i = 0; i < w->dims; i++)
        padded = view_narrow(padded, 2 + i, w->axes[i].padding, images->shape[2 + i]);
    return padded;
}

/* Padded images as [batch, channel, places in the window..., places of the window...]. */
static view as_windows(const windows *w, view padded)
{
    padded.rank += w->dims;
    for (int i = 0; i < w->dims; i++) {
        padded.shape[2 + w->dims + i] = w->counts[i];
        padded.strides[2 + w->dims + i] = padded.strides[2 + i] * w->axes[i].stride;
        padded.shape[2 + i] = w->axes[i].size;
        padded.strides[2 + i] *= w->axes[i].dilation;
    }
    return padded;
}

/* The shape [batch, channel, places in the window, places of the window]. It is not modest if it is
 * too large. */
static view columns_like(const windows *w)
{
    const view all = as_windows(w, view_packed(w->padded, order_row_major()));
    const unsigned places = last_dims(2 + 2 * w->dims, w->dims);
    return has_modest_size(&all)
               ? (view){.dtype = all.dtype,
                        .rank = 4,
                        .shape = {all.shape[0], all.shape[1], count_in(&all, places >> w->dims),
                                  count_in(&all, places)}}
               : all;
}

static bool has_columns(const windows *w)
{
    const view columns = columns_like(w);
    return has_modest_size(&columns) && view_count(&columns) > 0;
}

static view zeros(graph *g, view like)
{
    return filled(g, like, constant_number(g, TCH_INT(0), like.dtype));
}

static view to_columns(graph *g, const windows *w, view images)
{
    const view padded = zeros(g, w->padded), columns = columns_like(w);
    add_copy(g, images, inside_of(w, padded, &images));
    return reshape(g, as_windows(w, padded), view_shape(&columns));
}

/* Channels are innermost, so that each pixel is added as one run. */
static view from_columns(graph *g, const windows *w, view columns, const view *images)
{
    const int64_t batch = images->shape[0], channels = images->shape[1];
    const int64_t pixels = view_count(&w->padded) / (batch * channels);
    view one_image = w->padded,
         sums = {.dtype = columns.dtype, .rank = 3, .shape = {batch, pixels, channels}};
    one_image.shape[0] = one_image.shape[1] = 1;
    one_image = reshape(g, positions_upto(g, pixels, &(int64_t *){NULL}), view_shape(&one_image));
    const view places = reshape(g, as_windows(w, one_image), TCH_INTS(columns.shape[2], -1));
    columns = view_permute(columns, (dim_order){{0, 2, 3, 1}});
    sums = zeros(g, sums);
    scatter_along(g, sums, 1, places, arrange(g, columns, order_row_major()), GENERAL_ADD);
    return inside_of(w, reshape(g, view_transpose(sums, 1, 2), view_shape(&w->padded)), images);
}

static bool deliver_batch(const lowering *l, view images)
{
    return deliver(l,
                   images.rank > recorded_result(l, 0)->rank ? view_select(images, 0, 0) : images);
}

/* ---- im2col and col2im ---- */

static bool read_unfolding(const lowering *l, view *images, windows *w)
{
    *images = with_batch(arg_first(l), 2);
    return images->rank == 4 && can_cast(images->dtype) &&
           read_windows(l, *images, NULL, NULL, w) && has_columns(w);
}

static bool shape_unfolded(const lowering *l, view *result)
{
    windows w;
    if (!read_unfolding(l, result, &w))
        return false;
    *result = view_packed(columns_like(&w), order_row_major());
    views_merge(result, 1, 1);
    *result = arg_first(l).rank == 3 ? view_select(*result, 0, 0) : *result;
    return true;
}

static bool lower_unfold(lowering *l)
{
    view images;
    windows w;
    return read_unfolding(l, &images, &w) &&
           deliver(l, reshape(l->graph, to_columns(l->graph, &w, images),
                              view_shape(recorded_result(l, 0))));
}

static bool read_folding(const lowering *l, view *images, windows *w)
{
    const view given = with_batch(arg_first(l), 1);
    *images = (view){.dtype = given.dtype,
                     .rank = 4,
                     .shape = {given.shape[0], 1, arg_int_at(l, "output_size", 0, 0),
                               arg_int_at(l, "output_size", 1, 0)}};
    if (given.rank != 3 || !can_cast(given.dtype) || !has_modest_size(images) ||
        !read_windows(l, *images, NULL, NULL, w) || !has_columns(w))
        return false;
    const view columns = columns_like(w);
    images->shape[1] = w->padded.shape[1] = given.shape[1] / columns.shape[2];
    return given.shape[1] % columns.shape[2] == 0 && given.shape[2] == columns.shape[3] &&
           has_modest_size(&w->padded);
}

static bool shape_folded(const lowering *l, view *result)
{
    const bool fits = read_folding(l, result, &(windows){0});
    *result = arg_first(l).rank == 2 ? view_select(*result, 0, 0) : *result;
    return fits;
}

static bool lower_fold(lowering *l)
{
    view images;
    windows w;
    if (!read_folding(l, &images, &w))
        return false;
    const view like = columns_like(&w),
               columns = reshape(l->graph, arg_first(l), view_shape(&like));
    return deliver_batch(l, from_columns(l->graph, &w, columns, &images));
}

/* ---- Convolutions and pooling ---- */

static bool lower_conv(lowering *l)
{
    graph *g = l->graph;
    const view weight = arg_tensor(l, "weight");
    if (!shape_convolved(l, &(view){0}))
        return false;
    const int64_t groups = arg_int(l, "groups", 1);
    const bool is_transposed = arg_int(l, "transposed", l->variant);
    const view in = with_batch(arg_first(l), weight.rank - 2);
    const view out = with_batch(*recorded_result(l, 0), weight.rank - 2);
    const view *coarse = is_transposed ? &in : &out;
    windows w;
    if (!read_windows(l, is_transposed ? out : in, weight.shape + 2, coarse->shape + 2, &w) ||
        !has_columns(&w))
        return false;
    const view columns = columns_like(&w);
    if (is_better_left(l, (double)view_count(&columns)))
        return false;
    const view filters = reshape(g, weight, TCH_INTS(groups, weight.shape[0] / groups, -1));
    const view right = reshape(g, is_transposed ? in : to_columns(g, &w, in),
                               TCH_INTS(in.shape[0], groups, -1, columns.shape[3]));
    view made = matmul(g, is_transposed ? view_transpose(filters, 1, 2) : filters, right);
    made = reshape(g, made, view_shape(is_transposed ? &columns : &out));
    return deliver_batch(l, with_bias(l, is_transposed ? from_columns(g, &w, made, &out) : made));
}

/* A mean with a divisor of the caller's. */
static bool lower_window_sums(lowering *l)
{
    graph *g = l->graph;
    const view in = with_batch(arg_first(l), l->variant);
    const view out = with_batch(*recorded_result(l, 0), l->variant);
    windows w;
    if (in.dtype != TCH_FLOAT32 || !arg_is_given(l, "divisor_override") ||
        !read_windows(l, in, NULL, out.shape + 2, &w) || !has_columns(&w))
        return false;
    const view sums = sum_over(g, to_columns(g, &w, in), 1U << 2, false);
    return deliver_batch(l, combine(g, CPU_DIV, reshape(g, sums, view_shape(&out)),
                                    number(g, arg_real(l, "divisor_override", 1))));
}

/* For each of `count` windows on an axis, the pixels under it. Where it has fewer than the others,
 * one is repeated. Absent if a window covers none. */
static view list_covered(const lowering *l, size_t axis, int64_t in, int64_t count)
{
    const bool is_adaptive = !arg_is_given(l, "kernel_size");
    const int64_t size =
        arg_int_at(l, "kernel_size", axis, divide_up(in, count) + (in % count != 0));
    window_axis w = {size, .dilation = 1};
    int64_t *pixels = NULL;
    if (!is_adaptive && !read_window_axis(l, axis, size, size, &w))
        return (view){0};
    const view list = positions_upto(l->graph, count * size, &pixels);
    for (int64_t i = 0; pixels != NULL && i < count; i++) {
        int64_t first = is_adaptive ? i * in / count : i * w.stride - w.padding;
        const int64_t end = is_adaptive ? divide_up((i + 1) * in, count)
                                        : min_int(first + (size - 1) * w.dilation + 1, in);
        first += first < 0 ? divide_up(-first, w.dilation) * w.dilation : 0;
        if (first >= end)
            return (view){0};
        for (int64_t k = 0; k < size; k++)
            *pixels++ = first + min_int(k, (end - 1 - first) / w.dilation) * w.dilation;
    }
    return view_unflatten(list, 0, count);
}

/* One axis after the other, from the last, so that the first of equal maxima is found. */
static bool lower_maxima(lowering *l)
{
    graph *g = l->graph;
    const view *result = recorded_result(l, 0);
    const bool gives_places = !has_one_live_result(l);
    view x = arg_first(l), places = {0}, winners = {0};
    const int first_dim = x.rank - l->variant;
    const int64_t pixels = count_in(&x, last_dims(x.rank, l->variant));
    const bool is_global = view_count(result) * pixels == view_count(&x) && !gives_places;
    if (!cpu_numbers_take(x.dtype) || (!is_global && is_better_left(l, (double)view_count(&x))))
        return false;
    if (gives_places)
        places = view_expand_as(reshape(g, positions_upto(g, pixels, &(int64_t *){NULL}),
                                        (tch_ints){x.shape + first_dim, (size_t)l->variant}),
                                &x);
    for (int dim = x.rank - 1; dim >= first_dim; dim--) {
        const view covered =
            list_covered(l, (size_t)(dim - first_dim), x.shape[dim], result->shape[dim]);
        if (covered.buffer == NULL || !scope_ok(g->scope))
            return false;
        x = result->shape[dim] == 1 && !arg_is_given(l, "kernel_size")
                ? view_unsqueeze(x, dim)
                : select_along(g, x, dim, covered);
        x = reduce(g, SCAN_LARGEST, x, 1U << (dim + 1), gives_places ? &winners : NULL);
        x = view_select(x, dim + 1, 0);
        if (gives_places && scope_ok(g->scope))
            places = view_select(
                gather_along(g, select_along(g, places, dim, covered), dim + 1, winners), dim + 1,
                0);
    }
    return deliver(l, x) && (!gives_places || deliver_at(l, 1, places));
}

const lowering_rule window_rules[] = {
    {"im2col", shape_unfolded, lower_unfold, 0},
    {"col2im", shape_folded, lower_fold, 0},
    {"conv1d conv2d conv3d convolution _convolution _convolution_mode", NULL, lower_conv, false},
    {"conv_transpose1d conv_transpose2d conv_transpose3d", shape_convolved, lower_conv, true},
    {"avg_pool2d", NULL, lower_window_sums, 2},
    {"avg_pool3d", NULL, lower_window_sums, 3},
    {"max_pool1d_with_indices", NULL, lower_maxima, 1},
    {"max_pool2d_with_indices", NULL, lower_maxima, 2},
    {"max_pool3d_with_indices", NULL, lower_maxima, 3},
    {"adaptive_max_pool1d", shape_resized, lower_maxima, 1},
    {"adaptive_max_pool2d", shape_resized, lower_maxima, 2},
    {"adaptive_max_pool3d", shape_resized, lower_maxima, 3},
    {0},
};
