#include "mpi/bucket.h"

#include "mpi/collectives.h"

enum {
    BROADCAST_BYTES = 16 << 20
};

static bool is_for(const bucket *b, const bucket *added)
{
    return b->dtype == added->dtype && strcmp(b->device, added->device) == 0;
}

/* Returns the count of buckets, and gives the number of each tensor's. */
static size_t assign(tch_scope *s, tch_tensors tensors, int64_t most_bytes, bucket *list,
                     size_t *numbers)
{
    size_t count = 0;
    for (size_t i = 0; i < tensors.count; i++) {
        tch_tensor *t = tensors.data[i];
        bucket added = {.dtype = tch_tensor_dtype(s, t), .device = tch_tensor_device(s, t)};
        int64_t length = tch_tensor_numel(s, t);
        if (tch_scope_status(s) != TCH_OK)
            return 0;
        size_t number = count;
        while (number > 0 && !is_for(&list[number - 1], &added))
            number--;
        if (number == 0 ||
            list[number - 1].length + length > most_bytes / (int64_t)tch_dtype_size(added.dtype)) {
            list[count] = added;
            number = ++count;
        }
        numbers[i] = number - 1;
        list[number - 1].count++;
        list[number - 1].length += length;
    }
    return count;
}

buckets buckets_of(const mpi_call *call, tch_tensors tensors, int64_t most_bytes)
{
    bucket *list = reserve(call->s, tensors.count, sizeof *list);
    size_t *numbers = reserve(call->s, tensors.count, sizeof *numbers);
    size_t *members = reserve(call->s, tensors.count, sizeof *members);
    size_t count = members != NULL ? assign(call->s, tensors, most_bytes, list, numbers) : 0;
    for (size_t i = 0; i < count; i++) {
        list[i].members = members;
        members += list[i].count;
        list[i].count = 0;
    }
    for (size_t i = 0; count > 0 && i < tensors.count; i++) {
        bucket *b = &list[numbers[i]];
        b->members[b->count++] = i;
    }
    return (buckets){list, count};
}

tch_tensor *bucket_pack(tch_scope *s, const bucket *b, tch_tensor *const *tensors)
{
    tch_tensor **vectors = reserve(s, b->count, sizeof(tch_tensor *));
    for (size_t i = 0; vectors != NULL && i < b->count; i++)
        vectors[i] = tch_reshape(s, tensors[b->members[i]], TCH_INTS(-1));
    return tch_cat(s, (tch_tensors){vectors, b->count});
}

tch_tensor *bucket_unpack(tch_scope *s, tch_tensor *packed, int64_t *offset, tch_tensor *like)
{
    int64_t length = tch_tensor_numel(s, like);
    *offset += length;
    return tch_view(s, tch_narrow(s, packed, 0, *offset - length, length),
                    tch_tensor_shape(s, like));
}

static void broadcast_bucket(const mpi_call *outer, const bucket *b, tch_tensors tensors, int root)
{
    MPI_STEP(call, outer);
    bool is_root = call->c->rank == root;
    tch_tensor *packed =
        broadcast(call, is_root ? bucket_pack(call->s, b, tensors.data) : NULL, root, b->device);
    if (is_root || packed == NULL)
        return;
    if (tch_tensor_numel(call->s, packed) != b->length ||
        tch_tensor_dtype(call->s, packed) != b->dtype)
        call_fail_everywhere(call, TCH_ERR_ARGUMENT,
                             "the buffers of ranks %d and %d differ in size or dtype", root,
                             call->c->rank);
    int64_t offset = 0;
    for (size_t i = 0; i < b->count; i++) {
        tch_tensor *t = tensors.data[b->members[i]];
        tch_copy_(call->s, t, bucket_unpack(call->s, packed, &offset, t));
    }
}

void broadcast_into(const mpi_call *call, tch_tensors tensors, int root)
{
    buckets list = buckets_of(call, tensors, BROADCAST_BYTES);
    for (size_t i = 0; i < list.count && call_ok(call); i++)
        broadcast_bucket(call, &list.data[i], tensors, root);
}
