#include "text/pattern.h"

text_pattern pattern_of_class(character_class *contains)
{
    text_pattern pattern = {.contains = contains};
    for (int32_t c = 0; c < ASCII_COUNT; c++)
        pattern.contains_ascii[c] = contains(c);
    return pattern;
}

text_pattern pattern_read(tch_scope *s, const json_t *part)
{
    const json_t *given = json_object_get(part, "pattern");
    if (json_object_get(given, "Regex") != NULL)
        return (text_pattern){.regex = regex_compile(s, field_text(s, given, "Regex", NULL).bytes)};
    text_pattern pattern = {.literal = field_text(s, given, "String", "")};
    if (pattern.literal.length == 0)
        field_refuse(s, "pattern", "a \"Regex\", or a \"String\" that is not empty");
    return pattern;
}

void pattern_free(text_pattern *pattern)
{
    pcre2_code_free(pattern->regex);
}

void matcher_free(pattern_matcher *matcher)
{
    pcre2_match_data_free(matcher->match_data);
}

static bool search_regex(pattern_matcher *matcher, const pcre2_code *regex, passage text,
                         size_t from, pattern_match *match)
{
    if (matcher->match_data == NULL)
        matcher->match_data = pcre2_match_data_create(1, NULL);
    if (!scope_check_memory(matcher->s, matcher->match_data))
        return false;
    PCRE2_SPTR subject = (PCRE2_SPTR)text.bytes;
    int result = pcre2_match(regex, subject, text.length, from, PCRE2_NO_UTF_CHECK,
                             matcher->match_data, NULL);
    /* Compiled code has a small stack, where the interpreter uses the heap. */
    if (result == PCRE2_ERROR_JIT_STACKLIMIT)
        result = pcre2_match(regex, subject, text.length, from, PCRE2_NO_UTF_CHECK | PCRE2_NO_JIT,
                             matcher->match_data, NULL);
    if (result == PCRE2_ERROR_NOMATCH)
        return false;
    if (result < 0) {
        char reason[128] = "";
        pcre2_get_error_message(result, (PCRE2_UCHAR *)reason, sizeof reason);
        return scope_fail(matcher->s,
                          result == PCRE2_ERROR_NOMEMORY ? TCH_ERR_MEMORY : TCH_ERR_RANGE,
                          "the tokenizer's regular expression gave up on this text: %s", reason);
    }
    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(matcher->match_data);
    *match = (pattern_match){found[0], found[1], true};
    return true;
}

/* An empty match where the last one ended does not count. */
static bool next_of_regex(pattern_matcher *matcher, const pcre2_code *regex, passage text,
                          pattern_match *match)
{
    pattern_match last = *match;
    if (!search_regex(matcher, regex, text, last.end, match))
        return false;
    if (!last.is_found || match->end > last.end)
        return true;
    return last.end < text.length &&
           search_regex(matcher, regex, text, last.end + utf8_length(text.bytes[last.end]), match);
}

static bool next_of_class(const text_pattern *pattern, passage text, pattern_match *match)
{
    for (size_t at = match->end; at < text.length;) {
        size_t start = at;
        int32_t c = utf8_next(text.bytes, &at);
        if (c < ASCII_COUNT ? pattern->contains_ascii[c] : pattern->contains(c)) {
            *match = (pattern_match){start, at, true};
            return true;
        }
    }
    return false;
}

static bool next_of_literal(passage literal, passage text, pattern_match *match)
{
    const char *found =
        memmem(text.bytes + match->end, text.length - match->end, literal.bytes, literal.length);
    if (found == NULL)
        return false;
    size_t start = (size_t)(found - text.bytes);
    *match = (pattern_match){start, start + literal.length, true};
    return true;
}

bool pattern_next(pattern_matcher *matcher, const text_pattern *pattern, passage text,
                  pattern_match *match)
{
    if (text.length == 0 || !scope_ok(matcher->s))
        return false;
    if (pattern->regex != NULL)
        return next_of_regex(matcher, pattern->regex, text, match);
    return pattern->contains != NULL ? next_of_class(pattern, text, match)
                                     : next_of_literal(pattern->literal, text, match);
}

void pattern_replace(pattern_matcher *matcher, const text_pattern *pattern, passage text,
                     passage content, text_buffer *out)
{
    size_t copied = 0;
    for (pattern_match match = {0}; pattern_next(matcher, pattern, text, &match);) {
        buffer_append(out, passage_slice(text, copied, match.start));
        buffer_insert(out, content, passage_origin(text, match.end > 0 ? match.end - 1 : 0));
        copied = match.end;
    }
    buffer_append(out, passage_slice(text, copied, text.length));
}
