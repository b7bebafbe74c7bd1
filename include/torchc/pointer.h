/**
 * @file
 * Bounds-checked native arrays.
 */
#ifndef TORCHC_POINTER_H
#define TORCHC_POINTER_H

#include <torchc/element.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup pointer Pointers
 * An address, and `position <= limit <= capacity` counted in elements of one @ref element "type".
 *
 * Operations act on the elements from the position up to the limit, and move neither. Going past
 * the limit is ::TCH_ERR_RANGE, and changes nothing.
 *
 * A view shares memory with the pointer that it came from, and keeps it alive. If the memory is
 * resized, views follow it and are cut to fit. If it is deallocated, they become null pointers.
 * @{
 */

/**
 * Allocate elements, which are zeroed and then prepared by their type.
 *
 * @param s        Scope that owns the result.
 * @param element  An element type.
 * @param count    How many.
 * @return A pointer whose limit and capacity are @p count.
 * @since 0.1 @lite
 */
TCH_API tch_pointer *tch_pointer_alloc(tch_scope *s, const tch_element *element, size_t count);

/**
 * Allocate bytes without initialising them.
 *
 * @param s      Scope that owns the result.
 * @param bytes  How many.
 * @return The pointer.
 * @since 0.1 @lite
 */
TCH_API tch_pointer *tch_pointer_malloc(tch_scope *s, size_t bytes);

/**
 * Make a pointer over your memory.
 *
 * @param s            Scope that owns the result.
 * @param element      An element type.
 * @param data         Prepared elements, aligned for their type; NULL with a count of 0 for a null
 *                     pointer.
 * @param count        How many there are.
 * @param deallocator  Called exactly once, when no view or tensor needs the memory or before this
 *                     call fails; may be NULL.
 * @param context      Passed to @p deallocator.
 * @return The pointer.
 * @since 0.1 @lite
 */
TCH_API tch_pointer *tch_pointer_wrap(tch_scope *s, const tch_element *element, void *data,
                                      size_t count, tch_deallocator deallocator, void *context);

/**
 * Make a view with another position.
 *
 * @param s       Scope that owns the result.
 * @param p       The pointer.
 * @param offset  Elements from the position, back to 0 or up to the limit.
 * @return The view.
 * @since 0.1 @lite
 */
TCH_API tch_pointer *tch_pointer_at(tch_scope *s, tch_pointer *p, int64_t offset);

/**
 * Make a view with another element type, and the position, limit and capacity rescaled.
 *
 * @param s        Scope that owns the result.
 * @param p        The pointer.
 * @param element  The type. The memory must be aligned for it, and the position and the limit must
 *                 fall between whole elements.
 * @return The view.
 * @since 0.1 @lite
 */
TCH_API tch_pointer *tch_pointer_cast(tch_scope *s, tch_pointer *p, const tch_element *element);

/**
 * Get the type of a pointer's elements.
 *
 * @param p  The pointer.
 * @return The type, which lives as long as @p p; NULL if that is not a pointer.
 * @since 0.1 @lite
 */
TCH_API const tch_element *tch_pointer_element(const tch_pointer *p);

/**
 * Get the address of element 0. It holds until the memory is resized or deallocated.
 *
 * @param p  The pointer.
 * @return The address; NULL for a null pointer.
 * @since 0.1 @lite
 */
TCH_API void *tch_pointer_address(tch_pointer *p);

/**
 * Get the address of the element at the position.
 *
 * @param p  The pointer.
 * @return The address; NULL for a null pointer.
 * @since 0.1 @lite
 */
TCH_API void *tch_pointer_data(tch_pointer *p);

/**
 * Tell whether a pointer has no memory.
 *
 * @param p  The pointer.
 * @return True also if @p p is not a pointer.
 * @since 0.1 @lite
 */
TCH_API bool tch_pointer_is_null(const tch_pointer *p);

/**
 * Let go of the memory, and become a null pointer. Views are not affected.
 *
 * @param s  Scope that receives an error.
 * @param p  The pointer.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_pointer_set_null(tch_scope *s, tch_pointer *p);

/**
 * Get a pointer's position.
 *
 * @param p  The pointer.
 * @return The position, or 0 if @p p is not a pointer.
 * @since 0.1 @lite
 */
TCH_API size_t tch_pointer_position(const tch_pointer *p);

/**
 * Set a pointer's position.
 *
 * @param s         Scope that receives an error.
 * @param p         The pointer.
 * @param position  From 0 to the limit.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_pointer_set_position(tch_scope *s, tch_pointer *p, size_t position);

/**
 * Get a pointer's limit.
 *
 * @param p  The pointer.
 * @return The limit, or 0 if @p p is not a pointer.
 * @since 0.1 @lite
 */
TCH_API size_t tch_pointer_limit(const tch_pointer *p);

/**
 * Set a pointer's limit.
 *
 * @param s      Scope that receives an error.
 * @param p      The pointer.
 * @param limit  From the position to the capacity.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_pointer_set_limit(tch_scope *s, tch_pointer *p, size_t limit);

/**
 * Get a pointer's capacity.
 *
 * @param p  The pointer.
 * @return The capacity, or 0 if @p p is not a pointer.
 * @since 0.1 @lite
 */
TCH_API size_t tch_pointer_capacity(const tch_pointer *p);

/**
 * Set a pointer's capacity.
 *
 * @param s         Scope that receives an error.
 * @param p         The pointer.
 * @param capacity  From the limit to what the memory holds.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_pointer_set_capacity(tch_scope *s, tch_pointer *p, size_t capacity);

/**
 * Move a pointer's position.
 *
 * @param s       Scope that receives an error.
 * @param p       The pointer.
 * @param offset  As for tch_pointer_at().
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_pointer_advance(tch_scope *s, tch_pointer *p, int64_t offset);

/**
 * Get the elements from the position to the limit, checking their type.
 *
 * @param s        Scope that receives an error.
 * @param p        The pointer.
 * @param element  The type that you expect; another is ::TCH_ERR_TYPE.
 * @param count    Receives how many there are.
 * @return The first.
 * @since 0.1 @lite
 */
TCH_API void *tch_pointer_span(tch_scope *s, tch_pointer *p, const tch_element *element,
                               size_t *count);

/**
 * Get the bytes from the position to the limit.
 *
 * @param s      Scope that receives an error.
 * @param p      The pointer.
 * @param bytes  Receives how many there are.
 * @return The first.
 * @since 0.1 @lite
 */
TCH_API void *tch_pointer_byte_span(tch_scope *s, tch_pointer *p, size_t *bytes);

/**
 * Copy all of another pointer's elements, as their type copies them. The two may overlap.
 *
 * @param s       Scope that receives an error.
 * @param p       The pointer.
 * @param source  A pointer with the same element type.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_pointer_put(tch_scope *s, tch_pointer *p, const tch_pointer *source);

/**
 * Set every byte of the elements.
 *
 * @param s     Scope that receives an error.
 * @param p     The pointer.
 * @param byte  The value, as an `unsigned char`.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_pointer_fill(tch_scope *s, tch_pointer *p, int byte);

/**
 * Set every byte of the elements to zero.
 *
 * @param s  Scope that receives an error.
 * @param p  The pointer.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_pointer_zero(tch_scope *s, tch_pointer *p);

/**
 * A checked `memchr`.
 *
 * @param s      Scope that receives an error.
 * @param p      The pointer.
 * @param byte   The value, as an `unsigned char`.
 * @param bytes  How many, from the position.
 * @return How many bytes after the position it first occurs, or -1.
 * @since 0.1 @lite
 */
TCH_API int64_t tch_pointer_memchr(tch_scope *s, const tch_pointer *p, int byte, size_t bytes);

/**
 * A checked `memcmp`.
 *
 * @param s      Scope that receives an error.
 * @param p      The pointer.
 * @param other  Another.
 * @param bytes  How many, from the position.
 * @return -1, 0 or 1.
 * @since 0.1 @lite
 */
TCH_API int tch_pointer_memcmp(tch_scope *s, const tch_pointer *p, const tch_pointer *other,
                               size_t bytes);

/**
 * A checked `memcpy`. An overlap is ::TCH_ERR_ARGUMENT.
 *
 * @param s       Scope that receives an error.
 * @param p       The pointer.
 * @param source  The pointer to read from.
 * @param bytes   How many, from the position.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_pointer_memcpy(tch_scope *s, tch_pointer *p, const tch_pointer *source,
                                      size_t bytes);

/**
 * A checked `memmove`.
 *
 * @param s       Scope that receives an error.
 * @param p       The pointer.
 * @param source  The pointer to read from.
 * @param bytes   How many, from the position.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_pointer_memmove(tch_scope *s, tch_pointer *p, const tch_pointer *source,
                                       size_t bytes);

/**
 * A checked `memset`.
 *
 * @param s      Scope that receives an error.
 * @param p      The pointer.
 * @param byte   The value, as an `unsigned char`.
 * @param bytes  How many, from the position.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_pointer_memset(tch_scope *s, tch_pointer *p, int byte, size_t bytes);

/**
 * Change the size of allocated memory, like `realloc`. New elements are as tch_pointer_alloc()
 * makes them.
 *
 * @param s      Scope that receives an error.
 * @param p      A pointer whose memory the library allocated, and no tensor uses.
 * @param count  Its new limit and capacity.
 * @return The scope's status. After a failure, nothing has changed.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_pointer_resize(tch_scope *s, tch_pointer *p, size_t count);

/**
 * Free the memory now. This pointer and all views become null pointers.
 *
 * @param s  Scope that receives an error.
 * @param p  A pointer whose memory no tensor uses.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_pointer_deallocate(tch_scope *s, tch_pointer *p);

/**
 * Take over the duty to free the memory, which then outlives the pointer.
 *
 * @param s            Scope that receives an error.
 * @param p            A pointer whose memory no tensor uses.
 * @param deallocator  Receives what to call once, with tch_pointer_address() and @p context; NULL
 *                     if there is nothing to free.
 * @param context      Receives its context.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_pointer_disown(tch_scope *s, tch_pointer *p, tch_deallocator *deallocator,
                                      void **context);

/**
 * Give wrapped memory that has no deallocator one.
 *
 * @param s            Scope that receives an error.
 * @param p            The pointer.
 * @param deallocator  As for tch_pointer_wrap(), but not called if this fails: the memory is still
 *                     in use.
 * @param context      Passed to @p deallocator.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_pointer_set_deallocator(tch_scope *s, tch_pointer *p,
                                               tch_deallocator deallocator, void *context);

/**
 * Get the deallocator of wrapped memory.
 *
 * @param p        The pointer.
 * @param context  Receives its context, unless NULL.
 * @return The deallocator, or NULL if there is none or the library allocated the memory.
 * @since 0.1 @lite
 */
TCH_API tch_deallocator tch_pointer_deallocator(const tch_pointer *p, void **context);

/**
 * Make a CPU tensor over a pointer's elements, without a copy. It keeps the memory alive.
 *
 * @param s      Scope that owns the result.
 * @param p      A pointer whose element type is that of a dtype.
 * @param shape  With just as many elements; `TCH_ABSENT(tch_ints)` for one dimension.
 * @return The tensor.
 * @since 0.1 @lite
 */
TCH_API tch_tensor *tch_pointer_to_tensor(tch_scope *s, tch_pointer *p, tch_ints shape);

/**
 * Make a pointer over a tensor's elements, without a copy. It keeps the memory alive.
 *
 * @param s  Scope that owns the result.
 * @param t  A contiguous CPU tensor that needs no gradient. Its storage can never grow afterwards.
 * @return The pointer.
 * @since 0.1 @lite
 */
TCH_API tch_pointer *tch_pointer_from_tensor(tch_scope *s, tch_tensor *t);

/**
 * Describe a pointer.
 *
 * @param s  Scope that owns the result.
 * @param p  The pointer.
 * @return A text such as "float32[address=0x1230,position=0,limit=4,capacity=4]".
 * @since 0.1 @lite
 */
TCH_API const char *tch_pointer_str(tch_scope *s, const tch_pointer *p);

/** @} */

TCH_END_DECLS

#endif
