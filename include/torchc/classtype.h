/**
 * @file
 * TorchScript classes.
 */
#ifndef TORCHC_CLASSTYPE_H
#define TORCHC_CLASSTYPE_H

#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup classtype Classes (classtype)
 * libtorch's `ClassType`: attributes, constants, methods, hooks and @ref property "properties".
 *
 * Asking for a member that a class lacks is ::TCH_ERR_ARGUMENT. Adding one changes the class for
 * all of its @ref object "instances", so no other thread may be using any of them.
 * @{
 */

/** The part that an attribute plays. */
typedef enum {
    TCH_ATTRIBUTE_UNKNOWN = 0,   /**< What a failed call returns. */
    TCH_ATTRIBUTE_PLAIN = 1,     /**< Any value. */
    TCH_ATTRIBUTE_PARAMETER = 2, /**< A module's tensor that is trained. */
    TCH_ATTRIBUTE_BUFFER = 3     /**< A module's tensor that is not. */
} tch_attribute_kind;

/**
 * Make a class with no members.
 *
 * @param s          Scope that owns the result.
 * @param name       Such as "geometry.Point". TorchScript's prefix "__torch__." is added if
 * missing.
 * @param is_module  Whether its instances are modules.
 * @return The class.
 * @since 0.1
 */
TCH_API tch_class *tch_class_new(tch_scope *s, const char *name, bool is_module);

/**
 * Get the class that a type of kind ::TCH_TYPE_CLASS stands for.
 *
 * @param s     Scope that owns the result.
 * @param type  The type.
 * @return The class.
 * @since 0.1
 */
TCH_API tch_class *tch_class_from_type(tch_scope *s, const tch_type *type);

/**
 * Get a class as a type, for tch_type_is_subtype() and its like.
 *
 * @param s  Scope that owns the result.
 * @param c  The class.
 * @return The type.
 * @since 0.1
 */
TCH_API const tch_type *tch_class_type(tch_scope *s, const tch_class *c);

/**
 * Get a class's qualified name.
 *
 * @param s  Scope that owns the result.
 * @param c  The class.
 * @return A text such as "__torch__.Net".
 * @since 0.1
 */
TCH_API const char *tch_class_name(tch_scope *s, const tch_class *c);

/**
 * Tell whether a class's instances are modules.
 *
 * @param c  The class.
 * @return False also if @p c is not a class.
 * @since 0.1
 */
TCH_API bool tch_class_is_module(const tch_class *c);

/**
 * Get the names of a class's attributes, in the order of their slots.
 *
 * @param s  Scope that owns the result.
 * @param c  The class.
 * @return The names.
 * @since 0.1
 */
TCH_API tch_strings tch_class_attribute_names(tch_scope *s, const tch_class *c);

/**
 * Get the names of a class's constants.
 *
 * @param s  Scope that owns the result.
 * @param c  The class.
 * @return The names.
 * @since 0.1
 */
TCH_API tch_strings tch_class_constant_names(tch_scope *s, const tch_class *c);

/**
 * Get the names of a class's methods.
 *
 * @param s  Scope that owns the result.
 * @param c  The class.
 * @return The names.
 * @since 0.1
 */
TCH_API tch_strings tch_class_method_names(tch_scope *s, const tch_class *c);

/**
 * Get the names of a class's properties.
 *
 * @param s  Scope that owns the result.
 * @param c  The class.
 * @return The names.
 * @since 0.1
 */
TCH_API tch_strings tch_class_property_names(tch_scope *s, const tch_class *c);

/**
 * Get the slot in which instances hold an attribute.
 *
 * @param s     Scope that receives an error.
 * @param c     The class.
 * @param name  Its name.
 * @return The slot.
 * @since 0.1
 */
TCH_API size_t tch_class_attribute_slot(tch_scope *s, const tch_class *c, const char *name);

/**
 * Get an attribute's type.
 *
 * @param s     Scope that owns the result.
 * @param c     The class.
 * @param name  Its name.
 * @return The type.
 * @since 0.1
 */
TCH_API const tch_type *tch_class_attribute_type(tch_scope *s, const tch_class *c,
                                                 const char *name);

/**
 * Tell whether an attribute is a parameter or a buffer.
 *
 * @param s     Scope that receives an error.
 * @param c     The class.
 * @param name  Its name.
 * @return Its kind.
 * @since 0.1
 */
TCH_API tch_attribute_kind tch_class_attribute_kind(tch_scope *s, const tch_class *c,
                                                    const char *name);

/**
 * Add an attribute.
 *
 * @param s     Scope that receives an error.
 * @param c     A class from tch_class_new() that has had no instance yet.
 * @param name  A name that the class does not use yet.
 * @param type  The type.
 * @param kind  Only a module's tensors can be parameters or buffers.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_class_add_attribute(tch_scope *s, tch_class *c, const char *name,
                                           const tch_type *type, tch_attribute_kind kind);

/**
 * Get a constant.
 *
 * @param s     Scope that owns the result.
 * @param c     The class.
 * @param name  Its name.
 * @return Its value.
 * @since 0.1
 */
TCH_API tch_value *tch_class_constant(tch_scope *s, const tch_class *c, const char *name);

/**
 * Add a constant, which tch_object_get() can read. TorchScript source cannot.
 *
 * @param s      Scope that receives an error.
 * @param c      The class.
 * @param name   A name that the class does not use yet.
 * @param value  Its value.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_class_add_constant(tch_scope *s, tch_class *c, const char *name,
                                          tch_value *value);

/**
 * Get a method.
 *
 * @param s     Scope that owns the result.
 * @param c     The class.
 * @param name  Its name.
 * @return The method.
 * @since 0.1
 */
TCH_API tch_function *tch_class_method(tch_scope *s, const tch_class *c, const char *name);

/**
 * Add a method, under the function's name.
 *
 * @param s  Scope that receives an error.
 * @param c  The class.
 * @param f  A function whose first parameter can hold an instance.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_class_add_method(tch_scope *s, tch_class *c, tch_function *f);

/**
 * Add methods written in TorchScript.
 *
 * @param s       Scope that receives an error.
 * @param c       The class.
 * @param source  One `def` or more. After a mistake, which is ::TCH_ERR_FORMAT, none is added.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_class_define(tch_scope *s, tch_class *c, const char *source);

/**
 * Get a static method.
 *
 * @param s     Scope that owns the result.
 * @param c     The class.
 * @param name  Its name.
 * @return The function.
 * @since 0.1
 */
TCH_API tch_function *tch_class_static_method(tch_scope *s, const tch_class *c, const char *name);

/**
 * Add a static method, under the function's name.
 *
 * @param s  Scope that receives an error.
 * @param c  The class.
 * @param f  The function.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_class_add_static_method(tch_scope *s, tch_class *c, tch_function *f);

/**
 * Get the hooks that run before a module's `forward`.
 *
 * @param s  Scope that owns the result.
 * @param c  The class.
 * @return The hooks, in order.
 * @since 0.1
 */
TCH_API tch_functions tch_class_forward_pre_hooks(tch_scope *s, const tch_class *c);

/**
 * Add a hook that runs before each call of `forward` from C.
 *
 * @param s  Scope that receives an error.
 * @param c  The class of a module.
 * @param f  Takes `self` and the tuple of arguments. Returns `None`, or new arguments.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_class_add_forward_pre_hook(tch_scope *s, tch_class *c, tch_function *f);

/**
 * Get the hooks that run after a module's `forward`.
 *
 * @param s  Scope that owns the result.
 * @param c  The class.
 * @return The hooks, in order.
 * @since 0.1
 */
TCH_API tch_functions tch_class_forward_hooks(tch_scope *s, const tch_class *c);

/**
 * Add a hook that runs after each call of `forward` from C.
 *
 * @param s  Scope that receives an error.
 * @param c  The class of a module.
 * @param f  Takes `self`, the tuple of arguments and the output. Returns `None`, or a new output.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_class_add_forward_hook(tch_scope *s, tch_class *c, tch_function *f);

/**
 * Count a class's properties.
 *
 * @param c  The class.
 * @return The count, or 0 if @p c is not a class.
 * @since 0.1
 */
TCH_API size_t tch_class_property_count(const tch_class *c);

/**
 * Get a property.
 *
 * @param s     Scope that owns the result.
 * @param c     The class.
 * @param name  Its name.
 * @return The property.
 * @since 0.1
 */
TCH_API tch_property *tch_class_property(tch_scope *s, const tch_class *c, const char *name);

/**
 * Get all of a class's properties.
 *
 * @param s  Scope that owns the result.
 * @param c  The class.
 * @return An array of tch_element_property().
 * @since 0.1
 */
TCH_API tch_pointer *tch_class_properties(tch_scope *s, const tch_class *c);

/**
 * Add a property. Its accessors become the methods `__NAME_getter` and `__NAME_setter`.
 *
 * @param s  Scope that receives an error.
 * @param c  The class.
 * @param p  A property with a getter, and a name that the class does not use yet.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_class_add_property(tch_scope *s, tch_class *c, const tch_property *p);

/** @} */

TCH_END_DECLS

#endif
