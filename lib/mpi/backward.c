/* A backward pass whose gradients are averaged, bucket by bucket, while it still runs. */
#include "mpi/bucket.h"
#include "mpi/exchange.h"
#include "mpi/nccl.h"
#include "mpi/network.h"
#include "mpi/replica.h"
#include "mpi/runtime.h"

/* What a rank knows of a parameter. All ranks then go by the greatest. */
typedef enum {
    UNUSED,
    USED,
    CHANGED_AFTER_SENDING /* by a backward pass inside this one */
} usage;

/* The numbers of transfers. 0 is left for calls that hooks make. */
enum {
    USAGES_TRANSFER = 1,
    FIRST_BUCKET_TRANSFER
};

typedef struct {
    size_t bucket;
    bool is_ready;
} slot;

struct averaging {
    const mpi_call *call;
    tch_tensors parameters;
    slot *slots;
    uint8_t *usages;
    tch_tensor **gradients;

    buckets buckets;
    size_t *ready_counts;
    transfer **transfers;
    size_t started, advanced; /* buckets, which go in the same order on every rank */

    double *weights;
    bool uses_nccl;
    bool has_examples;

    /* A hook runs just before its gradient is stored. The next on that thread runs after. */
    bool has_latest;
    size_t latest;
    pthread_t latest_thread;
};

static tch_tensor *own_gradient(averaging *a, size_t parameter)
{
    tch_scope *s = a->call->s;
    tch_tensor *p = a->parameters.data[parameter];
    tch_tensor *grad = a->has_examples ? tch_tensor_grad(s, p) : tch_tensor_none();
    if (grad == tch_tensor_none())
        return tch_zeros_like(s, p);
    a->usages[parameter] = USED;
    if (tch_tensor_layout(s, grad) == TCH_LAYOUT_STRIDED)
        return grad;
    /* libtorch loses a lone value whose stride is 0. The product has ordinary strides. */
    return tch_to_dense(s, tch_mul_scalar(s, grad, TCH_INT(1)));
}

/* The result goes into new memory: the rest of the pass may be reading a gradient's. */
static void start_bucket(averaging *a, size_t number)
{
    const bucket *b = &a->buckets.data[number];
    for (size_t i = 0; i < b->count; i++)
        a->gradients[b->members[i]] = own_gradient(a, b->members[i]);
    transfer_order order = {
        ALL_REDUCE,
        .reduction = TCH_MPI_SUM,
        .weights = a->weights,
        .starts = transfer_split(a->call, b->length, 1, -1),
        .dtype = b->dtype,
        .shape = {&b->length, 1},
        .device = b->device,
        .uses_nccl = a->uses_nccl,
        .number = FIRST_BUCKET_TRANSFER + number,
    };
    a->transfers[number] = transfer_start(a->call, &order,
                                          b->count > 1 ? bucket_pack(a->call->s, b, a->gradients)
                                                       : a->gradients[b->members[0]]);
}

static void mark_ready(averaging *a, size_t parameter)
{
    slot *p = &a->slots[parameter];
    a->ready_counts[p->bucket] += !p->is_ready;
    p->is_ready = true;
}

bool averaging_note(averaging *a, size_t parameter)
{
    if (a->has_latest && pthread_equal(a->latest_thread, pthread_self()))
        mark_ready(a, a->latest);
    a->has_latest = true;
    a->latest = parameter;
    a->latest_thread = pthread_self();
    slot *p = &a->slots[parameter];
    a->ready_counts[p->bucket] -= p->is_ready;
    p->is_ready = false;
    if (p->bucket < a->started)
        a->usages[parameter] = CHANGED_AFTER_SENDING;
    if (runtime_obstacle() != NULL)
        return true;
    while (a->started < a->buckets.count &&
           a->ready_counts[a->started] == a->buckets.data[a->started].count)
        start_bucket(a, a->started++);
    while (a->advanced < a->started && transfer_advance(a->call, a->transfers[a->advanced]))
        a->advanced++;
    return call_ok(a->call);
}

static uint64_t mix(uint64_t hash, int64_t fact)
{
    return ((hash ^ hash >> 32) + (uint64_t)fact + 1) * GOLDEN_RATIO;
}

/* A hash of which parameters are trained, and of how they and the buffers are to be sent. */
static uint64_t fingerprint(tch_scope *s, const replica_state *r, buckets list, tch_tensors buffers)
{
    uint64_t hash = buffers.count;
    tch_tensors all = network_parameters(s, r->network);
    for (size_t i = 0; i < all.count; i++)
        hash = mix(mix(hash, tch_tensor_numel(s, all.data[i])),
                   tch_tensor_requires_grad(s, all.data[i]));
    for (size_t i = 0; i < list.count; i++)
        hash = mix(mix(hash, list.data[i].length), list.data[i].dtype);
    return hash;
}

static bool lay_out(averaging *a, const replica_state *r)
{
    tch_scope *s = a->call->s;
    size_t count = r->trained.count;
    a->parameters = r->trained;
    a->buckets = buckets_of(a->call, r->trained, r->options.bucket_bytes);
    a->slots = reserve(s, count, sizeof(slot));
    a->usages = reserve(s, count, 1);
    a->gradients = reserve(s, count, sizeof(tch_tensor *));
    a->ready_counts = reserve(s, a->buckets.count, sizeof(size_t));
    a->transfers = reserve(s, a->buckets.count, sizeof(transfer *));
    a->weights = reserve(s, (size_t)r->c->size, sizeof(double));
    for (size_t number = 0; a->weights != NULL && number < a->buckets.count; number++) {
        const bucket *b = &a->buckets.data[number];
        for (size_t i = 0; i < b->count; i++)
            a->slots[b->members[i]].bucket = number;
    }
    return a->weights != NULL &&
           call_require(a->call, a->buckets.count <= MOST_TRANSFERS - FIRST_BUCKET_TRANSFER,
                        TCH_ERR_RANGE, "%zu buckets are too many: raise 'bucket_bytes'",
                        a->buckets.count);
}

/* The one device of all buckets, or NULL. */
static const char *common_device(buckets list)
{
    for (size_t i = 1; i < list.count; i++) {
        if (strcmp(list.data[i].device, list.data[0].device) != 0)
            return NULL;
    }
    return list.count > 0 ? list.data[0].device : NULL;
}

/* Meets the other ranks, and returns the count of all examples. */
static int64_t agree(averaging *a, int64_t examples, uint64_t layout)
{
    const mpi_call *call = a->call;
    const char *device = common_device(a->buckets);
    intent ours = intent_new("%s", call->function);
    ours.examples = examples;
    ours.fingerprint = layout;
    ours.can_use_nccl = device != NULL && nccl_serves(call->c, device);
    const intent *all = meet_all(call, &ours);
    int64_t total = 0;
    for (int rank = 0; all != NULL && rank < call->c->size; rank++) {
        if (all[rank].fingerprint != all[0].fingerprint)
            call_fail_everywhere(call, TCH_ERR_ARGUMENT,
                                 "ranks 0 and %d differ in their parameters, in which of them are "
                                 "frozen, or in the options of their replicas",
                                 rank);
        if (__builtin_add_overflow(total, all[rank].examples, &total))
            call_fail_everywhere(call, TCH_ERR_RANGE, "there are 2^63 examples or more");
    }
    if (all == NULL || !call_ok(call) || total == 0)
        return 0;
    for (int rank = 0; rank < call->c->size; rank++)
        a->weights[rank] = (double)all[rank].examples / (double)total;
    a->uses_nccl = nccl_agree(call, all, device);
    return total;
}

static void run_backward(averaging *a, replica_state *r, tch_tensor *loss)
{
    /* The hooks use the call's scope meanwhile. */
    TCH_SCOPE(s, a->call->s);
    r->averaging = r->c->size > 1 ? a : NULL;
    tch_backward(s, loss);
    r->averaging = NULL;
}

static void store_bucket(const averaging *a, const bucket *b, tch_tensor *packed,
                         const uint8_t *usages)
{
    TCH_SCOPE(s, a->call->s);
    int64_t offset = 0;
    for (size_t i = 0; i < b->count; i++) {
        tch_tensor *p = a->parameters.data[b->members[i]];
        tch_tensor *grad = bucket_unpack(s, packed, &offset, p);
        /* Optimizers are fastest, and some only right, if it lies as the parameter does. */
        if (!tch_is_contiguous(s, p))
            grad = tch_copy_(s, tch_empty_like(s, p), grad);
        tch_tensor_set_grad(
            s, p, usages[b->members[i]] != UNUSED ? tch_detach(s, grad) : tch_tensor_none());
    }
}

static bool has_changed(const bucket *b, const uint8_t *usages)
{
    for (size_t i = 0; i < b->count; i++) {
        if (usages[b->members[i]] == CHANGED_AFTER_SENDING)
            return true;
    }
    return false;
}

/* Sends each rank a byte for each parameter. `*all` then receives a row from each. */
static exchange *start_swapping_usages(const averaging *a, const uint8_t **all)
{
    const communicator *c = a->call->c;
    size_t count = a->parameters.count;
    tch_pointer *memory = tch_pointer_malloc(a->call->s, (size_t)c->size * count + 1);
    exchange *x = exchange_new(a->call, TAG_FIRST_TRANSFER + USAGES_TRANSFER);
    if (x == NULL)
        return NULL;
    region rows = {memory, tch_pointer_data(memory), (size_t)c->size * count};
    region own = region_part(rows, (size_t)c->rank * count, count);
    memcpy(own.data, a->usages, count);
    for (int rank = 0; rank < c->size; rank++) {
        if (rank == c->rank)
            continue;
        exchange_receive(a->call, x, rank, region_part(rows, (size_t)rank * count, count));
        exchange_send(a->call, x, rank, own);
    }
    *all = (const uint8_t *)rows.data;
    return x;
}

/* NULL after failing. */
static const uint8_t *greatest_usages(const averaging *a, exchange *x, const uint8_t *all)
{
    size_t count = a->parameters.count;
    uint8_t *greatest =
        x != NULL && exchange_wait(a->call, x, false) ? reserve(a->call->s, count, 1) : NULL;
    for (int rank = 0; greatest != NULL && rank < a->call->c->size; rank++) {
        for (size_t i = 0; i < count; i++, all++)
            greatest[i] = *all > greatest[i] ? *all : greatest[i];
    }
    return greatest;
}

static void finish(averaging *a)
{
    const mpi_call *call = a->call;
    while (a->started < a->buckets.count)
        start_bucket(a, a->started++);
    const uint8_t *all = NULL;
    exchange *swapping = start_swapping_usages(a, &all);
    while (a->advanced < a->started)
        transfer_start_rest(call, a->transfers[a->advanced++]);
    const uint8_t *usages = greatest_usages(a, swapping, all);
    for (size_t number = 0; number < a->buckets.count && call_ok(call); number++) {
        const bucket *b = &a->buckets.data[number];
        tch_tensor *packed = transfer_finish(call, a->transfers[number]);
        if (has_changed(b, usages)) {
            start_bucket(a, number);
            packed = transfer_finish(call, a->transfers[number]);
        }
        store_bucket(a, b, packed, usages);
    }
}

static int first_with_examples(const averaging *a)
{
    int rank = 0;
    while (a->weights[rank] == 0)
        rank++;
    return rank;
}

int64_t tch_mpi_backward(tch_scope *s, tch_mpi_replica *replica, tch_tensor *loss, int64_t examples)
{
    replica_state *r = tch_handle_context(replica, REPLICA_KIND);
    MPI_CALL(call, s, r != NULL ? r->c : NULL);
    averaging a = {call, .has_examples = examples > 0};
    if (!call_check_handle(call, replica, REPLICA_KIND, "replica") || r == NULL ||
        !call_check_handle(call, loss, "tensor", "loss") ||
        !call_require(call, examples >= 0, TCH_ERR_RANGE,
                      "'examples' must be at least 0, not %" PRId64, examples) ||
        !call_require(call, r->c->calls == 1, TCH_ERR_ARGUMENT,
                      "it cannot be called from a hook of another such call") ||
        !replica_watch(call, r) || !lay_out(&a, r))
        return 0;
    tch_scope_set_inference(call->s, false);
    tch_tensors buffers =
        r->options.sync_buffers ? network_buffers(call->s, r->network) : TCH_EMPTY(tch_tensors);
    int64_t total = agree(&a, examples, fingerprint(call->s, r, a.buckets, buffers));
    if (total > 0 && examples > 0 && loss != tch_tensor_none())
        run_backward(&a, r, loss);
    if (total > 0 && r->c->size > 1) {
        finish(&a);
        broadcast_into(call, buffers, first_with_examples(&a));
    }
    return call_ok(call) ? total : 0;
}
