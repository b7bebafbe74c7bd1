#include "lite/storage.h"

#include "io/geometry.h"
#include "memory/heap.h"
#include "scope/text.h"

static void storage_release(lite_storage *storage)
{
    if (storage == NULL || atomic_fetch_sub(&storage->references, 1) != 1)
        return;
    if (storage->release != NULL)
        storage->release(storage->owner);
    else if (storage->data != NULL)
        heap_free(storage->data);
    free(storage);
}

/* Takes over the memory, even on failure. */
static lite_storage *storage_new(tch_scope *s, void *data, size_t bytes, void (*release)(void *),
                                 void *owner)
{
    lite_storage *storage = malloc(sizeof *storage);
    if (scope_check_memory(s, storage))
        *storage = (lite_storage){1, 0, data, bytes, release, owner};
    else if (release != NULL)
        release(owner);
    else if (data != NULL)
        heap_free(data);
    return storage;
}

static bool check_shape(tch_scope *s, tch_ints shape, tch_dtype dtype, size_t *bytes)
{
    return tensor_bytes_for(s, shape, dtype, bytes) &&
           scope_require(s, shape.count <= LITE_MAX_RANK, TCH_ERR_RANGE,
                         "a tensor has %zu dimensions, and the limit is %d", shape.count,
                         LITE_MAX_RANK);
}

/* Every tensor is made here, so none reaches outside its storage. */
static bool check_inside(tch_scope *s, const bridge_tensor *t)
{
    int64_t span = 0, room = (int64_t)(t->storage->bytes / tch_dtype_size(t->dtype));
    return scope_require(s,
                         geometry_span(lite_shape(t), lite_strides(t), &span) && t->offset >= 0 &&
                             t->offset <= room && span <= room - t->offset,
                         TCH_ERR_RANGE, "a view of shape %s reaches outside its tensor",
                         text_of_ints(s, lite_shape(t)));
}

/* Takes over a reference to the storage, which may be NULL after failing. Absent strides are those
 * of row-major order. */
static bridge_tensor *tensor_over(tch_scope *s, lite_storage *storage, const bridge_view *view)
{
    size_t rank = view->shape.count, bytes = 0;
    bool is_valid = storage != NULL && check_shape(s, view->shape, view->dtype, &bytes);
    bridge_tensor *t = is_valid ? malloc(sizeof *t + 2 * rank * sizeof *t->sizes) : NULL;
    if (!is_valid || !scope_check_memory(s, t)) {
        storage_release(storage);
        return NULL;
    }
    *t = (bridge_tensor){
        1, storage, view->dtype, bytes > 0 ? view->offset : 0, geometry_count(view->shape), rank};
    geometry_row_major(view->shape, t->sizes + rank);
    for (size_t d = 0; d < rank; d++) {
        t->sizes[d] = view->shape.data[d];
        if (view->strides.count == rank)
            t->sizes[rank + d] = view->strides.data[d];
    }
    if (check_inside(s, t))
        return t;
    bridge_tensor_release(t);
    return NULL;
}

bridge_tensor *bridge_tensor_retain(bridge_tensor *tensor)
{
    if (tensor != NULL)
        atomic_fetch_add_explicit(&tensor->references, 1, memory_order_relaxed);
    return tensor;
}

void bridge_tensor_release(bridge_tensor *tensor)
{
    if (tensor == NULL || atomic_fetch_sub(&tensor->references, 1) != 1)
        return;
    storage_release(tensor->storage);
    free(tensor);
}

bool bridge_tensor_describe(bridge_context *context, bridge_tensor *tensor,
                            bridge_tensor_info *info)
{
    (void)context;
    tch_ints shape = lite_shape(tensor), strides = lite_strides(tensor);
    bool is_plain = tensor->count == 0 || geometry_is_row_major(shape, strides);
    *info = (bridge_tensor_info){tensor->dtype,
                                 TCH_LAYOUT_STRIDED,
                                 BRIDGE_HOST,
                                 shape,
                                 strides,
                                 tensor->count,
                                 .data = is_plain ? lite_first(tensor) : NULL};
    return true;
}

bridge_tensor *bridge_tensor_empty(bridge_context *context, tch_ints shape, tch_dtype dtype,
                                   void **data)
{
    tch_scope *s = scope_of(context);
    size_t bytes = 0;
    if (!check_shape(s, shape, dtype, &bytes))
        return NULL;
    char reason[256];
    void *memory = bytes > 0 ? heap_allocate(bytes, reason, sizeof reason) : NULL;
    if (!scope_require(s, bytes == 0 || memory != NULL, TCH_ERR_MEMORY, "%s", reason))
        return NULL;
    bridge_tensor *t =
        tensor_over(s, storage_new(s, memory, bytes, NULL, NULL),
                    &(bridge_view){dtype, 0, shape, .strides = TCH_ABSENT(tch_ints)});
    *data = t != NULL ? memory : NULL;
    return t;
}

bridge_tensor *bridge_tensor_borrow(bridge_context *context, void *data, tch_dtype dtype,
                                    tch_ints shape, tch_ints strides, void (*release)(void *),
                                    void *owner)
{
    tch_scope *s = scope_of(context);
    int64_t span = geometry_count(shape);
    if (strides.count != SIZE_MAX)
        geometry_span(shape, strides, &span);
    return tensor_over(s,
                       storage_new(s, data, (size_t)span * tch_dtype_size(dtype), release, owner),
                       &(bridge_view){dtype, 0, shape, .strides = strides});
}

bridge_tensor *bridge_storage_borrow(bridge_context *context, void *data, size_t bytes,
                                     bridge_device device, void (*release)(void *), void *owner)
{
    if (scope_require(scope_of(context), device.type == BRIDGE_CPU, TCH_ERR_UNSUPPORTED,
                      "libtorchc-lite has tensors only on the CPU"))
        return bridge_tensor_borrow(context, data, TCH_UINT8, TCH_INTS((int64_t)bytes),
                                    TCH_ABSENT(tch_ints), release, owner);
    release(owner);
    return NULL;
}

bridge_tensor *bridge_storage_view(bridge_context *context, bridge_tensor *tensor,
                                   const bridge_view *view)
{
    tch_scope *s = scope_of(context);
    if (!scope_require(s, view->quantizer == NULL && !view->is_conjugated && !view->is_negated,
                       TCH_ERR_UNSUPPORTED,
                       "libtorchc-lite has no tensors that are lazily conjugated or negated, or of "
                       "a quantized dtype: use libtorchc"))
        return NULL;
    atomic_fetch_add_explicit(&tensor->storage->references, 1, memory_order_relaxed);
    return tensor_over(s, tensor->storage, view);
}

bool bridge_storage_describe(bridge_context *context, bridge_tensor *tensor,
                             bridge_storage_info *info)
{
    (void)context;
    const lite_storage *storage = tensor->storage;
    *info = (bridge_storage_info){storage,        storage->data,      storage->bytes,
                                  tensor->offset, lite_first(tensor), false};
    return true;
}

bool bridge_tensor_mark_written(bridge_context *context, bridge_tensor *tensor)
{
    (void)context;
    atomic_fetch_add_explicit(&tensor->storage->writes, 1, memory_order_relaxed);
    return true;
}

bool bridge_tensor_is_alone(bridge_tensor *tensor)
{
    return tensor->references == 1 && tensor->storage->references == 1 &&
           tensor->storage->release == NULL;
}

/* A storage never moves, and a user cannot reach the weights that a plan packs. */
bool bridge_tensor_share(bridge_context *context, bridge_tensor *tensor)
{
    (void)context, (void)tensor;
    return true;
}

bool bridge_tensor_pin(bridge_context *context, bridge_tensor *tensor)
{
    return bridge_tensor_share(context, tensor);
}
