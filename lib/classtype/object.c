#include "classtype/object.h"

#include "base/code_changes.h"
#include "classtype/class.h"
#include "classtype/function.h"

tch_value *object_get(tch_scope *s, const bridge_value *object, const char *name)
{
    bridge_value value;
    return scope_check_pointer(s, name, "name") &&
                   bridge_object_get(&s->context, object, name, &value)
               ? value_adopt(s, &value)
               : NULL;
}

void object_set(tch_scope *s, const bridge_value *object, const char *name, const tch_value *value)
{
    if (scope_check_pointer(s, name, "name") && scope_check_handle(s, value, HANDLE_VALUE, "value"))
        bridge_object_set(&s->context, object, name, &value->box.value);
    code_change_count++;
}

tch_value *tch_object_new(tch_scope *s, tch_class *c, tch_values arguments)
{
    if (!class_enter(s, c))
        return NULL;
    SCOPE_LOCAL(local, s);
    const bridge_value **contents = boxed_unwrap_all(local, arguments, "arguments");
    int depth = contents != NULL ? value_depth_around(s, arguments) : 0;
    bridge_value object;
    return depth > 0 && bridge_object_new(&s->context, &c->as_type.impl, contents, arguments.count,
                                          &object)
               ? value_adopt_container(s, &object, depth)
               : NULL;
}

#define object_enter(s, object)                                                 \
    (scope_enter(s) && scope_check_handle(s, object, HANDLE_VALUE, "object") && \
     value_expect_kind(s, object, TCH_VALUE_OBJECT, "an instance of a class"))

tch_class *tch_object_class(tch_scope *s, const tch_value *object)
{
    return object_enter(s, object) ? class_of_object(s, &object->box.value) : NULL;
}

tch_value *tch_object_get(tch_scope *s, tch_value *object, const char *name)
{
    return object_enter(s, object) ? object_get(s, &object->box.value, name) : NULL;
}

tch_status tch_object_set(tch_scope *s, tch_value *object, const char *name, tch_value *value)
{
    if (object_enter(s, object))
        object_set(s, &object->box.value, name, value);
    return scope_outcome(s);
}

tch_value *tch_object_call(tch_scope *s, tch_value *object, const char *method,
                           tch_values arguments)
{
    return object_enter(s, object)
               ? method_call(s, &object->box.value, method, &(call_arguments){.values = arguments})
               : NULL;
}

tch_value *tch_object_call_with(tch_scope *s, tch_value *object, const char *method,
                                tch_values arguments, tch_strings keywords)
{
    return object_enter(s, object)
               ? method_call(s, &object->box.value, method, &(call_arguments){arguments, keywords})
               : NULL;
}
