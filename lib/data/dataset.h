/* The dataset handle. */
#ifndef DATA_DATASET_H
#define DATA_DATASET_H

#include <torchc/data.h>

#include "tensor/tensor.h"

struct tch_dataset {
    handle_header header;
    int64_t size;
    size_t column_count;
    tch_tensor *columns[];
};

/* The indices are in range. */
tch_tensors dataset_gather(tch_scope *s, const tch_dataset *d, tch_ints indices);

#endif
