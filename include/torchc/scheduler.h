/**
 * @file
 * Learning-rate schedulers.
 */
#ifndef TORCHC_SCHEDULER_H
#define TORCHC_SCHEDULER_H

#include <torchc/handle.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup scheduler Schedulers
 * The schedulers of `torch.optim.lr_scheduler`, with Python's results.
 *
 * Making one sets each group's rate for step 0. A step is whatever the program counts with
 * tch_scheduler_step(): a batch or an epoch.
 * @{
 */

/** A list of schedulers. */
typedef struct {
    tch_scheduler *const *data; /**< The items. */
    size_t count;               /**< How many there are. */
} tch_schedulers;

/** A list of schedulers that lives to the end of the block; in C++, of the statement. */
#define TCH_SCHEDULERS(...) TCH_LIST_(tch_schedulers, tch_scheduler *, __VA_ARGS__)

/**
 * Set the rates for the next step. Call it after tch_optimizer_step().
 *
 * @param s          Scope that receives an error.
 * @param scheduler  The scheduler.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_scheduler_step(tch_scope *s, tch_scheduler *scheduler);

/**
 * The same, with the metric that tch_lr_reduce_on_plateau() watches. Others ignore it.
 *
 * @param s          Scope that receives an error.
 * @param scheduler  The scheduler.
 * @param metric     Such as the validation loss. NaN is no improvement.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_scheduler_step_with(tch_scope *s, tch_scheduler *scheduler, double metric);

/**
 * Count the steps that a scheduler has taken: Python's `last_epoch`.
 *
 * @param s          Scope that receives an error.
 * @param scheduler  The scheduler.
 * @return The count.
 * @since 0.1
 */
TCH_API int64_t tch_scheduler_step_count(tch_scope *s, const tch_scheduler *scheduler);

/**
 * `StepLR`: multiply the rate by a factor every few steps.
 *
 * @param s          Scope that owns the result.
 * @param o          The optimizer, which the scheduler keeps alive.
 * @param step_size  Steps between changes, 1 or more.
 * @param gamma      The factor, 0 or more.
 * @return The scheduler.
 * @since 0.1
 */
TCH_API tch_scheduler *tch_lr_step(tch_scope *s, tch_optimizer *o, int64_t step_size, double gamma);

/**
 * `MultiStepLR`: multiply the rate by a factor at chosen steps.
 *
 * @param s           Scope that owns the result.
 * @param o           The optimizer, which the scheduler keeps alive.
 * @param milestones  The steps, in any order. One that comes twice counts twice.
 * @param gamma       The factor, 0 or more.
 * @return The scheduler.
 * @since 0.1
 */
TCH_API tch_scheduler *tch_lr_multi_step(tch_scope *s, tch_optimizer *o, tch_ints milestones,
                                         double gamma);

/**
 * `ExponentialLR`: multiply the rate by a factor at every step.
 *
 * @param s      Scope that owns the result.
 * @param o      The optimizer, which the scheduler keeps alive.
 * @param gamma  The factor, 0 or more.
 * @return The scheduler.
 * @since 0.1
 */
TCH_API tch_scheduler *tch_lr_exponential(tch_scope *s, tch_optimizer *o, double gamma);

/**
 * `LinearLR`: scale the rate by a factor that moves in a straight line, as for a warm-up.
 *
 * @param s             Scope that owns the result.
 * @param o             The optimizer, which the scheduler keeps alive.
 * @param start_factor  The factor at step 0; above 0 and at most 1.
 * @param end_factor    The factor at the end, where it stays; from 0 to 1.
 * @param total_iters   Steps from start to end, 1 or more.
 * @return The scheduler.
 * @since 0.1
 */
TCH_API tch_scheduler *tch_lr_linear(tch_scope *s, tch_optimizer *o, double start_factor,
                                     double end_factor, int64_t total_iters);

/**
 * `CosineAnnealingLR`: lower the rate along a cosine, which past its bottom rises again.
 *
 * @param s        Scope that owns the result.
 * @param o        The optimizer, which the scheduler keeps alive.
 * @param t_max    Steps to the bottom, 1 or more.
 * @param eta_min  The rate there.
 * @return The scheduler.
 * @since 0.1
 */
TCH_API tch_scheduler *tch_lr_cosine(tch_scope *s, tch_optimizer *o, int64_t t_max, double eta_min);

/** Options of tch_lr_one_cycle(). */
typedef struct {
    size_t size;             /**< Set by #TCH_ONE_CYCLE_OPTIONS_INIT. */
    double pct_start;        /**< Share of the steps spent rising. Default: 0.3. */
    double base_momentum;    /**< Momentum at the peak. Default: 0.85. */
    double max_momentum;     /**< Momentum at both ends. Default: 0.95. */
    double div_factor;       /**< The peak over the first rate. Default: 25. */
    double final_div_factor; /**< The first rate over the last. Default: 1e4. */
    bool linear;             /**< Straight lines, not cosines. Default: false. */
    bool cycle_momentum;     /**< Also set momentum or beta1. Default: true. */
    bool three_phase;        /**< Fall as fast as it rose, then slowly. Default: false. */
    bool reserved[5];        /**< Leave false. */
} tch_one_cycle_options;

/** The defaults of ::tch_one_cycle_options. */
#define TCH_ONE_CYCLE_OPTIONS_INIT                                                   \
    {                                                                                \
        sizeof(tch_one_cycle_options), 0.3, 0.85, 0.95, 25, 1e4, false, true, false, \
        {                                                                            \
            false                                                                    \
        }                                                                            \
    }

/**
 * The function twin of #TCH_ONE_CYCLE_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_one_cycle_options_init(tch_one_cycle_options *options, size_t size);

/**
 * `OneCycleLR`: raise the rate to a peak, and lower it far below where it started.
 *
 * @param s            Scope that owns the result.
 * @param o            The optimizer, which the scheduler keeps alive.
 * @param max_lr       The peak: one rate, or one for each group. The optimizer's own rates are
 *                     ignored.
 * @param total_steps  Steps in the cycle. Taking more is ::TCH_ERR_RANGE.
 * @param options      Options, or NULL.
 * @return The scheduler.
 * @since 0.1
 */
TCH_API tch_scheduler *tch_lr_one_cycle(tch_scope *s, tch_optimizer *o, tch_floats max_lr,
                                        int64_t total_steps, const tch_one_cycle_options *options);

/** Options of tch_lr_reduce_on_plateau(). */
typedef struct {
    size_t size;             /**< Set by #TCH_PLATEAU_OPTIONS_INIT. */
    double factor;           /**< What a reduction multiplies by. Default: 0.1. */
    int64_t patience;        /**< Steps to bear without improvement. Default: 10. */
    double threshold;        /**< The least improvement that counts. Default: 1e-4. */
    int64_t cooldown;        /**< Steps to ignore after a reduction. Default: 0. */
    double min_lr;           /**< The lowest rate. Default: 0. */
    double eps;              /**< Smaller reductions are not made. Default: 1e-8. */
    bool maximize;           /**< A higher metric is better. Default: false. */
    bool absolute_threshold; /**< Not a share of the best metric. Default: false. */
    bool reserved[6];        /**< Leave false. */
} tch_plateau_options;

/** The defaults of ::tch_plateau_options. */
#define TCH_PLATEAU_OPTIONS_INIT                                              \
    {                                                                         \
        sizeof(tch_plateau_options), 0.1, 10, 1e-4, 0, 0, 1e-8, false, false, \
        {                                                                     \
            false                                                             \
        }                                                                     \
    }

/**
 * The function twin of #TCH_PLATEAU_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_plateau_options_init(tch_plateau_options *options, size_t size);

/**
 * `ReduceLROnPlateau`: lower the rate when a metric stops improving.
 *
 * Step it with tch_scheduler_step_with().
 *
 * @param s        Scope that owns the result.
 * @param o        The optimizer, which the scheduler keeps alive.
 * @param options  Options, or NULL.
 * @return The scheduler.
 * @since 0.1
 */
TCH_API tch_scheduler *tch_lr_reduce_on_plateau(tch_scope *s, tch_optimizer *o,
                                                const tch_plateau_options *options);

/**
 * A schedule written in C.
 *
 * @param s        A temporary scope with the caller's modes.
 * @param self     The scheduler.
 * @param step     Which step, from 0.
 * @param group    Which of the optimizer's groups.
 * @param factor   Receives what to multiply the group's first rate by.
 * @param context  What was given with the callback.
 * @return True for success. Give the reason for a failure with tch_scope_fail().
 */
typedef bool (*tch_lr_callback)(tch_scope *s, const tch_scheduler *self, int64_t step, size_t group,
                                double *factor, void *context);

/**
 * `LambdaLR`: scale the rate by what a callback gives.
 *
 * @param s           Scope that owns the result.
 * @param o           The optimizer, which the scheduler keeps alive.
 * @param callback    Called for each group, now and at each step.
 * @param context     Passed to the callback.
 * @param destructor  Called on the context exactly once, even if this fails; or NULL.
 * @return The scheduler.
 * @since 0.1
 */
TCH_API tch_scheduler *tch_lr_from_callback(tch_scope *s, tch_optimizer *o,
                                            tch_lr_callback callback, void *context,
                                            tch_destructor destructor);

/**
 * `SequentialLR`: run schedulers in turn, such as a warm-up and then a decay.
 *
 * Each starts from its own step 0, and from the rates that the groups had before any scheduler.
 *
 * @param s           Scope that owns the result.
 * @param parts       Schedulers of one optimizer. From now on, only the result may be stepped.
 * @param milestones  The step at which each part after the first takes over, in rising order.
 * @return The scheduler.
 * @since 0.1
 */
TCH_API tch_scheduler *tch_lr_sequential(tch_scope *s, tch_schedulers parts, tch_ints milestones);

/**
 * `ChainedScheduler`: run schedulers together, each on the rates that the one before leaves.
 *
 * @param s      Scope that owns the result.
 * @param parts  Schedulers of one optimizer. From now on, only the result may be stepped.
 * @return The scheduler.
 * @since 0.1
 */
TCH_API tch_scheduler *tch_lr_chained(tch_scope *s, tch_schedulers parts);

/** @} */

TCH_END_DECLS

#endif
