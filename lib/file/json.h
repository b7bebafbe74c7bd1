/* Parsing JSON with jansson, in a way that survives its running out of memory. */
#ifndef FILE_JSON_H
#define FILE_JSON_H

#include <jansson.h>

#include "scope/scope.h"

/* NULL after failing if memory ran out. Otherwise NULL means that the text is not JSON: `error`
 * says why, and the scope has not failed. */
json_t *json_parse(tch_scope *s, const char *text, size_t bytes, json_error_t *error);

#endif
