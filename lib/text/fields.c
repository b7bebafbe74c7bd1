#include "text/fields.h"

#include <math.h>

#include "file/json.h"

enum {
    DEEPEST_SEQUENCE = 8
};

bool field_refuse(tch_scope *s, const char *name, const char *expected)
{
    return scope_fail(s, TCH_ERR_FORMAT, "the tokenizer's \"%s\" must be %s", name, expected);
}

bool field_refuse_type(tch_scope *s, const char *role, const char *type)
{
    return scope_fail(s, TCH_ERR_UNSUPPORTED, "torchc has no %s \"%.80s\"", role,
                      text_is_printable(type) ? type : "?");
}

passage field_text(tch_scope *s, const json_t *part, const char *name, const char *fallback)
{
    const json_t *value = json_object_get(part, name);
    const char *text = field_is_given(value) ? json_string_value(value) : fallback;
    if (text != NULL && !json_had_nul(text))
        return passage_of(text);
    field_refuse(s, name, text == NULL ? "a string" : "free of NUL and U+FDD0");
    return passage_of("");
}

passage field_character(tch_scope *s, const json_t *part, const char *name)
{
    passage text = field_text(s, part, name, NULL);
    if (text.length != utf8_length(text.bytes[0]))
        field_refuse(s, name, "one character");
    return text;
}

bool field_flag(tch_scope *s, const json_t *part, const char *name, bool fallback)
{
    const json_t *value = json_object_get(part, name);
    if (!field_is_given(value))
        return fallback;
    return json_is_boolean(value) ? json_is_true(value) : field_refuse(s, name, "true or false");
}

int32_t read_count(tch_scope *s, const json_t *value, const char *name)
{
    json_int_t count = json_is_integer(value) ? json_integer_value(value) : -1;
    if (count >= 0 && count <= INT32_MAX)
        return (int32_t)count;
    field_refuse(s, name, "an integer from 0 to 2147483647");
    return 0;
}

int32_t field_count(tch_scope *s, const json_t *part, const char *name, int32_t fallback)
{
    const json_t *value = json_object_get(part, name);
    return field_is_given(value) ? read_count(s, value, name) : fallback;
}

/* Hugging Face's library rounds the digits to a double and then scales that, so a quarter of its
 * numbers are one bit off. That bit decides between Unigram's paths of equal score. */
static double parse_real(const char *text)
{
    bool is_negative = *text == '-', is_fraction = false, is_full = false;
    uint64_t digits = 0;
    double exponent = 0;
    for (text += is_negative; (*text >= '0' && *text <= '9') || *text == '.'; text++) {
        uint64_t longer = 0;
        if (*text == '.') {
            is_fraction = true;
            continue;
        }
        is_full = is_full || __builtin_mul_overflow(digits, 10, &longer) ||
                  __builtin_add_overflow(longer, *text - '0', &longer);
        digits = is_full ? digits : longer;
        exponent += is_full - is_fraction;
    }
    char *end = (char *)text;
    if (*text == 'e' || *text == 'E')
        exponent += (double)strtol(text + 1, &end, 10);
    double scale = pow(10, fabs(exponent));
    double size = exponent < 0 ? (double)digits / scale : (double)digits * scale;
    return *end != '\0' ? NAN : is_negative ? -size : size;
}

double read_real(tch_scope *s, const json_t *value, const char *name)
{
    double real = json_is_string(value)   ? parse_real(json_string_value(value))
                  : json_is_number(value) ? json_number_value(value)
                                          : NAN;
    return isfinite(real) || field_refuse(s, name, "a finite number") ? real : 0;
}

const json_t *field_array(tch_scope *s, const json_t *part, const char *name)
{
    const json_t *value = json_object_get(part, name);
    return json_is_array(value) || field_refuse(s, name, "an array") ? value : NULL;
}

size_t field_choice(tch_scope *s, const json_t *part, const char *name, const char *fallback,
                    const char *const *choices)
{
    const char *text = field_text(s, part, name, fallback).bytes;
    for (size_t i = 0; choices[i] != NULL; i++) {
        if (strcmp(choices[i], text) == 0)
            return i;
    }
    field_refuse_type(s, name, text);
    return 0;
}

static bool read_nested(tch_scope *s, const part_family *family, const json_t *part, void *into,
                        int depth)
{
    const char *type = json_string_value(json_object_get(part, "type"));
    if (type == NULL)
        return field_refuse(s, family->role, "an object with a \"type\"");
    if (strcmp(type, "Sequence") == 0) {
        if (depth == DEEPEST_SEQUENCE)
            return field_refuse(s, family->role, "nested at most 8 deep");
        const json_t *members = field_array(s, part, family->members);
        for (size_t i = 0; i < json_array_size(members) && scope_ok(s); i++)
            read_nested(s, family, json_array_get(members, i), into, depth + 1);
        return scope_ok(s);
    }
    for (const part_reader *reader = family->readers; reader->type != NULL; reader++) {
        if (strcmp(reader->type, type) == 0) {
            reader->read(s, into, part, reader->variant);
            return scope_ok(s);
        }
    }
    return field_refuse_type(s, family->role, type);
}

bool part_read(tch_scope *s, const part_family *family, const json_t *part, void *into)
{
    return !field_is_given(part) || read_nested(s, family, part, into, 0);
}
