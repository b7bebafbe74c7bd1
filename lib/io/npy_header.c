#include "io/npy_header.h"

#include <errno.h>
#include <stdio.h>

static const char *const type_codes[] = {
    [TCH_BOOL] = "b1",      [TCH_INT8] = "i1",        [TCH_INT16] = "i2",   [TCH_INT32] = "i4",
    [TCH_INT64] = "i8",     [TCH_UINT8] = "u1",       [TCH_UINT16] = "u2",  [TCH_UINT32] = "u4",
    [TCH_UINT64] = "u8",    [TCH_FLOAT16] = "f2",     [TCH_FLOAT32] = "f4", [TCH_FLOAT64] = "f8",
    [TCH_COMPLEX64] = "c8", [TCH_COMPLEX128] = "c16",
};

const char *npy_type_code(tch_dtype dtype)
{
    return (size_t)dtype < COUNT_OF(type_codes) ? type_codes[dtype] : NULL;
}

static void skip_blanks(const char **at)
{
    *at += strspn(*at, " \t\r\n");
}

static bool take(const char **at, const char *token)
{
    skip_blanks(at);
    bool found = strncmp(*at, token, strlen(token)) == 0;
    *at += found ? strlen(token) : 0;
    return found;
}

static bool take_string(const char **at, char string[NPY_MAX_STRING])
{
    if (!take(at, "'") && !take(at, "\""))
        return false;
    const char *end = strchr(*at, (*at)[-1]);
    if (end == NULL || end - *at >= NPY_MAX_STRING)
        return false;
    *(char *)mempcpy(string, *at, (size_t)(end - *at)) = '\0';
    *at = end + 1;
    return true;
}

void npy_header_set_type(npy_header *header, const char *descr)
{
    const char *code = descr + (strspn(descr, "<>|=") > 0);
    snprintf(header->code, sizeof header->code, "%s", code);
    header->is_big_endian = descr[0] == '>' || (descr[0] != '<' && HOST_IS_BIG_ENDIAN);
    header->dtype = TCH_DTYPE_DEFAULT;
    for (size_t dtype = 0; dtype < COUNT_OF(type_codes); dtype++) {
        if (type_codes[dtype] != NULL && strcmp(code, type_codes[dtype]) == 0)
            header->dtype = (tch_dtype)dtype;
    }
}

static bool take_descr(const char **at, npy_header *header)
{
    char descr[NPY_MAX_STRING];
    if (take(at, "["))
        strcpy(header->code, NPY_RECORDS);
    else if (take_string(at, descr))
        npy_header_set_type(header, descr);
    return header->code[0] != '\0' && strcmp(header->code, NPY_RECORDS) != 0;
}

static bool take_shape(archive *a, const char **at, npy_header *header)
{
    header->rank = 0;
    if (!take(at, "("))
        return false;
    while (!take(at, ")")) {
        if (**at < '0' || **at > '9' ||
            !archive_require(a, header->rank < FILE_MAX_RANK, "has over %d dimensions, the limit",
                             FILE_MAX_RANK))
            return false;
        char *end = NULL;
        errno = 0;
        header->shape[header->rank++] = strtoll(*at, &end, 10);
        *at = end;
        take(at, "L"); /* Python 2 wrote 3L */
        if (errno != 0 || (!take(at, ",") && **at != ')'))
            return false;
    }
    return true;
}

/* The entry's bit among the three, or 0 if it is not valid. */
static unsigned take_entry(archive *a, const char **at, npy_header *header)
{
    char key[NPY_MAX_STRING];
    if (!take_string(at, key) || !take(at, ":"))
        return 0;
    if (strcmp(key, "descr") == 0)
        return take_descr(at, header) ? 1 : 0;
    if (strcmp(key, "shape") == 0)
        return take_shape(a, at, header) ? 2 : 0;
    header->is_fortran_order = take(at, "True");
    return strcmp(key, "fortran_order") == 0 && (header->is_fortran_order || take(at, "False")) ? 4
                                                                                                : 0;
}

static bool take_dict(archive *a, const char **at, npy_header *header)
{
    unsigned seen = 0;
    if (!take(at, "{"))
        return false;
    while (!take(at, "}")) {
        unsigned entry = take_entry(a, at, header);
        if (entry == 0 || (seen & entry) != 0 || (!take(at, ",") && **at != '}'))
            return false;
        seen |= entry;
    }
    skip_blanks(at);
    return seen == (1 | 2 | 4) && **at == '\0';
}

bool npy_header_parse(archive *a, const char *text, npy_header *header)
{
    *header = (npy_header){0};
    const char *at = text;
    /* The rest of a header for records is of no use. */
    return archive_require(a, take_dict(a, &at, header) || strcmp(header->code, NPY_RECORDS) == 0,
                           "is damaged: its .npy header makes no sense at character %td",
                           at - text);
}

stored_tensor npy_header_tensor(const npy_header *header, storage *elements,
                                int64_t strides[FILE_MAX_RANK])
{
    stored_tensor t = {.promise = {.dtype = header->dtype, .shape = {header->shape, header->rank}},
                       .layout = TCH_LAYOUT_STRIDED,
                       .storage = elements,
                       .strides = TCH_ABSENT(tch_ints)};
    /* As in NumPy, the first index then runs fastest, and nothing is rearranged. */
    if (header->is_fortran_order && elements != NULL) {
        for (size_t i = 0; i < header->rank; i++)
            strides[i] = i > 0 ? strides[i - 1] * max_int(header->shape[i - 1], 1) : 1;
        t.strides = (tch_ints){strides, header->rank};
    }
    return t;
}
