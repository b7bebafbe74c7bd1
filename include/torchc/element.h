/**
 * @file
 * The types of a pointer's elements.
 */
#ifndef TORCHC_ELEMENT_H
#define TORCHC_ELEMENT_H

#include <torchc/dtype.h>
#include <torchc/handle.h>

TCH_BEGIN_DECLS

/**
 * @defgroup element Element types of pointers
 * A primitive, a tag, a property, or a struct that you describe.
 * @{
 */

/**
 * Get the element type `uint8_t`.
 *
 * @return A static handle.
 * @since 0.1 @lite
 */
TCH_API const tch_element *tch_element_byte(void);

/**
 * Get the element type `int8_t`.
 *
 * @return A static handle.
 * @since 0.1 @lite
 */
TCH_API const tch_element *tch_element_int8(void);

/**
 * Get the element type `int16_t`.
 *
 * @return A static handle.
 * @since 0.1 @lite
 */
TCH_API const tch_element *tch_element_int16(void);

/**
 * Get the element type `int32_t`.
 *
 * @return A static handle.
 * @since 0.1 @lite
 */
TCH_API const tch_element *tch_element_int32(void);

/**
 * Get the element type `int64_t`.
 *
 * @return A static handle.
 * @since 0.1 @lite
 */
TCH_API const tch_element *tch_element_int64(void);

/**
 * Get the element type `uint16_t`.
 *
 * @return A static handle.
 * @since 0.1 @lite
 */
TCH_API const tch_element *tch_element_uint16(void);

/**
 * Get the element type `uint32_t`.
 *
 * @return A static handle.
 * @since 0.1 @lite
 */
TCH_API const tch_element *tch_element_uint32(void);

/**
 * Get the element type `uint64_t`.
 *
 * @return A static handle.
 * @since 0.1 @lite
 */
TCH_API const tch_element *tch_element_uint64(void);

/**
 * Get the element type `float`.
 *
 * @return A static handle.
 * @since 0.1 @lite
 */
TCH_API const tch_element *tch_element_float(void);

/**
 * Get the element type `double`.
 *
 * @return A static handle.
 * @since 0.1 @lite
 */
TCH_API const tch_element *tch_element_double(void);

/**
 * Get the element type `bool`.
 *
 * @return A static handle.
 * @since 0.1 @lite
 */
TCH_API const tch_element *tch_element_bool(void);

/**
 * Get the element type `size_t`.
 *
 * @return A static handle.
 * @since 0.1 @lite
 */
TCH_API const tch_element *tch_element_size(void);

/**
 * Get the element type `void *`.
 *
 * @return A static handle.
 * @since 0.1 @lite
 */
TCH_API const tch_element *tch_element_address(void);

/**
 * Get the element type ::tch_tag, which starts as ::TCH_TAG_UNKNOWN.
 *
 * @return A static handle.
 * @since 0.1 @lite
 */
TCH_API const tch_element *tch_element_tag(void);

/**
 * Get the element type that a tensor of some dtype has.
 *
 * @param dtype  Any number.
 * @return A static handle, or NULL if @p dtype is not an element type.
 * @since 0.1 @lite
 */
TCH_API const tch_element *tch_element_of_dtype(tch_dtype dtype);

/** A member of a struct. The layout is frozen. */
typedef struct {
    const char *name; /**< Its name. */
    size_t offset;    /**< What `offsetof` gives. */
} tch_element_member;

/**
 * Prepares a new element, whose bytes are all zero.
 *
 * @param s        A temporary scope.
 * @param self     The element type.
 * @param item     The element.
 * @param context  What was given in the options.
 * @return True for success. Give the reason for a failure with tch_scope_fail().
 */
typedef bool (*tch_element_init)(tch_scope *s, const tch_element *self, void *item, void *context);

/**
 * Assigns one prepared element to another.
 *
 * @param s        A temporary scope.
 * @param self     The element type.
 * @param from     The element to copy.
 * @param to       Another, to overwrite.
 * @param context  What was given in the options.
 * @return True for success. Give the reason for a failure with tch_scope_fail().
 */
typedef bool (*tch_element_copy)(tch_scope *s, const tch_element *self, const void *from, void *to,
                                 void *context);

/** Options of tch_element_struct(). Elements with a copy or destroy callback are never treated as
 * bytes. */
typedef struct {
    size_t size;      /**< Set by #TCH_ELEMENT_OPTIONS_INIT. */
    size_t alignment; /**< A power of two up to 64 that divides the size. Default: 1. */
    const tch_element_member *members; /**< Names for tch_element_offsetof(), which are copied. */
    size_t member_count;               /**< How many there are. */
    tch_element_init init;             /**< Prepares each element of an allocated array. */
    tch_element_copy copy;             /**< Copies one. Needed if there is `destroy`. */
    tch_deallocator destroy;           /**< Ends each element of an allocated array. */
    void *context;                     /**< Passed to the callbacks. */
    tch_destructor destructor;         /**< Called once with `context`, even on failure. */
} tch_element_options;

/** The defaults of ::tch_element_options. */
#define TCH_ELEMENT_OPTIONS_INIT                                              \
    {                                                                         \
        sizeof(tch_element_options), 1, NULL, 0, NULL, NULL, NULL, NULL, NULL \
    }

/**
 * The function twin of #TCH_ELEMENT_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1 @lite
 */
TCH_API void tch_element_options_init(tch_element_options *options, size_t size);

/**
 * Describe a struct of your own.
 *
 * @param s        Scope that owns the result.
 * @param name     Its name, which is copied.
 * @param size     What `sizeof` gives.
 * @param options  Options, or NULL.
 * @return The element type.
 * @since 0.1 @lite
 */
TCH_API tch_element *tch_element_struct(tch_scope *s, const char *name, size_t size,
                                        const tch_element_options *options);

/**
 * Get the name of an element type.
 *
 * @param element  An element type.
 * @return A text such as "float32" that lives as long as @p element, or NULL if that is not one.
 * @since 0.1 @lite
 */
TCH_API const char *tch_element_name(const tch_element *element);

/**
 * Get the size of one element.
 *
 * @param element  An element type.
 * @return The bytes, or 0 if @p element is not an element type.
 * @since 0.1 @lite
 */
TCH_API size_t tch_element_sizeof(const tch_element *element);

/**
 * Get where a member of a struct lies.
 *
 * @param s        Scope that receives an error.
 * @param element  An element type.
 * @param member   Its name. An unknown one is ::TCH_ERR_ARGUMENT.
 * @return The offset in bytes.
 * @since 0.1 @lite
 */
TCH_API size_t tch_element_offsetof(tch_scope *s, const tch_element *element, const char *member);

/** @} */

TCH_END_DECLS

#endif
