/**
 * @file
 * Whole training steps, which a GPU replays.
 */
#ifndef TORCHC_TRAINER_H
#define TORCHC_TRAINER_H

#include <torchc/handle.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup trainer Trainers
 * A trainer takes a whole step: it removes the gradients, runs a callback for the forward and the
 * backward pass, and steps an optimizer.
 *
 * On a GPU it captures that as a CUDA graph once steps repeat, and from then on replays it without
 * calling the callback. Each call trains exactly once either way. @ref gpus has the rules.
 * @{
 */

/**
 * Computes a loss, calls tch_backward() on it, and perhaps clips the gradients.
 *
 * It must make the same calls whenever the inputs have the same shapes, for it is not run at every
 * step. What changes from step to step belongs in an input, or in a tensor that is written in
 * place.
 *
 * @param s        A temporary scope with the caller's modes, which records gradients.
 * @param m        The trainer's module.
 * @param inputs   The step's inputs.
 * @param outputs  Receives each output, such as the loss. @p s may own them.
 * @param context  What was given with the callback.
 * @return True for success. Give the reason for a failure with tch_scope_fail().
 */
typedef bool (*tch_trainer_callback)(tch_scope *s, tch_module *m, tch_tensors inputs,
                                     tch_tensor **outputs, void *context);

/**
 * Make a trainer.
 *
 * @param s             Scope that owns the result.
 * @param m             The module, which the trainer keeps alive and watches for changes.
 * @param o             Its optimizer, which the trainer keeps alive. L-BFGS is refused.
 * @param output_count  How many tensors the callback returns; up to 1024.
 * @param callback      The forward and the backward pass.
 * @param context       Passed to the callback.
 * @param destructor    Called once with @p context when nothing needs it, even if this call fails;
 *                      may be NULL.
 * @return The trainer.
 * @since 0.1
 */
TCH_API tch_trainer *tch_trainer_new(tch_scope *s, tch_module *m, tch_optimizer *o,
                                     size_t output_count, tch_trainer_callback callback,
                                     void *context, tch_destructor destructor);

/**
 * Take one training step.
 *
 * The parameters then have this step's gradients, which the next step may overwrite. Step a
 * scheduler after this call, not in the callback.
 *
 * @param s       Scope that owns the results.
 * @param t       The trainer.
 * @param inputs  For the callback, such as a loader's batch. Their shapes may vary.
 * @return The callback's outputs, detached. No replay overwrites them.
 * @since 0.1
 */
TCH_API tch_tensors tch_trainer_step(tch_scope *s, tch_trainer *t, tch_tensors inputs);

/**
 * Drop a trainer's graph and free its memory. Call this when the callback is to do something else.
 *
 * @param s  Scope that receives an error.
 * @param t  The trainer.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_trainer_forget(tch_scope *s, tch_trainer *t);

/**
 * Tell whether the latest step was a replay, and if not, why.
 *
 * @param s  Scope that owns the result.
 * @param t  The trainer.
 * @return A line of text for people to read. Its form may change.
 * @since 0.1
 */
TCH_API const char *tch_trainer_describe(tch_scope *s, const tch_trainer *t);

/** What tch_trainer_count() counts. */
typedef enum {
    TCH_TRAINER_REPLAYS = 0,     /**< Steps that were replays. */
    TCH_TRAINER_EAGER_STEPS = 1, /**< Steps that were not. */
    TCH_TRAINER_CAPTURES = 2     /**< Graphs that it has ever made. */
} tch_trainer_counter;

/**
 * Read one of a trainer's counters.
 *
 * @param s        Scope that receives an error.
 * @param t        The trainer.
 * @param counter  Which.
 * @return The count.
 * @since 0.1
 */
TCH_API int64_t tch_trainer_count(tch_scope *s, const tch_trainer *t, tch_trainer_counter counter);

/** @} */

TCH_END_DECLS

#endif
