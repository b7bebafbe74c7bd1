/* The objects that a checkpoint lists. */
#ifndef CHECKPOINT_PARTS_H
#define CHECKPOINT_PARTS_H

#include "runtime/archive.h"

typedef struct {
    char *name;
    void *handle;
} named_part;

/* The gradients of the parts' parameters, and which of them a scaler has unscaled. */
void visit_gradients(const archive *a, const named_part *parts, size_t count);

#endif
