/**
 * @file
 * Python's `t[...]`, for reading and for assignment.
 */
#ifndef TORCHC_SUBSCRIPT_H
#define TORCHC_SUBSCRIPT_H

#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup subscript Indexing
 * Python's `t[...]`, for reading and for assignment.
 *
 * | Python | C |
 * |---|---|
 * | `t[2, 1:4]` | `TCH_INDEX(TCH_AT(2), TCH_SLICE(1, 4))` |
 * | `t[:, -3:]` | `TCH_INDEX(TCH_ALL, TCH_SLICE(-3, TCH_END))` |
 * | `t[::2]` | `TCH_INDEX(TCH_SLICE_STEP(0, TCH_END, 2))` |
 * | `t[..., None]` | `TCH_INDEX(TCH_ELLIPSIS, TCH_NEW_AXIS)` |
 * | `t[rows]`, `t[mask]` | `TCH_INDEX(TCH_PICK(rows))`, `TCH_INDEX(TCH_PICK(mask))` |
 *
 * The macros only fill in a tch_subscript, which a binding can do by itself.
 * @{
 */

/** What a subscript does. */
typedef enum {
    TCH_SUBSCRIPT_AT = 1,       /**< Takes the element at `start`, and removes the dimension. */
    TCH_SUBSCRIPT_SLICE = 2,    /**< Takes `start:stop:step`. */
    TCH_SUBSCRIPT_NEW_AXIS = 3, /**< Adds a dimension of size 1. */
    TCH_SUBSCRIPT_ELLIPSIS = 4, /**< Passes over the dimensions that no other subscript takes. */
    TCH_SUBSCRIPT_PICK = 5      /**< Takes what `tensor` lists, or where it is true. */
} tch_subscript_kind;

/** One item between Python's square brackets. The layout is frozen. */
typedef struct {
    int64_t kind;       /**< A ::tch_subscript_kind. */
    int64_t start;      /**< A position; a negative one counts from the end. */
    int64_t stop;       /**< Where a slice ends. */
    int64_t step;       /**< A slice's step, above 0. */
    tch_tensor *tensor; /**< Indices or a mask. */
} tch_subscript;

/** All that stands between Python's square brackets. */
typedef struct {
    const tch_subscript *data; /**< The items. */
    size_t count;              /**< How many there are. */
} tch_subscripts;

/** A literal ::tch_subscripts. */
#define TCH_INDEX(...) TCH_LIST_(tch_subscripts, tch_subscript, __VA_ARGS__)

/** @cond */
#define TCH_SUBSCRIPT_(kind, start, stop, step, tensor)                      \
    TCH_STRUCT_(tch_subscript, TCH_SUBSCRIPT_##kind, (int64_t)((start) | 0), \
                (int64_t)((stop) | 0), (int64_t)((step) | 0), tensor)
/** @endcond */

/** The end of a dimension, as a slice's stop. */
#define TCH_END INT64_MAX
/** Python's `i`. */
#define TCH_AT(i) TCH_SUBSCRIPT_(AT, i, 0, 0, NULL)
/** Python's `start:stop`. */
#define TCH_SLICE(start, stop) TCH_SUBSCRIPT_(SLICE, start, stop, 1, NULL)
/** Python's `start:stop:step`. */
#define TCH_SLICE_STEP(start, stop, step) TCH_SUBSCRIPT_(SLICE, start, stop, step, NULL)
/** Python's `:`. */
#define TCH_ALL TCH_SLICE(0, TCH_END)
/** Python's `None`. */
#define TCH_NEW_AXIS TCH_SUBSCRIPT_(NEW_AXIS, 0, 0, 0, NULL)
/** Python's `...`. */
#define TCH_ELLIPSIS TCH_SUBSCRIPT_(ELLIPSIS, 0, 0, 0, NULL)
/** A tensor of indices, or a mask of ::TCH_BOOL. */
#define TCH_PICK(tensor) TCH_SUBSCRIPT_(PICK, 0, 0, 0, tensor)

/**
 * Python's `t[index]`.
 *
 * @param s      Scope that owns the result.
 * @param t      The tensor.
 * @param index  The subscripts. One that is out of range is ::TCH_ERR_RANGE.
 * @return A view of @p t, or a copy if a subscript holds a tensor.
 * @since 0.1
 */
TCH_API tch_tensor *tch_tensor_index(tch_scope *s, tch_tensor *t, tch_subscripts index);

/**
 * Python's `t[index] = value`.
 *
 * @param s      Scope that receives an error.
 * @param t      Tensor to change.
 * @param index  The subscripts.
 * @param value  The new elements, which are broadcast.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_tensor_assign(tch_scope *s, tch_tensor *t, tch_subscripts index,
                                     tch_tensor *value);

/**
 * Python's `t[index] = number`.
 *
 * @param s      Scope that receives an error.
 * @param t      Tensor to change.
 * @param index  The subscripts.
 * @param value  The number.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_tensor_assign_scalar(tch_scope *s, tch_tensor *t, tch_subscripts index,
                                            tch_scalar value);

/** @} */

TCH_END_DECLS

#endif
