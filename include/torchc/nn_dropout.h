/**
 * @file
 * Dropout layers.
 */
#ifndef TORCHC_NN_DROPOUT_H
#define TORCHC_NN_DROPOUT_H

#include <torchc/types.h>

TCH_BEGIN_DECLS

/**
 * @defgroup nn_dropout Dropout
 * @ingroup nn
 * Layers that drop parts of their input at random, from the scope's generator. In eval mode they do
 * nothing.
 * @{
 */

/**
 * Make a `Dropout` layer.
 *
 * @param s  Scope that owns the result.
 * @param p  The chance that an element is dropped in training mode, from 0 to 1. Python's default
 *           is 0.5.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_dropout(tch_scope *s, double p);

/**
 * Make a `Dropout1d` layer.
 *
 * @param s  Scope that owns the result.
 * @param p  The chance that a channel is dropped in training mode, from 0 to 1. Python's default is
 *           0.5.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_dropout1d(tch_scope *s, double p);

/**
 * Make a `Dropout2d` layer.
 *
 * @param s  Scope that owns the result.
 * @param p  The chance that a channel is dropped in training mode, from 0 to 1. Python's default is
 *           0.5.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_dropout2d(tch_scope *s, double p);

/**
 * Make a `Dropout3d` layer.
 *
 * @param s  Scope that owns the result.
 * @param p  The chance that a channel is dropped in training mode, from 0 to 1. Python's default is
 *           0.5.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_dropout3d(tch_scope *s, double p);

/**
 * Make an `AlphaDropout` layer.
 *
 * @param s  Scope that owns the result.
 * @param p  The chance that an element is dropped in training mode, from 0 to 1. Python's default
 *           is 0.5.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_alpha_dropout(tch_scope *s, double p);

/**
 * Make a `FeatureAlphaDropout` layer.
 *
 * @param s  Scope that owns the result.
 * @param p  The chance that a channel is dropped in training mode, from 0 to 1. Python's default is
 *           0.5.
 * @return The layer.
 * @since 0.1
 */
TCH_API tch_module *tch_nn_feature_alpha_dropout(tch_scope *s, double p);

/** @} */

TCH_END_DECLS

#endif
