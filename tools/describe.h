/* What `torchc inspect` finds, as the JSON that doc/models.md describes. */
#ifndef TOOLS_DESCRIBE_H
#define TOOLS_DESCRIBE_H

#include <jansson.h>
#include <torchc/torchc.h>

/* Incomplete if the scope has failed. */
json_t *describe_model(tch_scope *s, tch_model *m);

#endif
