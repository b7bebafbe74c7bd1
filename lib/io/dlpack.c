/* DLPack. Its structs are spelled out here, since libtorch 1.13's dlpack.h predates half of them.
 */
#include <torchc/dlpack.h>

#include "backend/tensor.h"
#include "io/geometry.h"
#include "scope/text.h"
#include "tensor/tensor.h"

enum {
    MAJOR_VERSION = 1,
    MINOR_VERSION = 1,
    FLAG_READ_ONLY = 1,
    DEVICE_CPU = 1,
    DEVICE_CUDA = 2,
    DEVICE_PINNED = 3
};

typedef struct {
    uint8_t code, bits;
    uint16_t lanes;
} dl_type;

typedef struct {
    void *data;
    int32_t device_type, device_index;
    int32_t rank;
    dl_type type;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} dl_tensor;

struct DLManagedTensor {
    dl_tensor tensor;
    void *context;
    void (*deleter)(struct DLManagedTensor *self);
};

struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    dl_tensor tensor;
};

static const dl_type types[] = {
    [TCH_INT8] = {0, 8, 1},
    [TCH_INT16] = {0, 16, 1},
    [TCH_INT32] = {0, 32, 1},
    [TCH_INT64] = {0, 64, 1},
    [TCH_UINT8] = {1, 8, 1},
    [TCH_UINT16] = {1, 16, 1},
    [TCH_UINT32] = {1, 32, 1},
    [TCH_UINT64] = {1, 64, 1},
    [TCH_FLOAT16] = {2, 16, 1},
    [TCH_FLOAT32] = {2, 32, 1},
    [TCH_FLOAT64] = {2, 64, 1},
    [TCH_BFLOAT16] = {4, 16, 1},
    [TCH_COMPLEX32] = {5, 32, 1},
    [TCH_COMPLEX64] = {5, 64, 1},
    [TCH_COMPLEX128] = {5, 128, 1},
    [TCH_BOOL] = {6, 8, 1},
    [TCH_FLOAT8_E4M3FN] = {10, 8, 1},
    [TCH_FLOAT8_E4M3FNUZ] = {11, 8, 1},
    [TCH_FLOAT8_E5M2] = {12, 8, 1},
    [TCH_FLOAT8_E5M2FNUZ] = {13, 8, 1},
    [TCH_FLOAT8_E8M0FNU] = {14, 8, 1},
    [TCH_FLOAT4_E2M1FN_X2] = {17, 4, 2},
};

/* ---- Out ---- */

typedef struct {
    struct DLManagedTensorVersioned versioned;
    struct DLManagedTensor unversioned;
    bridge_tensor
        *view; /* its own, so that the memory stays if the user's tensor is given another */
    int64_t sizes[];
} loan;

static void end_loan(loan *lent)
{
    bridge_tensor_release(lent->view);
    free(lent);
}

static void delete_versioned(struct DLManagedTensorVersioned *self)
{
    end_loan(self->context);
}

static void delete_unversioned(struct DLManagedTensor *self)
{
    end_loan(self->context);
}

static bool check_lendable(tch_scope *s, tch_tensor *t, bridge_tensor_info *info,
                           bridge_storage_info *storage)
{
    return tensor_describe(s, t, "t", info) &&
           scope_require(s, info->layout == TCH_LAYOUT_STRIDED, TCH_ERR_TYPE,
                         "DLPack holds only strided tensors: use tch_to_dense") &&
           scope_require(s, (size_t)info->dtype < COUNT_OF(types) && types[info->dtype].lanes > 0,
                         TCH_ERR_TYPE, "DLPack has no type for %s", tch_dtype_name(info->dtype)) &&
           scope_require(s, info->device.type == BRIDGE_CPU || info->device.type == BRIDGE_CUDA,
                         TCH_ERR_ARGUMENT, "the tensor must be on the CPU or on CUDA") &&
           bridge_storage_describe(&s->context, t->impl, storage) &&
           scope_require(s, !storage->is_lazy, TCH_ERR_ARGUMENT,
                         "the tensor is a lazily conjugated or negated view: use tch_resolve_conj "
                         "or tch_resolve_neg");
}

static loan *lend(tch_scope *s, tch_tensor *t)
{
    bridge_tensor_info info;
    bridge_storage_info storage;
    if (!check_lendable(s, t, &info, &storage) || !bridge_tensor_share(&s->context, t->impl))
        return NULL;
    size_t rank = info.shape.count;
    loan *lent = malloc(sizeof *lent + 2 * rank * sizeof *lent->sizes);
    if (!scope_check_memory(s, lent))
        return NULL;
    for (size_t i = 0; i < rank; i++) {
        lent->sizes[i] = info.shape.data[i];
        lent->sizes[rank + i] = info.strides.data[i];
    }
    bool is_cuda = info.device.type == BRIDGE_CUDA;
    dl_tensor described = {storage.first,
                           is_cuda ? DEVICE_CUDA : DEVICE_CPU,
                           is_cuda ? info.device.index : 0,
                           (int32_t)rank,
                           types[info.dtype],
                           lent->sizes,
                           lent->sizes + rank,
                           .byte_offset = 0};
    lent->versioned = (struct DLManagedTensorVersioned){MAJOR_VERSION, MINOR_VERSION, lent,
                                                        delete_versioned, .tensor = described};
    lent->unversioned = (struct DLManagedTensor){described, lent, delete_unversioned};
    lent->view = bridge_storage_view(
        &s->context, t->impl,
        &(bridge_view){info.dtype, storage.offset, info.shape, .strides = info.strides});
    if (lent->view != NULL)
        return lent;
    free(lent);
    return NULL;
}

struct DLManagedTensorVersioned *tch_tensor_to_dlpack(tch_scope *s, tch_tensor *t)
{
    loan *lent = scope_enter(s) ? lend(s, t) : NULL;
    return lent != NULL ? &lent->versioned : NULL;
}

struct DLManagedTensor *tch_tensor_to_dlpack_unversioned(tch_scope *s, tch_tensor *t)
{
    loan *lent = scope_enter(s) ? lend(s, t) : NULL;
    return lent != NULL ? &lent->unversioned : NULL;
}

/* ---- In ---- */

static void release_versioned(void *managed)
{
    struct DLManagedTensorVersioned *self = managed;
    if (self != NULL && self->deleter != NULL)
        self->deleter(self);
}

static void release_unversioned(void *managed)
{
    struct DLManagedTensor *self = managed;
    if (self != NULL && self->deleter != NULL)
        self->deleter(self);
}

static bool find_dtype(tch_scope *s, dl_type type, tch_dtype *dtype)
{
    for (*dtype = 0; *dtype < COUNT_OF(types); ++*dtype) {
        if (type.lanes > 0 && memcmp(&types[*dtype], &type, sizeof type) == 0)
            return true;
    }
    return scope_fail(s, TCH_ERR_TYPE, "no dtype is DLPack's type %d with %d bits and %d lanes",
                      type.code, type.bits, type.lanes);
}

static bool find_device(tch_scope *s, const dl_tensor *given, bridge_device *device)
{
    bool is_cuda = given->device_type == DEVICE_CUDA && (uint32_t)given->device_index <= INT8_MAX;
    *device = is_cuda ? (bridge_device){BRIDGE_CUDA, (int8_t)given->device_index} : BRIDGE_HOST;
    return scope_require(
        s, is_cuda || given->device_type == DEVICE_CPU || given->device_type == DEVICE_PINNED,
        TCH_ERR_ARGUMENT, "DLPack's device %d:%d is neither the CPU nor CUDA", given->device_type,
        given->device_index);
}

/* Sets the view's shape and strides, and the size of the memory that it reaches over. */
static bool measure(tch_scope *local, const dl_tensor *given, bridge_view *view, size_t *bytes)
{
    if (!scope_require(local, given->rank >= 0, TCH_ERR_RANGE, "the rank is negative"))
        return false;
    view->shape = (tch_ints){given->shape, (size_t)given->rank};
    int64_t *strides = scope_reserve(local, view->shape.count, sizeof *strides);
    if (strides == NULL || !tensor_bytes_for(local, view->shape, view->dtype, bytes))
        return false;
    view->strides = geometry_row_major(view->shape, strides);
    /* A stride that is never used may be anything. */
    for (size_t i = 0; given->strides != NULL && *bytes > 0 && i < view->shape.count; i++)
        strides[i] = given->strides[i] >= 0 || given->shape[i] > 1 ? given->strides[i] : strides[i];
    int64_t span = 0;
    return scope_require(local,
                         geometry_span(view->shape, view->strides, &span) &&
                             geometry_bytes(TCH_INTS(span), tch_dtype_size(view->dtype), bytes),
                         TCH_ERR_RANGE, "a tensor cannot have the strides %s: copy the array first",
                         text_of_ints(local, view->strides));
}

/* Takes over `managed`, even on failure. */
static tch_tensor *borrow(tch_scope *s, const dl_tensor *given, bool is_read_only,
                          void (*release)(void *), void *managed)
{
    SCOPE_LOCAL(local, s);
    bridge_view view = {0};
    bridge_device device;
    size_t bytes = 0;
    char *data = given->data != NULL ? (char *)given->data + given->byte_offset : NULL;
    if (!find_dtype(local, given->type, &view.dtype) || !find_device(local, given, &device) ||
        !measure(local, given, &view, &bytes) ||
        (bytes > 0 && !scope_check_pointer(local, data, "data")) ||
        !scope_require(local, (uintptr_t)data % dtype_part_size(view.dtype) == 0, TCH_ERR_ARGUMENT,
                       "%s data must be aligned to %zu bytes", tch_dtype_name(view.dtype),
                       dtype_part_size(view.dtype))) {
        release(managed);
        return NULL;
    }
    tch_tensor *memory = tensor_adopt(
        local, bridge_storage_borrow(&local->context, data, bytes, device, release, managed));
    tch_tensor *t =
        memory != NULL && bridge_tensor_share(&local->context, memory->impl)
            ? tensor_adopt(local, bridge_storage_view(&local->context, memory->impl, &view))
            : NULL;
    return scope_share(s, is_read_only && t != NULL ? backend_clone(local, t) : t);
}

tch_tensor *tch_tensor_from_dlpack(tch_scope *s, struct DLManagedTensorVersioned *managed)
{
    if (scope_enter(s) && scope_check_pointer(s, managed, "managed") &&
        scope_require(s, managed->major == MAJOR_VERSION, TCH_ERR_FORMAT,
                      "the tensor is in version %" PRIu32 " of DLPack, and only %d is known",
                      managed->major, MAJOR_VERSION))
        return borrow(s, &managed->tensor, (managed->flags & FLAG_READ_ONLY) != 0,
                      release_versioned, managed);
    release_versioned(managed);
    return NULL;
}

tch_tensor *tch_tensor_from_dlpack_unversioned(tch_scope *s, struct DLManagedTensor *managed)
{
    if (scope_enter(s) && scope_check_pointer(s, managed, "managed"))
        return borrow(s, &managed->tensor, false, release_unversioned, managed);
    release_unversioned(managed);
    return NULL;
}
