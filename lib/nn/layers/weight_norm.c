/* Weight normalization and spectral normalization. */
#include <torchc/autograd.h>
#include <torchc/functional.h>
#include <torchc/nn_utils.h>

#include "nn/layers/layer.h"
#include "nn/module/parametrize.h"

/* The buffers of spectral normalization: estimates of the first singular vectors. */
enum {
    LEFT_VECTOR,
    RIGHT_VECTOR
};

enum {
    FIRST_POWER_ITERATIONS = 15,
    MOST_POWER_ITERATIONS = 10000
};

DEFINE_OPTIONS(spectral_norm, TCH_NN_SPECTRAL_NORM_OPTIONS_INIT)

static bool dim_check(tch_scope *s, int64_t dim, int64_t least, int64_t dims)
{
    return scope_ok(s) &&
           scope_require(s, dim >= least && dim < dims, TCH_ERR_RANGE,
                         "'dim' must be from %" PRId64 " to %" PRId64 ", not %" PRId64, least,
                         dims - 1, dim);
}

/* libtorch's fused operator has no forward-mode derivative. */
static tch_tensor *weight_norm(tch_scope *local, const tch_module *m, tch_tensor *const *inputs)
{
    tch_tensor *lengths = tch_norm_except_dim_with(local, inputs[1], 2, *SETTINGS_OF(int64_t, m));
    return tch_mul(local, inputs[1], tch_div(local, inputs[0], lengths));
}

static void add_weight_norm(tch_scope *s, tch_module *m, const char *name, int64_t dim)
{
    static const layer_class layer = {"_WeightNorm", .combine = weight_norm, .required_inputs = 2};
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    tch_tensor *weight = parametrize_target(local, m, name);
    if (!dim_check(local, dim, -1, (int64_t)tch_tensor_shape(local, weight).count))
        return;
    tch_tensor *originals[] = {tch_detach(local, tch_norm_except_dim_with(local, weight, 2, dim)),
                               tch_clone(local, weight)};
    for (size_t i = 0; i < COUNT_OF(originals); i++)
        tch_tensor_set_requires_grad(local, originals[i], tch_tensor_requires_grad(local, weight));
    parametrize(local, m, name, module_new(local, layer, &dim, sizeof dim),
                (tch_tensors){originals, COUNT_OF(originals)});
}

tch_status tch_nn_weight_norm(tch_scope *s, tch_module *m, const char *name, int64_t dim)
{
    if (scope_enter(s))
        add_weight_norm(s, m, name, dim);
    return scope_outcome(s);
}

static tch_tensor *unit_vector(tch_scope *local, const tch_module *m, tch_tensor *vector)
{
    return tch_normalize_with(local, vector, 2, 0,
                              SETTINGS_OF(tch_nn_spectral_norm_options, m)->eps);
}

static tch_tensor *as_matrix(tch_scope *local, tch_tensor *weight, int64_t dim)
{
    return tch_flatten_with(local, tch_movedim(local, weight, dim, 0), 1, -1);
}

static void iterate_power(tch_scope *s, const tch_module *m, tch_tensor *matrix, int64_t count)
{
    tch_tensor *u = module_at(m, LEFT_VECTOR), *v = module_at(m, RIGHT_VECTOR);
    for (int64_t i = 0; i < count && scope_ok(s); i++) {
        SCOPE_LOCAL(local, s);
        scope_make_lasting(local);
        tch_tensor *values = tch_detach(local, matrix);
        tch_copy_(local, u, unit_vector(local, m, tch_mv(local, values, v)));
        tch_copy_(local, v, unit_vector(local, m, tch_mv(local, tch_adjoint(local, values), u)));
    }
}

static tch_tensor *spectral_norm(tch_scope *local, const tch_module *m, tch_tensor *weight)
{
    const tch_nn_spectral_norm_options *o = SETTINGS_OF(tch_nn_spectral_norm_options, m);
    if (!is_given(module_at(m, LEFT_VECTOR)))
        return unit_vector(local, m, weight);
    local->context.autocast = TCH_DTYPE_DEFAULT;
    tch_tensor *matrix = as_matrix(local, weight, o->dim.integer);
    iterate_power(local, m, matrix, m->training ? o->n_power_iterations : 0);
    /* The backward pass needs the vectors as they are now, and another forward pass may come first.
     */
    tch_tensor *u = tch_clone(local, module_at(m, LEFT_VECTOR));
    tch_tensor *v = tch_clone(local, module_at(m, RIGHT_VECTOR));
    return tch_div(local, weight, tch_vdot(local, u, tch_mv(local, matrix, v)));
}

static bool read_options(tch_scope *local, const tch_module *m, int64_t dims,
                         const tch_nn_spectral_norm_options *given, tch_nn_spectral_norm_options *o)
{
    *o = spectral_norm_defaults;
    if (!scope_ok(local) || !scope_read_options(local, o, given) ||
        !scope_require(local,
                       o->n_power_iterations >= 1 && o->n_power_iterations <= MOST_POWER_ITERATIONS,
                       TCH_ERR_RANGE, "'n_power_iterations' must be from 1 to %d, not %" PRId64,
                       MOST_POWER_ITERATIONS, o->n_power_iterations) ||
        !nonnegative_check(local, o->eps, "eps") ||
        !scope_require(local, o->dim.kind == TCH_SCALAR_NONE || o->dim.kind == TCH_SCALAR_INT,
                       TCH_ERR_TYPE, "'dim' must be an int or TCH_NONE"))
        return false;
    if (o->dim.kind == TCH_SCALAR_NONE)
        o->dim = TCH_INT(dims > 1 && m->layer.name != NULL &&
                         text_after(m->layer.name, "ConvTranspose") != NULL);
    return dim_check(local, o->dim.integer, -dims, dims);
}

static void add_spectral_norm(tch_scope *s, tch_module *m, const char *name,
                              const tch_nn_spectral_norm_options *options)
{
    static const layer_class layer = {"_SpectralNorm", .forward = spectral_norm};
    static const char *const vector_names[] = {"_u", "_v"};
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    tch_tensor *weight = parametrize_target(local, m, name);
    int64_t dims = (int64_t)tch_tensor_shape(local, weight).count;
    tch_nn_spectral_norm_options o;
    if (!read_options(local, m, dims, options, &o))
        return;
    tch_module *formula = module_new(local, layer, &o, sizeof o);
    tch_tensor *matrix = dims > 1 ? as_matrix(local, weight, o.dim.integer) : NULL;
    for (int64_t side = LEFT_VECTOR; side <= RIGHT_VECTOR && scope_ok(local); side++) {
        tch_tensor *vector = tch_tensor_none();
        if (matrix != NULL) {
            vector = tch_new_empty(local, matrix, TCH_INTS(tch_tensor_size(local, matrix, side)));
            vector = unit_vector(local, formula, tch_normal_(local, vector));
        }
        module_add(local, formula, MEMBER_BUFFER, vector_names[side], vector);
    }
    if (!scope_ok(local))
        return;
    /* Python also runs one forward pass, as a check. */
    if (matrix != NULL)
        iterate_power(local, formula, matrix,
                      FIRST_POWER_ITERATIONS + (m->training ? o.n_power_iterations : 0));
    parametrize(local, m, name, formula, TCH_TENSORS(weight));
}

tch_status tch_nn_spectral_norm(tch_scope *s, tch_module *m, const char *name,
                                const tch_nn_spectral_norm_options *options)
{
    if (scope_enter(s))
        add_spectral_norm(s, m, name, options);
    return scope_outcome(s);
}
