/* c10::ClassType and its instances. A class is a bridge_type of kind TCH_TYPE_CLASS. */
#ifndef BRIDGE_CLASS_H
#define BRIDGE_CLASS_H

#include <torchc/classtype.h>

#include "bridge/type.h"

TCH_BEGIN_DECLS

typedef enum {
    BRIDGE_ATTRIBUTE,
    BRIDGE_CONSTANT,
    BRIDGE_METHOD,
    BRIDGE_STATIC_METHOD,
    BRIDGE_PRE_HOOK,
    BRIDGE_HOOK,
    BRIDGE_PROPERTY
} bridge_member;

typedef struct {
    size_t slot;
    tch_attribute_kind kind;
    bridge_type type;
} bridge_attribute;

bool bridge_class_new(bridge_context *context, const char *name, bool is_module, bridge_type *c);

/* Fails if the class's code is gone, as it can be for the item type of an empty list. */
bool bridge_class_check(bridge_context *context, const bridge_type *c);

bool bridge_class_is_module(const bridge_type *c);
size_t bridge_class_property_count(const bridge_type *c);

/* The names of a class's attributes, constants, methods or properties. */
bool bridge_class_names(bridge_context *context, const bridge_type *c, bridge_member member,
                        tch_strings *names);

/* Each fails if there is no such member. */
bool bridge_class_attribute(bridge_context *context, const bridge_type *c, const char *name,
                            bridge_attribute *attribute);
bool bridge_class_constant(bridge_context *context, const bridge_type *c, const char *name,
                           bridge_value *value);

/* All hooks of one sort, one method, or a property's getter and any setter. */
bool bridge_class_functions(bridge_context *context, const bridge_type *c, bridge_member member,
                            const char *name, bridge_types *functions);

bool bridge_class_add_attribute(bridge_context *context, const bridge_type *c, const char *name,
                                const bridge_type *type, tch_attribute_kind kind);
bool bridge_class_add_constant(bridge_context *context, const bridge_type *c, const char *name,
                               const bridge_value *value);
bool bridge_class_add_function(bridge_context *context, const bridge_type *c, bridge_member member,
                               const bridge_type *function);

/* `setter` may be NULL. */
bool bridge_class_add_property(bridge_context *context, const bridge_type *c, const char *name,
                               const bridge_type *getter, const bridge_type *setter);
bool bridge_class_define(bridge_context *context, const bridge_type *c, const char *source);

bool bridge_object_new(bridge_context *context, const bridge_type *c,
                       const bridge_value *const *arguments, size_t count, bridge_value *object);
bool bridge_object_is_module(const bridge_value *object);

/* `path` is names joined by dots. */
bool bridge_object_get(bridge_context *context, const bridge_value *object, const char *path,
                       bridge_value *value);
bool bridge_object_set(bridge_context *context, const bridge_value *object, const char *path,
                       const bridge_value *value);

TCH_END_DECLS

#endif
