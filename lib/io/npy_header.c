#include "io/npy_header.h"

#include <errno.h>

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

enum {
    MAX_STRING = 32
};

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

static bool take_string(const char **at, char string[MAX_STRING])
{
    if (!take(at, "'") && !take(at, "\""))
        return false;
    const char *end = strchr(*at, (*at)[-1]);
    if (end == NULL || end - *at >= MAX_STRING)
        return false;
    *(char *)mempcpy(string, *at, (size_t)(end - *at)) = '\0';
    *at = end + 1;
    return true;
}

static bool take_descr(input *in, const char **at, npy_header *header)
{
    char descr[MAX_STRING];
    if (!input_require(in, !take(at, "["), "holds records, which a tensor cannot") ||
        !take_string(at, descr))
        return false;
    size_t order_length = strspn(descr, "<>|=") > 0;
    header->is_big_endian = descr[0] == '>' || (descr[0] != '<' && HOST_IS_BIG_ENDIAN);
    for (size_t dtype = 0; dtype < COUNT_OF(type_codes); dtype++) {
        if (type_codes[dtype] != NULL && strcmp(descr + order_length, type_codes[dtype]) == 0)
            header->dtype = (tch_dtype)dtype;
    }
    return input_require(in, header->dtype != TCH_DTYPE_DEFAULT,
                         "holds NumPy's type '%s', which a tensor cannot", descr);
}

static bool take_shape(input *in, const char **at, npy_header *header)
{
    header->rank = 0;
    if (!take(at, "("))
        return false;
    while (!take(at, ")")) {
        if (**at < '0' || **at > '9' ||
            !input_require(in, header->rank < FILE_MAX_RANK, "has over %d dimensions, the limit",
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
static unsigned take_entry(input *in, const char **at, npy_header *header)
{
    char key[MAX_STRING];
    if (!take_string(at, key) || !take(at, ":"))
        return 0;
    if (strcmp(key, "descr") == 0)
        return take_descr(in, at, header) ? 1 : 0;
    if (strcmp(key, "shape") == 0)
        return take_shape(in, at, header) ? 2 : 0;
    header->is_fortran_order = take(at, "True");
    return strcmp(key, "fortran_order") == 0 && (header->is_fortran_order || take(at, "False")) ? 4
                                                                                                : 0;
}

static bool take_dict(input *in, const char **at, npy_header *header)
{
    unsigned seen = 0;
    if (!take(at, "{"))
        return false;
    while (!take(at, "}")) {
        unsigned entry = take_entry(in, at, header);
        if (entry == 0 || (seen & entry) != 0 || (!take(at, ",") && **at != '}'))
            return false;
        seen |= entry;
    }
    skip_blanks(at);
    return seen == (1 | 2 | 4) && **at == '\0';
}

bool npy_header_parse(input *in, const char *text, npy_header *header)
{
    *header = (npy_header){0};
    const char *at = text;
    return input_require(in, take_dict(in, &at, header),
                         "is damaged: its .npy header makes no sense at character %td", at - text);
}
