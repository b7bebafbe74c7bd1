/* safetensors: the length of a JSON header, the header, and the tensors' bytes with no gaps. */
#ifndef IO_SAFETENSORS_H
#define IO_SAFETENSORS_H

#include <jansson.h>

#include "io/formats.h"

enum {
    SAFETENSORS_LENGTH_BYTES = 8,
    MAX_JSON_BYTES = 100 * 1000 * 1000 /* the limit of the format's own reader */
};

#define SAFETENSORS_METADATA "__metadata__"

/* The format's code for a dtype, such as "F32", or NULL if it has no such type. */
const char *safetensors_type_code(tch_dtype dtype);

/* A JSON object for the caller to release, or NULL after failing. A number from Python that jansson
 * would refuse, such as NaN, becomes a string. */
json_t *json_read(archive *a, const void *text, size_t bytes, const char *what,
                  bool is_from_python);

/* Adds the strings and numbers of a JSON object, which may be NULL, to the state's metadata. */
bool json_add_metadata(archive *a, json_t *object);

#endif
