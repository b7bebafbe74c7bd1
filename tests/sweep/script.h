/* A notation for arguments and calls, so that tests can be tables and failures can be read.
 *
 *     4  0.5  nan  MAX  MIN  true  TCH_FLOAT32  'text'  NULL  None     by the type that is wanted
 *     [1, 2]  NULL*3                                  a list; one with a count and no items
 *     {groups=2}                                      a struct, or options from their defaults
 *     f32[2, 3]  i64[3]{0, 1, 2}                      a tensor; one with its elements, repeated
 *     add(a, b)  topk(a, 2).1                         tch_add in the scope; an item of a result
 *     (a = f32[4]; add_(a, a); a)                     statements, whose value is the last one's
 *     s  memory  callback                             the scope; zeroed bytes; a simple callback
 *     contents('path')  size_of('path')               a file
 *
 * Any other name is a variable or a fixture. */
#ifndef SWEEP_SCRIPT_H
#define SWEEP_SCRIPT_H

#include "api.h"

/* Forgets all variables and lists. Later calls are made in `scope`. */
void script_reset(tch_scope *scope);

/* A NULL `type` stands for that of whatever the text gives. */
datum script_evaluate(const char *text, const api_type *type);

void script_define(const char *name, datum value);

/* The length of the value that `text` starts with. */
size_t script_value_length(const char *text);

/* Lives until the next reset. */
void *script_allocate(size_t bytes);

#endif
