#include "tokenizer.h"

#include <errno.h>
#include <locale.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

enum {
    BYTES = 256,
    MOST_TOKENS = 1 << 16
};

/* The first tokens are the bytes, and each merge adds one that joins two earlier tokens. */
typedef struct {
    char *spelling; /* as in merges.txt, where each byte is a printable character */
    int64_t left, right;
    unsigned char byte;
} token_entry;

struct tokenizer {
    locale_t utf8;
    struct hsearch_data by_spelling;
    int64_t token_of_byte[BYTES];
    int64_t count;
    token_entry tokens[MOST_TOKENS];
};

/* ---- The vocabulary ---- */

static int64_t find(const tokenizer *t, const char *spelling)
{
    ENTRY *found = NULL;
    hsearch_r((ENTRY){(char *)spelling, NULL}, FIND, &found,
              (struct hsearch_data *)&t->by_spelling);
    return found != NULL ? (token_entry *)found->data - t->tokens : -1;
}

static bool add(tokenizer *t, const char *spelling, token_entry entry)
{
    ENTRY *added = NULL;
    entry.spelling = t->count < MOST_TOKENS ? strdup(spelling) : NULL;
    if (entry.spelling == NULL)
        return false;
    t->tokens[t->count] = entry;
    return hsearch_r((ENTRY){entry.spelling, &t->tokens[t->count++]}, ENTER, &added,
                     &t->by_spelling);
}

/* Printable Latin-1 comes first and stands for itself. The other bytes are U+0100 and onwards. */
static bool add_bytes(tokenizer *t)
{
    int stand_in = BYTES;
    for (int i = 0; i < 2 * BYTES; i++) {
        int byte = i % BYTES;
        bool is_printable = (byte > ' ' && byte <= '~') || (byte > 0xa0 && byte != 0xad);
        if (is_printable != (i < BYTES))
            continue;
        int c = is_printable ? byte : stand_in++;
        char utf8[] = {(char)(c < 0x80 ? c : 0xc0 | c >> 6),
                       (char)(c < 0x80 ? 0 : 0x80 | (c & 0x3f)), 0};
        t->token_of_byte[byte] = t->count;
        if (!add(t, utf8, (token_entry){.left = -1, .byte = (unsigned char)byte}))
            return false;
    }
    return true;
}

static bool add_merge(tokenizer *t, char *line)
{
    char *rest = NULL;
    char *left = strtok_r(line, " \t\r\n", &rest);
    char *right = strtok_r(NULL, " \t\r\n", &rest);
    if (left == NULL || strstr(left, "#version") != NULL)
        return true;
    token_entry entry = {.left = find(t, left), .right = right != NULL ? find(t, right) : -1};
    errno = EBADMSG;
    if (entry.left < 0 || entry.right < 0)
        return false;
    memmove(left + strlen(left), right, strlen(right) + 1);
    return add(t, left, entry);
}

tokenizer *tokenizer_open(const char *merges_path)
{
    FILE *file = fopen(merges_path, "r");
    tokenizer *t = file != NULL ? calloc(1, sizeof *t) : NULL;
    if (t != NULL)
        t->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    bool is_ok =
        t != NULL && t->utf8 && hcreate_r(2 * MOST_TOKENS, &t->by_spelling) && add_bytes(t);
    char *line = NULL;
    for (size_t room = 0; is_ok && getline(&line, &room, file) > 0;)
        is_ok = add_merge(t, line);
    int cause = errno;
    free(line);
    if (file != NULL)
        fclose(file);
    if (!is_ok)
        tokenizer_close(t);
    errno = cause;
    return is_ok ? t : NULL;
}

void tokenizer_close(tokenizer *t)
{
    if (t == NULL)
        return;
    for (int64_t i = 0; i < t->count; i++)
        free(t->tokens[i].spelling);
    hdestroy_r(&t->by_spelling);
    if (t->utf8)
        freelocale(t->utf8);
    free(t);
}

int64_t tokenizer_end(const tokenizer *t)
{
    return t->count;
}

void tokenizer_print(const tokenizer *t, int64_t token, FILE *out)
{
    if (token < BYTES) {
        putc(t->tokens[token].byte, out);
    } else if (token < t->count) {
        tokenizer_print(t, t->tokens[token].left, out);
        tokenizer_print(t, t->tokens[token].right, out);
    }
}

/* ---- Cutting text into words, which no token crosses ---- */

typedef enum {
    END,
    SPACE,
    LETTER,
    DIGIT,
    OTHER
} character_class;

/* Moves past one character. A byte that is not UTF-8 counts as one. */
static character_class take(const char **at)
{
    wchar_t c = 0;
    if (**at == '\0' || strncmp(*at, END_OF_TEXT, strlen(END_OF_TEXT)) == 0)
        return END;
    size_t length = mbrtowc(&c, *at, strnlen(*at, MB_CUR_MAX), &(mbstate_t){0});
    *at += length <= MB_CUR_MAX ? length : 1;
    /* C leaves out the spaces that do not break, and takes some accents for letters. */
    if (iswspace((wint_t)c) || (c != 0 && wcschr(L"\x85\xa0\x2007\x202f", c) != NULL))
        return SPACE;
    bool is_letter = iswalpha((wint_t)c) && !iswctype((wint_t)c, wctype("combining"));
    return is_letter ? LETTER : iswdigit((wint_t)c) ? DIGIT : OTHER;
}

/* A contraction; or a run of one class, with a space before it; or spaces, but for that one. */
static const char *end_of_word(const char *start)
{
    static const char *const contractions[] = {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"};
    for (size_t i = 0; i < sizeof contractions / sizeof *contractions; i++) {
        if (strncmp(start, contractions[i], strlen(contractions[i])) == 0)
            return start + strlen(contractions[i]);
    }
    const char *next = start + 1;
    const char *at = *start == ' ' && take(&next) > SPACE ? start + 1 : start;
    const char *last = at;
    character_class class = take(&at);
    character_class following = END;
    for (next = at; (following = take(&next)) == class; at = next)
        last = at;
    return class == SPACE && following != END && last > start ? last : at;
}

/* ---- Merging ---- */

static int64_t merged(const tokenizer *t, int64_t left, int64_t right)
{
    char spelling[1024];
    snprintf(spelling, sizeof spelling, "%s%s", t->tokens[left].spelling,
             t->tokens[right].spelling);
    int64_t token = find(t, spelling);
    return token >= 0 && t->tokens[token].left == left ? token : INT64_MAX;
}

/* The earliest merge that applies goes first. Returns the new count. */
static size_t merge_word(const tokenizer *t, int64_t *tokens, size_t count)
{
    for (;; count--) {
        int64_t best = INT64_MAX;
        size_t place = 0;
        for (size_t i = 0; i + 1 < count; i++) {
            int64_t token = merged(t, tokens[i], tokens[i + 1]);
            place = token < best ? i : place;
            best = token < best ? token : best;
        }
        if (best == INT64_MAX)
            return count;
        tokens[place] = best;
        memmove(&tokens[place + 1], &tokens[place + 2], (count - place - 2) * sizeof *tokens);
    }
}

size_t tokenizer_encode(const tokenizer *t, const char *text, int64_t *tokens)
{
    locale_t before = uselocale(t->utf8);
    size_t count = 0;
    while (*text != '\0') {
        if (strncmp(text, END_OF_TEXT, strlen(END_OF_TEXT)) == 0) {
            tokens[count++] = tokenizer_end(t);
            text += strlen(END_OF_TEXT);
            continue;
        }
        size_t length = 0;
        for (const char *end = end_of_word(text); text < end; text++)
            tokens[count + length++] = t->token_of_byte[(unsigned char)*text];
        count += merge_word(t, tokens + count, length);
    }
    uselocale(before);
    return count;
}
