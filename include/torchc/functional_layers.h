/**
 * @file
 * Layers without a module around them.
 */
#ifndef TORCHC_FUNCTIONAL_LAYERS_H
#define TORCHC_FUNCTIONAL_LAYERS_H

#include <torchc/nn_embedding.h>
#include <torchc/nn_pool.h>

TCH_BEGIN_DECLS

/**
 * @defgroup functional_layers Layers as functions
 * @ingroup functional
 * The forward pass of those layers that are more than one operator.
 * @{
 */

/**
 * Python's `F.lp_pool1d`.
 *
 * @param s          Scope that owns the result.
 * @param input      The input.
 * @param norm_type  The power, which is not 0.
 * @param kernel     Kernel size: that of the pooling window.
 * @param options    Options, or NULL.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_lp_pool1d(tch_scope *s, tch_tensor *input, double norm_type,
                                  tch_ints kernel, const tch_nn_lp_pool_options *options);

/**
 * Python's `F.lp_pool2d`.
 *
 * @param s          Scope that owns the result.
 * @param input      The input.
 * @param norm_type  The power, which is not 0.
 * @param kernel     Kernel size: that of the pooling window.
 * @param options    Options, or NULL.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_lp_pool2d(tch_scope *s, tch_tensor *input, double norm_type,
                                  tch_ints kernel, const tch_nn_lp_pool_options *options);

/**
 * Python's `F.lp_pool3d`.
 *
 * @param s          Scope that owns the result.
 * @param input      The input.
 * @param norm_type  The power, which is not 0.
 * @param kernel     Kernel size: that of the pooling window.
 * @param options    Options, or NULL.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_lp_pool3d(tch_scope *s, tch_tensor *input, double norm_type,
                                  tch_ints kernel, const tch_nn_lp_pool_options *options);

/**
 * Python's `F.max_unpool1d`.
 *
 * @param s            Scope that owns the result.
 * @param input        The input.
 * @param indices      From max pooling.
 * @param kernel       Kernel size: that of the pooling window.
 * @param output_size  Size of the output, or `TCH_ABSENT(tch_ints)`.
 * @param options      Options, or NULL.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_functional_max_unpool1d(tch_scope *s, tch_tensor *input,
                                                tch_tensor *indices, tch_ints kernel,
                                                tch_ints output_size,
                                                const tch_nn_max_unpool_options *options);

/**
 * Python's `F.max_unpool2d`.
 *
 * @param s            Scope that owns the result.
 * @param input        The input.
 * @param indices      From max pooling.
 * @param kernel       Kernel size: that of the pooling window.
 * @param output_size  Size of the output, or `TCH_ABSENT(tch_ints)`.
 * @param options      Options, or NULL.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_functional_max_unpool2d(tch_scope *s, tch_tensor *input,
                                                tch_tensor *indices, tch_ints kernel,
                                                tch_ints output_size,
                                                const tch_nn_max_unpool_options *options);

/**
 * Python's `F.max_unpool3d`.
 *
 * @param s            Scope that owns the result.
 * @param input        The input.
 * @param indices      From max pooling.
 * @param kernel       Kernel size: that of the pooling window.
 * @param output_size  Size of the output, or `TCH_ABSENT(tch_ints)`.
 * @param options      Options, or NULL.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_functional_max_unpool3d(tch_scope *s, tch_tensor *input,
                                                tch_tensor *indices, tch_ints kernel,
                                                tch_ints output_size,
                                                const tch_nn_max_unpool_options *options);

/**
 * Python's `F.fractional_max_pool2d`.
 *
 * @param s             Scope that owns the result.
 * @param input         The input.
 * @param kernel        Kernel size: that of the pooling window.
 * @param output_size   Size of the output, or `TCH_ABSENT(tch_ints)`.
 * @param output_ratio  Its share of the input's size if @p output_size is absent; else
 *                      `TCH_ABSENT(tch_floats)`.
 * @return The output and the indices.
 * @since 0.1
 */
TCH_API tch_tensors tch_functional_fractional_max_pool2d(tch_scope *s, tch_tensor *input,
                                                         tch_ints kernel, tch_ints output_size,
                                                         tch_floats output_ratio);

/**
 * Python's `F.fractional_max_pool3d`.
 *
 * @param s             Scope that owns the result.
 * @param input         The input.
 * @param kernel        Kernel size: that of the pooling window.
 * @param output_size   Size of the output, or `TCH_ABSENT(tch_ints)`.
 * @param output_ratio  Its share of the input's size if @p output_size is absent; else
 *                      `TCH_ABSENT(tch_floats)`.
 * @return The output and the indices.
 * @since 0.1
 */
TCH_API tch_tensors tch_functional_fractional_max_pool3d(tch_scope *s, tch_tensor *input,
                                                         tch_ints kernel, tch_ints output_size,
                                                         tch_floats output_ratio);

/**
 * Python's `F.local_response_norm`.
 *
 * @param s      Scope that owns the result.
 * @param input  Of shape (N, C, ...).
 * @param size   How many neighbouring channels count.
 * @param alpha  Default: 1e-4.
 * @param beta   The exponent. Default: 0.75.
 * @param k      Added before the power is taken. Default: 1.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_local_response_norm(tch_scope *s, tch_tensor *input, int64_t size,
                                            double alpha, double beta, double k);

/**
 * Python's `F.rms_norm`, also on a libtorch that lacks the operator.
 *
 * @param s       Scope that owns the result.
 * @param input   The input.
 * @param shape   The input's last dimensions, which are normalised together.
 * @param weight  Of that shape, or tch_tensor_none().
 * @param eps     Added to the mean square; #TCH_NONE means the machine epsilon.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_functional_rms_norm(tch_scope *s, tch_tensor *input, tch_ints shape,
                                            tch_tensor *weight, tch_scalar eps);

/**
 * Python's `F.embedding`.
 *
 * @param s        Scope that owns the result.
 * @param input    Indices of rows.
 * @param weight   The table.
 * @param options  Options, or NULL. Their `dtype` is not used.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_functional_embedding(tch_scope *s, tch_tensor *input, tch_tensor *weight,
                                             const tch_nn_embedding_options *options);

/**
 * Python's `F.embedding_bag`.
 *
 * @param s                   Scope that owns the result.
 * @param input               Indices of rows: a matrix with a bag in each row, or a vector.
 * @param weight              The table.
 * @param offsets             Where each bag starts in a vector; tch_tensor_none() for a matrix.
 * @param per_sample_weights  Shaped as @p input, for a sum; or tch_tensor_none().
 * @param options             Options, or NULL. Their `dtype` is not used.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_functional_embedding_bag(tch_scope *s, tch_tensor *input,
                                                 tch_tensor *weight, tch_tensor *offsets,
                                                 tch_tensor *per_sample_weights,
                                                 const tch_nn_embedding_bag_options *options);

/**
 * Python's `F.gaussian_nll_loss`.
 *
 * @param s          Scope that owns the result.
 * @param input      The means.
 * @param target     The samples.
 * @param var        The variances.
 * @param full       Add the constant term. Default: false.
 * @param eps        The least variance. Default: 1e-6.
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @return The loss.
 * @since 0.1
 */
TCH_API tch_tensor *tch_gaussian_nll_loss(tch_scope *s, tch_tensor *input, tch_tensor *target,
                                          tch_tensor *var, bool full, double eps,
                                          tch_tag reduction);

/**
 * Python's `F.multilabel_soft_margin_loss`.
 *
 * @param s          Scope that owns the result.
 * @param input      Scores for each class.
 * @param target     0 or 1 for each class.
 * @param weight     A weight for each class, or tch_tensor_none().
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @return The loss.
 * @since 0.1
 */
TCH_API tch_tensor *tch_multilabel_soft_margin_loss(tch_scope *s, tch_tensor *input,
                                                    tch_tensor *target, tch_tensor *weight,
                                                    tch_tag reduction);

/**
 * Python's `F.triplet_margin_with_distance_loss`.
 *
 * @param s          Scope that owns the result.
 * @param anchor     The anchors.
 * @param positive   What should lie near them.
 * @param negative   What should lie far from them.
 * @param distance   A module with two inputs, or NULL for the Euclidean distance.
 * @param margin     Above 0. Default: 1.
 * @param swap       Use the distance from positive to negative if it is less. Default: false.
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @return The loss.
 * @since 0.1
 */
TCH_API tch_tensor *tch_triplet_margin_with_distance_loss(tch_scope *s, tch_tensor *anchor,
                                                          tch_tensor *positive,
                                                          tch_tensor *negative,
                                                          tch_module *distance, double margin,
                                                          bool swap, tch_tag reduction);

/** @} */

TCH_END_DECLS

#endif
