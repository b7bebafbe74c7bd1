/* The header of a .npy file: a Python literal such as
 * {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), } */
#ifndef IO_NPY_HEADER_H
#define IO_NPY_HEADER_H

#include "io/formats.h"

typedef struct {
    tch_dtype dtype;
    bool is_big_endian, is_fortran_order;
    size_t rank;
    int64_t shape[FILE_MAX_RANK];
} npy_header;

bool npy_header_parse(input *in, const char *text, npy_header *header);

/* Such as "f4", or NULL if NumPy has no such type. */
const char *npy_type_code(tch_dtype dtype);

#endif
