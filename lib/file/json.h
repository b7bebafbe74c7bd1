/* Parsing JSON with jansson, in a way that survives its running out of memory. */
#ifndef FILE_JSON_H
#define FILE_JSON_H

#include <jansson.h>

#include "scope/scope.h"

/* NULL after failing if memory ran out. Otherwise NULL means that the text is not JSON: `error`
 * says why, and the scope has not failed. */
json_t *json_parse(tch_scope *s, const char *text, size_t bytes, json_error_t *error);

/* The text of `json` in the scope, with no NUL after it. NULL after failing. */
const char *json_print(tch_scope *s, const json_t *json, size_t *bytes);

/* Python writes NaN, Infinity and -Infinity bare, which is not JSON. Returns the text with quotes
 * around each, in the scope if that changed it, and updates `bytes`. NULL after failing. */
const char *json_quote_non_finite(tch_scope *s, const char *text, size_t *bytes);

/* As json_quote_non_finite, and also quotes each integer that may be too large for jansson. */
const char *json_quote_python_numbers(tch_scope *s, const char *text, size_t *bytes);

/* As json_quote_non_finite, for each number with a fraction or an exponent, so that the caller can
 * read its digits. */
const char *json_quote_reals(tch_scope *s, const char *text, size_t *bytes);

/* jansson refuses a NUL in a key, and it would end a C string. Returns the text with U+FDD0, which
 * Unicode reserves for such marks, in place of each: in the scope if that changed it, and NULL
 * after failing. json_had_nul looks for the mark in a parsed string, which may be NULL. */
const char *json_mark_nuls(tch_scope *s, const char *text, size_t bytes);
bool json_had_nul(const char *text);
#define JSON_NUL_MARK "\xef\xb7\x90"

/* False after failing if memory ran out. */
bool is_utf8(tch_scope *s, const char *text, size_t bytes);

#endif
