/* Laying out the state dict, or the constants, of a file for torch.export.load. */
#ifndef TORCHFILE_EXPORTED_WRITE_H
#define TORCHFILE_EXPORTED_WRITE_H

#include <jansson.h>

#include "file/zip_writer.h"
#include "tensor/state.h"

/* The members that hold them, for zip_write with writer_elements. */
typedef struct {
    zip_item *members;
    size_t member_count;
    json_t *entries; /* by name, for the index; the caller's to release, even after failing */
} exported_layout;

/* Names each member `prefix` and a number. `folder` goes before that in the archive. */
bool exported_tensors_lay_out(tch_scope *s, const tch_state *state, const char *folder,
                              const char *prefix, exported_layout *layout);

#endif
