/* Embedding and EmbeddingBag, as layers and as functions. */
#include <torchc/autograd.h>
#include <torchc/functional_layers.h>
#include <torchc/init.h>

#include "nn/layers/layer.h"

/* A plain embedding uses those of a bag's options that it has. */
typedef tch_nn_embedding_bag_options lookup;

DEFINE_OPTIONS(embedding, TCH_NN_EMBEDDING_OPTIONS_INIT)
DEFINE_OPTIONS(embedding_bag, TCH_NN_EMBEDDING_BAG_OPTIONS_INIT)

static bool check_lookup(tch_scope *s, const lookup *o)
{
    return scope_require(
               s, o->padding_idx.kind == TCH_SCALAR_NONE || o->padding_idx.kind == TCH_SCALAR_INT,
               TCH_ERR_TYPE, "'padding_idx' must be an int or TCH_NONE") &&
           optional_real_check(s, o->max_norm, "max_norm") &&
           positive_check(s, o->norm_type, "norm_type") &&
           variant_check_tag(s, TCH_VARIANT_EMBEDDING_BAG_MODE, o->mode, "mode") >= 0 &&
           scope_require(s, o->mode != TCH_TAG_MAX || !(o->scale_grad_by_freq || o->sparse),
                         TCH_ERR_ARGUMENT,
                         "'scale_grad_by_freq' and 'sparse' are not for mode kMax");
}

static bool read_embedding(tch_scope *s, const tch_nn_embedding_options *given, lookup *o)
{
    tch_nn_embedding_options plain = embedding_defaults;
    if (!scope_read_options(s, &plain, given))
        return false;
    *o = embedding_bag_defaults;
    o->padding_idx = plain.padding_idx;
    o->max_norm = plain.max_norm;
    o->norm_type = plain.norm_type;
    o->dtype = plain.dtype;
    o->scale_grad_by_freq = plain.scale_grad_by_freq;
    o->sparse = plain.sparse;
    return check_lookup(s, o);
}

static bool read_embedding_bag(tch_scope *s, const lookup *given, lookup *o)
{
    *o = embedding_bag_defaults;
    return scope_read_options(s, o, given) && check_lookup(s, o);
}

/* Counted from the start, or -1 if there is none. Checks the table too. */
static int64_t padding_row(tch_scope *local, const lookup *o, tch_tensor *weight)
{
    int64_t rows = shape_checked(local, weight, 2, 2, "weight").data[0];
    int64_t row = o->padding_idx.integer;
    if (!scope_ok(local) || o->padding_idx.kind == TCH_SCALAR_NONE ||
        !scope_require(local, row >= -rows && row < rows, TCH_ERR_RANGE,
                       "'padding_idx' must be from %" PRId64 " to %" PRId64 ", not %" PRId64, -rows,
                       rows - 1, row))
        return -1;
    return row < 0 ? row + rows : row;
}

static void shorten_rows(tch_scope *local, const lookup *o, tch_tensor *weight, tch_tensor *indices)
{
    if (o->max_norm.kind != TCH_SCALAR_NONE)
        tch_embedding_renorm_(local, tch_detach(local, weight), tch_contiguous(local, indices),
                              scalar_real(o->max_norm), o->norm_type);
}

static tch_tensor *embed(tch_scope *local, const lookup *o, tch_tensor *input, tch_tensor *weight)
{
    int64_t padding = padding_row(local, o, weight);
    shorten_rows(local, o, weight, input);
    return tch_embedding_with(local, weight, input, padding, o->scale_grad_by_freq, o->sparse);
}

static tch_tensor *embed_bags(tch_scope *local, const lookup *o, tch_tensor *input,
                              tch_tensor *weight, tch_tensor *offsets, tch_tensor *sample_weights)
{
    int64_t padding = padding_row(local, o, weight);
    tch_ints shape = shape_checked(local, input, 1, 2, "input");
    bool is_matrix = shape.count == 2;
    if (!scope_ok(local) ||
        !scope_require(local, is_matrix != is_given(offsets), TCH_ERR_ARGUMENT,
                       "a vector of indices needs 'offsets', and a matrix takes none") ||
        !scope_require(local, o->mode == TCH_TAG_SUM || !is_given(sample_weights), TCH_ERR_ARGUMENT,
                       "'per_sample_weights' is only for mode kSum"))
        return NULL;
    if (is_given(sample_weights) &&
        shape_require(local, sample_weights, shape, "per_sample_weights"))
        sample_weights = tch_flatten(local, sample_weights);
    if (is_matrix) {
        tch_tensor *bags =
            tch_arange_with(local, TCH_INT(shape.data[0]), tch_tensor_dtype(local, input),
                            TCH_LAYOUT_DEFAULT, tch_tensor_device(local, input), TCH_NONE);
        offsets = tch_mul_scalar(local, bags, TCH_INT(shape.data[1]));
        input = tch_flatten(local, input);
    }
    shape_checked(local, offsets, 1, 1, "offsets");
    shorten_rows(local, o, weight, input);
    /* The variant's indices are also libtorch's numbers for the modes. */
    int mode = variant_check_tag(local, TCH_VARIANT_EMBEDDING_BAG_MODE, o->mode, "mode");
    return tch_embedding_bag_padding_idx(local, weight, input, offsets, o->scale_grad_by_freq, mode,
                                         o->sparse, sample_weights,
                                         o->include_last_offset && !is_matrix,
                                         padding >= 0 ? TCH_INT(padding) : TCH_NONE)
        .data[0];
}

static tch_tensor *forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    return embed(local, SETTINGS_OF(lookup, m), input, module_at(m, WEIGHT));
}

static tch_tensor *bag_forward(tch_scope *local, const tch_module *m, tch_tensor *const *inputs)
{
    return embed_bags(local, SETTINGS_OF(lookup, m), inputs[0], module_at(m, WEIGHT), inputs[1],
                      inputs[2]);
}

static const layer_class embedding_layer = {"Embedding", .forward = forward};
static const layer_class embedding_bag_layer = {"EmbeddingBag", .combine = bag_forward,
                                                .required_inputs = 1, .optional_inputs = 2};

static tch_module *new_random(tch_scope *s, layer_class layer, const lookup *o, int64_t count,
                              int64_t dim)
{
    if (!size_check(s, count, 0, "count") || !size_check(s, dim, 0, "dim"))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_module *m = module_new(local, layer, o, sizeof *o);
    tch_tensor *weight =
        layer_add_parameter(local, m, "weight", true, TCH_INTS(count, dim), o->dtype);
    int64_t padding = padding_row(local, o, weight);
    tch_init_normal_(local, weight, 0, 1);
    if (padding >= 0)
        tch_zero_(local, tch_select(local, tch_detach(local, weight), 0, padding));
    return module_finish(s, local, m);
}

static tch_module *new_pretrained(tch_scope *s, layer_class layer, const lookup *o,
                                  tch_tensor *weight, bool freeze)
{
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    padding_row(local, o, weight);
    tch_module *m = module_new(local, layer, o, sizeof *o);
    module_register(local, m, MEMBER_PARAMETER, "weight", tch_detach(local, weight));
    tch_module_set_requires_grad(local, m, !freeze);
    return module_finish(s, local, m);
}

#define DEFINE_LAYERS(name)                                                                    \
    tch_module *tch_nn_##name(tch_scope *s, int64_t count, int64_t dim,                        \
                              const tch_nn_##name##_options *options)                          \
    {                                                                                          \
        lookup o;                                                                              \
        return scope_enter(s) && read_##name(s, options, &o)                                   \
                   ? new_random(s, name##_layer, &o, count, dim)                               \
                   : NULL;                                                                     \
    }                                                                                          \
    tch_module *tch_nn_##name##_from_pretrained(tch_scope *s, tch_tensor *weight, bool freeze, \
                                                const tch_nn_##name##_options *options)        \
    {                                                                                          \
        lookup o;                                                                              \
        return scope_enter(s) && read_##name(s, options, &o)                                   \
                   ? new_pretrained(s, name##_layer, &o, weight, freeze)                       \
                   : NULL;                                                                     \
    }

DEFINE_LAYERS(embedding)
DEFINE_LAYERS(embedding_bag)

tch_tensor *tch_functional_embedding(tch_scope *s, tch_tensor *input, tch_tensor *weight,
                                     const tch_nn_embedding_options *options)
{
    lookup o;
    if (!scope_enter(s) || !tensor_check(s, input, "input") || !read_embedding(s, options, &o))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, embed(local, &o, input, weight));
}

tch_tensor *tch_functional_embedding_bag(tch_scope *s, tch_tensor *input, tch_tensor *weight,
                                         tch_tensor *offsets, tch_tensor *per_sample_weights,
                                         const tch_nn_embedding_bag_options *options)
{
    lookup o;
    if (!scope_enter(s) || !scope_check_handle(s, offsets, HANDLE_TENSOR, "offsets") ||
        !scope_check_handle(s, per_sample_weights, HANDLE_TENSOR, "per_sample_weights") ||
        !read_embedding_bag(s, options, &o))
        return NULL;
    SCOPE_LOCAL(local, s);
    return scope_share(s, embed_bags(local, &o, input, weight, offsets, per_sample_weights));
}
