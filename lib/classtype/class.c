/* Classes: their attributes, constants, methods and hooks. */
#include "classtype/class.h"

#include "classtype/function.h"

static const char *describe(tch_scope *s, const void *object)
{
    return tch_class_name(s, object);
}

static const handle_class class_class = {.kind = HANDLE_CLASS,
                                         .finalize = type_finalize,
                                         .equals = type_equals,
                                         .hash = type_hash,
                                         .describe = describe};

tch_class *class_of_object(tch_scope *s, const bridge_value *object)
{
    bridge_type type;
    return bridge_type_of(&s->context, object, &type) ? type_adopt_as(s, &class_class, &type)
                                                      : NULL;
}

tch_class *tch_class_new(tch_scope *s, const char *name, bool is_module)
{
    bridge_type type;
    if (!scope_enter(s) || !scope_check_pointer(s, name, "name") ||
        !bridge_class_new(&s->context, name, is_module, &type))
        return NULL;
    return type_adopt_as(s, &class_class, &type);
}

tch_class *tch_class_from_type(tch_scope *s, const tch_type *type)
{
    if (!scope_enter(s) || !type_expect(s, type, TCH_TYPE_CLASS, "a class") ||
        !bridge_class_check(&s->context, &type->impl))
        return NULL;
    return type_copy_as(s, &class_class, type);
}

const tch_type *tch_class_type(tch_scope *s, const tch_class *c)
{
    return class_enter(s, c) ? type_copy_as(s, &type_class, &c->as_type) : NULL;
}

const char *tch_class_name(tch_scope *s, const tch_class *c)
{
    return class_enter(s, c) ? bridge_type_text(&s->context, &c->as_type.impl, false) : NULL;
}

bool tch_class_is_module(const tch_class *c)
{
    return handle_is(c, HANDLE_CLASS) && bridge_class_is_module(&c->as_type.impl);
}

#define DEFINE_NAMES(function, member)                                                   \
    tch_strings function(tch_scope *s, const tch_class *c)                               \
    {                                                                                    \
        tch_strings names;                                                               \
        return class_enter(s, c) &&                                                      \
                       bridge_class_names(&s->context, &c->as_type.impl, member, &names) \
                   ? names                                                               \
                   : FAILED_LIST(tch_strings);                                           \
    }

DEFINE_NAMES(tch_class_attribute_names, BRIDGE_ATTRIBUTE)
DEFINE_NAMES(tch_class_constant_names, BRIDGE_CONSTANT)
DEFINE_NAMES(tch_class_method_names, BRIDGE_METHOD)
DEFINE_NAMES(tch_class_property_names, BRIDGE_PROPERTY)

/* All zeros after failing. */
static bridge_attribute attribute_without_type(tch_scope *s, const tch_class *c, const char *name)
{
    bridge_attribute attribute = {0};
    bridge_class_attribute(&s->context, &c->as_type.impl, name, &attribute);
    bridge_type_clear(&attribute.type);
    return attribute;
}

size_t tch_class_attribute_slot(tch_scope *s, const tch_class *c, const char *name)
{
    return class_enter_member(s, c, name) ? attribute_without_type(s, c, name).slot : 0;
}

tch_attribute_kind tch_class_attribute_kind(tch_scope *s, const tch_class *c, const char *name)
{
    return class_enter_member(s, c, name) ? attribute_without_type(s, c, name).kind
                                          : TCH_ATTRIBUTE_UNKNOWN;
}

const tch_type *tch_class_attribute_type(tch_scope *s, const tch_class *c, const char *name)
{
    bridge_attribute attribute;
    return class_enter_member(s, c, name) &&
                   bridge_class_attribute(&s->context, &c->as_type.impl, name, &attribute)
               ? type_adopt(s, &attribute.type)
               : NULL;
}

tch_status tch_class_add_attribute(tch_scope *s, tch_class *c, const char *name,
                                   const tch_type *type, tch_attribute_kind kind)
{
    if (class_enter_member(s, c, name) && type_check(s, type, "type") &&
        scope_require(s, kind >= TCH_ATTRIBUTE_PLAIN && kind <= TCH_ATTRIBUTE_BUFFER,
                      TCH_ERR_ARGUMENT, "%d is not a kind of attribute", (int)kind))
        bridge_class_add_attribute(&s->context, &c->as_type.impl, name, &type->impl, kind);
    return scope_outcome(s);
}

tch_value *tch_class_constant(tch_scope *s, const tch_class *c, const char *name)
{
    bridge_value value;
    return class_enter_member(s, c, name) &&
                   bridge_class_constant(&s->context, &c->as_type.impl, name, &value)
               ? value_adopt(s, &value)
               : NULL;
}

tch_status tch_class_add_constant(tch_scope *s, tch_class *c, const char *name, tch_value *value)
{
    if (class_enter_member(s, c, name) && scope_check_handle(s, value, HANDLE_VALUE, "value"))
        bridge_class_add_constant(&s->context, &c->as_type.impl, name, &value->box.value);
    return scope_outcome(s);
}

tch_functions class_functions(tch_scope *s, const tch_class *c, bridge_member member,
                              const char *name)
{
    bridge_types types = {0};
    void *items = bridge_class_functions(&s->context, &c->as_type.impl, member, name, &types)
                      ? type_adopt_all_as(s, &function_class, types)
                      : NULL;
    return LIST_OR_FAILED(tch_functions, items, types.count);
}

tch_function *tch_class_method(tch_scope *s, const tch_class *c, const char *name)
{
    return class_enter_member(s, c, name) ? class_functions(s, c, BRIDGE_METHOD, name).data[0]
                                          : NULL;
}

tch_function *tch_class_static_method(tch_scope *s, const tch_class *c, const char *name)
{
    return class_enter_member(s, c, name)
               ? class_functions(s, c, BRIDGE_STATIC_METHOD, name).data[0]
               : NULL;
}

tch_functions tch_class_forward_pre_hooks(tch_scope *s, const tch_class *c)
{
    return class_enter(s, c) ? class_functions(s, c, BRIDGE_PRE_HOOK, NULL)
                             : FAILED_LIST(tch_functions);
}

tch_functions tch_class_forward_hooks(tch_scope *s, const tch_class *c)
{
    return class_enter(s, c) ? class_functions(s, c, BRIDGE_HOOK, NULL)
                             : FAILED_LIST(tch_functions);
}

#define DEFINE_ADD(function, member)                                                            \
    tch_status function(tch_scope *s, tch_class *c, tch_function *f)                            \
    {                                                                                           \
        if (class_enter(s, c) && function_check(s, f, "f"))                                     \
            bridge_class_add_function(&s->context, &c->as_type.impl, member, &f->as_type.impl); \
        return scope_outcome(s);                                                                \
    }

DEFINE_ADD(tch_class_add_method, BRIDGE_METHOD)
DEFINE_ADD(tch_class_add_static_method, BRIDGE_STATIC_METHOD)
DEFINE_ADD(tch_class_add_forward_pre_hook, BRIDGE_PRE_HOOK)
DEFINE_ADD(tch_class_add_forward_hook, BRIDGE_HOOK)

tch_status tch_class_define(tch_scope *s, tch_class *c, const char *source)
{
    if (class_enter(s, c) && scope_check_pointer(s, source, "source"))
        bridge_class_define(&s->context, &c->as_type.impl, source);
    return scope_outcome(s);
}
