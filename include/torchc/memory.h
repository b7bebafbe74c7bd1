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
 * @since 0.1 @lite
 */
TCH_API int64_t tch_memory_total_count(void);

/**
 * Count the live bytes of CPU tensors and of allocated pointers. Borrowed memory does not count.
 *
 * @return The count.
 * @since 0.1 @lite
 */
TCH_API int64_t tch_memory_total_bytes(void);

/**
 * Give memory that is kept for reuse back to the system.
 *
 * @return How many bytes were being kept.
 * @since 0.1 @lite
 */
TCH_API int64_t tch_memory_trim(void);

/**
 * List the live handles by kind, and the live bytes, for finding leaks.
 *
 * @param s  Scope that owns the result.
 * @return Lines such as "tensor: 3", and last one such as "bytes: 4096".
 * @since 0.1 @lite
 */
TCH_API const char *tch_memory_report(tch_scope *s);

/**
 * Limit tch_memory_total_bytes(). An allocation that would pass it is ::TCH_ERR_MEMORY.
 *
 * The environment variable `TORCHC_MAX_BYTES` sets it too, in any form that tch_bytes_parse()
 * takes; a percentage is of the machine's memory. If it is not valid, every root scope starts
 * failed.
 *
 * @param bytes  The budget; 0 or less for none, the default.
 * @since 0.1 @lite
 */
TCH_API void tch_memory_set_max_bytes(int64_t bytes);

/**
 * Get the limit on tch_memory_total_bytes().
 *
 * @return The budget, or 0 for none.
 * @since 0.1 @lite
 */
TCH_API int64_t tch_memory_max_bytes(void);

/**
 * Limit the process's resident memory, apart from mapped files.
 *
 * It is checked when a tensor or a pointer is allocated. `TORCHC_MAX_PHYSICAL_BYTES` sets it too.
 *
 * @param bytes  The budget; 0 or less for none, the default.
 * @since 0.1 @lite
 */
TCH_API void tch_memory_set_max_physical_bytes(int64_t bytes);

/**
 * Get the limit on the process's resident memory.
 *
 * @return The budget, or 0 for none.
 * @since 0.1 @lite
 */
TCH_API int64_t tch_memory_max_physical_bytes(void);

/**
 * Ask the system how much of the process is resident.
 *
 * @return The bytes, or 0 if the system does not say.
 * @since 0.1 @lite
 */
TCH_API int64_t tch_memory_physical_bytes(void);

/**
 * Get tch_memory_physical_bytes() cheaply, as it was at most 10 ms ago.
 *
 * @return The bytes.
 * @since 0.1 @lite
 */
TCH_API int64_t tch_memory_physical_bytes_cached(void);

/**
 * Get the size of the machine's memory.
 *
 * @return The bytes.
 * @since 0.1 @lite
 */
TCH_API int64_t tch_memory_total_physical_bytes(void);

/**
 * Get how much memory the machine could hand out without swapping.
 *
 * @return The bytes, or 0 if the system does not say.
 * @since 0.1 @lite
 */
TCH_API int64_t tch_memory_available_physical_bytes(void);

/**
 * Read a size such as "512", "1.5g", "2 GiB" or "50%".
 *
 * @param s           Scope that receives an error.
 * @param text        A number, and then `B`, `K`, `M`, `G` or `T` in any case, or `%`. The units
 *                    are powers of 1024, and may end in `B` or `iB`.
 * @param percent_of  What 100% is.
 * @return The bytes, rounded down. Another form is ::TCH_ERR_FORMAT; too large is ::TCH_ERR_RANGE.
 * @since 0.1 @lite
 */
TCH_API int64_t tch_bytes_parse(tch_scope *s, const char *text, int64_t percent_of);

/**
 * Write a size with at least three digits, such as "4096" or "100K", rounded down.
 *
 * @param buffer  Receives the text, as from `snprintf`; may be NULL.
 * @param size    Size of @p buffer. 21 is always enough.
 * @param bytes   The size to write.
 * @return The length of the whole text.
 * @since 0.1 @lite
 */
TCH_API size_t tch_bytes_format(char *buffer, size_t size, int64_t bytes);

/** @} */

TCH_END_DECLS

#endif
