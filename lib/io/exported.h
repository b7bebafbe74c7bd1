/* The tensors in a file from torch.export.save. */
#ifndef IO_EXPORTED_H
#define IO_EXPORTED_H

#include <jansson.h>

#include "file/zip_writer.h"
#include "graph/package.h"
#include "io/archive.h"

/* Adds the state dict, or the constants, to the archive's state. Its zip must be open. */
bool exported_tensors_read(archive *a, const exported_tensors *tensors);

/* The members that hold one of those two, for zip_write with writer_elements. */
typedef struct {
    zip_item *members;
    size_t member_count;
    json_t *entries; /* by name, for the index; the caller's to release, even after failing */
} exported_layout;

/* Names each member `prefix` and a number. `folder` goes before that in the archive. */
bool exported_tensors_lay_out(tch_scope *s, const tch_state *state, const char *folder,
                              const char *prefix, exported_layout *layout);

#endif
