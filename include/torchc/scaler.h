/**
 * @file
 * The gradient scaler.
 */
#ifndef TORCHC_SCALER_H
#define TORCHC_SCALER_H

#include <torchc/types.h>

TCH_BEGIN_DECLS

/**
 * @defgroup scaler Gradient scaler
 * Python's `GradScaler`, for training under tch_scope_set_autocast() with ::TCH_FLOAT16.
 *
 * It multiplies the loss, so that small gradients do not round to zero, and divides the gradients
 * again. A step whose gradients overflowed is skipped, and the factor is lowered.
 *
 * @code
 * tch_backward(s, tch_scaler_scale(s, scaler, loss));
 * tch_scaler_step(s, scaler, optimizer);
 * tch_scaler_update(s, scaler);
 * @endcode
 * @{
 */

/** Options of tch_scaler_new(). */
typedef struct {
    size_t size;             /**< Set by #TCH_SCALER_OPTIONS_INIT. */
    double init_scale;       /**< The first factor. Default: 65536. */
    double growth_factor;    /**< Applied after a run of good steps. Default: 2. */
    double backoff_factor;   /**< Applied after an overflow. Default: 0.5. */
    int64_t growth_interval; /**< The length of that run. Default: 2000. */
    bool enabled;            /**< If not, it only steps optimizers. Default: true. */
    bool reserved[7];        /**< Leave false. */
} tch_scaler_options;

/** The defaults of ::tch_scaler_options. */
#define TCH_SCALER_OPTIONS_INIT                                \
    {                                                          \
        sizeof(tch_scaler_options), 65536, 2, 0.5, 2000, true, \
        {                                                      \
            false                                              \
        }                                                      \
    }

/**
 * The function twin of #TCH_SCALER_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_scaler_options_init(tch_scaler_options *options, size_t size);

/**
 * Make a gradient scaler. It works on any device, and with every libtorch.
 *
 * @param s        Scope that owns the result.
 * @param options  Options, or NULL.
 * @return The scaler.
 * @since 0.1
 */
TCH_API tch_scaler *tch_scaler_new(tch_scope *s, const tch_scaler_options *options);

/**
 * Multiply a loss by the factor.
 *
 * @param s       Scope that owns the result.
 * @param scaler  The scaler.
 * @param loss    The loss.
 * @return What to call tch_backward() on. A float16 loss gives float32.
 * @since 0.1
 */
TCH_API tch_tensor *tch_scaler_scale(tch_scope *s, const tch_scaler *scaler, tch_tensor *loss);

/**
 * Divide an optimizer's gradients by the factor now, so as to clip or read them before the step.
 *
 * @param s       Scope that receives an error.
 * @param scaler  The scaler.
 * @param o       The optimizer, at most once between updates. Its parameters may not be float16.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_scaler_unscale(tch_scope *s, tch_scaler *scaler, tch_optimizer *o);

/**
 * Unscale an optimizer's gradients if that has not been done, and step it if all are finite.
 *
 * @param s       Scope that receives an error.
 * @param scaler  The scaler.
 * @param o       The optimizer, at most once between updates.
 * @return The scope's status. A skipped step is no error.
 * @since 0.1
 */
TCH_API tch_status tch_scaler_step(tch_scope *s, tch_scaler *scaler, tch_optimizer *o);

/**
 * Choose the factor for the next batch. Call it after all optimizers have stepped.
 *
 * @param s       Scope that receives an error.
 * @param scaler  The scaler.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_scaler_update(tch_scope *s, tch_scaler *scaler);

/**
 * Get the factor. It falls in an update when a step was skipped.
 *
 * @param s       Scope that receives an error.
 * @param scaler  The scaler.
 * @return The factor, which is 1 if the scaler is not enabled; or NaN on failure.
 * @since 0.1
 */
TCH_API double tch_scaler_factor(tch_scope *s, const tch_scaler *scaler);

/** @} */

TCH_END_DECLS

#endif
