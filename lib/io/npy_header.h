/* The header of a .npy file: a Python literal such as
 * {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), } */
#ifndef IO_NPY_HEADER_H
#define IO_NPY_HEADER_H

#include "io/archive.h"

enum {
    NPY_MAX_STRING = 32
};

#define NPY_MAGIC "\x93NUMPY"
#define NPY_RECORDS "record"

typedef struct {
    char code[NPY_MAX_STRING]; /* such as "f4", or NPY_RECORDS */
    tch_dtype dtype;           /* TCH_DTYPE_DEFAULT if no tensor has that type */
    bool is_big_endian, is_fortran_order;
    size_t rank;
    int64_t shape[FILE_MAX_RANK];
} npy_header;

bool npy_header_parse(archive *a, const char *text, npy_header *header);

/* From a text such as "<f4". */
void npy_header_set_type(npy_header *header, const char *descr);

/* The tensor to give archive_describe. `elements` is NULL after a failure; otherwise the shape has
 * been checked. */
stored_tensor npy_header_tensor(const npy_header *header, storage *elements,
                                int64_t strides[FILE_MAX_RANK]);

/* NumPy's code for a dtype, such as "f4", or NULL if it has no such type. */
const char *npy_type_code(tch_dtype dtype);

#endif
