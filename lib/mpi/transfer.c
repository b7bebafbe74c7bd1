#include "mpi/transfer.h"

#include "mpi/exchange.h"
#include "mpi/nccl.h"
#include "mpi/reduce.h"

struct transfer {
    transfer_order order;
    tch_tensor *result;
    nccl_work *on_gpu; /* in place of all below */
    exchange *messages;
    region source, destination, scratch;
    piece *pieces;
    bool is_in_second_round;
};

int64_t *transfer_split(const mpi_call *call, int64_t rows, int64_t row_length, int idle)
{
    int size = call->c->size;
    int64_t workers = max_int(size - (idle >= 0), 1);
    int64_t *starts = reserve(call->s, (size_t)size + 1, sizeof *starts);
    for (int rank = 0, worker = 0; starts != NULL && rank < size; rank++) {
        int64_t share =
            rank != idle || size == 1 ? rows / workers + (worker++ < rows % workers) : 0;
        starts[rank + 1] = starts[rank] + share * row_length;
    }
    return starts;
}

tch_tensor *flatten_plainly(tch_scope *s, tch_tensor *t)
{
    t = tch_resolve_neg(s, tch_resolve_conj(s, tch_detach(s, t)));
    tch_dtype dtype = tch_tensor_dtype(s, t);
    /* libtorch cannot copy some of its one-byte types. */
    if (tch_dtype_size(dtype) == 1 && !tch_is_contiguous(s, t))
        t = tch_view_dtype(s, tch_contiguous(s, tch_view_dtype(s, t, TCH_UINT8)), dtype);
    return tch_view(s, tch_contiguous(s, t), TCH_INTS(tch_tensor_numel(s, t)));
}

/* The memory of a tensor on the CPU, which `s` owns until the region's owner is dropped. */
static region region_of(tch_scope *s, tch_tensor *t)
{
    tch_pointer *p = tch_pointer_from_tensor(s, t);
    size_t bytes = (size_t)tch_tensor_numel(s, t) * tch_dtype_size(tch_tensor_dtype(s, t));
    return (region){p, tch_pointer_data(p), bytes};
}

static tch_tensor *allocate(tch_scope *s, tch_ints shape, tch_dtype dtype, const char *device)
{
    return tch_empty_with(s, shape, dtype, TCH_LAYOUT_DEFAULT, device, TCH_NONE,
                          TCH_FORMAT_DEFAULT);
}

static region part_of(const transfer *t, region whole, int rank)
{
    const int64_t *starts = t->order.starts;
    size_t size = tch_dtype_size(t->order.dtype);
    return region_part(whole, (size_t)starts[rank] * size,
                       (size_t)(starts[rank + 1] - starts[rank]) * size);
}

static void copy(region to, region from)
{
    if (from.bytes > 0)
        memcpy(to.data, from.data, from.bytes);
}

/* Each rank starts with its neighbour, so that they do not all turn to one. */
static int other_rank(const communicator *c, int turn)
{
    return (c->rank + turn) % c->size;
}

/* The first piece arrives where the result belongs, and this rank's own comes last. */
static void start_reducing(const mpi_call *call, transfer *t)
{
    const communicator *c = call->c;
    region own = part_of(t, t->source, c->rank);
    region result =
        t->order.kind == ALL_REDUCE ? part_of(t, t->destination, c->rank) : t->destination;
    t->pieces = reserve(call->s, (size_t)c->size, sizeof(piece));
    if (c->size > 2) {
        TCH_SCOPE(s, call->s);
        t->scratch =
            region_of(s, allocate(s, TCH_INTS(c->size - 2, (int64_t)own.bytes), TCH_UINT8, "cpu"));
        tch_keep(call->s, t->scratch.owner);
    }
    for (int turn = 1; turn <= c->size && call_ok(call); turn++) {
        int rank = other_rank(c, turn);
        region place = turn == 1 ? result
                       : turn < c->size
                           ? region_part(t->scratch, (size_t)(turn - 2) * own.bytes, own.bytes)
                           : own;
        t->pieces[turn - 1] =
            (piece){place.data, t->order.weights != NULL ? t->order.weights[rank] : 1};
        if (rank != c->rank) {
            exchange_receive(call, t->messages, rank, place);
            exchange_send(call, t->messages, rank, part_of(t, t->source, rank));
        } else if (c->size == 1) {
            copy(result, own);
        }
    }
}

static void start_first_round(const mpi_call *call, transfer *t)
{
    const communicator *c = call->c;
    int rank = t->order.rank;
    switch (t->order.kind) {
    case ALL_REDUCE:
    case REDUCE_SCATTER:
        start_reducing(call, t);
        break;
    case ALL_GATHER:
        copy(part_of(t, t->destination, c->rank), t->source);
        break;
    case BROADCAST:
        if (rank != c->rank)
            exchange_receive(call, t->messages, rank, part_of(t, t->destination, c->rank));
        for (int turn = 1; rank == c->rank && turn < c->size; turn++)
            exchange_send(call, t->messages, other_rank(c, turn),
                          part_of(t, t->source, other_rank(c, turn)));
        copy(t->destination, t->source);
        break;
    case SEND:
        exchange_send(call, t->messages, rank, t->source);
        break;
    case RECEIVE:
        exchange_receive(call, t->messages, rank, t->destination);
        break;
    }
}

static void start_second_round(const mpi_call *call, transfer *t)
{
    const communicator *c = call->c;
    const transfer_order *order = &t->order;
    t->is_in_second_round = true;
    if (t->pieces != NULL)
        reduce(call, order->reduction, order->dtype,
               order->starts[c->rank + 1] - order->starts[c->rank], t->pieces);
    if (t->scratch.owner != NULL)
        tch_drop(call->s, t->scratch.owner);
    int root = order->kind == BROADCAST ? order->rank : -1;
    if (order->kind != ALL_REDUCE && order->kind != ALL_GATHER && (root < 0 || root == c->rank))
        return;
    for (int turn = 1; turn < c->size; turn++) {
        int rank = other_rank(c, turn);
        if (rank == root)
            continue;
        exchange_receive(call, t->messages, rank, part_of(t, t->destination, rank));
        exchange_send(call, t->messages, rank, part_of(t, t->destination, c->rank));
    }
}

transfer *transfer_start(const mpi_call *call, const transfer_order *order, tch_tensor *source)
{
    tch_scope *s = call->s;
    transfer *t = reserve(s, 1, sizeof *t);
    if (t == NULL)
        return NULL;
    t->order = *order;
    source = source != NULL ? flatten_plainly(s, source) : NULL;
    if (order->uses_nccl && nccl_can_do(order)) {
        t->result = allocate(s, order->shape, order->dtype, order->device);
        t->on_gpu = call_ok(call) ? nccl_start(call, &t->order, source, t->result) : NULL;
        return call_ok(call) ? t : NULL;
    }
    if (source != NULL)
        t->source = region_of(s, tch_tensor_to_device(s, source, "cpu"));
    t->result = allocate(s, order->shape, order->dtype, "cpu");
    t->destination = region_of(s, t->result);
    /* Between two ranks, messages of one tag keep their order, and so do the rounds. */
    t->messages = exchange_new(call, TAG_FIRST_TRANSFER + (int)order->number);
    if (call_ok(call))
        start_first_round(call, t);
    return call_ok(call) ? t : NULL;
}

bool transfer_advance(const mpi_call *call, transfer *t)
{
    if (!call_ok(call) || t->on_gpu != NULL)
        return call_ok(call);
    if (exchange_poll(call, t->messages) && !t->is_in_second_round)
        start_second_round(call, t);
    return t->is_in_second_round;
}

void transfer_start_rest(const mpi_call *call, transfer *t)
{
    if (call_ok(call) && t->on_gpu == NULL && !t->is_in_second_round &&
        exchange_wait(call, t->messages, false))
        start_second_round(call, t);
}

tch_tensor *transfer_finish(const mpi_call *call, transfer *t)
{
    transfer_start_rest(call, t);
    if (!call_ok(call) ||
        !(t->on_gpu != NULL ? nccl_wait(call, t->on_gpu) : exchange_wait(call, t->messages, false)))
        return NULL;
    return tch_tensor_to_device(call->s, t->result, t->order.device);
}
