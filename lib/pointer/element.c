#include "pointer/element.h"

#include <torchc/enumtype.h>

#include "base/dtypes.h"
#include "memory/heap.h"
#include "pointer/dtype.h"
#include "scope/callback.h"

static void finalize(void *object)
{
    tch_element *element = object;
    free((char *)element->name);
    for (size_t i = 0; i < element->options.member_count; i++)
        free((char *)element->options.members[i].name);
    if (element->options.destructor != NULL)
        element->options.destructor(element->options.context);
}

static const char *describe(tch_scope *s, const void *object)
{
    return scope_copy_text(s, tch_element_name(object));
}

const handle_class element_class = {
    .kind = HANDLE_ELEMENT, .finalize = finalize, .describe = describe};

#define ROW(ours, python_name, their_name, size, family)     \
    [ours] = {HANDLE_STATIC(HANDLE_ELEMENT, &element_class), \
              python_name,                                   \
              size,                                          \
              ours,                                          \
              {.alignment = (size) / ((family) == DTYPE_COMPLEX ? 2 : 1)}},
static const tch_element of_dtype[] = {DTYPES(ROW)};
#undef ROW

const tch_element *tch_element_of_dtype(tch_dtype dtype)
{
    return dtype_family_of(dtype) != DTYPE_UNKNOWN ? &of_dtype[dtype] : NULL;
}

#define DEFINE_OF_DTYPE(function, dtype) \
    const tch_element *function(void)    \
    {                                    \
        return &of_dtype[dtype];         \
    }

DEFINE_OF_DTYPE(tch_element_byte, TCH_UINT8)
DEFINE_OF_DTYPE(tch_element_int8, TCH_INT8)
DEFINE_OF_DTYPE(tch_element_int16, TCH_INT16)
DEFINE_OF_DTYPE(tch_element_int32, TCH_INT32)
DEFINE_OF_DTYPE(tch_element_int64, TCH_INT64)
DEFINE_OF_DTYPE(tch_element_uint16, TCH_UINT16)
DEFINE_OF_DTYPE(tch_element_uint32, TCH_UINT32)
DEFINE_OF_DTYPE(tch_element_uint64, TCH_UINT64)
DEFINE_OF_DTYPE(tch_element_float, TCH_FLOAT32)
DEFINE_OF_DTYPE(tch_element_double, TCH_FLOAT64)
DEFINE_OF_DTYPE(tch_element_bool, TCH_BOOL)

#define DEFINE_OF_TYPE(function, name, type)                                            \
    const tch_element *function(void)                                                   \
    {                                                                                   \
        static const tch_element element = ELEMENT_STATIC(name, type, .context = NULL); \
        return &element;                                                                \
    }

DEFINE_OF_TYPE(tch_element_size, "size_t", size_t)
DEFINE_OF_TYPE(tch_element_address, "address", void *)
DEFINE_OF_TYPE(tch_element_tag, "tag", tch_tag)

static const tch_element_options default_options = TCH_ELEMENT_OPTIONS_INIT;

void tch_element_options_init(tch_element_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

static bool check_struct(tch_scope *s, const char *name, size_t size, const tch_element_options *o)
{
    if (!scope_check_pointer(s, name, "name") ||
        !scope_check_items(s, o->members, o->member_count, "members") ||
        !scope_require(s, size > 0 && size <= INT32_MAX, TCH_ERR_RANGE,
                       "a struct cannot have %zu bytes", size) ||
        !scope_require(s,
                       __builtin_popcountll(o->alignment) == 1 && o->alignment <= HEAP_ALIGNMENT &&
                           size % o->alignment == 0,
                       TCH_ERR_ARGUMENT,
                       "'alignment' must be a power of two up to %d that divides the size, not %zu",
                       HEAP_ALIGNMENT, o->alignment) ||
        !scope_require(s, o->destroy == NULL || o->copy != NULL, TCH_ERR_ARGUMENT,
                       "a struct with 'destroy' needs 'copy', or a copy would be destroyed twice"))
        return false;
    for (size_t i = 0; i < o->member_count; i++) {
        if (!scope_require(s, o->members[i].name != NULL && o->members[i].offset < size,
                           TCH_ERR_ARGUMENT, "member %zu has no name, or lies outside the struct",
                           i))
            return false;
    }
    return true;
}

tch_element *tch_element_struct(tch_scope *s, const char *name, size_t size,
                                const tch_element_options *options)
{
    tch_element_options chosen = default_options;
    tch_element *element = NULL;
    if (scope_enter(s) && scope_read_options(s, &chosen, options) &&
        check_struct(s, name, size, &chosen))
        element = scope_allocate_handle(
            s, &element_class, sizeof *element + chosen.member_count * sizeof *chosen.members);
    if (element == NULL) {
        if (options != NULL && options->size >= sizeof *options && options->destructor != NULL)
            options->destructor(options->context);
        return NULL;
    }
    tch_element_member *members = (tch_element_member *)(element + 1);
    element->name = strdup(name);
    element->size = size;
    element->options = chosen;
    element->options.members = members;
    bool copied = element->name != NULL;
    for (size_t i = 0; i < chosen.member_count; i++) {
        members[i] = (tch_element_member){strdup(chosen.members[i].name), chosen.members[i].offset};
        copied = copied && members[i].name != NULL;
    }
    (void)scope_require(s, copied, TCH_ERR_MEMORY, "out of memory");
    return scope_adopt(s, element);
}

const char *tch_element_name(const tch_element *element)
{
    return handle_is(element, HANDLE_ELEMENT) ? element->name : NULL;
}

size_t tch_element_sizeof(const tch_element *element)
{
    return handle_is(element, HANDLE_ELEMENT) ? element->size : 0;
}

size_t tch_element_offsetof(tch_scope *s, const tch_element *element, const char *member)
{
    if (!scope_enter(s) || !scope_check_handle(s, element, HANDLE_ELEMENT, "element") ||
        !scope_check_pointer(s, member, "member"))
        return 0;
    for (size_t i = 0; i < element->options.member_count; i++) {
        if (strcmp(element->options.members[i].name, member) == 0)
            return element->options.members[i].offset;
    }
    scope_fail(s, TCH_ERR_ARGUMENT, "%s has no member '%s'", element->name, member);
    return 0;
}

bool element_check_plain(tch_scope *s, const tch_element *element)
{
    return scope_require(s, element_is_plain(element), TCH_ERR_TYPE,
                         "elements of type %s cannot be treated as bytes", element->name);
}

bool element_init_all(tch_scope *s, const tch_element *element, char *items, size_t count)
{
    memset(items, 0, count * element->size);
    if (element->options.init == NULL)
        return true;
    tch_scope *temporary = callback_begin(tch_scope_open(s));
    size_t done = 0;
    for (bool worked = scope_ok(temporary); done < count && worked; tch_scope_reset(temporary)) {
        bool returned = element->options.init(temporary, element, items + done * element->size,
                                              element->options.context);
        done += returned;
        worked = callback_succeeded(temporary, returned, element->name);
    }
    if (callback_end(temporary))
        return true;
    element_destroy_all(element, items, done);
    return false;
}

void element_destroy_all(const tch_element *element, char *items, size_t count)
{
    while (element->options.destroy != NULL && count > 0)
        element->options.destroy(items + --count * element->size, element->options.context);
}

bool element_copy_all(tch_scope *s, const tch_element *element, const char *from, char *to,
                      size_t count)
{
    if (count == 0 || from == to)
        return true;
    if (element_is_plain(element)) {
        memmove(to, from, count * element->size);
        return true;
    }
    tch_scope *temporary = callback_begin(tch_scope_open(s));
    for (size_t i = 0; i < count && scope_ok(temporary); i++) {
        size_t offset = ((uintptr_t)to < (uintptr_t)from ? i : count - 1 - i) * element->size;
        callback_succeeded(temporary,
                           element->options.copy(temporary, element, from + offset, to + offset,
                                                 element->options.context),
                           element->name);
        tch_scope_reset(temporary);
    }
    return callback_end(temporary);
}
