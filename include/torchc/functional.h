/**
 * @file
 * Functions that Python builds from several operators.
 */
#ifndef TORCHC_FUNCTIONAL_H
#define TORCHC_FUNCTIONAL_H

#include <torchc/enumtype.h>
#include <torchc/list.h>
#include <torchc/nn_conv.h>

TCH_BEGIN_DECLS

/**
 * @defgroup functional Functions beyond the operators
 * Familiar names that are Python code in PyTorch, not operators.
 *
 * As with operators, a `_with` form takes the arguments that have defaults. Where an operator has
 * the plain name, the function starts with `tch_functional_`.
 * @{
 */

/**
 * Python's `torch.unique`.
 *
 * @param s      Scope that owns the result.
 * @param input  The input.
 * @return The distinct elements, sorted.
 * @since 0.1
 */
TCH_API tch_tensor *tch_unique(tch_scope *s, tch_tensor *input);

/**
 * Python's `torch.unique`, with all of its arguments.
 *
 * @param s               Scope that owns the result.
 * @param input           The input.
 * @param sorted          Whether the order matters.
 * @param return_inverse  Also return where each element of @p input went.
 * @param return_counts   Also return how often each occurs.
 * @param dim             Compare whole slices along this dimension, or #TCH_NONE.
 * @return The distinct elements, and then whichever of the inverse and the counts were asked for.
 * @since 0.1
 */
TCH_API tch_tensors tch_unique_with(tch_scope *s, tch_tensor *input, bool sorted,
                                    bool return_inverse, bool return_counts, tch_scalar dim);

/**
 * Python's `F.cross_entropy`.
 *
 * @param s       Scope that owns the result.
 * @param input   Scores for each class, before any softmax.
 * @param target  Class indices, or a probability for each class.
 * @return The mean loss.
 * @since 0.1
 */
TCH_API tch_tensor *tch_cross_entropy(tch_scope *s, tch_tensor *input, tch_tensor *target);

/**
 * Python's `F.cross_entropy`, with all of its arguments, in its order.
 *
 * @param s                Scope that owns the result.
 * @param input            Scores for each class, before any softmax.
 * @param target           Class indices, or a probability for each class.
 * @param weight           A weight for each class, or tch_tensor_none().
 * @param ignore_index     A target that does not count. Default: -100.
 * @param reduction        ::TCH_TAG_NONE, ::TCH_TAG_MEAN or ::TCH_TAG_SUM.
 * @param label_smoothing  From 0, the default, to 1.
 * @return The loss.
 * @since 0.1
 */
TCH_API tch_tensor *tch_cross_entropy_with(tch_scope *s, tch_tensor *input, tch_tensor *target,
                                           tch_tensor *weight, int64_t ignore_index,
                                           tch_tag reduction, double label_smoothing);

/**
 * Python's `F.kl_div`, which adds ::TCH_TAG_BATCH_MEAN to the operator's reductions.
 *
 * @param s           Scope that owns the result.
 * @param input       Log-probabilities.
 * @param target      Probabilities.
 * @param reduction   A tag of ::TCH_VARIANT_KL_DIV_LOSS_REDUCTION.
 * @param log_target  Whether @p target holds log-probabilities too.
 * @return The loss.
 * @since 0.1
 */
TCH_API tch_tensor *tch_functional_kl_div(tch_scope *s, tch_tensor *input, tch_tensor *target,
                                          tch_tag reduction, bool log_target);

/**
 * Python's `F.normalize`: scale to unit length along dimension 1.
 *
 * @param s      Scope that owns the result.
 * @param input  The input.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_normalize(tch_scope *s, tch_tensor *input);

/**
 * Python's `F.normalize`, with all of its arguments.
 *
 * @param s      Scope that owns the result.
 * @param input  The input.
 * @param p      The norm's exponent. Default: 2.
 * @param dim    The dimension. Default: 1.
 * @param eps    The least length to divide by. Default: 1e-12.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_normalize_with(tch_scope *s, tch_tensor *input, double p, int64_t dim,
                                       double eps);

/**
 * Python's `F.dropout2d`: zero whole channels.
 *
 * @param s         Scope that owns the result.
 * @param input     Of shape (N, C, H, W), or (N, C, L).
 * @param p         The chance that a channel is zeroed.
 * @param training  False returns @p input as it is.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_dropout2d(tch_scope *s, tch_tensor *input, double p, bool training);

/**
 * Python's `F.interpolate`: resize to a given size.
 *
 * @param s      Scope that owns the result.
 * @param input  Of shape (N, C) and then one to three more dimensions.
 * @param size   The new size of those dimensions, or one for all.
 * @param mode   A tag of ::TCH_VARIANT_INTERPOLATE_MODE.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_interpolate(tch_scope *s, tch_tensor *input, tch_ints size, tch_tag mode);

/**
 * Python's `F.interpolate`, with all of its arguments.
 *
 * @param s                       Scope that owns the result.
 * @param input                   Of shape (N, C) and then one to three more dimensions.
 * @param size                    The new size, or `TCH_ABSENT(tch_ints)`.
 * @param scale_factor            The ratio of new to old size if @p size is absent; else
 *                                `TCH_ABSENT(tch_floats)`.
 * @param mode                    A tag of ::TCH_VARIANT_INTERPOLATE_MODE.
 * @param align_corners           Only for the linear and cubic modes. Default: false.
 * @param recompute_scale_factor  Sample by the rounded size, not by @p scale_factor. Default:
 *                                false.
 * @param antialias               Only for bilinear and bicubic. Default: false.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_interpolate_with(tch_scope *s, tch_tensor *input, tch_ints size,
                                         tch_floats scale_factor, tch_tag mode, bool align_corners,
                                         bool recompute_scale_factor, bool antialias);

/**
 * Python's `F.grid_sample`: bilinear, with zeros outside.
 *
 * @param s      Scope that owns the result.
 * @param input  Of shape (N, C, H, W) or (N, C, D, H, W).
 * @param grid   Where to sample, from -1 to 1.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_grid_sample(tch_scope *s, tch_tensor *input, tch_tensor *grid);

/**
 * Python's `F.grid_sample`, with all of its arguments.
 *
 * @param s              Scope that owns the result.
 * @param input          Of shape (N, C, H, W) or (N, C, D, H, W).
 * @param grid           Where to sample, from -1 to 1.
 * @param mode           A tag of ::TCH_VARIANT_GRID_SAMPLE_MODE.
 * @param padding_mode   A tag of ::TCH_VARIANT_GRID_SAMPLE_PADDING_MODE.
 * @param align_corners  Whether -1 and 1 are the centres of the corner pixels.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_grid_sample_with(tch_scope *s, tch_tensor *input, tch_tensor *grid,
                                         tch_tag mode, tch_tag padding_mode, bool align_corners);

/**
 * Python's `F.pad`, with a tag for its mode.
 *
 * @param s      Scope that owns the result.
 * @param input  The input.
 * @param pad    How much to add before and after each dimension, from the last one back.
 * @param mode   A tag of ::TCH_VARIANT_PADDING_MODE.
 * @param value  What ::TCH_TAG_CONSTANT fills in; must be 0 for the others.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_functional_pad(tch_scope *s, tch_tensor *input, tch_ints pad, tch_tag mode,
                                       double value);

/**
 * Python's `F.conv1d`, with any padding and padding mode of the layer.
 *
 * @param s        Scope that owns the result.
 * @param input    The input.
 * @param weight   The kernels.
 * @param bias     The bias, or tch_tensor_none().
 * @param options  Options, or NULL. Their `dtype` and `bias` are for layers, and are not used.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_functional_conv1d(tch_scope *s, tch_tensor *input, tch_tensor *weight,
                                          tch_tensor *bias, const tch_nn_conv_options *options);

/**
 * Python's `F.conv2d`, with any padding and padding mode of the layer.
 *
 * @param s        Scope that owns the result.
 * @param input    The input.
 * @param weight   The kernels.
 * @param bias     The bias, or tch_tensor_none().
 * @param options  Options, or NULL. Their `dtype` and `bias` are for layers, and are not used.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_functional_conv2d(tch_scope *s, tch_tensor *input, tch_tensor *weight,
                                          tch_tensor *bias, const tch_nn_conv_options *options);

/**
 * Python's `F.conv3d`, with any padding and padding mode of the layer.
 *
 * @param s        Scope that owns the result.
 * @param input    The input.
 * @param weight   The kernels.
 * @param bias     The bias, or tch_tensor_none().
 * @param options  Options, or NULL. Their `dtype` and `bias` are for layers, and are not used.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_functional_conv3d(tch_scope *s, tch_tensor *input, tch_tensor *weight,
                                          tch_tensor *bias, const tch_nn_conv_options *options);

/**
 * Python's `F.dropout1d`: zero whole channels.
 *
 * @param s         Scope that owns the result.
 * @param input     Of shape (N, C, L) or (C, L).
 * @param p         The chance that a channel is zeroed.
 * @param training  False returns the input as it is.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_dropout1d(tch_scope *s, tch_tensor *input, double p, bool training);

/**
 * Python's `F.dropout3d`: zero whole channels.
 *
 * @param s         Scope that owns the result.
 * @param input     Of shape (N, C, D, H, W) or (C, D, H, W).
 * @param p         The chance that a channel is zeroed.
 * @param training  False returns the input as it is.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_dropout3d(tch_scope *s, tch_tensor *input, double p, bool training);

/**
 * Python's `F.affine_grid`.
 *
 * @param s              Scope that owns the result.
 * @param theta          Affine matrices, of shape (N, 2, 3) or (N, 3, 4).
 * @param size           The shape of the image or feature map to be sampled into.
 * @param align_corners  As for tch_grid_sample_with().
 * @return A grid for tch_grid_sample().
 * @since 0.1
 */
TCH_API tch_tensor *tch_affine_grid(tch_scope *s, tch_tensor *theta, tch_ints size,
                                    bool align_corners);

/**
 * Python's `F.softmin`.
 *
 * @param s      Scope that owns the result.
 * @param input  The input.
 * @param dim    The dimension that sums to 1.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_softmin(tch_scope *s, tch_tensor *input, int64_t dim);

/**
 * Python's `F.softsign`.
 *
 * @param s      Scope that owns the result.
 * @param input  The input.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_softsign(tch_scope *s, tch_tensor *input);

/**
 * Python's `F.tanhshrink`.
 *
 * @param s      Scope that owns the result.
 * @param input  The input.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_tensor *tch_tanhshrink(tch_scope *s, tch_tensor *input);

/**
 * Python's `F.gumbel_softmax`.
 *
 * @param s       Scope that owns the result.
 * @param logits  Unnormalised log-probabilities.
 * @param tau     The temperature, above 0. Default: 1.
 * @param hard    Give one-hot vectors that have the gradient of the soft ones. Default: false.
 * @param dim     Default: -1.
 * @return The samples.
 * @since 0.1
 */
TCH_API tch_tensor *tch_gumbel_softmax(tch_scope *s, tch_tensor *logits, double tau, bool hard,
                                       int64_t dim);

/** @} */

TCH_END_DECLS

#endif
