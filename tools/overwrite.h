/* Keeps a command from saving tensors over a file that holds more than they do. */
#ifndef TOOLS_OVERWRITE_H
#define TOOLS_OVERWRITE_H

#include "command.h"

/* Fails if the file is a model or a checkpoint of torchc's. It need not exist. */
void refuse_to_overwrite_model(tch_scope *s, const char *path);

/* Whether reading `input` may read `file`, by any path: it is that, or a file beside its shards. */
bool is_part_of_input(tch_scope *s, const char *file, const char *input);

#endif
