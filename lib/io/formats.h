/* Each format's reader, which fills an archive's state, and its writer. */
#ifndef IO_FORMATS_H
#define IO_FORMATS_H

#include "file/output.h"
#include "io/input.h"

/* ---- Reading ---- */

enum {
    MAGIC_BYTES = 4
};

/* These two get the input after its first four bytes. */
bool idx_recognizes(const uint8_t magic[MAGIC_BYTES]);
bool idx_read(input *in, const uint8_t magic[MAGIC_BYTES]);
bool npy_recognizes(const uint8_t magic[MAGIC_BYTES]);
bool npy_read(input *in, const char *name);

bool safetensors_read(archive *a);

bool torch_legacy_read(archive *a);

/* The readers of zip formats need the archive's zip to be open. */
bool npz_read(archive *a);
bool torch_zip_read(archive *a, const char *folder);
bool torchscript_read(archive *a, const char *folder);

/* `open_shard` opens a file in any other format. */
bool index_recognizes(const file_source *from);
bool index_read(archive *a, const char *path,
                tch_state *(*open_shard)(tch_scope *local, const char *path, file_access access));

/* ---- Writing ---- */

/* Each gets a state whose tensors are loaded and have data, and whose text is UTF-8. */
void npy_write(output *out, const tch_state *state);
void npz_write(output *out, const tch_state *state);
void safetensors_write(output *out, const tch_state *state);

/* Whether the name is UTF-8, and the tensor has data and a rank within the limit. */
bool writer_check_tensor(tch_scope *s, const char *name, tch_tensor *t);

/* Checks a tensor for a format that holds only ordinary ones, and only of the types that it has
 * codes for. */
bool writer_describe(tch_scope *s, const char *format, const char *(*code_of)(tch_dtype),
                     const tch_state *state, size_t position, bridge_tensor_info *info);

/* Checks metadata for a format that keeps it among the tensors. Fails if a tensor has the same
 * name. */
bool writer_takes_metadata(tch_scope *s, const tch_state *state, size_t position);

static inline size_t writer_bytes(const bridge_tensor_info *info)
{
    return (size_t)info->numel * tch_dtype_size(info->dtype);
}

/* A tensor's elements in row-major order: where they lie, or a copy in the scope. */
const void *writer_elements(tch_scope *temporary, void *tensor);

#endif
