/* Making views of libtorch's tensors without its dispatcher. */
#ifndef RUNTIME_PLAIN_VIEW_H
#define RUNTIME_PLAIN_VIEW_H

#include "base/view.h"
#include "bridge/shortcut.h"
#include "tensor/tensor.h"

/* Reads where a tensor lies. False unless C may make views of it. */
static inline bool plain_view_read(const tch_scope *s, bridge_tensor *tensor, view *v)
{
    bridge_placement placement;
    if (!bridge_plain_placement(&s->context, tensor, &placement) ||
        placement.shape.count > VIEW_MAX_RANK || bridge_is_watched())
        return false;
    v->rank = (int)placement.shape.count;
    v->offset = placement.offset;
    for (int d = 0; d < v->rank; d++) {
        v->shape[d] = placement.shape.data[d];
        v->strides[d] = placement.strides[d];
    }
    return true;
}

/* NULL after failing. A piece is one of the several results of an operator such as split. */
static inline bridge_tensor *plain_view_make(tch_scope *s, bridge_tensor *tensor, const view *v,
                                             bool is_piece)
{
    return bridge_plain_view(&s->context, tensor,
                             &(bridge_placement){view_shape(v), v->strides, v->offset}, is_piece);
}

#endif
