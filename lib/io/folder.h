/* Finds the weights in a model's folder, by the names that Hugging Face's libraries give them. */
#ifndef IO_FOLDER_H
#define IO_FOLDER_H

#include "scope/scope.h"

typedef struct {
    const char *prefix; /* of its tensors' names: "", or for a part of a pipeline such as "unet." */
    const char *path;
} weights_file;

typedef struct {
    weights_file *files; /* in the scope */
    size_t count;        /* at least 1, unless finding them failed */
    bool is_pipeline;    /* of diffusers, with a folder for each of its models */
} weights_files;

/* A path that is no folder stands for itself. */
weights_files weights_at(tch_scope *s, const char *path);

#endif
