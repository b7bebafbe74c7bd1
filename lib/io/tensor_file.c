/* Chooses a format: by content when reading, and by the name's ending when writing. */
#include <torchc/io.h>

#include <strings.h>

#include "file/identify.h"
#include "io/formats.h"

static tch_tensor *read_any(input *in)
{
    uint8_t start[FILE_IDENTIFY_BYTES] = {0};
    size_t length = input_read_some(in, start, MAGIC_BYTES);
    if (length == MAGIC_BYTES && npy_recognizes(start))
        return npy_read(in);
    if (length == MAGIC_BYTES && idx_recognizes(start))
        return idx_read(in, start);
    length += input_read_some(in, start + length, sizeof start - length);
    (void)input_require(in, false, "is not a .npy or IDX file%s", file_identify(start, length));
    return NULL;
}

tch_tensor *tch_tensor_load(tch_scope *s, const char *path)
{
    if (!scope_enter(s) || !scope_check_pointer(s, path, "path"))
        return NULL;
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    input in;
    if (!input_open(local, path, &in))
        return NULL;
    tch_tensor *t = read_any(&in);
    input_close(&in);
    return scope_share(s, tch_tensor_to_device(local, t, NULL));
}

tch_status tch_tensor_save(tch_scope *s, tch_tensor *t, const char *path)
{
    if (!scope_enter(s) || !scope_check_pointer(s, path, "path"))
        return scope_outcome(s);
    const char *ending = strrchr(path, '.');
    if (scope_require(s, ending != NULL && strcasecmp(ending, ".npy") == 0, TCH_ERR_ARGUMENT,
                      "\"%s\" must end in .npy, which chooses the format", path)) {
        SCOPE_LOCAL(local, s);
        npy_write(local, t, path);
    }
    return s->status;
}
