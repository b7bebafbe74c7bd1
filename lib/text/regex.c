/* Translates Oniguruma's regular expressions for PCRE2. What the two would read differently is
 * rewritten or refused. */
#include "text/pattern.h"

enum {
    LONGEST_REGEX = 16 << 10
};

/* PCRE2's own \w lacks marks, and its \s has U+180E. */
#define WORD "\\p{Alphabetic}\\p{M}\\p{Nd}\\p{Pc}"
/* Outside brackets, Oniguruma also takes Latin-1's superscripts and fractions for word characters.
 */
#define LONE_WORD WORD "\\xb2\\xb3\\xb9\\xbc-\\xbe"
#define IS_WORD "[" LONE_WORD "]"

/* NULL where an escape has no translation. */
static const struct {
    char letter;
    const char *alone, *in_class;
} escapes[] = {
    {'s', "\\p{White_Space}", "\\p{White_Space}"},
    {'S', "\\P{White_Space}", "\\P{White_Space}"},
    {'w', IS_WORD, WORD},
    {'W', "[^" LONE_WORD "]", NULL},
    {'b', "(?:(?<=" IS_WORD ")(?!" IS_WORD ")|(?<!" IS_WORD ")(?=" IS_WORD "))", "\\x08"},
    {'v', "\\x0b", "\\x0b"},
};

typedef struct {
    const char *at;
    text_buffer out;
    int class_depth;
} translation;

/* Writes `text` in place of the next `length` bytes. */
static bool write_instead(translation *t, size_t length, const char *text)
{
    if (text == NULL)
        return false;
    buffer_append(&t->out, passage_of(text));
    t->at += length;
    return true;
}

static bool copy(translation *t, size_t length)
{
    buffer_append(&t->out, (passage){t->at, length, NULL});
    t->at += length;
    return true;
}

/* To Oniguruma \p{Han} is a script, and to PCRE2 also all that is used with that script. */
static bool translate_property(translation *t)
{
    size_t length = strcspn(t->at, "}");
    if (t->at[2] != '{' || t->at[length] != '}')
        return false;
    size_t head = t->at[3] == '^' ? 4 : 3;
    bool is_category = length - head <= 2 && strchr("CLMNPSZ", t->at[head]) != NULL;
    return copy(t, head) && write_instead(t, 0, is_category ? "" : "sc:") &&
           copy(t, length + 1 - head);
}

static bool translate_escape(translation *t)
{
    char letter = t->at[1];
    for (size_t i = 0; i < COUNT_OF(escapes); i++) {
        if (escapes[i].letter == letter)
            return write_instead(t, 2, t->class_depth > 0 ? escapes[i].in_class : escapes[i].alone);
    }
    if (letter == 'p' || letter == 'P')
        return translate_property(t);
    if (letter == 'u')
        return strspn(t->at + 2, "0123456789abcdefABCDEF") >= 4 && write_instead(t, 2, "\\x{") &&
               copy(t, 4) && write_instead(t, 0, "}");
    /* To Oniguruma \x80 and above are bytes of UTF-8, not characters. */
    if (letter == 'x')
        return t->at[2] != '\0' && strchr("{01234567", t->at[2]) != NULL && copy(t, 2);
    bool is_itself = letter == ' ' || !unicode_is_word((uint8_t)letter) || letter == '_';
    return letter != '\0' &&
           (is_itself || (uint8_t)letter >= ASCII_COUNT || strchr("AdDefnrtzZ", letter) != NULL) &&
           copy(t, 2);
}

/* A class within a class adds its members to the outer one. */
static bool translate_in_class(translation *t)
{
    if (*t->at == '[') {
        t->class_depth++;
        return strchr("^:]-", t->at[1]) == NULL && write_instead(t, 1, "");
    }
    if (*t->at == ']' && --t->class_depth > 0)
        return t->at[1] != '-' && write_instead(t, 1, "");
    return text_after(t->at, "&&") == NULL && copy(t, 1);
}

static bool translate_group(translation *t)
{
    static const char *const shared[] = {"(?:", "(?i:", "(?=", "(?!", "(?<=", "(?<!", "(?>"};
    for (size_t i = 0; i < COUNT_OF(shared); i++) {
        if (text_after(t->at, shared[i]) != NULL)
            return copy(t, strlen(shared[i]));
    }
    return t->at[1] != '?' && t->at[1] != '*' && copy(t, 1);
}

/* To Oniguruma a count followed by + repeats again, and a fixed one followed by ? is optional. */
static bool translate_count(translation *t)
{
    size_t length = 1 + strspn(t->at + 1, "0123456789,");
    if (t->at[length] != '}' || length == 1)
        return copy(t, 1);
    bool is_range = memchr(t->at, ',', length) != NULL;
    char next = t->at[length + 1];
    return t->at[1] != ',' && next != '+' && (next != '?' || is_range) && copy(t, length + 1);
}

static bool translate_next(translation *t)
{
    if (*t->at == '\\')
        return translate_escape(t);
    if (t->class_depth > 0)
        return translate_in_class(t);
    if (*t->at == '[') {
        size_t length = t->at[1] == '^' ? 2 : 1;
        t->class_depth = 1;
        return copy(t, length + (t->at[length] == ']'));
    }
    return *t->at == '(' ? translate_group(t) : *t->at == '{' ? translate_count(t) : copy(t, 1);
}

static pcre2_code *compile(tch_scope *s, passage translated)
{
    int error = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *regex =
        pcre2_compile((PCRE2_SPTR)translated.bytes, translated.length,
                      PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE, &error, &offset, NULL);
    if (regex == NULL) {
        char reason[128] = "";
        pcre2_get_error_message(error, (PCRE2_UCHAR *)reason, sizeof reason);
        scope_fail(s, error == PCRE2_ERROR_HEAP_FAILED ? TCH_ERR_MEMORY : TCH_ERR_UNSUPPORTED,
                   "cannot compile the tokenizer's regular expression: %s", reason);
        return NULL;
    }
    /* Where this fails, as when memory may not be made executable, PCRE2 interprets. */
    pcre2_jit_compile(regex, PCRE2_JIT_COMPLETE);
    return regex;
}

pcre2_code *regex_compile(tch_scope *s, const char *source)
{
    if (strlen(source) > LONGEST_REGEX)
        field_refuse(s, "Regex", "at most 16 KiB long");
    translation t = {.at = source, .out = buffer_for(s, 2 * LONGEST_REGEX, false)};
    while (scope_ok(s) && *t.at != '\0') {
        const char *construct = t.at;
        if (!translate_next(&t))
            field_refuse_type(s, "translation of a regular expression from", construct);
    }
    pcre2_code *regex = scope_ok(s) ? compile(s, buffer_passage(&t.out)) : NULL;
    buffer_free(&t.out);
    return regex;
}
