/**
 * @file
 * Losses as layers.
 */
#ifndef TORCHC_NN_LOSS_H
#define TORCHC_NN_LOSS_H

#include <torchc/dtype.h>
#include <torchc/enumtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup nn_loss Losses
 * @ingroup nn
 * Run these with tch_module_forward_many(). The inputs are `input, target` unless others are
 * listed. Weights become buffers.
 * @{
 */

/**
 * Make an `L1Loss` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_l1_loss(tch_scope *s);

/**
 * Make an `L1Loss` layer, with all of its arguments.
 *
 * @param s          Scope that owns the result.
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_l1_loss_with(tch_scope *s, tch_tag reduction);

/**
 * Make an `MSELoss` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_mse_loss(tch_scope *s);

/**
 * Make an `MSELoss` layer, with all of its arguments.
 *
 * @param s          Scope that owns the result.
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_mse_loss_with(tch_scope *s, tch_tag reduction);

/**
 * Make a `SmoothL1Loss` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_smooth_l1_loss(tch_scope *s);

/**
 * Make a `SmoothL1Loss` layer, with all of its arguments.
 *
 * @param s          Scope that owns the result.
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @param beta       Where it turns linear. Default: 1.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_smooth_l1_loss_with(tch_scope *s, tch_tag reduction, double beta);

/**
 * Make a `HuberLoss` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_huber_loss(tch_scope *s);

/**
 * Make a `HuberLoss` layer, with all of its arguments.
 *
 * @param s          Scope that owns the result.
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @param delta      Where it turns linear. Default: 1.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_huber_loss_with(tch_scope *s, tch_tag reduction, double delta);

/**
 * Make a `CrossEntropyLoss` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_cross_entropy_loss(tch_scope *s);

/**
 * Make a `CrossEntropyLoss` layer, with all of its arguments.
 *
 * @param s                Scope that owns the result.
 * @param weight           A weight for each class, or tch_tensor_none().
 * @param ignore_index     A target that does not count. Default: -100.
 * @param reduction        A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @param label_smoothing  From 0, the default, to 1.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_cross_entropy_loss_with(tch_scope *s, tch_tensor *weight,
                                                   int64_t ignore_index, tch_tag reduction,
                                                   double label_smoothing);

/**
 * Make an `NLLLoss` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_nll_loss(tch_scope *s);

/**
 * Make an `NLLLoss` layer, with all of its arguments.
 *
 * @param s             Scope that owns the result.
 * @param weight        A weight for each class, or tch_tensor_none().
 * @param ignore_index  A target that does not count. Default: -100.
 * @param reduction     A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_nll_loss_with(tch_scope *s, tch_tensor *weight, int64_t ignore_index,
                                         tch_tag reduction);

/**
 * Make a `BCELoss` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_bce_loss(tch_scope *s);

/**
 * Make a `BCELoss` layer, with all of its arguments.
 *
 * @param s          Scope that owns the result.
 * @param weight     A weight for each element, or tch_tensor_none().
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_bce_loss_with(tch_scope *s, tch_tensor *weight, tch_tag reduction);

/**
 * Make a `BCEWithLogitsLoss` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_bce_with_logits_loss(tch_scope *s);

/**
 * Make a `BCEWithLogitsLoss` layer, with all of its arguments.
 *
 * @param s           Scope that owns the result.
 * @param weight      A weight for each element, or tch_tensor_none().
 * @param reduction   A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @param pos_weight  A weight for the positives of each class, or tch_tensor_none().
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_bce_with_logits_loss_with(tch_scope *s, tch_tensor *weight,
                                                     tch_tag reduction, tch_tensor *pos_weight);

/**
 * Make a `KLDivLoss` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_kl_div_loss(tch_scope *s);

/**
 * Make a `KLDivLoss` layer, with all of its arguments.
 *
 * @param s           Scope that owns the result.
 * @param reduction   A tag of ::TCH_VARIANT_KL_DIV_LOSS_REDUCTION. Default: mean.
 * @param log_target  Whether the target holds logarithms too. Default: false.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_kl_div_loss_with(tch_scope *s, tch_tag reduction, bool log_target);

/**
 * Make a `PoissonNLLLoss` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_poisson_nll_loss(tch_scope *s);

/**
 * Make a `PoissonNLLLoss` layer, with all of its arguments.
 *
 * @param s          Scope that owns the result.
 * @param log_input  Whether the input holds logarithms. Default: true.
 * @param full       Add the Stirling term. Default: false.
 * @param eps        Keeps the logarithm finite. Default: 1e-8.
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_poisson_nll_loss_with(tch_scope *s, bool log_input, bool full,
                                                 double eps, tch_tag reduction);

/**
 * Make a `GaussianNLLLoss` layer.
 *
 * Inputs: `input, target, var`.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_gaussian_nll_loss(tch_scope *s);

/**
 * Make a `GaussianNLLLoss` layer, with all of its arguments.
 *
 * @param s          Scope that owns the result.
 * @param full       Add the constant term. Default: false.
 * @param eps        The least variance. Default: 1e-6.
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_gaussian_nll_loss_with(tch_scope *s, bool full, double eps,
                                                  tch_tag reduction);

/**
 * Make a `CTCLoss` layer.
 *
 * Inputs: `log_probs, targets, input_lengths, target_lengths`.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_ctc_loss(tch_scope *s);

/**
 * Make a `CTCLoss` layer, with all of its arguments.
 *
 * @param s              Scope that owns the result.
 * @param blank          The blank label. Default: 0.
 * @param reduction      A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @param zero_infinity  Turn infinite losses into 0. Default: false.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_ctc_loss_with(tch_scope *s, int64_t blank, tch_tag reduction,
                                         bool zero_infinity);

/**
 * Make a `SoftMarginLoss` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_soft_margin_loss(tch_scope *s);

/**
 * Make a `SoftMarginLoss` layer, with all of its arguments.
 *
 * @param s          Scope that owns the result.
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_soft_margin_loss_with(tch_scope *s, tch_tag reduction);

/**
 * Make a `HingeEmbeddingLoss` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_hinge_embedding_loss(tch_scope *s);

/**
 * Make a `HingeEmbeddingLoss` layer, with all of its arguments.
 *
 * @param s          Scope that owns the result.
 * @param margin     Default: 1.
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_hinge_embedding_loss_with(tch_scope *s, double margin,
                                                     tch_tag reduction);

/**
 * Make a `MultiMarginLoss` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_multi_margin_loss(tch_scope *s);

/**
 * Make a `MultiMarginLoss` layer, with all of its arguments.
 *
 * @param s          Scope that owns the result.
 * @param p          1, the default, or 2.
 * @param margin     Default: 1.
 * @param weight     A weight for each class, or tch_tensor_none().
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_multi_margin_loss_with(tch_scope *s, int64_t p, double margin,
                                                  tch_tensor *weight, tch_tag reduction);

/**
 * Make a `MultiLabelMarginLoss` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_multilabel_margin_loss(tch_scope *s);

/**
 * Make a `MultiLabelMarginLoss` layer, with all of its arguments.
 *
 * @param s          Scope that owns the result.
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_multilabel_margin_loss_with(tch_scope *s, tch_tag reduction);

/**
 * Make a `MultiLabelSoftMarginLoss` layer.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_multilabel_soft_margin_loss(tch_scope *s);

/**
 * Make a `MultiLabelSoftMarginLoss` layer, with all of its arguments.
 *
 * @param s          Scope that owns the result.
 * @param weight     A weight for each class, or tch_tensor_none().
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_multilabel_soft_margin_loss_with(tch_scope *s, tch_tensor *weight,
                                                            tch_tag reduction);

/**
 * Make a `CosineEmbeddingLoss` layer.
 *
 * Inputs: `input1, input2, target`.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_cosine_embedding_loss(tch_scope *s);

/**
 * Make a `CosineEmbeddingLoss` layer, with all of its arguments.
 *
 * @param s          Scope that owns the result.
 * @param margin     Default: 0.
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_cosine_embedding_loss_with(tch_scope *s, double margin,
                                                      tch_tag reduction);

/**
 * Make a `MarginRankingLoss` layer.
 *
 * Inputs: `input1, input2, target`.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_margin_ranking_loss(tch_scope *s);

/**
 * Make a `MarginRankingLoss` layer, with all of its arguments.
 *
 * @param s          Scope that owns the result.
 * @param margin     Default: 0.
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_margin_ranking_loss_with(tch_scope *s, double margin, tch_tag reduction);

/**
 * Make a `TripletMarginLoss` layer.
 *
 * Inputs: `anchor, positive, negative`.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_triplet_margin_loss(tch_scope *s);

/**
 * Make a `TripletMarginLoss` layer, with all of its arguments.
 *
 * @param s          Scope that owns the result.
 * @param margin     Above 0. Default: 1.
 * @param p          The exponent of the norm. Default: 2.
 * @param eps        Default: 1e-6.
 * @param swap       Use the distance from positive to negative if it is less. Default: false.
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_triplet_margin_loss_with(tch_scope *s, double margin, double p,
                                                    double eps, bool swap, tch_tag reduction);

/**
 * Make a `TripletMarginWithDistanceLoss` layer.
 *
 * Inputs: `anchor, positive, negative`.
 *
 * @param s  Scope that owns the result.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_triplet_margin_with_distance_loss(tch_scope *s);

/**
 * Make a `TripletMarginWithDistanceLoss` layer, with all of its arguments.
 *
 * @param s          Scope that owns the result.
 * @param distance   A module with two inputs. Default: NULL, the Euclidean distance.
 * @param margin     Above 0. Default: 1.
 * @param swap       Use the distance from positive to negative if it is less. Default: false.
 * @param reduction  A tag of ::TCH_VARIANT_LOSS_REDUCTION. Default: mean.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_triplet_margin_with_distance_loss_with(tch_scope *s,
                                                                  tch_module *distance,
                                                                  double margin, bool swap,
                                                                  tch_tag reduction);

/** @} */

TCH_END_DECLS

#endif
