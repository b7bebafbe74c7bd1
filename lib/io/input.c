#include "io/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file/output.h"
#include "scope/text.h"

enum {
    BUFFER_BYTES = 64 << 10,
    MAX_DEFLATE_RATIO = 1032
};

bool input_open(tch_scope *local, const char *path, input *in)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return file_fail(local, "open", path);
    struct stat status;
    bool has_size = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    *in = (input){local, path, gzdopen(descriptor, "rb"), has_size ? status.st_size : -1};
    if (!scope_check_memory(local, in->file)) {
        close(descriptor);
        return false;
    }
    gzbuffer(in->file, BUFFER_BYTES);
    return true;
}

void input_close(input *in)
{
    gzclose(in->file);
}

size_t input_read_some(input *in, void *data, size_t bytes)
{
    size_t got = gzfread(data, 1, bytes, in->file);
    int error = Z_OK;
    gzerror(in->file, &error);
    if (error == Z_ERRNO)
        file_fail(in->scope, "read", in->path);
    else if (scope_require(in->scope, error != Z_MEM_ERROR, TCH_ERR_MEMORY, "out of memory"))
        (void)input_require(in, error == Z_OK, "is %s",
                            error == Z_BUF_ERROR ? "cut short in its gzip data"
                                                 : "damaged: its gzip data is not valid");
    return got;
}

bool input_read(input *in, void *data, size_t bytes)
{
    size_t got = input_read_some(in, data, bytes);
    return scope_ok(in->scope) &&
           input_require(in, got == bytes, "is cut short: %zu more bytes were expected",
                         bytes - got);
}

#define SWAP_EACH(bits, data, bytes)                    \
    for (size_t i = 0; i < (bytes) / ((bits) / 8); i++) \
    ((uint##bits##_t *)(data))[i] = __builtin_bswap##bits(((uint##bits##_t *)(data))[i])

static void swap_bytes(void *data, size_t bytes, tch_dtype dtype)
{
    size_t size = dtype_part_size(dtype);
    if (size == 2)
        SWAP_EACH(16, data, bytes);
    else if (size == 4)
        SWAP_EACH(32, data, bytes);
    else if (size == 8)
        SWAP_EACH(64, data, bytes);
}

/* Checked before allocating, so that a small file cannot ask for much memory. */
static bool check_could_hold(input *in, tch_ints shape, tch_dtype dtype, size_t *bytes)
{
    {
        SCOPE_LOCAL(trial, in->scope);
        if (!tensor_bytes_for(trial, shape, dtype, bytes))
            *bytes = SIZE_MAX;
        tch_scope_clear_error(trial);
    }
    size_t least_size = *bytes / (gzdirect(in->file) ? 1 : MAX_DEFLATE_RATIO);
    return input_require(
        in, *bytes != SIZE_MAX && (in->file_size < 0 || least_size <= (size_t)in->file_size),
        "is cut short or damaged: its %" PRId64 " bytes cannot hold a %s tensor of shape %s",
        in->file_size, tch_dtype_name(dtype), text_of_ints(in->scope, shape));
}

tch_tensor *input_read_elements(input *in, tch_ints shape, tch_dtype dtype, bool is_big_endian)
{
    size_t bytes = 0;
    void *data = NULL;
    char extra = 0;
    tch_tensor *t = check_could_hold(in, shape, dtype, &bytes)
                        ? tensor_allocate(in->scope, shape, dtype, &data)
                        : NULL;
    /* Reading on to the end also makes zlib check the checksum. */
    if (t == NULL || (bytes > 0 && !input_read(in, data, bytes)) ||
        !input_require(in, input_read_some(in, &extra, 1) == 0,
                       "goes on after its tensor of shape %s", text_of_ints(in->scope, shape)))
        return NULL;
    if (is_big_endian != HOST_IS_BIG_ENDIAN)
        swap_bytes(data, bytes, dtype);
    if (dtype == TCH_BOOL)
        tensor_normalize_bools(data, bytes);
    return t;
}
