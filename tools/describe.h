/* What `torchc inspect` finds, as the JSON that doc/models.md and doc/formats.md describe. */
#ifndef TOOLS_DESCRIBE_H
#define TOOLS_DESCRIBE_H

#include <jansson.h>
#include <torchc/torchc.h>

/* Each is incomplete if the scope has failed. */
json_t *describe_model(tch_scope *s, const char *path, const char *format);
json_t *describe_state(tch_scope *s, const tch_state *state, const char *format);

/* Takes over `item`. jansson makes no item of text that is not UTF-8, and that is an error here. */
void append(tch_scope *s, json_t *array, json_t *item);

void add_tensor_facts(tch_scope *s, json_t *entry, tch_dtype dtype, tch_ints shape);
json_t *describe_names(tch_scope *s, tch_strings names);

#endif
