/* Type handles, the singletons, and questions about a type. */
#include "typeptr/type.h"

#include "bridge/singletons.h"
#include "runtime/boxed.h"

void type_finalize(void *object)
{
    bridge_type_clear(&((tch_type *)object)->impl);
}

bool type_equals(const void *a, const void *b)
{
    return bridge_type_equals(&((const tch_type *)a)->impl, &((const tch_type *)b)->impl);
}

uint64_t type_hash(const void *object)
{
    return ((const tch_type *)object)->impl.kind;
}

static const char *describe(tch_scope *s, const void *object)
{
    return tch_type_str(s, object);
}

const handle_class type_class = {.kind = HANDLE_TYPE,
                                 .finalize = type_finalize,
                                 .equals = type_equals,
                                 .hash = type_hash,
                                 .describe = describe};

#define ROW(kind, function, theirs) \
    [kind] = {HANDLE_STATIC(HANDLE_TYPE, &type_class), {kind, NULL}},
static const tch_type singletons[] = {SINGLETON_TYPES(ROW)};
#undef ROW

/* NULL for a kind that is no singleton, or that libtorch lacks. */
static const tch_type *type_singleton(tch_type_kind kind)
{
    return (size_t)kind < COUNT_OF(singletons) && bridge_has_singleton(kind) ? &singletons[kind]
                                                                             : NULL;
}

#define DEFINE(kind, function, theirs) \
    const tch_type *function(void)     \
    {                                  \
        return type_singleton(kind);   \
    }
SINGLETON_TYPES(DEFINE)
#undef DEFINE

const tch_type *tch_type_singleton(tch_scope *s, tch_type_kind kind)
{
    if (!scope_enter(s) ||
        !scope_require(s, kind >= TCH_TYPE_ANY && kind <= TCH_TYPE_TENSOR, TCH_ERR_ARGUMENT,
                       "kind %d is not that of a singleton", (int)kind))
        return NULL;
    const tch_type *type = type_singleton(kind);
    return scope_require(s, type != NULL, TCH_ERR_UNSUPPORTED, "there is no singleton of kind %d",
                         (int)kind)
               ? type
               : NULL;
}

static void *wrap(tch_scope *s, const handle_class *as, bridge_type *type)
{
    if (type->composite == NULL)
        return (void *)&singletons[type->kind];
    tch_type *handle = scope_allocate_handle(s, as, sizeof *handle);
    if (handle != NULL)
        handle->impl = *type;
    else
        bridge_type_clear(type);
    return handle;
}

void *type_adopt_as(tch_scope *s, const handle_class *as, bridge_type *type)
{
    return scope_adopt(s, wrap(s, as, type));
}

void *type_adopt_all_as(tch_scope *s, const handle_class *as, bridge_types types)
{
    void **items = scope_reserve(s, types.count, sizeof *items);
    for (size_t i = 0; i < types.count; i++) {
        if (items != NULL)
            items[i] = wrap(s, as, &types.data[i]);
        else
            bridge_type_clear(&types.data[i]);
    }
    return items != NULL && scope_adopt_all(s, items, types.count) ? items : NULL;
}

tch_types type_adopt_all(tch_scope *s, bridge_types types)
{
    void *items = type_adopt_all_as(s, &type_class, types);
    return LIST_OR_FAILED(tch_types, items, types.count);
}

void *type_copy_as(tch_scope *s, const handle_class *as, const tch_type *type)
{
    bridge_type copy;
    return bridge_type_copy(&s->context, &type->impl, &copy) ? type_adopt_as(s, as, &copy) : NULL;
}

bool type_expect(tch_scope *s, const tch_type *type, tch_type_kind kind, const char *wanted)
{
    if (!type_check(s, type, "type"))
        return false;
    if (type->impl.kind == kind)
        return true;
    const char *text = bridge_type_text(&s->context, &type->impl, false);
    return text != NULL && scope_fail(s, TCH_ERR_TYPE, "the type is %s, not %s", text, wanted);
}

#define type_enter(s, type) (scope_enter(s) && type_check(s, type, "type"))

const tch_type *tch_type_of(tch_scope *s, const tch_value *v)
{
    bridge_type type;
    return scope_enter(s) && scope_check_handle(s, v, HANDLE_VALUE, "v") &&
                   bridge_type_of(&s->context, boxed_content(v), &type)
               ? type_adopt(s, &type)
               : NULL;
}

tch_type_kind tch_type_kind_of(const tch_type *type)
{
    return handle_is(type, HANDLE_TYPE) ? type->impl.kind : TCH_TYPE_UNKNOWN;
}

const char *tch_type_str(tch_scope *s, const tch_type *type)
{
    return type_enter(s, type) ? bridge_type_text(&s->context, &type->impl, false) : NULL;
}

const char *tch_type_schema_str(tch_scope *s, const tch_type *type)
{
    return type_enter(s, type) ? bridge_type_text(&s->context, &type->impl, true) : NULL;
}

tch_types tch_type_contained(tch_scope *s, const tch_type *type)
{
    bridge_types parts;
    return type_enter(s, type) && bridge_type_contained(&s->context, &type->impl, &parts)
               ? type_adopt_all(s, parts)
               : FAILED_LIST(tch_types);
}

tch_strings tch_type_names(tch_scope *s, const tch_type *type)
{
    tch_strings names;
    return type_enter(s, type) && bridge_type_names(&s->context, &type->impl, &names)
               ? names
               : FAILED_LIST(tch_strings);
}

bool tch_type_equals(const tch_type *a, const tch_type *b)
{
    return handle_is(a, HANDLE_TYPE) && handle_is(b, HANDLE_TYPE) && type_equals(a, b);
}

bool tch_type_is_subtype(const tch_type *a, const tch_type *b)
{
    return handle_is(a, HANDLE_TYPE) && handle_is(b, HANDLE_TYPE) &&
           bridge_type_is_subtype(&a->impl, &b->impl);
}

const tch_type *tch_type_unify(tch_scope *s, const tch_type *a, const tch_type *b)
{
    bridge_type type;
    return scope_enter(s) && type_check(s, a, "a") && type_check(s, b, "b") &&
                   bridge_type_unify(&s->context, &a->impl, &b->impl, &type)
               ? type_adopt(s, &type)
               : NULL;
}
