/**
 * @file
 * How much memory is in use, and limits on it.
 */
#ifndef TORCHC_MEMORY_H
#define TORCHC_MEMORY_H

#include <torchc/types.h>

TCH_BEGIN_DECLS

/**
 * @defgroup memory Memory
 * Process-wide counts and budgets. All of these work from any thread.
 * @{
 */

/**
 * Count the live handles, apart from scopes and static handles.
 *
 * @return The count.
 * @since 0.1
 */
TCH_API int64_t tch_memory_total_count(void);

/**
 * Count the live bytes of CPU tensors and of allocated pointers. Borrowed memory does not count.
 *
 * @return The count.
 * @since 0.1
 */
TCH_API int64_t tch_memory_total_bytes(void);

/**
 * Give memory that is kept for reuse back to the system.
 *
 * @return How many bytes were being kept.
 * @since 0.1
 */
TCH_API int64_t tch_memory_trim(void);

/** @} */

TCH_END_DECLS

#endif
