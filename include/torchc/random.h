/**
 * @file
 * Seeds and random generators.
 */
#ifndef TORCHC_RANDOM_H
#define TORCHC_RANDOM_H

#include <torchc/types.h>

TCH_BEGIN_DECLS

/**
 * @defgroup random Random numbers
 * The generator is a mode of the scope, so threads that seed their own scopes do not disturb
 * each other.
 *
 * It serves all that is random in a call: operators, the initial weights of layers, dropout,
 * shuffling, and the inside of a model. A scope without one uses libtorch's process-wide
 * generator, which starts from a different seed in each process.
 * @{
 */

/**
 * Give a scope a new generator with a seed.
 *
 * Scopes opened from it afterwards share that generator; its parent is not affected. The numbers
 * are those that follow `torch.manual_seed(seed)` in Python. A scope's generator is for the CPU, so
 * this also seeds the process-wide generators of any GPUs.
 *
 * @param s     The scope.
 * @param seed  The seed.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_manual_seed(tch_scope *s, uint64_t seed);

/**
 * Choose the generator of a scope, which keeps it alive.
 *
 * @param s  The scope.
 * @param g  The generator, or tch_generator_none() for the process-wide one.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_scope_set_generator(tch_scope *s, tch_generator *g);

/**
 * Get the generator that a scope's calls use.
 *
 * @param s  Scope that owns the result.
 * @return The scope's generator, or else the process-wide one for the CPU.
 * @since 0.1
 */
TCH_API tch_generator *tch_scope_generator(tch_scope *s);

/**
 * Get the handle that stands for an absent generator. An operator given it uses the scope's.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API tch_generator *tch_generator_none(void);

/**
 * Make a generator for the scope's device.
 *
 * @param s     Scope that owns the result.
 * @param seed  The seed.
 * @return The generator. Many threads may draw from it at once.
 * @since 0.1
 */
TCH_API tch_generator *tch_generator_new(tch_scope *s, uint64_t seed);

/**
 * Get the seed that a generator started from.
 *
 * @param s  Scope that receives an error.
 * @param g  The generator.
 * @return The seed.
 * @since 0.1
 */
TCH_API uint64_t tch_generator_seed(tch_scope *s, const tch_generator *g);

/**
 * Copy a generator's state, like Python's `get_state()`.
 *
 * @param s  Scope that owns the result.
 * @param g  The generator.
 * @return A tensor of bytes.
 * @since 0.1
 */
TCH_API tch_tensor *tch_generator_state(tch_scope *s, const tch_generator *g);

/**
 * Return a generator to an earlier state.
 *
 * @param s      Scope that receives an error.
 * @param g      The generator.
 * @param state  A result of tch_generator_state().
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_generator_set_state(tch_scope *s, tch_generator *g, tch_tensor *state);

/** @} */

TCH_END_DECLS

#endif
