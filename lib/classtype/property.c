/* Properties: alone, in arrays and in classes. */
#include <torchc/property.h>

#include "classtype/class.h"
#include "classtype/function.h"
#include "pointer/pointer.h"

struct tch_property {
    handle_header header;
    char *name; /* NULL stands for "" */
    tch_function *getter, *setter;
};

static void finalize(void *object)
{
    tch_property *p = object;
    free(p->name);
    handle_release(p->getter);
    handle_release(p->setter);
}

static bool same_function(const tch_function *a, const tch_function *b)
{
    return a == b || tch_handle_equals(a, b);
}

static bool equals(const void *a, const void *b)
{
    const tch_property *left = a;
    const tch_property *right = b;
    return strcmp(tch_property_name(a), tch_property_name(b)) == 0 &&
           same_function(left->getter, right->getter) && same_function(left->setter, right->setter);
}

static uint64_t hash(const void *object)
{
    return hash_bytes(tch_property_name(object), strlen(tch_property_name(object)));
}

static const char *describe(tch_scope *s, const void *object)
{
    const tch_property *p = object;
    return scope_printf(s, "%s property '%s'", p->setter != NULL ? "writable" : "read-only",
                        tch_property_name(p));
}

static const handle_class property_class = {.kind = HANDLE_PROPERTY,
                                            .finalize = finalize,
                                            .equals = equals,
                                            .hash = hash,
                                            .describe = describe};

/* Changes nothing on failure. */
static bool assign(tch_scope *s, tch_property *p, const char *name, tch_function *getter,
                   tch_function *setter)
{
    char *copy = strdup(name);
    if (!scope_check_memory(s, copy))
        return false;
    free(p->name);
    p->name = copy;
    handle_assign(&p->getter, getter);
    handle_assign(&p->setter, setter);
    return true;
}

static bool check_setter(tch_scope *s, const tch_function *setter)
{
    return setter == NULL || function_check(s, setter, "setter");
}

tch_property *tch_property_new(tch_scope *s, const char *name, tch_function *getter,
                               tch_function *setter)
{
    if (!scope_enter(s) || !scope_check_pointer(s, name, "name") ||
        !function_check(s, getter, "getter") || !check_setter(s, setter))
        return NULL;
    tch_property *p = scope_allocate_handle(s, &property_class, sizeof *p);
    if (p != NULL)
        assign(s, p, name, getter, setter);
    return scope_adopt(s, p);
}

const char *tch_property_name(const tch_property *p)
{
    if (!handle_is(p, HANDLE_PROPERTY))
        return NULL;
    return p->name != NULL ? p->name : "";
}

#define property_enter(s, p) (scope_enter(s) && scope_check_handle(s, p, HANDLE_PROPERTY, "p"))

tch_function *tch_property_getter(tch_scope *s, const tch_property *p)
{
    return property_enter(s, p) ? scope_share(s, p->getter) : NULL;
}

tch_function *tch_property_setter(tch_scope *s, const tch_property *p)
{
    return property_enter(s, p) ? scope_share(s, p->setter) : NULL;
}

tch_status tch_property_set_name(tch_scope *s, tch_property *p, const char *name)
{
    if (property_enter(s, p) && scope_check_pointer(s, name, "name"))
        assign(s, p, name, p->getter, p->setter);
    return scope_outcome(s);
}

tch_status tch_property_set_getter(tch_scope *s, tch_property *p, tch_function *getter)
{
    if (property_enter(s, p) && function_check(s, getter, "getter"))
        handle_assign(&p->getter, getter);
    return scope_outcome(s);
}

tch_status tch_property_set_setter(tch_scope *s, tch_property *p, tch_function *setter)
{
    if (property_enter(s, p) && check_setter(s, setter))
        handle_assign(&p->setter, setter);
    return scope_outcome(s);
}

/* ---- In arrays ---- */

static bool init_element(tch_scope *s, const tch_element *element, void *item, void *context)
{
    (void)element, (void)context;
    *(tch_property **)item = scope_allocate_handle(s, &property_class, sizeof(tch_property));
    return scope_ok(s);
}

static bool copy_element(tch_scope *s, const tch_element *element, const void *from, void *to,
                         void *context)
{
    (void)element, (void)context;
    const tch_property *source = *(tch_property *const *)from;
    return assign(s, *(tch_property **)to, tch_property_name(source), source->getter,
                  source->setter);
}

static void destroy_element(void *item, void *context)
{
    (void)context;
    handle_release(*(tch_property **)item);
}

const tch_element *tch_element_property(void)
{
    static const tch_element element =
        ELEMENT_STATIC("property", tch_property *, .init = init_element, .copy = copy_element,
                       .destroy = destroy_element);
    return &element;
}

tch_property *tch_property_at(tch_scope *s, tch_pointer *array, size_t index)
{
    if (!scope_enter(s) || !scope_check_handle(s, array, HANDLE_POINTER, "array") ||
        !pointer_check_element(s, array, tch_element_property()))
        return NULL;
    pointer_span span = pointer_span_of(array);
    if (!scope_require(s, index < span.count, TCH_ERR_RANGE, "there is no property %zu among %zu",
                       index, span.count))
        return NULL;
    tch_property *p = ((tch_property **)span.data)[index];
    return scope_check_handle(s, p, HANDLE_PROPERTY, "array[index]") ? scope_share(s, p) : NULL;
}

/* ---- In classes ---- */

size_t tch_class_property_count(const tch_class *c)
{
    return handle_is(c, HANDLE_CLASS) ? bridge_class_property_count(&c->as_type.impl) : 0;
}

static bool read_property(tch_scope *local, const tch_class *c, const char *name, tch_property *p)
{
    tch_functions accessors = class_functions(local, c, BRIDGE_PROPERTY, name);
    return scope_ok(local) && assign(local, p, name, accessors.data[0],
                                     accessors.count > 1 ? accessors.data[1] : NULL);
}

tch_property *tch_class_property(tch_scope *s, const tch_class *c, const char *name)
{
    if (!class_enter_member(s, c, name))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_property *p = scope_adopt(local, scope_allocate_handle(local, &property_class, sizeof *p));
    return p != NULL && read_property(local, c, name, p) ? scope_share(s, p) : NULL;
}

tch_pointer *tch_class_properties(tch_scope *s, const tch_class *c)
{
    if (!class_enter(s, c))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_strings names = tch_class_property_names(local, c);
    tch_pointer *array = tch_pointer_alloc(local, tch_element_property(), names.count);
    for (size_t i = 0; i < names.count && scope_ok(local); i++)
        read_property(local, c, names.data[i], ((tch_property **)tch_pointer_data(array))[i]);
    return scope_ok(local) ? scope_share(s, array) : NULL;
}

tch_status tch_class_add_property(tch_scope *s, tch_class *c, const tch_property *p)
{
    if (class_enter(s, c) && scope_check_handle(s, p, HANDLE_PROPERTY, "p") &&
        scope_require(s, p->getter != NULL, TCH_ERR_ARGUMENT, "the property has no getter"))
        bridge_class_add_property(&s->context, &c->as_type.impl, tch_property_name(p),
                                  &p->getter->as_type.impl,
                                  p->setter != NULL ? &p->setter->as_type.impl : NULL);
    return scope_outcome(s);
}
