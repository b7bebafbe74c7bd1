/**
 * @file
 * Initial weights.
 */
#ifndef TORCHC_INIT_H
#define TORCHC_INIT_H

#include <torchc/enumtype.h>
#include <torchc/scalar.h>

TCH_BEGIN_DECLS

/**
 * @defgroup init Initialisation
 * Python's `torch.nn.init`. Nothing here is recorded for gradients.
 * @{
 */

/**
 * Get the gain that keeps the variance steady through a nonlinearity.
 *
 * @param s             Scope that receives an error.
 * @param nonlinearity  A tag of ::TCH_VARIANT_NONLINEARITY.
 * @param slope         The negative slope for ::TCH_TAG_LEAKY_RELU; #TCH_NONE means 0.01.
 * @return The gain, or NaN on failure.
 * @since 0.1
 */
TCH_API double tch_init_calculate_gain(tch_scope *s, tch_tag nonlinearity, tch_scalar slope);

/**
 * Count the inputs that reach one output of a weight, or the reverse.
 *
 * @param s     Scope that receives an error.
 * @param t     A weight with two dimensions or more.
 * @param mode  ::TCH_TAG_FAN_IN or ::TCH_TAG_FAN_OUT.
 * @return The count.
 * @since 0.1
 */
TCH_API int64_t tch_init_fan(tch_scope *s, tch_tensor *t, tch_tag mode);

/**
 * Fill a weight from a uniform distribution, scaled as Kaiming He proposed.
 *
 * @param s             Scope that receives an error.
 * @param t             A weight with two dimensions or more.
 * @param slope         The negative slope for ::TCH_TAG_LEAKY_RELU. Python's default is 0.
 * @param mode          ::TCH_TAG_FAN_IN or ::TCH_TAG_FAN_OUT.
 * @param nonlinearity  A tag of ::TCH_VARIANT_NONLINEARITY.
 * @return @p t itself.
 * @since 0.1
 */
TCH_API tch_tensor *tch_init_kaiming_uniform_(tch_scope *s, tch_tensor *t, double slope,
                                              tch_tag mode, tch_tag nonlinearity);

/**
 * Fill a weight from a normal distribution, scaled as Kaiming He proposed.
 *
 * @param s             Scope that receives an error.
 * @param t             A weight with two dimensions or more.
 * @param slope         The negative slope for ::TCH_TAG_LEAKY_RELU. Python's default is 0.
 * @param mode          ::TCH_TAG_FAN_IN or ::TCH_TAG_FAN_OUT.
 * @param nonlinearity  A tag of ::TCH_VARIANT_NONLINEARITY.
 * @return @p t itself.
 * @since 0.1
 */
TCH_API tch_tensor *tch_init_kaiming_normal_(tch_scope *s, tch_tensor *t, double slope,
                                             tch_tag mode, tch_tag nonlinearity);

/** @} */

TCH_END_DECLS

#endif
