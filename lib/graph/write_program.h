/* A program's JSON, brought up to date for saving. */
#ifndef GRAPH_WRITE_PROGRAM_H
#define GRAPH_WRITE_PROGRAM_H

#include "graph/program.h"

/* The JSON as it was read, but with these settings and on this device, for the caller to release.
 * NULL after failing. */
json_t *program_to_json(tch_scope *s, const program *p, const program_settings *settings,
                        const char *device);

/* The record in that JSON of a weight's dtype, sizes and strides, or NULL. */
json_t *program_weight_meta(const json_t *root, const program_weight *weight);

#endif
