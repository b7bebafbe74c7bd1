/**
 * @file
 * Values of any kind that operators and models take and return.
 */
#ifndef TORCHC_VALUE_H
#define TORCHC_VALUE_H

#include <torchc/handle.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup value Values
 * libtorch's `IValue`: what a Python variable would hold.
 *
 * Reading a value as a kind that it is not is ::TCH_ERR_TYPE, with a message that says what it is.
 * @{
 */

/** What a value holds. */
typedef enum {
    TCH_VALUE_UNKNOWN = 0,    /**< What a failed call returns. */
    TCH_VALUE_NONE = 1,       /**< `None` */
    TCH_VALUE_BOOL = 2,       /**< `bool` */
    TCH_VALUE_INT = 3,        /**< `int`, of 64 bits. */
    TCH_VALUE_FLOAT = 4,      /**< `float`, a C `double`. */
    TCH_VALUE_COMPLEX = 5,    /**< `complex` */
    TCH_VALUE_STRING = 6,     /**< `str` */
    TCH_VALUE_DEVICE = 7,     /**< `torch.device` */
    TCH_VALUE_TENSOR = 8,     /**< `Tensor` */
    TCH_VALUE_LIST = 9,       /**< `list` */
    TCH_VALUE_TUPLE = 10,     /**< `tuple`, named or not. */
    TCH_VALUE_DICT = 11,      /**< `dict` */
    TCH_VALUE_ENUM = 12,      /**< A member of an `Enum`. */
    TCH_VALUE_OBJECT = 13,    /**< An instance of a class. */
    TCH_VALUE_CAPSULE = 14,   /**< An opaque pointer. */
    TCH_VALUE_GENERATOR = 15, /**< `torch.Generator` */
    TCH_VALUE_OTHER = 16      /**< Something that C can only pass on, such as a future. */
} tch_value_kind;

/**
 * Tell what a value holds.
 *
 * @param v  The value.
 * @return Its kind, or ::TCH_VALUE_UNKNOWN if @p v is not a value.
 * @since 0.1
 */
TCH_API tch_value_kind tch_value_kind_of(const tch_value *v);

/**
 * Get `None`.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API tch_value *tch_value_none(void);

/**
 * Make a `bool`.
 *
 * @param s  Scope that owns the result.
 * @param b  The truth value.
 * @return The value.
 * @since 0.1
 */
TCH_API tch_value *tch_value_from_bool(tch_scope *s, bool b);

/**
 * Make an `int`.
 *
 * @param s  Scope that owns the result.
 * @param n  The integer.
 * @return The value.
 * @since 0.1
 */
TCH_API tch_value *tch_value_from_int(tch_scope *s, int64_t n);

/**
 * Make a `float`.
 *
 * @param s  Scope that owns the result.
 * @param x  The number.
 * @return The value.
 * @since 0.1
 */
TCH_API tch_value *tch_value_from_float(tch_scope *s, double x);

/**
 * Make a `bool`, `int`, `float`, `complex` or `None`, as a scalar's kind says.
 *
 * @param s       Scope that owns the result.
 * @param number  The scalar.
 * @return The value.
 * @since 0.1
 */
TCH_API tch_value *tch_value_from_scalar(tch_scope *s, tch_scalar number);

/**
 * Make a `str`.
 *
 * @param s     Scope that owns the result.
 * @param text  UTF-8, which is copied.
 * @return The value.
 * @since 0.1
 */
TCH_API tch_value *tch_value_from_string(tch_scope *s, const char *text);

/**
 * Make a `torch.device`.
 *
 * @param s       Scope that owns the result.
 * @param device  A name such as "cpu" or "cuda:1".
 * @return The value.
 * @since 0.1
 */
TCH_API tch_value *tch_value_from_device(tch_scope *s, const char *device);

/**
 * Make a value that holds a tensor itself, not a copy.
 *
 * @param s  Scope that owns the result.
 * @param t  The tensor; tch_tensor_none() gives `None`.
 * @return The value.
 * @since 0.1
 */
TCH_API tch_value *tch_value_from_tensor(tch_scope *s, tch_tensor *t);

/**
 * Make a value that holds a generator.
 *
 * @param s  Scope that owns the result.
 * @param g  The generator; tch_generator_none() gives `None`.
 * @return The value.
 * @since 0.1
 */
TCH_API tch_value *tch_value_from_generator(tch_scope *s, tch_generator *g);

/**
 * Make a `List[int]`.
 *
 * @param s      Scope that owns the result.
 * @param items  The integers.
 * @return The value.
 * @since 0.1
 */
TCH_API tch_value *tch_value_from_ints(tch_scope *s, tch_ints items);

/**
 * Make a `List[float]`.
 *
 * @param s      Scope that owns the result.
 * @param items  The numbers.
 * @return The value.
 * @since 0.1
 */
TCH_API tch_value *tch_value_from_floats(tch_scope *s, tch_floats items);

/**
 * Make a `List[Tensor]`, or a `List[Optional[Tensor]]` if a tensor is absent.
 *
 * @param s      Scope that owns the result.
 * @param items  The tensors.
 * @return The value.
 * @since 0.1
 */
TCH_API tch_value *tch_value_from_tensors(tch_scope *s, tch_tensors items);

/**
 * Make a list, of the narrowest type that holds all of its items.
 *
 * An operator or a model that wants another type of list gets a converted copy.
 *
 * @param s      Scope that owns the result.
 * @param items  The items.
 * @return The value.
 * @since 0.1
 */
TCH_API tch_value *tch_value_list(tch_scope *s, tch_values items);

/**
 * Make a tuple.
 *
 * @param s      Scope that owns the result.
 * @param items  The items.
 * @return The value.
 * @since 0.1
 */
TCH_API tch_value *tch_value_tuple(tch_scope *s, tch_values items);

/**
 * Read a `bool`.
 *
 * @param s  Scope that receives an error.
 * @param v  The value.
 * @return The truth value.
 * @since 0.1
 */
TCH_API bool tch_value_to_bool(tch_scope *s, const tch_value *v);

/**
 * Read an `int`.
 *
 * @param s  Scope that receives an error.
 * @param v  The value.
 * @return The integer.
 * @since 0.1
 */
TCH_API int64_t tch_value_to_int(tch_scope *s, const tch_value *v);

/**
 * Read a `float`, or an `int` as one.
 *
 * @param s  Scope that receives an error.
 * @param v  The value.
 * @return The number, or NaN on failure.
 * @since 0.1
 */
TCH_API double tch_value_to_float(tch_scope *s, const tch_value *v);

/**
 * Read a `bool`, `int`, `float`, `complex` or `None`.
 *
 * @param s  Scope that receives an error.
 * @param v  The value.
 * @return The scalar.
 * @since 0.1
 */
TCH_API tch_scalar tch_value_to_scalar(tch_scope *s, const tch_value *v);

/**
 * Read a `str`. One that holds a NUL character is ::TCH_ERR_RANGE.
 *
 * @param s  Scope that owns the result.
 * @param v  The value.
 * @return A copy of the text.
 * @since 0.1
 */
TCH_API const char *tch_value_to_string(tch_scope *s, const tch_value *v);

/**
 * Read a `torch.device`.
 *
 * @param s  Scope that owns the result.
 * @param v  The value.
 * @return Its name.
 * @since 0.1
 */
TCH_API const char *tch_value_to_device(tch_scope *s, const tch_value *v);

/**
 * Read a tensor.
 *
 * @param s  Scope that owns the result.
 * @param v  The value.
 * @return The tensor itself, not a copy, or tch_tensor_none() for `None`.
 * @since 0.1
 */
TCH_API tch_tensor *tch_value_to_tensor(tch_scope *s, const tch_value *v);

/**
 * Read a list or a tuple of `int`.
 *
 * @param s  Scope that owns the result.
 * @param v  The value.
 * @return A copy of the integers.
 * @since 0.1
 */
TCH_API tch_ints tch_value_to_ints(tch_scope *s, const tch_value *v);

/**
 * Read a list or a tuple of `float` or `int`.
 *
 * @param s  Scope that owns the result.
 * @param v  The value.
 * @return A copy of the numbers.
 * @since 0.1
 */
TCH_API tch_floats tch_value_to_floats(tch_scope *s, const tch_value *v);

/**
 * Read a list or a tuple of tensors.
 *
 * @param s  Scope that owns the result.
 * @param v  The value.
 * @return The tensors, with tch_tensor_none() for each `None`.
 * @since 0.1
 */
TCH_API tch_tensors tch_value_to_tensors(tch_scope *s, const tch_value *v);

/**
 * Count the items of a list, a tuple or a dict.
 *
 * @param s  Scope that receives an error.
 * @param v  The value.
 * @return The count.
 * @since 0.1
 */
TCH_API size_t tch_value_count(tch_scope *s, const tch_value *v);

/**
 * Get one item of a list or a tuple.
 *
 * @param s      Scope that owns the result.
 * @param v      The value.
 * @param index  The position; a negative one counts from the end.
 * @return The item.
 * @since 0.1
 */
TCH_API tch_value *tch_value_item(tch_scope *s, const tch_value *v, int64_t index);

/**
 * Get all the items of a list or a tuple.
 *
 * @param s  Scope that owns the result.
 * @param v  The value.
 * @return The items.
 * @since 0.1
 */
TCH_API tch_values tch_value_items(tch_scope *s, const tch_value *v);

/**
 * Get a field of a named tuple.
 *
 * @param s     Scope that owns the result.
 * @param v     The value.
 * @param name  The field's name.
 * @return The item.
 * @since 0.1
 */
TCH_API tch_value *tch_value_field(tch_scope *s, const tch_value *v, const char *name);

/**
 * Make a dict, of the narrowest type that holds all of its keys and items.
 *
 * @param s      Scope that owns the result.
 * @param keys   The keys, in order. A repeated one is ::TCH_ERR_ARGUMENT.
 * @param items  One for each key.
 * @return The value.
 * @since 0.1
 */
TCH_API tch_value *tch_value_dict(tch_scope *s, tch_values keys, tch_values items);

/**
 * Get the keys of a dict, in order.
 *
 * @param s  Scope that owns the result.
 * @param v  A dict.
 * @return The keys.
 * @since 0.1
 */
TCH_API tch_values tch_value_dict_keys(tch_scope *s, const tch_value *v);

/**
 * Get the items of a dict, in the order of its keys.
 *
 * @param s  Scope that owns the result.
 * @param v  A dict.
 * @return The items.
 * @since 0.1
 */
TCH_API tch_values tch_value_dict_items(tch_scope *s, const tch_value *v);

/**
 * Tell whether a dict has a key.
 *
 * @param s    Scope that receives an error.
 * @param v    A dict.
 * @param key  The key.
 * @return True if it does.
 * @since 0.1
 */
TCH_API bool tch_value_dict_has(tch_scope *s, const tch_value *v, const tch_value *key);

/**
 * Look a key up in a dict.
 *
 * @param s    Scope that owns the result.
 * @param v    A dict.
 * @param key  The key. An unknown one is ::TCH_ERR_ARGUMENT.
 * @return The item.
 * @since 0.1
 */
TCH_API tch_value *tch_value_dict_get(tch_scope *s, const tch_value *v, const tch_value *key);

/**
 * Make a `Dict[str, Tensor]`.
 *
 * @param s      Scope that owns the result.
 * @param state  The names and the tensors, which are shared. Metadata is left out.
 * @return The value.
 * @since 0.1
 */
TCH_API tch_value *tch_value_from_state(tch_scope *s, const tch_state *state);

/**
 * Get a dict of tensors as a state, to look them up by name or to save them.
 *
 * @param s  Scope that owns the result.
 * @param v  A dict from strings to tensors. An item that is None is left out.
 * @return A new state, which shares the tensors.
 * @since 0.1
 */
TCH_API tch_state *tch_value_to_state(tch_scope *s, const tch_value *v);

/**
 * Get a member of an enum.
 *
 * @param s       Scope that owns the result.
 * @param type    The enum, from tch_type_enum() or from a model's schema.
 * @param member  The member's name.
 * @return The value.
 * @since 0.1
 */
TCH_API tch_value *tch_value_enum(tch_scope *s, const tch_type *type, const char *member);

/**
 * Get the name of an enum's member.
 *
 * @param s  Scope that owns the result.
 * @param v  The value.
 * @return The name.
 * @since 0.1
 */
TCH_API const char *tch_value_enum_name(tch_scope *s, const tch_value *v);

/**
 * Get the value of an enum's member.
 *
 * @param s  Scope that owns the result.
 * @param v  The value.
 * @return An int, a float or a str.
 * @since 0.1
 */
TCH_API tch_value *tch_value_enum_value(tch_scope *s, const tch_value *v);

/**
 * Make a capsule, which carries a C pointer through libtorch.
 *
 * @param s           Scope that owns the result.
 * @param pointer     Any pointer.
 * @param destructor  Called once with @p pointer when no value or object holds the capsule, even if
 *                    this call fails; may be NULL.
 * @return A value whose type is tch_type_capsule().
 * @since 0.1
 */
TCH_API tch_value *tch_value_from_capsule(tch_scope *s, void *pointer, tch_destructor destructor);

/**
 * Read a capsule that tch_value_from_capsule() made.
 *
 * @param s  Scope that receives an error.
 * @param v  The value.
 * @return Its pointer.
 * @since 0.1
 */
TCH_API void *tch_value_to_capsule(tch_scope *s, const tch_value *v);

/**
 * Convert a value as a call would convert an argument.
 *
 * An int becomes a float, a tuple a list or a named tuple, and an empty list one of any type.
 *
 * @param s     Scope that owns the result.
 * @param v     The value.
 * @param type  The type.
 * @return A value of that type. If there is none, ::TCH_ERR_TYPE.
 * @since 0.1
 */
TCH_API tch_value *tch_value_convert(tch_scope *s, const tch_value *v, const tch_type *type);

/**
 * Copy a value and all inside it, tensors included.
 *
 * @param s  Scope that owns the result.
 * @param v  The value. libtorch cannot copy a capsule, or an object that holds one.
 * @return The copy.
 * @since 0.1
 */
TCH_API tch_value *tch_value_clone(tch_scope *s, const tch_value *v);

/**
 * Write a value as text, much as Python's `repr` does.
 *
 * @param s  Scope that owns the result.
 * @param v  The value.
 * @return The text.
 * @since 0.1
 */
TCH_API const char *tch_value_str(tch_scope *s, const tch_value *v);

/** @} */

TCH_END_DECLS

#endif
