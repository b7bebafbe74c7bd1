#include "runtime/archive.h"

#include <stdarg.h>

#include <torchc/ops/creation.h>

#include "scope/text.h"

/* Leaves room to go on counting. */
#define MAX_COUNT (INT64_MAX / 2)

enum {
    LONGEST_TEXT = 64
};

static void run_pass(tch_scope *s, archive_visitor *visit, void *object, tch_state *state,
                     archive_pass pass)
{
    SCOPE_LOCAL(local, s);
    scope_make_host(local);
    if (scope_ok(local))
        visit(&(archive){local, state, pass, ""}, object);
}

tch_state *archive_save(tch_scope *s, archive_visitor *visit, const void *object)
{
    SCOPE_LOCAL(local, s);
    tch_state *state = tch_state_new(local);
    run_pass(local, visit, (void *)object, state, ARCHIVE_SAVE);
    return scope_ok(local) ? scope_share(s, state) : NULL;
}

void archive_load(tch_scope *s, archive_visitor *visit, void *object, const tch_state *state)
{
    if (!scope_check_handle(s, state, HANDLE_STATE, "state"))
        return;
    run_pass(s, visit, object, (tch_state *)state, ARCHIVE_CHECK);
    run_pass(s, visit, object, (tch_state *)state, ARCHIVE_RESTORE);
}

/* Never NULL, so that messages may use it. */
static const char *full_name(const archive *a, const char *name, const char *suffix)
{
    const char *text = scope_printf(a->s, "%s%s%s", a->prefix, name, suffix);
    return text != NULL ? text : "";
}

archive archive_part(const archive *a, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *name = NULL;
    bool printed = vasprintf(&name, format, arguments) >= 0;
    va_end(arguments);
    archive part = *a;
    if (scope_require(a->s, printed, TCH_ERR_MEMORY, "out of memory")) {
        part.prefix = full_name(a, name, ".");
        free(name);
    }
    return part;
}

bool archive_require(const archive *a, bool condition, const char *name, const char *wanted)
{
    return scope_ok(a->s) && scope_require(a->s, condition, TCH_ERR_FORMAT,
                                           "the saved '%s%s' must be %s", a->prefix, name, wanted);
}

bool archive_has(const archive *a, const char *name)
{
    return tch_state_has(a->s, a->state, full_name(a, name, ""));
}

tch_tensor *archive_tensor(const archive *a, const char *name, tch_tensor *value, tch_ints shape)
{
    name = full_name(a, name, "");
    if (a->pass == ARCHIVE_SAVE)
        return tch_state_set(a->s, a->state, name, value) == TCH_OK ? value : NULL;
    if (!scope_require(a->s, tch_state_has(a->s, a->state, name), TCH_ERR_ARGUMENT,
                       "no '%s' was saved", name))
        return NULL;
    tch_tensor *saved = tch_state_get(a->s, a->state, name);
    bridge_tensor_info info;
    return tensor_describe(a->s, saved, name, &info) &&
                   scope_require(a->s, shape.count == SIZE_MAX || ints_equal(info.shape, shape),
                                 TCH_ERR_ARGUMENT, "the saved '%s' has shape %s, not %s", name,
                                 text_of_ints(a->s, info.shape), text_of_ints(a->s, shape))
               ? saved
               : NULL;
}

/* `number` goes in as the object's value, and comes out as the state's. */
static void exchange_number(const archive *a, const char *name, tch_dtype dtype, void *number)
{
    size_t size = tch_dtype_size(dtype);
    tch_ints shape = TCH_EMPTY(tch_ints);
    if (a->pass == ARCHIVE_SAVE) {
        archive_tensor(a, name, tch_tensor_from_data(a->s, number, size, dtype, shape), shape);
        return;
    }
    tch_tensor *saved = archive_tensor(a, name, NULL, shape);
    if (archive_require(a, tch_tensor_dtype(a->s, saved) == dtype, name, tch_dtype_name(dtype)))
        tch_tensor_read(a->s, saved, dtype, number, size);
}

int64_t archive_count(const archive *a, const char *name, int64_t *field)
{
    int64_t value = *field;
    exchange_number(a, name, TCH_INT64, &value);
    if (!archive_require(a, value >= 0 && value <= MAX_COUNT, name, "from 0 to 2^62 - 1"))
        return 0;
    if (archive_restores(a))
        *field = value;
    return value;
}

bool archive_flag(const archive *a, const char *name, bool value)
{
    exchange_number(a, name, TCH_BOOL, &value);
    return value && scope_ok(a->s);
}

uint64_t archive_seed(const archive *a, const char *name, uint64_t *field)
{
    uint64_t value = *field;
    exchange_number(a, name, TCH_INT64, &value);
    if (archive_restores(a))
        *field = value;
    return value;
}

double archive_real(const archive *a, const char *name, double *field)
{
    double value = *field;
    exchange_number(a, name, TCH_FLOAT64, &value);
    if (archive_restores(a))
        *field = value;
    return value;
}

void archive_buffer(const archive *a, const char *name, tch_tensor **field, tch_tensor *like)
{
    tch_tensor *saved = archive_tensor(a, name, *field, tch_tensor_shape(a->s, like));
    if (!archive_restores(a))
        return;
    /* Local, so that each old buffer is freed before the next is copied. */
    SCOPE_LOCAL(local, a->s);
    tch_tensor *copy = tch_copy_(local, tch_empty_like(local, like), saved);
    if (scope_ok(local))
        handle_assign(field, copy);
}

bool archive_match_count(const archive *a, const char *name, int64_t value)
{
    int64_t saved = value;
    exchange_number(a, name, TCH_INT64, &saved);
    return scope_ok(a->s) &&
           scope_require(a->s, saved == value, TCH_ERR_ARGUMENT,
                         "the saved '%s%s' is %" PRId64 ", but here it is %" PRId64, a->prefix,
                         name, saved, value);
}

bool archive_match_text(const archive *a, const char *name, const char *value)
{
    size_t length = strlen(value);
    tch_tensor *ours =
        tch_tensor_from_data(a->s, value, length, TCH_UINT8, TCH_INTS((int64_t)length));
    tch_tensor *saved = archive_tensor(a, name, ours, TCH_ABSENT(tch_ints));
    char text[LONGEST_TEXT + 1] = "";
    length = (size_t)tch_tensor_numel(a->s, saved);
    if (!archive_require(a, length <= LONGEST_TEXT, name, "a short text") ||
        tch_tensor_read(a->s, saved, TCH_UINT8, text, length) != TCH_OK)
        return false;
    return scope_require(a->s, strcmp(text, value) == 0, TCH_ERR_ARGUMENT,
                         "the saved '%s%s' is %s, but here it is %s", a->prefix, name,
                         archive_printable(a, text), value);
}

const char *archive_printable(const archive *a, const char *text)
{
    char *copy = scope_copy(a->s, text, strlen(text) + 1, 1);
    for (char *c = copy; c != NULL && *c != '\0'; c++) {
        if (*c < ' ' || *c > '~')
            *c = '?';
    }
    return copy != NULL ? copy : "";
}
