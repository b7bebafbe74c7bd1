/* The file formats of single tensors. A reader gets the file after its first four bytes. */
#ifndef IO_FORMATS_H
#define IO_FORMATS_H

#include "io/input.h"

enum {
    MAGIC_BYTES = 4,
    FILE_MAX_RANK = 64
};

bool idx_recognizes(const uint8_t magic[MAGIC_BYTES]);
tch_tensor *idx_read(input *in, const uint8_t magic[MAGIC_BYTES]);

bool npy_recognizes(const uint8_t magic[MAGIC_BYTES]);
tch_tensor *npy_read(input *in);
void npy_write(tch_scope *local, tch_tensor *t, const char *path);

#endif
