/* The calls by which a pickle asks torch._utils to rebuild a tensor, as descriptions. */
#include "base/dtypes.h"
#include "io/geometry.h"
#include "io/torch_file.h"

enum {
    MAX_WRAPPERS = 8,
    WORK_PER_TENSOR = sizeof(stored_tensor),
    SMALL_PART = 1 << 16
};

/* Every function that takes a storage starts with these. */
enum {
    ARGUMENT_STORAGE,
    ARGUMENT_OFFSET,
    ARGUMENT_SHAPE,
    ARGUMENT_STRIDES,
    ARGUMENT_QUANTIZER = 4,
    ARGUMENT_AFTER_HOOKS = 6
};

typedef struct {
    const char *function;
    const pickle_node *arguments;
} call;

typedef struct {
    stored_tensor tensor;
    int64_t shape[FILE_MAX_RANK], strides[FILE_MAX_RANK];
} draft;

/* Each fills the draft. False, failed or not, if the arguments make no sense. */
typedef bool (*rebuilder)(torch_reader *r, const pickle_node *arguments, draft *d);

static const stored_tensor *describe_part(torch_reader *r, const pickle_node *node);

const char *torch_layout_name(tch_layout layout)
{
    static const char *const names[] = {
        [TCH_LAYOUT_SPARSE_COO] = "torch.sparse_coo", [TCH_LAYOUT_SPARSE_CSR] = "torch.sparse_csr",
        [TCH_LAYOUT_SPARSE_CSC] = "torch.sparse_csc", [TCH_LAYOUT_SPARSE_BSR] = "torch.sparse_bsr",
        [TCH_LAYOUT_SPARSE_BSC] = "torch.sparse_bsc",
    };
    return (size_t)layout < COUNT_OF(names) ? names[layout] : NULL;
}

static tch_dtype dtype_named(const pickle_node *node)
{
#define ROW(ours, python_name, their_name, size, family) [ours] = "torch." python_name,
    static const char *const names[] = {[TCH_DTYPE_DEFAULT] = "", DTYPES(ROW)};
#undef ROW
    size_t dtype = COUNT_OF(names) - 1;
    while (dtype > 0 && !node_spells(node, names[dtype]))
        dtype--;
    return (tch_dtype)dtype;
}

static bool read_shape(torch_reader *r, const pickle_node *node, draft *d)
{
    d->tensor.promise.shape.data = d->shape;
    return archive_require(r->file, !node_is_sequence(node) || node->count <= FILE_MAX_RANK,
                           "has a tensor of over %d dimensions, the limit", FILE_MAX_RANK) &&
           node_ints(node, d->shape, FILE_MAX_RANK, &d->tensor.promise.shape.count);
}

static bool rebuild_strided(torch_reader *r, const pickle_node *arguments, draft *d)
{
    stored_tensor *t = &d->tensor;
    const pickle_node *offset = node_item(arguments, ARGUMENT_OFFSET);
    t->strides.data = d->strides;
    return torch_view_storage(r, node_item(arguments, ARGUMENT_STORAGE), t) &&
           node_is(offset, NODE_INT) &&
           !__builtin_add_overflow(t->offset, offset->integer, &t->offset) &&
           read_shape(r, node_item(arguments, ARGUMENT_SHAPE), d) &&
           node_ints(node_item(arguments, ARGUMENT_STRIDES), d->strides, FILE_MAX_RANK,
                     &t->strides.count);
}

static bool read_flags(torch_reader *r, pickle_node *flags, stored_tensor *t)
{
    if (!torch_spend(r, node_dict(flags) != NULL ? node_dict(flags)->count : 0))
        return false;
    t->is_conjugated = node_is_true(node_lookup(flags, "conj"));
    t->is_negated = node_is_true(node_lookup(flags, "neg"));
    return dtype_family_of(t->promise.dtype) != DTYPE_QUANTIZED &&
           (!t->is_conjugated || dtype_family_of(t->promise.dtype) == DTYPE_COMPLEX);
}

static bool rebuild_typed(torch_reader *r, const pickle_node *arguments, draft *d)
{
    return rebuild_strided(r, arguments, d) &&
           read_flags(r, node_item(arguments, ARGUMENT_AFTER_HOOKS), &d->tensor);
}

static bool rebuild_untyped(torch_reader *r, const pickle_node *arguments, draft *d)
{
    const pickle_node *named = node_item(arguments, ARGUMENT_AFTER_HOOKS);
    tch_dtype dtype = dtype_named(named);
    if (!rebuild_strided(r, arguments, d) ||
        !archive_require(r->file, dtype != TCH_DTYPE_DEFAULT, "has a tensor of unknown dtype %s",
                         file_quote(r->file->scope, node_name(named))))
        return false;
    d->tensor.promise.dtype = dtype;
    return read_flags(r, node_item(arguments, ARGUMENT_AFTER_HOOKS + 1), &d->tensor);
}

static bool has_one_for_each(const stored_tensor *part, int64_t channels)
{
    return part != NULL && part->promise.shape.count == 1 &&
           part->promise.shape.data[0] == channels;
}

static bool rebuild_quantized(torch_reader *r, const pickle_node *arguments, draft *d)
{
    stored_tensor *t = &d->tensor;
    const pickle_node *given = node_item(arguments, ARGUMENT_QUANTIZER);
    const pickle_node *scale = node_item(given, 1);
    const pickle_node *zero_point = node_item(given, 2);
    const pickle_node *axis = node_item(given, 3);
    t->quantizer = arena_take(r->file->scope, &r->file->memory, sizeof *t->quantizer);
    if (t->quantizer == NULL || !rebuild_strided(r, arguments, d) ||
        dtype_family_of(t->promise.dtype) != DTYPE_QUANTIZED)
        return false;
    if (node_is(scale, NODE_FLOAT) && node_is(zero_point, NODE_INT)) {
        *t->quantizer = (bridge_quantizer){.scale = scale->real, .zero_point = zero_point->integer};
        return true;
    }
    if (!node_is(axis, NODE_INT) || (uint64_t)axis->integer >= t->promise.shape.count)
        return false;
    t->quantizer->axis = axis->integer;
    t->parts[0] = describe_part(r, scale);
    t->parts[1] = describe_part(r, zero_point);
    return has_one_for_each(t->parts[0], d->shape[axis->integer]) &&
           has_one_for_each(t->parts[1], d->shape[axis->integer]);
}

static bool rebuild_sparse(torch_reader *r, const pickle_node *arguments, draft *d)
{
    stored_tensor *t = &d->tensor;
    const pickle_node *layout = node_argument(node_item(arguments, 0), 0);
    const pickle_node *data = node_item(arguments, 1);
    t->layout = TCH_LAYOUT_SPARSE_COO;
    while (torch_layout_name(t->layout) != NULL &&
           !node_spells(layout, torch_layout_name(t->layout)))
        t->layout++;
    size_t count = t->layout == TCH_LAYOUT_SPARSE_COO ? 2 : 3;
    for (size_t i = 0; i < count; i++) {
        t->parts[i] = describe_part(r, node_item(data, i));
        if (t->parts[i] == NULL)
            return false;
    }
    t->promise.dtype = t->parts[count - 1]->promise.dtype;
    t->is_coalesced = node_is_true(node_item(data, count + 1));
    return torch_layout_name(t->layout) != NULL && read_shape(r, node_item(data, count), d);
}

/* A bare storage is a vector. */
static bool rebuild_storage(torch_reader *r, const pickle_node *node, draft *d)
{
    stored_tensor *t = &d->tensor;
    if (!torch_view_storage(r, node, t))
        return false;
    t->promise.shape = (tch_ints){d->shape, 1};
    d->shape[0] = (int64_t)(t->storage->bytes / tch_dtype_size(t->promise.dtype));
    t->strides = TCH_ABSENT(tch_ints);
    return dtype_family_of(t->promise.dtype) != DTYPE_QUANTIZED;
}

static call call_of(const pickle_node *object)
{
    return (call){node_is(object, NODE_OBJECT) ? node_name(object) : "",
                  node_part(object, PART_ARGUMENTS)};
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Looks through parameters, subclasses of Tensor, and the tensors of devices such as XLA. */
static call unwrap(const pickle_node *node)
{
    call inner = call_of(node);
    for (int i = 0; i < MAX_WRAPPERS; i++) {
        if (starts_with(inner.function, "torch._tensor._rebuild_from_type") ||
            starts_with(inner.function, "torch.tensor._rebuild_from_type"))
            inner = (call){node_name(node_item(inner.arguments, 0)), node_item(inner.arguments, 2)};
        else if (starts_with(inner.function, "torch._utils._rebuild_parameter") ||
                 strcmp(inner.function, "torch.nn.parameter.Parameter") == 0 ||
                 strcmp(inner.function, "torch._utils._rebuild_device_tensor_from_cpu_tensor") == 0)
            inner = call_of(node_item(inner.arguments, 0));
        else
            break;
    }
    return inner;
}

static rebuilder rebuilder_for(const char *function)
{
    static const struct {
        const char *function;
        rebuilder rebuild;
    } known[] = {
        {"torch._utils._rebuild_tensor_v2", rebuild_typed},
        {"torch._utils._rebuild_tensor", rebuild_typed},
        {"torch._utils._rebuild_tensor_v3", rebuild_untyped},
        {"torch._utils._rebuild_qtensor", rebuild_quantized},
        {"torch._utils._rebuild_sparse_tensor", rebuild_sparse},
        {"torch._utils._rebuild_sparse_csr_tensor", rebuild_sparse},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(function, known[i].function) == 0)
            return known[i].rebuild;
    }
    return NULL;
}

static const stored_tensor *describe(torch_reader *r, const char *name, rebuilder rebuild,
                                     const pickle_node *arguments)
{
    draft d;
    d.tensor = (stored_tensor){.layout = TCH_LAYOUT_STRIDED};
    return archive_require(r->file, rebuild(r, arguments, &d),
                           "is damaged: its description of the tensor %s makes no sense",
                           file_quote(r->file->scope, name)) &&
                   torch_spend(r,
                               WORK_PER_TENSOR + 2 * sizeof(int64_t) * d.tensor.promise.shape.count)
               ? archive_describe(r->file, name, d.tensor)
               : NULL;
}

/* A part is copied on loading, so it may not be a large view of a small storage. */
static const stored_tensor *describe_part(torch_reader *r, const pickle_node *node)
{
    call inner = unwrap(node);
    rebuilder rebuild = rebuilder_for(inner.function);
    const stored_tensor *part = rebuild == rebuild_typed || rebuild == rebuild_untyped
                                    ? describe(r, r->name, rebuild, inner.arguments)
                                    : NULL;
    return part != NULL &&
                   geometry_count(part->promise.shape) <= SMALL_PART + (int64_t)part->storage->bytes
               ? part
               : NULL;
}

bool torch_add_tensor(torch_reader *r, pickle_node *node)
{
    const char *name = r->depth > 1 ? r->name : LONE_TENSOR_NAME;
    call inner = unwrap(node);
    rebuilder rebuild = rebuilder_for(inner.function);
    if (rebuild != NULL)
        archive_add_tensor(r->file, name, describe(r, name, rebuild, inner.arguments));
    else if (torch_view_storage(r, node, &(stored_tensor){0}))
        archive_add_tensor(r->file, name, describe(r, name, rebuild_storage, node));
    else if (strcmp(inner.function, "torch._utils._rebuild_meta_tensor_no_storage") == 0)
        archive_skip(r->file, name, "a meta tensor, which has no data");
    else
        return false;
    return true;
}
