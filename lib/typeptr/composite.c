/* Makes types out of other types. */
#include "runtime/boxed.h"
#include "typeptr/type.h"

/* `parts` are checked handles that start with a tch_type. */
static const tch_type *make(tch_scope *s, bridge_type_recipe recipe, const void *parts)
{
    SCOPE_LOCAL(local, s);
    const bridge_type **impls = scope_reserve(local, recipe.count, sizeof(void *));
    for (size_t i = 0; impls != NULL && parts != NULL && i < recipe.count; i++)
        impls[i] = &((const tch_type *const *)parts)[i]->impl;
    recipe.parts = impls;
    bridge_type type;
    return impls != NULL && bridge_type_make(&s->context, &recipe, &type) ? type_adopt(s, &type)
                                                                          : NULL;
}

static const tch_type *make_of(tch_scope *s, tch_type_kind kind, tch_types parts)
{
    return make(s, (bridge_type_recipe){kind, .count = parts.count}, parts.data);
}

static bool check_names(tch_scope *s, const char *name, tch_strings names, const char *what,
                        size_t count)
{
    return scope_check_pointer(s, name, "name") && scope_check_strings(s, names, what) &&
           scope_require(s, names.count == count, TCH_ERR_RANGE,
                         "'%s' has %zu names, but %zu are needed", what, names.count, count);
}

const tch_type *tch_type_list(tch_scope *s, const tch_type *item)
{
    return scope_enter(s) && type_check(s, item, "item")
               ? make_of(s, TCH_TYPE_LIST, TCH_TYPES(item))
               : NULL;
}

const tch_type *tch_type_future(tch_scope *s, const tch_type *item)
{
    return scope_enter(s) && type_check(s, item, "item")
               ? make_of(s, TCH_TYPE_FUTURE, TCH_TYPES(item))
               : NULL;
}

const tch_type *tch_type_optional(tch_scope *s, const tch_type *item)
{
    return scope_enter(s) && type_check(s, item, "item")
               ? make_of(s, TCH_TYPE_UNION, TCH_TYPES(item, tch_type_none()))
               : NULL;
}

const tch_type *tch_type_dict(tch_scope *s, const tch_type *key, const tch_type *item)
{
    return scope_enter(s) && type_check(s, key, "key") && type_check(s, item, "item")
               ? make_of(s, TCH_TYPE_DICT, TCH_TYPES(key, item))
               : NULL;
}

const tch_type *tch_type_tuple(tch_scope *s, tch_types items)
{
    return scope_enter(s) && scope_check_handles(s, items, HANDLE_TYPE, "items")
               ? make_of(s, TCH_TYPE_TUPLE, items)
               : NULL;
}

const tch_type *tch_type_union(tch_scope *s, tch_types members)
{
    if (!scope_enter(s) || !scope_check_handles(s, members, HANDLE_TYPE, "members") ||
        !scope_require(s, members.count > 0, TCH_ERR_RANGE, "a union needs a member"))
        return NULL;
    return make_of(s, TCH_TYPE_UNION, members);
}

const tch_type *tch_type_named_tuple(tch_scope *s, const char *name, tch_strings fields,
                                     tch_types items)
{
    if (!scope_enter(s) || !scope_check_handles(s, items, HANDLE_TYPE, "items") ||
        !check_names(s, name, fields, "fields", items.count))
        return NULL;
    return make(s,
                (bridge_type_recipe){TCH_TYPE_TUPLE, .count = items.count, .name = name,
                                     .part_names = fields.data},
                items.data);
}

const tch_type *tch_type_enum(tch_scope *s, const char *name, tch_strings members,
                              tch_values values)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    const bridge_value **contents = boxed_unwrap_all(local, values, "values");
    if (contents == NULL || !check_names(s, name, members, "members", values.count))
        return NULL;
    return make(s,
                (bridge_type_recipe){TCH_TYPE_ENUM, .count = values.count, .name = name,
                                     .part_names = members.data, .values = contents},
                NULL);
}

const tch_type *tch_type_interface(tch_scope *s, const char *name, tch_functions methods,
                                   bool is_module)
{
    if (!scope_enter(s) || !scope_check_pointer(s, name, "name") ||
        !scope_check_handles(s, methods, HANDLE_FUNCTION, "methods"))
        return NULL;
    return make(s,
                (bridge_type_recipe){TCH_TYPE_INTERFACE, .count = methods.count, .name = name,
                                     .is_module = is_module},
                methods.data);
}
