/* The copies that the engine leaves to libtorch, which takes any layout and device. */
#include <torchc/ops.h>

#include "backend/tensor.h"

tch_tensor *backend_clone(tch_scope *s, tch_tensor *t)
{
    return tch_clone_with(s, t, TCH_FORMAT_CONTIGUOUS);
}

void backend_copy(tch_scope *s, tch_tensor *to, tch_tensor *from)
{
    tch_copy_(s, to, from);
}
