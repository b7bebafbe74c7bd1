/* jansson collects each token in a buffer, and goes on without a byte if that buffer cannot grow.
 * A name then silently changes; and if the byte was a closing quote, jansson copies past the end of
 * the buffer. Its allocator can be replaced only for the whole process.
 *
 * The buffer never shrinks. So jansson is given `["xxx...", TEXT]`, where the first string is
 * longer than any token of the text, and is shown that string's end only if nothing has failed. */
#include "file/json.h"

#include <errno.h>
#include <stdio.h>

enum {
    DIGITS_THAT_FIT = 18 /* an int64_t, whatever they are */
};

typedef struct {
    const char *text; /* NULL for the filler */
    size_t bytes;
} piece;

enum {
    OPENING,
    FILLER,
    SEPARATOR,
    TEXT,
    CLOSING,
    PIECE_COUNT
};

typedef struct {
    piece pieces[PIECE_COUNT];
    size_t next;
} feed;

/* No token holds a quote that follows no backslash, except at its ends. */
static size_t longest_token(const char *text, size_t bytes)
{
    size_t longest = 0;
    size_t start = 0;
    for (size_t i = 0; i <= bytes; i++) {
        if (i == bytes || (text[i] == '"' && (i == 0 || text[i - 1] != '\\'))) {
            longest = i - start > longest ? i - start : longest;
            start = i;
        }
    }
    return longest;
}

static size_t serve(void *out, size_t room, void *context)
{
    feed *from = context;
    while (from->next < PIECE_COUNT && from->pieces[from->next].bytes == 0)
        from->next++;
    if (from->next == PIECE_COUNT || (from->next == SEPARATOR && errno == ENOMEM))
        return 0;
    piece *current = &from->pieces[from->next];
    size_t bytes = current->bytes < room ? current->bytes : room;
    if (current->text != NULL) {
        memcpy(out, current->text, bytes);
        current->text += bytes;
    } else {
        memset(out, 'x', bytes);
    }
    current->bytes -= bytes;
    return bytes;
}

json_t *json_parse(tch_scope *s, const char *text, size_t bytes, json_error_t *error)
{
    /* The buffer doubles when a power of two is reached, so the closing quote then finds room. */
    size_t filled = 16;
    for (size_t longest = longest_token(text, bytes); filled < longest;)
        filled *= 2;
    feed from = {{{"[\"", 2}, {NULL, filled - 1}, {"\",\n", 3}, {text, bytes}, {" ]", 2}}, 0};
    errno = 0;
    json_t *pair = json_load_callback(serve, &from, JSON_REJECT_DUPLICATES, error);
    /* jansson blames the text for some of its failures to allocate. */
    if (pair == NULL && !scope_require(s, errno != ENOMEM, TCH_ERR_MEMORY, "out of memory"))
        return NULL;
    json_t *root = json_array_size(pair) == 2 ? json_incref(json_array_get(pair, 1)) : NULL;
    bool is_cut = pair == NULL && (size_t)error->position > filled + strlen("[\",\n") + bytes;
    if (root == NULL && (pair != NULL || is_cut))
        snprintf(error->text, sizeof error->text, "%s",
                 is_cut ? "it ends too early" : "it has several values");
    error->line = error->line > 1 ? error->line - 1 : 1;
    json_decref(pair);
    return root;
}

/* The length of a token at the start of `text` that is to be quoted, or 0. */
typedef size_t token_finder(const char *text, size_t bytes);

static size_t non_finite_length(const char *text, size_t bytes)
{
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (*text == *words[i] && bytes >= strlen(words[i]) &&
            memcmp(text, words[i], strlen(words[i])) == 0)
            return strlen(words[i]);
    }
    return 0;
}

/* The length of a non-finite number, or of an integer with so many digits that an int64_t may not
 * hold it. */
static size_t python_number_length(const char *text, size_t bytes)
{
    size_t start = *text == '-';
    size_t end = start;
    while (end < bytes && text[end] >= '0' && text[end] <= '9')
        end++;
    bool is_integer = end == bytes || strchr(".eE", text[end]) == NULL;
    return is_integer && end - start > DIGITS_THAT_FIT ? end : non_finite_length(text, bytes);
}

static size_t real_length(const char *text, size_t bytes)
{
    if (*text != '-' && (*text < '0' || *text > '9'))
        return 0;
    size_t end = 0;
    bool is_real = false;
    for (; end < bytes && text[end] != '\0' && strchr("0123456789.eE+-", text[end]) != NULL; end++)
        is_real |= text[end] == '.' || text[end] > '9';
    return is_real ? end : 0;
}

static bool may_precede_value(char c)
{
    return c == ':' || c == ',' || c == '[' || (unsigned char)c <= ' ';
}

/* Moves `*start`, which is not in a string, to the next value to quote. Returns its length. */
static size_t find_token(token_finder *length_of, const char *text, size_t bytes, size_t *start)
{
    for (bool is_in_string = false; *start < bytes; ++*start) {
        char c = text[*start];
        is_in_string ^= c == '"';
        *start += is_in_string && c == '\\';
        size_t length = !is_in_string && (*start == 0 || may_precede_value(text[*start - 1]))
                            ? length_of(text + *start, bytes - *start)
                            : 0;
        if (length > 0)
            return length;
    }
    return 0;
}

static const char *quote_tokens(tch_scope *s, token_finder *length_of, const char *text,
                                size_t *bytes)
{
    size_t start = 0;
    size_t length = find_token(length_of, text, *bytes, &start);
    if (length == 0)
        return text;
    char *quoted = scope_reserve(s, *bytes, 2);
    if (quoted == NULL)
        return NULL;
    char *out = quoted;
    size_t copied = 0;
    for (; length > 0; length = find_token(length_of, text, *bytes, &start)) {
        out = mempcpy(out, text + copied, start - copied);
        *out++ = '"';
        out = mempcpy(out, text + start, length);
        *out++ = '"';
        copied = start += length;
    }
    *bytes = (size_t)((char *)mempcpy(out, text + copied, *bytes - copied) - quoted);
    return quoted;
}

const char *json_quote_non_finite(tch_scope *s, const char *text, size_t *bytes)
{
    bool may_have_any = memmem(text, *bytes, "NaN", strlen("NaN")) != NULL ||
                        memmem(text, *bytes, "Infinity", strlen("Infinity")) != NULL;
    return may_have_any ? quote_tokens(s, non_finite_length, text, bytes) : text;
}

const char *json_quote_python_numbers(tch_scope *s, const char *text, size_t *bytes)
{
    return quote_tokens(s, python_number_length, text, bytes);
}

const char *json_quote_reals(tch_scope *s, const char *text, size_t *bytes)
{
    return quote_tokens(s, real_length, text, bytes);
}

const char *json_mark_nuls(tch_scope *s, const char *text, size_t bytes)
{
    static const char nul[] = "\\u0000", mark[] = "\\ufdd0";
    if (memmem(text, bytes, nul, strlen(nul)) == NULL)
        return text;
    char *marked = scope_copy(s, text, bytes, 1);
    for (size_t i = 0; marked != NULL && i + strlen(nul) <= bytes; i += text[i] == '\\' ? 2 : 1) {
        if (memcmp(text + i, nul, strlen(nul)) == 0)
            memcpy(marked + i, mark, sizeof mark - 1);
    }
    return marked;
}

bool json_had_nul(const char *text)
{
    return text != NULL && strstr(text, JSON_NUL_MARK) != NULL;
}

bool is_utf8(tch_scope *s, const char *text, size_t bytes)
{
    errno = 0;
    json_t *checked = json_stringn(text, bytes);
    bool is_valid = checked != NULL;
    json_decref(checked);
    return scope_require(s, is_valid || errno != ENOMEM, TCH_ERR_MEMORY, "out of memory") &&
           is_valid;
}

const char *json_print(tch_scope *s, const json_t *json, size_t *bytes)
{
    *bytes = json_dumpb(json, NULL, 0, 0);
    char *text = scope_reserve(s, *bytes, 1);
    return text != NULL &&
                   scope_require(s, *bytes > 0 && json_dumpb(json, text, *bytes, 0) == *bytes,
                                 TCH_ERR_MEMORY, "out of memory")
               ? text
               : NULL;
}
