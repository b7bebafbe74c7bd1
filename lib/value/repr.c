/* Writes a value as Python's repr does. */
#include <float.h>
#include <math.h>

#include <torchc/tensor.h>
#include <torchc/typeptr.h>

#include "scope/text.h"
#include "value/value.h"

/* Writes the fewest digits that read back as the same number. */
static void write_real(FILE *out, double x, const char *if_whole)
{
    char text[32];
    int digits = 0;
    do {
        snprintf(text, sizeof text, "%.*e", digits, x);
    } while (++digits < DBL_DECIMAL_DIG && isfinite(x) && strtod(text, NULL) != x);
    if (!isfinite(x)) {
        fputs(isnan(x) ? "nan" : text, out);
        return;
    }
    int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    int decimals = (int)max_int(digits - 1 - exponent, 0);
    if (exponent < -4 || exponent >= 16)
        fputs(text, out);
    else
        fprintf(out, "%.*f%s", decimals, x, decimals == 0 ? if_whole : "");
}

static void write_number(FILE *out, tch_scalar number)
{
    if (number.kind == TCH_SCALAR_BOOL) {
        fputs(number.integer != 0 ? "True" : "False", out);
    } else if (number.kind == TCH_SCALAR_INT) {
        fprintf(out, "%" PRId64, number.integer);
    } else if (number.kind == TCH_SCALAR_FLOAT) {
        write_real(out, number.real, ".0");
    } else {
        fputc('(', out);
        write_real(out, number.real, "");
        fputc(signbit(number.imaginary) ? '-' : '+', out);
        write_real(out, fabs(number.imaginary), "");
        fputs("j)", out);
    }
}

/* Control characters are escaped, those of UTF-8 too, so that the text is safe on a terminal. */
static void write_string(FILE *out, const unsigned char *text, size_t length)
{
    static const char plain[] = "'\\\n\r\t";
    static const char escaped[] = "'\\nrt";
    fputc('\'', out);
    for (size_t i = 0; i < length; i++) {
        const char *special = memchr(plain, text[i], sizeof plain - 1);
        if (special != NULL)
            fprintf(out, "\\%c", escaped[special - plain]);
        else if (i + 1 < length && is_upper_control(text[i], text[i + 1]))
            fprintf(out, "\\x%02x", text[++i]);
        else if (text[i] < ' ' || text[i] == 0x7f)
            fprintf(out, "\\x%02x", text[i]);
        else
            fputc(text[i], out);
    }
    fputc('\'', out);
}

static void write_text(FILE *out, const char *text)
{
    if (text != NULL)
        fputs(text, out);
}

static void write_value(tch_scope *s, FILE *out, const tch_value *v, int depth);

static void write_container(tch_scope *s, FILE *out, const tch_value *v, tch_value_kind kind,
                            int depth)
{
    bool is_dict = kind == TCH_VALUE_DICT;
    const char *brackets = is_dict ? "{}" : kind == TCH_VALUE_LIST ? "[]" : "()";
    tch_values keys = is_dict ? tch_value_dict_keys(s, v) : TCH_EMPTY(tch_values);
    tch_values items = is_dict ? tch_value_dict_items(s, v) : tch_value_items(s, v);
    tch_strings fields =
        kind == TCH_VALUE_TUPLE ? tch_type_names(s, tch_type_of(s, v)) : TCH_EMPTY(tch_strings);
    if (fields.count > 0)
        fputs(value_type_name(s, &v->box.value), out);
    fputc(brackets[0], out);
    for (size_t i = 0; i < items.count && scope_ok(s); i++) {
        fputs(i > 0 ? ", " : "", out);
        if (i < fields.count)
            fprintf(out, "%s=", fields.data[i]);
        if (i < keys.count) {
            write_value(s, out, keys.data[i], depth);
            fputs(": ", out);
        }
        write_value(s, out, items.data[i], depth);
    }
    fprintf(out, "%s%c",
            kind == TCH_VALUE_TUPLE && items.count == 1 && fields.count == 0 ? "," : "",
            brackets[1]);
}

static void write_value(tch_scope *s, FILE *out, const tch_value *v, int depth)
{
    bridge_arg view = bridge_value_view(&v->box.value);
    tch_value_kind kind = bridge_value_kind(&v->box.value);
    if (view.kind == BRIDGE_ARG_NONE) {
        fputs("None", out);
    } else if (view.kind == BRIDGE_ARG_NUMBER) {
        write_number(out, view.number);
    } else if (view.kind == BRIDGE_ARG_STRING) {
        write_string(out, view.list.data, view.list.count);
    } else if (kind == TCH_VALUE_TENSOR) {
        write_text(out, tch_tensor_str(s, tch_value_to_tensor(s, v)));
    } else if (kind == TCH_VALUE_DEVICE) {
        fputs("device('", out);
        write_text(out, tch_value_to_device(s, v));
        fputs("')", out);
    } else if (kind == TCH_VALUE_ENUM) {
        fprintf(out, "%s.", value_type_name(s, &v->box.value));
        write_text(out, tch_value_enum_name(s, v));
    } else if (kind != TCH_VALUE_LIST && kind != TCH_VALUE_TUPLE && kind != TCH_VALUE_DICT) {
        fprintf(out, "<%s>", value_type_name(s, &v->box.value));
    } else if (depth < TCH_MAX_NESTING) {
        write_container(s, out, v, kind, depth + 1);
    } else {
        fputs("...", out);
    }
}

const char *tch_value_str(tch_scope *s, const tch_value *v)
{
    text_builder text;
    if (!value_enter(s, v) || text_begin(s, &text) == NULL)
        return NULL;
    {
        SCOPE_LOCAL(local, s);
        write_value(local, text.stream, v, 0);
    }
    return text_end(s, &text);
}
