/**
 * @file
 * Instances of classes.
 */
#ifndef TORCHC_OBJECT_H
#define TORCHC_OBJECT_H

#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup object Instances
 * Values of kind ::TCH_VALUE_OBJECT. Each keeps its @ref classtype "class" alive.
 * @{
 */

/**
 * Make an instance.
 *
 * @param s          Scope that owns the result.
 * @param c          The class.
 * @param arguments  Those of `__init__`, which must set every attribute. Without that method, the
 *                   value of each attribute.
 * @return The instance.
 * @since 0.1
 */
TCH_API tch_value *tch_object_new(tch_scope *s, tch_class *c, tch_values arguments);

/**
 * Get an instance's class.
 *
 * @param s       Scope that owns the result.
 * @param object  The instance.
 * @return The class.
 * @since 0.1
 */
TCH_API tch_class *tch_object_class(tch_scope *s, const tch_value *object);

/**
 * Python's `object.name`.
 *
 * @param s       Scope that owns the result.
 * @param object  The instance.
 * @param name    An attribute, a property or a constant. "a.b" reaches inside `a`.
 * @return The value.
 * @since 0.1
 */
TCH_API tch_value *tch_object_get(tch_scope *s, tch_value *object, const char *name);

/**
 * Python's `object.name = value`.
 *
 * @param s       Scope that receives an error.
 * @param object  The instance.
 * @param name    An attribute, or a property with a setter. "a.b" reaches inside `a`.
 * @param value   The new value.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_object_set(tch_scope *s, tch_value *object, const char *name,
                                  tch_value *value);

/**
 * Call a method.
 *
 * @param s          Scope that owns the result.
 * @param object     The instance.
 * @param method     Its name.
 * @param arguments  The arguments. Those with a default may be left off the end.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_value *tch_object_call(tch_scope *s, tch_value *object, const char *method,
                                   tch_values arguments);

/**
 * Call a method, with keyword arguments.
 *
 * @param s          Scope that owns the result.
 * @param object     The instance.
 * @param method     Its name.
 * @param arguments  The positional arguments, and then one for each keyword.
 * @param keywords   The names of the last arguments.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_value *tch_object_call_with(tch_scope *s, tch_value *object, const char *method,
                                        tch_values arguments, tch_strings keywords);

/** @} */

TCH_END_DECLS

#endif
