/* The class handle. */
#ifndef CLASSTYPE_CLASS_H
#define CLASSTYPE_CLASS_H

#include "bridge/class.h"
#include "typeptr/type.h"

struct tch_class {
    tch_type as_type;
};

/* The class of an object, as a result. */
tch_class *class_of_object(tch_scope *s, const bridge_value *object);

/* Returns the functions that bridge_class_functions finds, as results of the scope. */
tch_functions class_functions(tch_scope *s, const tch_class *c, bridge_member member,
                              const char *name);

#define class_enter(s, c) (scope_enter(s) && scope_check_handle(s, c, HANDLE_CLASS, "c"))
#define class_enter_member(s, c, name) (class_enter(s, c) && scope_check_pointer(s, name, "name"))

#endif
