/**
 * @file
 * The algorithms of optimizers.
 */
#ifndef TORCHC_OPTIM_H
#define TORCHC_OPTIM_H

#include <torchc/optimizer.h>

TCH_BEGIN_DECLS

/**
 * @defgroup optim Optimizers
 * The optimizers of `torch.optim`, with Python's defaults and results. See @ref training.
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
 * Make an optimizer for stochastic gradient descent. It also takes sparse gradients.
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
    size_t size;                 /**< Set by #TCH_ADAM_OPTIONS_INIT. */
    double beta1;                /**< Decay of the mean gradient. Default: 0.9. */
    double beta2;                /**< Decay of the mean squared gradient. Default: 0.999. */
    double eps;                  /**< Added to the divisor. Default: 1e-8. */
    double weight_decay;         /**< The L2 penalty. Default: 0. */
    bool amsgrad;                /**< Divide by the largest mean so far. Default: false. */
    bool maximize;               /**< Climb instead of descending. Default: false. */
    bool decoupled_weight_decay; /**< Decay as AdamW does. Default: false. */
    bool reserved[5];            /**< Leave false. */
} tch_adam_options;

/** The defaults of ::tch_adam_options. */
#define TCH_ADAM_OPTIONS_INIT                                               \
    {                                                                       \
        sizeof(tch_adam_options), 0.9, 0.999, 1e-8, 0, false, false, false, \
        {                                                                   \
            false                                                           \
        }                                                                   \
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

/** Options of tch_optim_adamw(). */
typedef struct {
    size_t size;         /**< Set by #TCH_ADAMW_OPTIONS_INIT. */
    double beta1;        /**< Decay of the mean gradient. Default: 0.9. */
    double beta2;        /**< Decay of the mean squared gradient. Default: 0.999. */
    double eps;          /**< Added to the divisor. Default: 1e-8. */
    double weight_decay; /**< Shrinks each parameter, times the rate. Default: 0.01. */
    bool amsgrad;        /**< Divide by the largest mean so far. Default: false. */
    bool maximize;       /**< Climb instead of descending. Default: false. */
    bool reserved[6];    /**< Leave false. */
} tch_adamw_options;

/** The defaults of ::tch_adamw_options. */
#define TCH_ADAMW_OPTIONS_INIT                                           \
    {                                                                    \
        sizeof(tch_adamw_options), 0.9, 0.999, 1e-8, 0.01, false, false, \
        {                                                                \
            false                                                        \
        }                                                                \
    }

/**
 * The function twin of #TCH_ADAMW_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_adamw_options_init(tch_adamw_options *options, size_t size);

/**
 * Make an AdamW optimizer: Adam, with weight decay that does not pass through the averages.
 *
 * @param s           Scope that owns the result.
 * @param parameters  The tensors to train, which the optimizer keeps alive.
 * @param lr          The learning rate.
 * @param options     Options, or NULL.
 * @return The optimizer.
 * @since 0.1
 */
TCH_API tch_optimizer *tch_optim_adamw(tch_scope *s, tch_tensors parameters, double lr,
                                       const tch_adamw_options *options);

/** Options of tch_optim_adagrad(). */
typedef struct {
    size_t size;                      /**< Set by #TCH_ADAGRAD_OPTIONS_INIT. */
    double lr_decay;                  /**< Step n has lr / (1 + n * lr_decay). Default: 0. */
    double weight_decay;              /**< The L2 penalty. Default: 0. */
    double initial_accumulator_value; /**< Where the sum of squares starts. Default: 0. */
    double eps;                       /**< Added to the divisor. Default: 1e-10. */
    bool maximize;                    /**< Climb instead of descending. Default: false. */
    bool reserved[7];                 /**< Leave false. */
} tch_adagrad_options;

/** The defaults of ::tch_adagrad_options. */
#define TCH_ADAGRAD_OPTIONS_INIT                            \
    {                                                       \
        sizeof(tch_adagrad_options), 0, 0, 0, 1e-10, false, \
        {                                                   \
            false                                           \
        }                                                   \
    }

/**
 * The function twin of #TCH_ADAGRAD_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_adagrad_options_init(tch_adagrad_options *options, size_t size);

/**
 * Make an Adagrad optimizer. It also takes sparse gradients.
 *
 * @param s           Scope that owns the result.
 * @param parameters  The tensors to train, which the optimizer keeps alive.
 * @param lr          The learning rate.
 * @param options     Options, or NULL.
 * @return The optimizer.
 * @since 0.1
 */
TCH_API tch_optimizer *tch_optim_adagrad(tch_scope *s, tch_tensors parameters, double lr,
                                         const tch_adagrad_options *options);

/** Options of tch_optim_rmsprop(). */
typedef struct {
    size_t size;         /**< Set by #TCH_RMSPROP_OPTIONS_INIT. */
    double alpha;        /**< Decay of the mean squared gradient. Default: 0.99. */
    double eps;          /**< Added to the divisor. Default: 1e-8. */
    double weight_decay; /**< The L2 penalty. Default: 0. */
    double momentum;     /**< Default: 0. */
    bool centered;       /**< Divide by the gradient's deviation. Default: false. */
    bool maximize;       /**< Climb instead of descending. Default: false. */
    bool reserved[6];    /**< Leave false. */
} tch_rmsprop_options;

/** The defaults of ::tch_rmsprop_options. */
#define TCH_RMSPROP_OPTIONS_INIT                                     \
    {                                                                \
        sizeof(tch_rmsprop_options), 0.99, 1e-8, 0, 0, false, false, \
        {                                                            \
            false                                                    \
        }                                                            \
    }

/**
 * The function twin of #TCH_RMSPROP_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_rmsprop_options_init(tch_rmsprop_options *options, size_t size);

/**
 * Make an RMSprop optimizer.
 *
 * @param s           Scope that owns the result.
 * @param parameters  The tensors to train, which the optimizer keeps alive.
 * @param lr          The learning rate.
 * @param options     Options, or NULL.
 * @return The optimizer.
 * @since 0.1
 */
TCH_API tch_optimizer *tch_optim_rmsprop(tch_scope *s, tch_tensors parameters, double lr,
                                         const tch_rmsprop_options *options);

/** Options of tch_optim_lbfgs(). */
typedef struct {
    size_t size;             /**< Set by #TCH_LBFGS_OPTIONS_INIT. */
    int64_t max_iter;        /**< Iterations in a step. Default: 20. */
    int64_t max_eval;        /**< Losses in a step; 0 is 5/4 of max_iter. Default: 0. */
    double tolerance_grad;   /**< Stop at a gradient this small. Default: 1e-7. */
    double tolerance_change; /**< Stop at a change this small. Default: 1e-9. */
    int64_t history_size;    /**< Moves to remember, at two vectors each. Default: 100. */
    bool strong_wolfe;       /**< Search along each direction. Default: false. */
    bool maximize;           /**< Climb instead of descending. Default: false. */
    bool reserved[6];        /**< Leave false. */
} tch_lbfgs_options;

/** The defaults of ::tch_lbfgs_options. */
#define TCH_LBFGS_OPTIONS_INIT                                           \
    {                                                                    \
        sizeof(tch_lbfgs_options), 20, 0, 1e-7, 1e-9, 100, false, false, \
        {                                                                \
            false                                                        \
        }                                                                \
    }

/**
 * The function twin of #TCH_LBFGS_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_lbfgs_options_init(tch_lbfgs_options *options, size_t size);

/**
 * Make an L-BFGS optimizer.
 *
 * It has one group, whose parameters must be on one device, and steps only by
 * tch_optimizer_step_with(). Python's default rate is 1.
 *
 * @param s           Scope that owns the result.
 * @param parameters  The tensors to train, which the optimizer keeps alive.
 * @param lr          The learning rate.
 * @param options     Options, or NULL.
 * @return The optimizer.
 * @since 0.1
 */
TCH_API tch_optimizer *tch_optim_lbfgs(tch_scope *s, tch_tensors parameters, double lr,
                                       const tch_lbfgs_options *options);

/** @} */

TCH_END_DECLS

#endif
