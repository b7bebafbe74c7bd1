/* Making, changing and reading variants. */
#include "variant/variant.h"

#include "scope/text.h"

static void finalize(void *object)
{
    handle_release(((tch_variant *)object)->callback);
}

static bool equals(const void *a, const void *b)
{
    return tch_variant_equals(a, b);
}

static uint64_t hash(const void *object)
{
    const tch_variant *v = object;
    return hash_bytes(v->ints, sizeof v->ints) + (uint64_t)v->alternative;
}

static const char *describe_handle(tch_scope *s, const void *object)
{
    return tch_variant_str(s, object);
}

static const handle_class variant_class = {.kind = HANDLE_VARIANT,
                                           .finalize = finalize,
                                           .equals = equals,
                                           .hash = hash,
                                           .describe = describe_handle};

const char *tch_variant_kind_name(tch_variant_kind kind)
{
    const variant_row *row = variant_row_of(kind);
    return row != NULL ? row->name : "unknown";
}

int tch_variant_alternative_count(tch_variant_kind kind)
{
    const variant_row *row = variant_row_of(kind);
    int count = 0;
    while (row != NULL && row->alternatives[count] != 0)
        count++;
    return count;
}

tch_tag tch_variant_alternative(tch_variant_kind kind, int index)
{
    if (index < 0 || index >= tch_variant_alternative_count(kind))
        return TCH_TAG_UNKNOWN;
    return (tch_tag)max_int(variant_row_of(kind)->alternatives[index], TCH_TAG_UNKNOWN);
}

bool variant_check(tch_scope *s, const tch_variant *v, tch_variant_kind kind, const char *name)
{
    return scope_check_handle(s, v, HANDLE_VARIANT, name) &&
           scope_require(s, v->kind == kind, TCH_ERR_TYPE, "'%s' must be a %s, not a %s", name,
                         tch_variant_kind_name(kind), tch_variant_kind_name(v->kind));
}

static tch_variant *allocate(tch_scope *s, tch_variant_kind kind)
{
    const variant_row *row = variant_row_of(kind);
    if (!scope_require(s, row != NULL, TCH_ERR_ARGUMENT, "%d is not a kind of variant", kind))
        return NULL;
    tch_variant *v = scope_allocate_handle(s, &variant_class, sizeof *v);
    if (v != NULL) {
        v->kind = kind;
        v->alternative = row->alternatives[row->initial];
    }
    return v;
}

static void select_alternative(tch_variant *v, int alternative)
{
    closure *old = v->callback;
    v->alternative = alternative;
    v->callback = NULL;
    memset(v->ints, 0, sizeof v->ints);
    handle_release(old);
}

static bool check_can_hold(tch_scope *s, const tch_variant *v, int alternative, const char *what)
{
    const variant_row *row = variant_row_of(v->kind);
    if (variant_row_find(row, alternative) >= 0)
        return true;
    const char *accepted = variant_row_list(s, row);
    return accepted != NULL &&
           scope_fail(s, TCH_ERR_ARGUMENT, "a %s holds %s, not %s", row->name, accepted, what);
}

static void put_tag(tch_scope *s, tch_variant *v, tch_tag tag)
{
    if (variant_check_tag(s, v->kind, tag, tch_variant_kind_name(v->kind)) >= 0)
        select_alternative(v, (int)tag);
}

static void put_ints(tch_scope *s, tch_variant *v, tch_ints values)
{
    const variant_row *row = variant_row_of(v->kind);
    if (!scope_check_list(s, values, "values") || !check_can_hold(s, v, VARIANT_INTS, "integers") ||
        !scope_require(s, values.count == 1 || values.count == row->int_count, TCH_ERR_RANGE,
                       "a %s takes one integer for all dimensions or %zu, not %zu", row->name,
                       row->int_count, values.count))
        return;
    select_alternative(v, VARIANT_INTS);
    for (size_t i = 0; i < row->int_count; i++)
        v->ints[i] = values.data[values.count == 1 ? 0 : i];
}

tch_variant *tch_variant_new(tch_scope *s, tch_variant_kind kind)
{
    return scope_enter(s) ? scope_adopt(s, allocate(s, kind)) : NULL;
}

tch_variant *tch_variant_from_tag(tch_scope *s, tch_variant_kind kind, tch_tag tag)
{
    tch_variant *v = scope_enter(s) ? allocate(s, kind) : NULL;
    if (v == NULL)
        return NULL;
    put_tag(s, v, tag);
    return scope_adopt(s, v);
}

tch_variant *tch_variant_from_ints(tch_scope *s, tch_variant_kind kind, tch_ints values)
{
    tch_variant *v = scope_enter(s) ? allocate(s, kind) : NULL;
    if (v == NULL)
        return NULL;
    put_ints(s, v, values);
    return scope_adopt(s, v);
}

#define enter_with_variant(s, v) (scope_enter(s) && scope_check_handle(s, v, HANDLE_VARIANT, "v"))

tch_variant *tch_variant_clone(tch_scope *s, const tch_variant *v)
{
    tch_variant *copy = enter_with_variant(s, v) ? allocate(s, v->kind) : NULL;
    if (copy == NULL)
        return NULL;
    copy->alternative = v->alternative;
    copy->callback = handle_retain(v->callback);
    memcpy(copy->ints, v->ints, sizeof v->ints);
    return scope_adopt(s, copy);
}

tch_variant_kind tch_variant_kind_of(const tch_variant *v)
{
    return handle_is(v, HANDLE_VARIANT) ? v->kind : TCH_VARIANT_UNKNOWN;
}

int tch_variant_index(const tch_variant *v)
{
    return handle_is(v, HANDLE_VARIANT) ? variant_row_find(variant_row_of(v->kind), v->alternative)
                                        : -1;
}

tch_status tch_variant_put_tag(tch_scope *s, tch_variant *v, tch_tag tag)
{
    if (enter_with_variant(s, v))
        put_tag(s, v, tag);
    return scope_outcome(s);
}

tch_status tch_variant_put_ints(tch_scope *s, tch_variant *v, tch_ints values)
{
    if (enter_with_variant(s, v))
        put_ints(s, v, values);
    return scope_outcome(s);
}

tch_status tch_variant_put_callback(tch_scope *s, tch_variant *v, tch_activation_callback callback,
                                    void *context, tch_destructor destructor)
{
    closure *c = closure_new(s, callback, context, destructor);
    if (enter_with_variant(s, v) && check_can_hold(s, v, VARIANT_CALLBACK, "a callback")) {
        select_alternative(v, VARIANT_CALLBACK);
        v->callback = handle_retain(c);
    }
    handle_release(c);
    return scope_outcome(s);
}

static const char *describe(tch_scope *s, const tch_variant *v)
{
    const variant_row *row = variant_row_of(v->kind);
    text_builder text;
    FILE *out = text_begin(s, &text);
    if (out == NULL)
        return NULL;
    fprintf(out, "%s(", row->name);
    if (v->alternative != VARIANT_INTS)
        fputs(v->alternative == VARIANT_CALLBACK ? "callback" : tch_tag_name(v->alternative), out);
    for (size_t i = 0; v->alternative == VARIANT_INTS && i < row->int_count; i++)
        fprintf(out, "%s%" PRId64, i > 0 ? ", " : "", v->ints[i]);
    putc(')', out);
    return text_end(s, &text);
}

static bool check_holds(tch_scope *s, const tch_variant *v, bool holds, const char *what)
{
    const char *held = holds ? NULL : describe(s, v);
    if (held != NULL)
        scope_fail(s, TCH_ERR_TYPE, "%s does not hold %s", held, what);
    return holds;
}

tch_tag tch_variant_get_tag(tch_scope *s, const tch_variant *v)
{
    if (!enter_with_variant(s, v) || !check_holds(s, v, v->alternative > 0, "a tag"))
        return TCH_TAG_UNKNOWN;
    return (tch_tag)v->alternative;
}

tch_ints tch_variant_get_ints(tch_scope *s, const tch_variant *v)
{
    if (!enter_with_variant(s, v) || !check_holds(s, v, v->alternative == VARIANT_INTS, "integers"))
        return FAILED_LIST(tch_ints);
    size_t count = variant_row_of(v->kind)->int_count;
    const int64_t *copy = scope_copy(s, v->ints, count, sizeof *copy);
    return LIST_OR_FAILED(tch_ints, copy, count);
}

tch_activation_callback tch_variant_get_callback(tch_scope *s, const tch_variant *v, void **context)
{
    if (!enter_with_variant(s, v) || !check_holds(s, v, v->callback != NULL, "a callback"))
        return NULL;
    if (context != NULL)
        *context = v->callback->context;
    return (tch_activation_callback)v->callback->function;
}

bool tch_variant_equals(const tch_variant *a, const tch_variant *b)
{
    if (!handle_is(a, HANDLE_VARIANT) || !handle_is(b, HANDLE_VARIANT) || a->kind != b->kind ||
        a->alternative != b->alternative)
        return false;
    if (a->alternative == VARIANT_CALLBACK)
        return a->callback->function == b->callback->function &&
               a->callback->context == b->callback->context;
    return memcmp(a->ints, b->ints, sizeof a->ints) == 0;
}

const char *tch_variant_str(tch_scope *s, const tch_variant *v)
{
    return enter_with_variant(s, v) ? describe(s, v) : NULL;
}
