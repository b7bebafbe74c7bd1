/**
 * @file
 * Optimizers.
 */
#ifndef TORCHC_OPTIM_H
#define TORCHC_OPTIM_H

#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup optim Optimizers
 * The optimizers of `torch.optim`, with Python's defaults and results.
 *
 * The parameters must be distinct leaf tensors, and at least one must require gradients.
 * @{
 */

/** Options of tch_optim_sgd(). */
typedef struct {
    size_t size;         /**< Set by #TCH_SGD_OPTIONS_INIT. */
    double momentum;     /**< Default: 0. */
    double dampening;    /**< Default: 0. */
    double weight_decay; /**< The L2 penalty. Default: 0. */
    bool nesterov;       /**< Needs momentum and no dampening. Default: false. */
    bool maximize;       /**< Climb instead of descending. Default: false. */
    bool reserved[6];    /**< Leave false. */
} tch_sgd_options;

/** The defaults of ::tch_sgd_options. */
#define TCH_SGD_OPTIONS_INIT                            \
    {                                                   \
        sizeof(tch_sgd_options), 0, 0, 0, false, false, \
        {                                               \
            false                                       \
        }                                               \
    }

/**
 * The function twin of #TCH_SGD_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_sgd_options_init(tch_sgd_options *options, size_t size);

/**
 * Make an optimizer for stochastic gradient descent.
 *
 * @param s           Scope that owns the result.
 * @param parameters  The tensors to train, which the optimizer keeps alive.
 * @param lr          The learning rate.
 * @param options     Options, or NULL.
 * @return The optimizer.
 * @since 0.1
 */
TCH_API tch_optimizer *tch_optim_sgd(tch_scope *s, tch_tensors parameters, double lr,
                                     const tch_sgd_options *options);

/** Options of tch_optim_adam(). */
typedef struct {
    size_t size;         /**< Set by #TCH_ADAM_OPTIONS_INIT. */
    double beta1;        /**< Decay of the mean gradient. Default: 0.9. */
    double beta2;        /**< Decay of the mean squared gradient. Default: 0.999. */
    double eps;          /**< Added to the divisor. Default: 1e-8. */
    double weight_decay; /**< The L2 penalty. Default: 0. */
    bool amsgrad;        /**< Divide by the largest mean so far. Default: false. */
    bool maximize;       /**< Climb instead of descending. Default: false. */
    bool reserved[6];    /**< Leave false. */
} tch_adam_options;

/** The defaults of ::tch_adam_options. */
#define TCH_ADAM_OPTIONS_INIT                                        \
    {                                                                \
        sizeof(tch_adam_options), 0.9, 0.999, 1e-8, 0, false, false, \
        {                                                            \
            false                                                    \
        }                                                            \
    }

/**
 * The function twin of #TCH_ADAM_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_adam_options_init(tch_adam_options *options, size_t size);

/**
 * Make an Adam optimizer.
 *
 * @param s           Scope that owns the result.
 * @param parameters  The tensors to train, which the optimizer keeps alive.
 * @param lr          The learning rate.
 * @param options     Options, or NULL.
 * @return The optimizer.
 * @since 0.1
 */
TCH_API tch_optimizer *tch_optim_adam(tch_scope *s, tch_tensors parameters, double lr,
                                      const tch_adam_options *options);

/**
 * Remove the gradients of an optimizer's parameters.
 *
 * @param s  Scope that receives an error.
 * @param o  The optimizer.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_optimizer_zero_grad(tch_scope *s, tch_optimizer *o);

/**
 * Update each parameter that has a gradient. In a failed scope, nothing changes.
 *
 * @param s  Scope that receives an error.
 * @param o  The optimizer.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_optimizer_step(tch_scope *s, tch_optimizer *o);

/**
 * Get the learning rate.
 *
 * @param s  Scope that receives an error.
 * @param o  The optimizer.
 * @return The rate, or NaN on failure.
 * @since 0.1
 */
TCH_API double tch_optimizer_lr(tch_scope *s, tch_optimizer *o);

/**
 * Change the learning rate.
 *
 * @param s   Scope that receives an error.
 * @param o   The optimizer.
 * @param lr  The rate, 0 or more.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_optimizer_set_lr(tch_scope *s, tch_optimizer *o, double lr);

/** @} */

TCH_END_DECLS

#endif
