/**
 * @file
 * Lists passed by value.
 */
#ifndef TORCHC_LIST_H
#define TORCHC_LIST_H

#include <torchc/scalar.h>
#include <torchc/types.h>

/** @cond */
#ifdef __cplusplus
#include <initializer_list>
extern "C++" {
template <typename List, typename Item>
inline List tch_list_(std::initializer_list<Item> items)
{
    return List{items.begin(), items.size()};
}
}
#define TCH_LIST_(list, item, ...) (tch_list_<list, item>({__VA_ARGS__}))
#else
#define TCH_LIST_(list, item, ...) \
    ((list){(item[]){__VA_ARGS__}, sizeof((item[]){__VA_ARGS__}) / sizeof(item)})
#endif
/** @endcond */

TCH_BEGIN_DECLS

/**
 * @defgroup list Lists
 * An array and its length. The layouts are frozen.
 *
 * A list that is passed in is borrowed for the call. One that is returned lives as long as the
 * scope's other results. A failed call returns a list with count 0 that points at
 * #TCH_FAILED_LIST_ITEMS zeroed items, so `tch_topk(s, t, 5).data[1]` is always safe.
 *
 * The items of a literal such as `TCH_INTS(2, 3)` live to the end of the block in C, and to the
 * end of the statement in C++. A literal needs no function twin: fill in the two members.
 * @{
 */

/** Integers. */
typedef struct {
    const int64_t *data; /**< The items. */
    size_t count;        /**< How many there are. */
} tch_ints;

/** Real numbers. */
typedef struct {
    const double *data; /**< The items. */
    size_t count;       /**< How many there are. */
} tch_floats;

/** Scalars. */
typedef struct {
    const tch_scalar *data; /**< The items. */
    size_t count;           /**< How many there are. */
} tch_scalars;

/** Strings. */
typedef struct {
    const char *const *data; /**< The items. */
    size_t count;            /**< How many there are. */
} tch_strings;

/** Tensors. */
typedef struct {
    tch_tensor *const *data; /**< The items. */
    size_t count;            /**< How many there are. */
} tch_tensors;

/** Values. */
typedef struct {
    tch_value *const *data; /**< The items. */
    size_t count;           /**< How many there are. */
} tch_values;

/** Modules. */
typedef struct {
    tch_module *const *data; /**< The items. */
    size_t count;            /**< How many there are. */
} tch_modules;

/** Types. */
typedef struct {
    const tch_type *const *data; /**< The items. */
    size_t count;                /**< How many there are. */
} tch_types;

/** Functions. */
typedef struct {
    tch_function *const *data; /**< The items. */
    size_t count;              /**< How many there are. */
} tch_functions;

/** A literal ::tch_ints. */
#define TCH_INTS(...) TCH_LIST_(tch_ints, int64_t, __VA_ARGS__)
/** A literal ::tch_floats. */
#define TCH_FLOATS(...) TCH_LIST_(tch_floats, double, __VA_ARGS__)
/** A literal ::tch_scalars. */
#define TCH_SCALARS(...) TCH_LIST_(tch_scalars, tch_scalar, __VA_ARGS__)
/** A literal ::tch_strings. */
#define TCH_STRINGS(...) TCH_LIST_(tch_strings, const char *, __VA_ARGS__)
/** A literal ::tch_tensors. */
#define TCH_TENSORS(...) TCH_LIST_(tch_tensors, tch_tensor *, __VA_ARGS__)
/** A literal ::tch_values. */
#define TCH_VALUES(...) TCH_LIST_(tch_values, tch_value *, __VA_ARGS__)
/** A literal ::tch_modules. */
#define TCH_MODULES(...) TCH_LIST_(tch_modules, tch_module *, __VA_ARGS__)
/** A literal ::tch_types. */
#define TCH_TYPES(...) TCH_LIST_(tch_types, const tch_type *, __VA_ARGS__)
/** A literal ::tch_functions. */
#define TCH_FUNCTIONS(...) TCH_LIST_(tch_functions, tch_function *, __VA_ARGS__)

/** A list with no items: `TCH_EMPTY(tch_ints)` is the shape of a single number. */
#define TCH_EMPTY(list) TCH_STRUCT_(list, NULL, 0)

/** Python's `None` for an optional list, which differs from an empty one. Its count is SIZE_MAX. */
#define TCH_ABSENT(list) TCH_STRUCT_(list, NULL, SIZE_MAX)

/** How many items of a failed call's list may be read. They are all 0 or NULL. */
#define TCH_FAILED_LIST_ITEMS 64

/** @} */

TCH_END_DECLS

#endif
