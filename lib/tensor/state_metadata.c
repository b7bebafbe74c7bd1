/* The strings and numbers that a state holds beside its tensors. */
#include <errno.h>
#include <math.h>

#include "scope/text.h"
#include "tensor/state.h"

static size_t position_of(const state_metadata *metadata, const char *name)
{
    return name_find(&metadata->index, metadata->names, name);
}

bool metadata_put(tch_scope *s, state_metadata *metadata, const char *name, metadata_value value)
{
    if (value.text != NULL) {
        value.text = strdup(value.text);
        if (!scope_check_memory(s, value.text))
            return false;
    }
    size_t position = position_of(metadata, name);
    if (position != NAME_NOT_FOUND) {
        free(metadata->values[position].text);
    } else if (array_make_room(&metadata->values, metadata->count, sizeof value) &&
               name_append(&metadata->index, &metadata->names, metadata->count, name)) {
        position = metadata->count++;
    } else {
        free(value.text);
        return scope_fail(s, TCH_ERR_MEMORY, "out of memory");
    }
    metadata->values[position] = value;
    return true;
}

bool metadata_remove(state_metadata *metadata, const char *name)
{
    size_t i = position_of(metadata, name);
    if (i == NAME_NOT_FOUND)
        return false;
    free(metadata->names[i]);
    free(metadata->values[i].text);
    for (metadata->count--; i < metadata->count; i++) {
        metadata->names[i] = metadata->names[i + 1];
        metadata->values[i] = metadata->values[i + 1];
    }
    name_reindex(&metadata->index, metadata->names, metadata->count);
    return true;
}

void metadata_free(state_metadata *metadata)
{
    for (size_t i = 0; i < metadata->count; i++)
        free(metadata->values[i].text);
    free(metadata->values);
    names_free(&metadata->index, metadata->names, metadata->count);
}

/* Prints no more digits than it takes to read the same number back. */
static void print_real(FILE *out, double x)
{
    char digits[32];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, isnan(x) ? fabs(x) : x);
        if (strtod(digits, NULL) == x)
            break;
    }
    fprintf(out, "%s%s", digits, strpbrk(digits, ".en") != NULL ? "" : ".0");
}

const char *metadata_text(tch_scope *s, metadata_value value)
{
    if (value.text != NULL)
        return scope_copy_text(s, value.text);
    if (value.is_unsigned)
        return scope_printf(s, "%" PRIu64, (uint64_t)value.number.integer);
    if (value.number.kind == TCH_SCALAR_INT)
        return scope_printf(s, "%" PRId64, value.number.integer);
    if (value.number.kind == TCH_SCALAR_BOOL)
        return value.number.integer != 0 ? "True" : "False";
    if (value.number.kind == TCH_SCALAR_NONE)
        return "None";
    text_builder text;
    if (text_begin(s, &text) == NULL)
        return NULL;
    print_real(text.stream, value.number.real);
    return text_end(s, &text);
}

static metadata_value number_value(tch_scalar number)
{
    return (metadata_value){.number = number};
}

/* The reverse of metadata_text. None if the text is no number. */
static metadata_value parse_number(tch_scope *s, const char *text)
{
    if (strcmp(text, "True") == 0 || strcmp(text, "False") == 0)
        return number_value(TCH_BOOL(*text == 'T'));
    char *end = NULL;
    errno = 0;
    metadata_value integer = strchr(text, '-') != NULL
                                 ? number_value(TCH_INT(strtoll(text, &end, 10)))
                                 : metadata_of_unsigned(strtoull(text, &end, 10));
    if (end != text && *end == '\0' && errno == 0)
        return integer;
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!scope_check_memory(s, c_locale))
        return number_value(TCH_NONE);
    double real = strtod_l(text, &end, c_locale);
    freelocale(c_locale);
    return number_value(end != text && *end == '\0' ? TCH_FLOAT(real) : TCH_NONE);
}

tch_status tch_state_set_string(tch_scope *s, tch_state *state, const char *name, const char *text)
{
    if (state_enter_with_name(s, state, name) && scope_check_pointer(s, text, "text"))
        metadata_put(s, &state->metadata, name, (metadata_value){.text = (char *)text});
    return scope_outcome(s);
}

tch_status tch_state_set_number(tch_scope *s, tch_state *state, const char *name, tch_scalar number)
{
    if (state_enter_with_name(s, state, name) && scalar_check(s, number, true, "number") &&
        scope_require(s, number.kind != TCH_SCALAR_COMPLEX, TCH_ERR_TYPE,
                      "metadata cannot be complex: use a tensor"))
        metadata_put(s, &state->metadata, name, number_value(number));
    return scope_outcome(s);
}

static const metadata_value *require_value(tch_scope *s, const tch_state *state, const char *name)
{
    size_t position = position_of(&state->metadata, name);
    return scope_require(s, position != NAME_NOT_FOUND, TCH_ERR_ARGUMENT,
                         "there is no string or number named \"%s\"", name)
               ? &state->metadata.values[position]
               : NULL;
}

const char *tch_state_get_string(tch_scope *s, const tch_state *state, const char *name)
{
    const metadata_value *value =
        state_enter_with_name(s, state, name) ? require_value(s, state, name) : NULL;
    return value != NULL ? metadata_text(s, *value) : NULL;
}

static metadata_value item_of(tch_scope *s, tch_tensor *t, bool is_int)
{
    if (tch_tensor_dtype(s, t) != TCH_UINT64 || tch_tensor_numel(s, t) != 1)
        return number_value(is_int ? TCH_INT(tch_tensor_item_int(s, t))
                                   : TCH_FLOAT(tch_tensor_item(s, t)));
    uint64_t n = 0;
    tch_tensor_read(s, t, TCH_UINT64, &n, sizeof n);
    return metadata_of_unsigned(n);
}

/* None after failing. */
static metadata_value number_named(tch_scope *s, const tch_state *state, const char *name,
                                   bool is_int)
{
    SCOPE_LOCAL(local, s);
    if (position_of(&state->metadata, name) == NAME_NOT_FOUND &&
        tch_state_has(local, state, name)) {
        metadata_value item = item_of(local, tch_state_get(local, state, name), is_int);
        return scope_ok(local) ? item : number_value(TCH_NONE);
    }
    const metadata_value *value = require_value(local, state, name);
    if (value == NULL)
        return number_value(TCH_NONE);
    metadata_value parsed = value->text != NULL ? parse_number(local, value->text) : *value;
    (void)scope_require(local, parsed.number.kind != TCH_SCALAR_NONE, TCH_ERR_TYPE,
                        "\"%s\" is not a number", name);
    return parsed;
}

/* The bits of an int64_t or of a uint64_t, or 0 after failing. */
static uint64_t integer_named(tch_scope *s, const tch_state *state, const char *name,
                              bool is_signed)
{
    metadata_value given = number_named(s, state, name, true);
    metadata_value value = given;
    double x = given.number.real;
    if (given.number.kind == TCH_SCALAR_FLOAT && x >= -0x1p63 && x < 0x1p64 && x == trunc(x))
        value = x < 0 ? number_value(TCH_INT((int64_t)x)) : metadata_of_unsigned((uint64_t)x);
    if (value.number.kind != TCH_SCALAR_FLOAT &&
        (value.number.integer >= 0 || value.is_unsigned != is_signed))
        return (uint64_t)value.number.integer;
    const char *text = metadata_text(s, given);
    if (text != NULL)
        scope_fail(s, TCH_ERR_RANGE, "\"%s\" is %s, which %s cannot hold%s", name, text,
                   is_signed ? "an int64_t" : "a uint64_t",
                   value.is_unsigned ? ": use tch_state_get_uint" : "");
    return 0;
}

int64_t tch_state_get_int(tch_scope *s, const tch_state *state, const char *name)
{
    return state_enter_with_name(s, state, name) ? (int64_t)integer_named(s, state, name, true) : 0;
}

uint64_t tch_state_get_uint(tch_scope *s, const tch_state *state, const char *name)
{
    return state_enter_with_name(s, state, name) ? integer_named(s, state, name, false) : 0;
}

double tch_state_get_float(tch_scope *s, const tch_state *state, const char *name)
{
    if (!state_enter_with_name(s, state, name))
        return NAN;
    metadata_value value = number_named(s, state, name, false);
    return value.is_unsigned                      ? (double)(uint64_t)value.number.integer
           : value.number.kind != TCH_SCALAR_NONE ? scalar_real(value.number)
                                                  : NAN;
}

bool tch_state_has_metadata(tch_scope *s, const tch_state *state, const char *name)
{
    return state_enter_with_name(s, state, name) &&
           position_of(&state->metadata, name) != NAME_NOT_FOUND;
}

tch_strings tch_state_metadata_names(tch_scope *s, const tch_state *state)
{
    return state_enter(s, state) ? state_list_names(s, state->metadata.names, state->metadata.count)
                                 : FAILED_LIST(tch_strings);
}
