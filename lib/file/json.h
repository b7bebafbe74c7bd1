/* Parsing JSON with jansson, in a way that survives its running out of memory. */
#ifndef FILE_JSON_H
#define FILE_JSON_H

#include <jansson.h>

#include "scope/scope.h"

/* NULL after failing if memory ran out. Otherwise NULL means that the text is not JSON: `error`
 * says why, and the scope has not failed. */
json_t *json_parse(tch_scope *s, const char *text, size_t bytes, json_error_t *error);

/* Python writes NaN, Infinity and -Infinity bare, which is not JSON. Returns the text with quotes
 * around each, in the scope if that changed it, and updates `bytes`. NULL after failing. */
const char *json_quote_non_finite(tch_scope *s, const char *text, size_t *bytes);

/* False after failing if memory ran out. */
bool is_utf8(tch_scope *s, const char *text, size_t bytes);

#endif
