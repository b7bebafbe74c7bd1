/* Finds the weights in a model's folder, by the names that Hugging Face's libraries give them. */
#ifndef IO_FOLDER_H
#define IO_FOLDER_H

#include "scope/scope.h"

typedef struct {
    const char *prefix; /* of its tensors' names, such as "unet." */
    const char *path;
} pipeline_part;

/* One file, or else the parts of a pipeline of diffusers, which has a folder for each of its
 * models. It is all zeros after failing. */
typedef struct {
    const char *file;
    pipeline_part *parts; /* in the scope */
    size_t part_count;
} weights_files;

/* A path that is no folder stands for itself. */
weights_files weights_at(tch_scope *s, const char *path);

#endif
