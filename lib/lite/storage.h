/* The tensors of libtorchc-lite: strided views of counted blocks of the CPU's memory. */
#ifndef LITE_STORAGE_H
#define LITE_STORAGE_H

#include "tensor/tensor.h"

enum {
    LITE_MAX_RANK = 64
};

typedef struct {
    _Atomic size_t references;
    _Atomic uint64_t writes; /* of those that the engine reports */
    char *data;
    size_t bytes;
    void (*release)(void *owner); /* NULL if the memory is from the library's heap */
    void *owner;
} lite_storage;

/* Nothing in it but the count ever changes. */
struct bridge_tensor {
    _Atomic size_t references;
    lite_storage *storage;
    tch_dtype dtype;
    int64_t offset, count;
    size_t rank;
    int64_t sizes[]; /* the shape, and then the strides */
};

static inline tch_ints lite_shape(const bridge_tensor *t)
{
    return (tch_ints){t->sizes, t->rank};
}

static inline tch_ints lite_strides(const bridge_tensor *t)
{
    return (tch_ints){t->sizes + t->rank, t->rank};
}

/* NULL if the storage has no memory. */
static inline char *lite_first(const bridge_tensor *t)
{
    char *data = t->storage->data;
    return data != NULL ? data + (size_t)t->offset * tch_dtype_size(t->dtype) : NULL;
}

#endif
