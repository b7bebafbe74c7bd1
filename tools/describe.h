/* What `torchc inspect` finds, as the JSON that doc/models.md and doc/formats.md describe. */
#ifndef TOOLS_DESCRIBE_H
#define TOOLS_DESCRIBE_H

#include <jansson.h>
#include <torchc/torchc.h>

/* Each is incomplete if the scope has failed. */
json_t *describe_model(tch_scope *s, tch_model *m, const char *format);
json_t *describe_state(tch_scope *s, const tch_state *state, const char *format);

#endif
