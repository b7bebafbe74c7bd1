/**
 * @file
 * Normalisation layers.
 */
#ifndef TORCHC_NN_NORM_H
#define TORCHC_NN_NORM_H

#include <torchc/dtype.h>
#include <torchc/enumtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup nn_norm Normalisation
 * @ingroup nn
 * Layers that scale their input by its own statistics.
 * @{
 */

/** Options of the batch normalisation layers. */
typedef struct {
    size_t size;              /**< Set by #TCH_NN_BATCH_NORM_OPTIONS_INIT. */
    double eps;               /**< Added to the variance. Default: 1e-5. */
    tch_scalar momentum;      /**< Default: 0.1. #TCH_NONE averages all batches alike. */
    tch_dtype dtype;          /**< Of the parameters. Default: float32. */
    bool affine;              /**< Whether there are parameters. Default: true. */
    bool bias;                /**< Whether they include a bias. Default: true. */
    bool track_running_stats; /**< Keep statistics for eval mode. Default: true. */
    bool reserved[1];         /**< Leave false. */
} tch_nn_batch_norm_options;

/** The defaults of ::tch_nn_batch_norm_options. */
#define TCH_NN_BATCH_NORM_OPTIONS_INIT                                                             \
    {                                                                                              \
        sizeof(tch_nn_batch_norm_options), 1e-5, {TCH_SCALAR_FLOAT, 0, 0.1, 0}, TCH_DTYPE_DEFAULT, \
            true, true, true,                                                                      \
        {                                                                                          \
            false                                                                                  \
        }                                                                                          \
    }

/**
 * The function twin of #TCH_NN_BATCH_NORM_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_batch_norm_options_init(tch_nn_batch_norm_options *options, size_t size);

/**
 * Make a `BatchNorm1d` layer.
 *
 * @param s         Scope that owns the result.
 * @param features  Channels of the input.
 * @param options   Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_batch_norm1d(tch_scope *s, int64_t features,
                                        const tch_nn_batch_norm_options *options);

/**
 * Make a `BatchNorm2d` layer.
 *
 * @param s         Scope that owns the result.
 * @param features  Channels of the input.
 * @param options   Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_batch_norm2d(tch_scope *s, int64_t features,
                                        const tch_nn_batch_norm_options *options);

/**
 * Make a `BatchNorm3d` layer.
 *
 * @param s         Scope that owns the result.
 * @param features  Channels of the input.
 * @param options   Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_batch_norm3d(tch_scope *s, int64_t features,
                                        const tch_nn_batch_norm_options *options);

/**
 * Get the `eps` that a batch normalisation layer was made with.
 *
 * @param s  Scope that receives an error.
 * @param m  A `BatchNormNd` layer. Any other module is ::TCH_ERR_TYPE.
 * @return The option.
 * @since 0.2
 */
TCH_API double tch_nn_batch_norm_eps(tch_scope *s, const tch_module *m);

/**
 * Get the `momentum` that a batch normalisation layer was made with.
 *
 * @param s  Scope that receives an error.
 * @param m  A `BatchNormNd` layer. Any other module is ::TCH_ERR_TYPE.
 * @return The option: a real number, or #TCH_NONE.
 * @since 0.2
 */
TCH_API tch_scalar tch_nn_batch_norm_momentum(tch_scope *s, const tch_module *m);

/** Options of the instance normalisation layers. */
typedef struct {
    size_t size;              /**< Set by #TCH_NN_INSTANCE_NORM_OPTIONS_INIT. */
    double eps;               /**< Added to the variance. Default: 1e-5. */
    tch_scalar momentum;      /**< Default: 0.1. #TCH_NONE means 0, as in Python. */
    tch_dtype dtype;          /**< Of the parameters. Default: float32. */
    bool affine;              /**< Whether there are parameters. Default: false. */
    bool bias;                /**< Whether they include a bias. Default: true. */
    bool track_running_stats; /**< Keep statistics for eval mode. Default: false. */
    bool reserved[1];         /**< Leave false. */
} tch_nn_instance_norm_options;

/** The defaults of ::tch_nn_instance_norm_options. */
#define TCH_NN_INSTANCE_NORM_OPTIONS_INIT                                          \
    {                                                                              \
        sizeof(tch_nn_instance_norm_options), 1e-5, {TCH_SCALAR_FLOAT, 0, 0.1, 0}, \
            TCH_DTYPE_DEFAULT, false, true, false,                                 \
        {                                                                          \
            false                                                                  \
        }                                                                          \
    }

/**
 * The function twin of #TCH_NN_INSTANCE_NORM_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_instance_norm_options_init(tch_nn_instance_norm_options *options, size_t size);

/**
 * Make an `InstanceNorm1d` layer.
 *
 * @param s         Scope that owns the result.
 * @param features  Channels of the input.
 * @param options   Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_instance_norm1d(tch_scope *s, int64_t features,
                                           const tch_nn_instance_norm_options *options);

/**
 * Make an `InstanceNorm2d` layer.
 *
 * @param s         Scope that owns the result.
 * @param features  Channels of the input.
 * @param options   Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_instance_norm2d(tch_scope *s, int64_t features,
                                           const tch_nn_instance_norm_options *options);

/**
 * Make an `InstanceNorm3d` layer.
 *
 * @param s         Scope that owns the result.
 * @param features  Channels of the input.
 * @param options   Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_instance_norm3d(tch_scope *s, int64_t features,
                                           const tch_nn_instance_norm_options *options);

/** Options of tch_nn_layer_norm(). */
typedef struct {
    size_t size;             /**< Set by #TCH_NN_LAYER_NORM_OPTIONS_INIT. */
    double eps;              /**< Added to the variance. Default: 1e-5. */
    tch_dtype dtype;         /**< Of the parameters. Default: float32. */
    bool elementwise_affine; /**< Whether there are parameters. Default: true. */
    bool bias;               /**< Whether they include a bias. Default: true. */
    bool reserved[2];        /**< Leave false. */
} tch_nn_layer_norm_options;

/** The defaults of ::tch_nn_layer_norm_options. */
#define TCH_NN_LAYER_NORM_OPTIONS_INIT                                          \
    {                                                                           \
        sizeof(tch_nn_layer_norm_options), 1e-5, TCH_DTYPE_DEFAULT, true, true, \
        {                                                                       \
            false                                                               \
        }                                                                       \
    }

/**
 * The function twin of #TCH_NN_LAYER_NORM_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_layer_norm_options_init(tch_nn_layer_norm_options *options, size_t size);

/**
 * Make a `LayerNorm` layer.
 *
 * @param s        Scope that owns the result.
 * @param shape    The input's last dimensions, which are normalised together.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_layer_norm(tch_scope *s, tch_ints shape,
                                      const tch_nn_layer_norm_options *options);

/** Options of tch_nn_rms_norm(). */
typedef struct {
    size_t size;             /**< Set by #TCH_NN_RMS_NORM_OPTIONS_INIT. */
    tch_scalar eps;          /**< Default: #TCH_NONE, the machine epsilon. */
    tch_dtype dtype;         /**< Of the parameters. Default: float32. */
    bool elementwise_affine; /**< Whether there are parameters. Default: true. */
    bool reserved[3];        /**< Leave false. */
} tch_nn_rms_norm_options;

/** The defaults of ::tch_nn_rms_norm_options. */
#define TCH_NN_RMS_NORM_OPTIONS_INIT                                                          \
    {                                                                                         \
        sizeof(tch_nn_rms_norm_options), {TCH_SCALAR_NONE, 0, 0, 0}, TCH_DTYPE_DEFAULT, true, \
        {                                                                                     \
            false                                                                             \
        }                                                                                     \
    }

/**
 * The function twin of #TCH_NN_RMS_NORM_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_rms_norm_options_init(tch_nn_rms_norm_options *options, size_t size);

/**
 * Make an `RMSNorm` layer.
 *
 * @param s        Scope that owns the result.
 * @param shape    The input's last dimensions, which are normalised together.
 * @param options  Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_rms_norm(tch_scope *s, tch_ints shape,
                                    const tch_nn_rms_norm_options *options);

/** Options of tch_nn_group_norm(). */
typedef struct {
    size_t size;      /**< Set by #TCH_NN_GROUP_NORM_OPTIONS_INIT. */
    double eps;       /**< Added to the variance. Default: 1e-5. */
    tch_dtype dtype;  /**< Of the parameters. Default: float32. */
    bool affine;      /**< Whether there are parameters. Default: true. */
    bool bias;        /**< Whether they include a bias. Default: true. */
    bool reserved[2]; /**< Leave false. */
} tch_nn_group_norm_options;

/** The defaults of ::tch_nn_group_norm_options. */
#define TCH_NN_GROUP_NORM_OPTIONS_INIT                                          \
    {                                                                           \
        sizeof(tch_nn_group_norm_options), 1e-5, TCH_DTYPE_DEFAULT, true, true, \
        {                                                                       \
            false                                                               \
        }                                                                       \
    }

/**
 * The function twin of #TCH_NN_GROUP_NORM_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_nn_group_norm_options_init(tch_nn_group_norm_options *options, size_t size);

/**
 * Make a `GroupNorm` layer.
 *
 * @param s         Scope that owns the result.
 * @param groups    How many groups the channels fall into.
 * @param channels  Channels of the input.
 * @param options   Options, or NULL.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_group_norm(tch_scope *s, int64_t groups, int64_t channels,
                                      const tch_nn_group_norm_options *options);

/**
 * Make a `LocalResponseNorm` layer.
 *
 * @param s     Scope that owns the result.
 * @param size  How many neighbouring channels count.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_local_response_norm(tch_scope *s, int64_t size);

/**
 * Make a `LocalResponseNorm` layer, with all of its arguments.
 *
 * @param s      Scope that owns the result.
 * @param size   How many neighbouring channels count.
 * @param alpha  Default: 1e-4.
 * @param beta   The exponent. Default: 0.75.
 * @param k      Added before the power is taken. Default: 1.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_local_response_norm_with(tch_scope *s, int64_t size, double alpha,
                                                    double beta, double k);

/**
 * Make a `CrossMapLRN2d` layer.
 *
 * @param s     Scope that owns the result.
 * @param size  How many neighbouring channels count.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_cross_map_lrn2d(tch_scope *s, int64_t size);

/**
 * Make a `CrossMapLRN2d` layer, with all of its arguments.
 *
 * @param s      Scope that owns the result.
 * @param size   How many neighbouring channels count.
 * @param alpha  Default: 1e-4.
 * @param beta   The exponent. Default: 0.75.
 * @param k      Added before the power is taken. Default: 1.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_cross_map_lrn2d_with(tch_scope *s, int64_t size, double alpha,
                                                double beta, double k);

/** @} */

TCH_END_DECLS

#endif
