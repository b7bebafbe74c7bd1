/* What a tokenizer looks for in text: a string, a regular expression or a class of characters. */
#ifndef TEXT_PATTERN_H
#define TEXT_PATTERN_H

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "text/fields.h"

/* One of `literal`, `regex` and `contains` is set. */
typedef struct {
    passage literal;
    pcre2_code *regex;
    character_class *contains; /* each character is a match of its own */
    bool contains_ascii[ASCII_COUNT];
} text_pattern;

text_pattern pattern_of_class(character_class *contains);

/* Compiles an expression in the syntax of Oniguruma, which Hugging Face's library uses. NULL after
 * failing. */
pcre2_code *regex_compile(tch_scope *s, const char *source);

/* Reads a part's "pattern". pattern_free must follow. */
text_pattern pattern_read(tch_scope *s, const json_t *part);
void pattern_free(text_pattern *pattern);

/* What one thread needs to search. All but `s` starts as zeros. */
typedef struct {
    tch_scope *s;
    pcre2_match_data *match_data;
} pattern_matcher;

void matcher_free(pattern_matcher *matcher);

/* All zeros stands before the first match. */
typedef struct {
    size_t start, end;
    bool is_found;
} pattern_match;

/* Moves `match` to the next one. False if there is none, and after failing. */
bool pattern_next(pattern_matcher *matcher, const text_pattern *pattern, passage text,
                  pattern_match *match);

/* Appends `text` with `content` in place of each match. */
void pattern_replace(pattern_matcher *matcher, const text_pattern *pattern, passage text,
                     passage content, text_buffer *out);

#endif
