/**
 * @file
 * Properties of classes.
 */
#ifndef TORCHC_PROPERTY_H
#define TORCHC_PROPERTY_H

#include <torchc/types.h>

TCH_BEGIN_DECLS

/**
 * @defgroup property Properties
 * `ClassType::Property`: a name, a getter and an optional setter.
 *
 * A property is a description of its own. Changing one does not change the class that it came from.
 * @{
 */

/**
 * Make a property.
 *
 * @param s       Scope that owns the result.
 * @param name    Its name, which is copied.
 * @param getter  A function of `self` alone.
 * @param setter  A function of `self` and the new value, or NULL for a read-only property.
 * @return The property.
 * @since 0.1
 */
TCH_API tch_property *tch_property_new(tch_scope *s, const char *name, tch_function *getter,
                                       tch_function *setter);

/**
 * Get a property's name.
 *
 * @param p  The property.
 * @return A text that lives until the name changes, or NULL if @p p is not a property.
 * @since 0.1
 */
TCH_API const char *tch_property_name(const tch_property *p);

/**
 * Get a property's getter.
 *
 * @param s  Scope that owns the result.
 * @param p  The property.
 * @return The getter; NULL, and no error, in a new element of an array.
 * @since 0.1
 */
TCH_API tch_function *tch_property_getter(tch_scope *s, const tch_property *p);

/**
 * Get a property's setter.
 *
 * @param s  Scope that owns the result.
 * @param p  The property.
 * @return The setter; NULL, and no error, if the property is read-only.
 * @since 0.1
 */
TCH_API tch_function *tch_property_setter(tch_scope *s, const tch_property *p);

/**
 * Change a property's name.
 *
 * @param s     Scope that receives an error.
 * @param p     The property.
 * @param name  The name, which is copied.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_property_set_name(tch_scope *s, tch_property *p, const char *name);

/**
 * Change a property's getter.
 *
 * @param s       Scope that receives an error.
 * @param p       The property.
 * @param getter  A function of `self` alone.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_property_set_getter(tch_scope *s, tch_property *p, tch_function *getter);

/**
 * Change a property's setter.
 *
 * @param s       Scope that receives an error.
 * @param p       The property.
 * @param setter  A function of `self` and the new value, or NULL for a read-only property.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_property_set_setter(tch_scope *s, tch_property *p, tch_function *setter);

/**
 * Get the element type of arrays of properties.
 *
 * Each element is a `tch_property *` that the array owns, and starts with no name or accessors.
 * tch_pointer_put() copies their contents.
 *
 * @return A static handle.
 * @since 0.1
 */
TCH_API const tch_element *tch_element_property(void);

/**
 * Get one property of an array.
 *
 * @param s      Scope that owns the result.
 * @param array  A pointer whose element type is tch_element_property().
 * @param index  From the position, and below the limit.
 * @return The element itself: changing it changes the array.
 * @since 0.1
 */
TCH_API tch_property *tch_property_at(tch_scope *s, tch_pointer *array, size_t index);

/** @} */

TCH_END_DECLS

#endif
