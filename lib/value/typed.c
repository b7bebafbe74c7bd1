/* Values that need a type to make or to read: named tuples, enum members and capsules. */
#include "typeptr/type.h"
#include "value/value.h"

tch_value *tch_value_convert(tch_scope *s, const tch_value *v, const tch_type *type)
{
    bridge_value converted;
    if (!value_enter(s, v) || !type_check(s, type, "type") ||
        !bridge_value_convert(&s->context, &v->box.value, &type->impl, &converted))
        return NULL;
    return value_adopt_container(s, &converted, v->depth);
}

tch_value *tch_value_clone(tch_scope *s, const tch_value *v)
{
    bridge_value copy;
    return value_enter(s, v) && bridge_value_deep_copy(&s->context, &v->box.value, &copy)
               ? value_adopt_container(s, &copy, v->depth)
               : NULL;
}

tch_value *tch_value_field(tch_scope *s, const tch_value *v, const char *name)
{
    if (!value_enter(s, v) || !scope_check_pointer(s, name, "name") ||
        !value_expect_kind(s, v, TCH_VALUE_TUPLE, "a named tuple"))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_strings fields = tch_type_names(local, tch_type_of(local, v));
    for (size_t i = 0; i < fields.count; i++) {
        if (strcmp(fields.data[i], name) == 0)
            return scope_share(s, tch_value_item(local, v, (int64_t)i));
    }
    scope_fail(local, TCH_ERR_ARGUMENT, "%s has no field '%s'",
               value_type_name(local, &v->box.value), name);
    return NULL;
}

tch_value *tch_value_enum(tch_scope *s, const tch_type *type, const char *member)
{
    bridge_value value;
    if (!scope_enter(s) || !type_expect(s, type, TCH_TYPE_ENUM, "an enum") ||
        !scope_check_pointer(s, member, "member"))
        return NULL;
    return bridge_enum_member(&s->context, &type->impl, member, &value) ? value_adopt(s, &value)
                                                                        : NULL;
}

#define enum_enter(s, v) \
    (value_enter(s, v) && value_expect_kind(s, v, TCH_VALUE_ENUM, "a member of an enum"))

const char *tch_value_enum_name(tch_scope *s, const tch_value *v)
{
    return enum_enter(s, v) ? bridge_enum_name(&s->context, &v->box.value) : NULL;
}

tch_value *tch_value_enum_value(tch_scope *s, const tch_value *v)
{
    if (!enum_enter(s, v))
        return NULL;
    bridge_value value;
    bridge_enum_value(&v->box.value, &value);
    return value_adopt(s, &value);
}

tch_value *tch_value_from_capsule(tch_scope *s, void *pointer, tch_destructor destructor)
{
    bridge_value capsule;
    if (scope_enter(s))
        return bridge_capsule_new(&s->context, pointer, destructor, &capsule)
                   ? value_adopt(s, &capsule)
                   : NULL;
    if (destructor != NULL)
        destructor(pointer);
    return NULL;
}

void *tch_value_to_capsule(tch_scope *s, const tch_value *v)
{
    void *pointer = NULL;
    if (value_enter(s, v))
        value_expect(s, v, bridge_capsule_open(&v->box.value, &pointer), "a capsule made in C");
    return pointer;
}
