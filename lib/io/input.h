/* Reads a file from start to end, through gzip if it is compressed. */
#ifndef IO_INPUT_H
#define IO_INPUT_H

#include <zlib.h>

#include "tensor/tensor.h"

typedef struct {
    tch_scope *scope;
    const char *path;
    gzFile file;
    int64_t file_size; /* -1 for a pipe */
} input;

/* If this succeeds, input_close must follow. */
bool input_open(tch_scope *local, const char *path, input *in);
void input_close(input *in);

/* Returns how many bytes there were. */
size_t input_read_some(input *in, void *data, size_t bytes);

/* Fails if there are fewer. */
bool input_read(input *in, void *data, size_t bytes);

/* Fails with TCH_ERR_FORMAT and a message that starts with the file's name. */
#define input_require(in, condition, format, ...)                                       \
    scope_require((in)->scope, condition, TCH_ERR_FORMAT, "\"%s\" " format, (in)->path, \
                  ##__VA_ARGS__)

/* Reads all that is left as a row-major tensor. */
tch_tensor *input_read_elements(input *in, tch_ints shape, tch_dtype dtype, bool is_big_endian);

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

#endif
