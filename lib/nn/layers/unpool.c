/* Putting the results of max pooling back where they came from. */
#include <torchc/functional_layers.h>

#include "nn/layers/window.h"

DEFINE_OPTIONS(max_unpool, TCH_NN_MAX_UNPOOL_OPTIONS_INIT)

static bool read_window(tch_scope *s, size_t dims, tch_ints kernel,
                        const tch_nn_max_unpool_options *options, window *w)
{
    tch_nn_max_unpool_options chosen = max_unpool_defaults;
    return scope_read_options(s, &chosen, options) &&
           window_read(s, dims, kernel, chosen.stride, chosen.padding, w);
}

static bool find_size(tch_scope *local, const window *w, tch_tensor *input, tch_ints wanted,
                      int64_t *size)
{
    tch_ints shape = shape_checked(local, input, w->dims + 1, w->dims + 2, "input");
    bool is_wanted = wanted.count != SIZE_MAX;
    if (!scope_ok(local) || (is_wanted && !sizes_of_output(local, wanted, w->dims, size)))
        return false;
    for (size_t i = 0; i < w->dims; i++) {
        int64_t usual = (shape.data[shape.count - w->dims + i] - 1) * w->stride[i] + w->size[i] -
                        2 * w->padding[i];
        size[i] = is_wanted ? size[i] : usual;
        if (!scope_require(local, llabs(size[i] - usual) < w->stride[i], TCH_ERR_RANGE,
                           "'output_size' must be from %" PRId64 " to %" PRId64 ", not %" PRId64,
                           usual - w->stride[i] + 1, usual + w->stride[i] - 1, size[i]))
            return false;
    }
    return sizes_check(local, size, w->dims, 0, "output_size");
}

static tch_tensor *unpool(tch_scope *local, const window *w, tch_tensor *input, tch_tensor *indices,
                          tch_ints output_size)
{
    int64_t size[MAX_SPATIAL_DIMS] = {1, 1, 1};
    if (!find_size(local, w, input, output_size, size))
        return NULL;
    if (w->dims == 3)
        return tch_max_unpool3d(local, input, indices, (tch_ints){size, 3}, WINDOW_INTS(*w, stride),
                                WINDOW_INTS(*w, padding));
    if (w->dims == 2)
        return tch_max_unpool2d(local, input, indices, (tch_ints){size, 2});
    /* There is no operator for one dimension: use an image one pixel wide. */
    tch_tensor *column = tch_max_unpool2d(local, tch_unsqueeze(local, input, -1),
                                          tch_unsqueeze(local, indices, -1), (tch_ints){size, 2});
    return tch_squeeze_dim(local, column, -1);
}

static tch_tensor *forward(tch_scope *local, const tch_module *m, tch_tensor *const *inputs)
{
    return unpool(local, SETTINGS_OF(window, m), inputs[0], inputs[1],
                  ints_of_vector(local, inputs[2], "output_size"));
}

#define DEFINE_UNPOOL(dims)                                                                   \
    tch_module *tch_nn_max_unpool##dims##d(tch_scope *s, tch_ints kernel,                     \
                                           const tch_nn_max_unpool_options *options)          \
    {                                                                                         \
        layer_class layer = {"MaxUnpool" #dims "d", .combine = forward, .required_inputs = 2, \
                             .optional_inputs = 1};                                           \
        window w;                                                                             \
        return scope_enter(s) && read_window(s, dims, kernel, options, &w)                    \
                   ? module_new(s, layer, &w, sizeof w)                                       \
                   : NULL;                                                                    \
    }                                                                                         \
    tch_tensor *tch_functional_max_unpool##dims##d(                                           \
        tch_scope *s, tch_tensor *input, tch_tensor *indices, tch_ints kernel,                \
        tch_ints output_size, const tch_nn_max_unpool_options *options)                       \
    {                                                                                         \
        window w;                                                                             \
        if (!scope_enter(s) || !tensor_check(s, indices, "indices") ||                        \
            !read_window(s, dims, kernel, options, &w))                                       \
            return NULL;                                                                      \
        SCOPE_LOCAL(local, s);                                                                \
        return scope_share(s, unpool(local, &w, input, indices, output_size));                \
    }

DEFINE_UNPOOL(1)
DEFINE_UNPOOL(2)
DEFINE_UNPOOL(3)
