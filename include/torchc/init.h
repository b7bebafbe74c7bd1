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

/**
 * Fill a tensor with one number.
 *
 * @param s      Scope that receives an error.
 * @param t      The tensor.
 * @param value  The number.
 * @return @p t itself.
 * @since 0.1
 */
TCH_API tch_tensor *tch_init_constant_(tch_scope *s, tch_tensor *t, double value);

/**
 * Fill a tensor with zeros.
 *
 * @param s  Scope that receives an error.
 * @param t  The tensor.
 * @return @p t itself.
 * @since 0.1
 */
TCH_API tch_tensor *tch_init_zeros_(tch_scope *s, tch_tensor *t);

/**
 * Fill a tensor with ones.
 *
 * @param s  Scope that receives an error.
 * @param t  The tensor.
 * @return @p t itself.
 * @since 0.1
 */
TCH_API tch_tensor *tch_init_ones_(tch_scope *s, tch_tensor *t);

/**
 * Fill a tensor from a uniform distribution.
 *
 * @param s     Scope that receives an error.
 * @param t     The tensor.
 * @param low   Default: 0.
 * @param high  Default: 1.
 * @return @p t itself.
 * @since 0.1
 */
TCH_API tch_tensor *tch_init_uniform_(tch_scope *s, tch_tensor *t, double low, double high);

/**
 * Fill a tensor from a normal distribution.
 *
 * @param s     Scope that receives an error.
 * @param t     The tensor.
 * @param mean  Default: 0.
 * @param std   Default: 1.
 * @return @p t itself.
 * @since 0.1
 */
TCH_API tch_tensor *tch_init_normal_(tch_scope *s, tch_tensor *t, double mean, double std);

/**
 * Fill a tensor from a normal distribution that is cut off at both ends.
 *
 * It draws as PyTorch 2.14 does, on any libtorch.
 *
 * @param s     Scope that receives an error.
 * @param t     The tensor.
 * @param mean  Default: 0.
 * @param std   Above 0. Default: 1.
 * @param low   Default: -2.
 * @param high  Above @p low. Default: 2.
 * @return @p t itself.
 * @since 0.1
 */
TCH_API tch_tensor *tch_init_trunc_normal_(tch_scope *s, tch_tensor *t, double mean, double std,
                                           double low, double high);

/**
 * Fill a weight from a uniform distribution, scaled as Xavier Glorot proposed.
 *
 * @param s     Scope that receives an error.
 * @param t     A weight with two dimensions or more.
 * @param gain  A factor, such as tch_init_calculate_gain() gives. Default: 1.
 * @return @p t itself.
 * @since 0.1
 */
TCH_API tch_tensor *tch_init_xavier_uniform_(tch_scope *s, tch_tensor *t, double gain);

/**
 * Fill a weight from a normal distribution, scaled as Xavier Glorot proposed.
 *
 * @param s     Scope that receives an error.
 * @param t     A weight with two dimensions or more.
 * @param gain  A factor, such as tch_init_calculate_gain() gives. Default: 1.
 * @return @p t itself.
 * @since 0.1
 */
TCH_API tch_tensor *tch_init_xavier_normal_(tch_scope *s, tch_tensor *t, double gain);

/**
 * Fill a weight with a random matrix whose rows or columns are orthonormal.
 *
 * @param s     Scope that receives an error.
 * @param t     A weight with two dimensions or more.
 * @param gain  A factor, such as tch_init_calculate_gain() gives. Default: 1.
 * @return @p t itself.
 * @since 0.1
 */
TCH_API tch_tensor *tch_init_orthogonal_(tch_scope *s, tch_tensor *t, double gain);

/**
 * Fill a matrix from a normal distribution, and zero a share of each column.
 *
 * @param s         Scope that receives an error.
 * @param t         A matrix.
 * @param sparsity  The share, from 0 to 1.
 * @param std       Default: 0.01.
 * @return @p t itself.
 * @since 0.1
 */
TCH_API tch_tensor *tch_init_sparse_(tch_scope *s, tch_tensor *t, double sparsity, double std);

/**
 * Make a matrix the identity.
 *
 * @param s  Scope that receives an error.
 * @param t  A matrix.
 * @return @p t itself.
 * @since 0.1
 */
TCH_API tch_tensor *tch_init_eye_(tch_scope *s, tch_tensor *t);

/**
 * Make a convolution's weight pass on as many channels as it can, unchanged.
 *
 * @param s       Scope that receives an error.
 * @param t       A weight with 3, 4 or 5 dimensions.
 * @param groups  Default: 1.
 * @return @p t itself.
 * @since 0.1
 */
TCH_API tch_tensor *tch_init_dirac_(tch_scope *s, tch_tensor *t, int64_t groups);

/** @} */

TCH_END_DECLS

#endif
