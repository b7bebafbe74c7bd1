#include "mpi/collectives.h"

#include "mpi/nccl.h"
#include "mpi/reduce.h"

static bool check_rank(const mpi_call *call, int rank, const char *name)
{
    return call_require(call, rank >= 0 && rank < call->c->size, TCH_ERR_RANGE,
                        "'%s' must be a rank from 0 to %d, not %d", name, call->c->size - 1, rank);
}

static bool check_other_rank(const mpi_call *call, int rank, const char *name)
{
    return check_rank(call, rank, name) &&
           call_require(call, rank != call->c->rank, TCH_ERR_ARGUMENT,
                        "'%s' is this rank itself, %d", name, rank);
}

static int64_t product_from(const intent *described, int64_t first_dim)
{
    int64_t product = 1;
    for (int64_t i = first_dim; i < described->dim; i++)
        product *= described->shape[i];
    return product;
}

/* A device's name with its index, which the name of a scope's device may lack. */
static const char *full_name(tch_scope *s, const char *device)
{
    return tch_tensor_device(s, tch_empty_with(s, TCH_INTS(0), TCH_UINT8, TCH_LAYOUT_DEFAULT,
                                               device, TCH_NONE, TCH_FORMAT_DEFAULT));
}

/* Meets all ranks, and notes in the order whether they use NCCL. */
static const intent *agree(const mpi_call *call, intent *ours, transfer_order *order)
{
    ours->can_use_nccl = call_ok(call) && nccl_serves(call->c, order->device);
    const intent *all = meet_all(call, ours);
    order->uses_nccl = all != NULL && nccl_agree(call, all, order->device);
    return call_ok(call) ? all : NULL;
}

static tch_tensor *carry_out(const mpi_call *call, const transfer_order *order, tch_tensor *source)
{
    return call_ok(call) ? transfer_finish(call, transfer_start(call, order, source)) : NULL;
}

static tch_tensor *hand_over(const mpi_call *call, tch_tensor *result)
{
    return call_ok(call) ? tch_detach(call->caller, result) : NULL;
}

tch_status tch_mpi_barrier(tch_scope *s, tch_mpi_comm *comm)
{
    MPI_CALL(call, s, communicator_of(comm));
    if (call_check_comm(call, comm))
        wait_for_all(call);
    return call_outcome(call);
}

tch_tensor *broadcast(const mpi_call *call, tch_tensor *t, int root, const char *device)
{
    bool is_root = root == call->c->rank;
    intent ours = intent_new("%s from rank %d", call->function, root);
    transfer_order order = {BROADCAST, root, .device = full_name(call->s, device)};
    const intent *all =
        !is_root || intent_describe(call, &ours, t) ? agree(call, &ours, &order) : NULL;
    if (all == NULL)
        return NULL;
    order.dtype = all[root].dtype;
    order.shape = intent_shape(&all[root]);
    order.starts = transfer_split(call, product_from(&all[root], 0), 1, root);
    return carry_out(call, &order, is_root ? t : NULL);
}

tch_tensor *tch_mpi_broadcast(tch_scope *s, tch_mpi_comm *comm, tch_tensor *t, int root)
{
    MPI_CALL(call, s, communicator_of(comm));
    if (!call_check_comm(call, comm) || !call_check_handle(call, t, "tensor", "t") ||
        !check_rank(call, root, "root"))
        return NULL;
    const char *device = t != tch_tensor_none() ? tch_tensor_device(call->s, t) : NULL;
    return hand_over(call, broadcast(call, t, root, device));
}

static tch_tensor *reduce_tensor(const mpi_call *call, transfer_kind kind, tch_tensor *t,
                                 tch_mpi_reduction reduction)
{
    intent ours = intent_new("%s for a %s", call->function, reduction_name(reduction));
    if (!intent_describe(call, &ours, t) || !reduction_check(call, reduction, ours.dtype) ||
        !call_require(call, kind == ALL_REDUCE || ours.dim > 0, TCH_ERR_RANGE,
                      "a single number has no rows to share out"))
        return NULL;
    transfer_order order = {kind, .reduction = reduction, .dtype = ours.dtype,
                            .shape = intent_shape(&ours), .device = tch_tensor_device(call->s, t)};
    const intent *all = agree(call, &ours, &order);
    if (all == NULL || !meeting_check_shapes(call, all, 0))
        return NULL;
    if (kind == ALL_REDUCE) {
        order.starts = transfer_split(call, product_from(&ours, 0), 1, -1);
    } else {
        int64_t rows = ours.shape[0];
        order.starts = transfer_split(call, rows, product_from(&ours, 1), -1);
        ours.shape[0] = rows / call->c->size + (call->c->rank < rows % call->c->size);
    }
    return hand_over(call, carry_out(call, &order, t));
}

tch_tensor *tch_mpi_all_reduce(tch_scope *s, tch_mpi_comm *comm, tch_tensor *t,
                               tch_mpi_reduction reduction)
{
    MPI_CALL(call, s, communicator_of(comm));
    return call_check_comm(call, comm) ? reduce_tensor(call, ALL_REDUCE, t, reduction) : NULL;
}

tch_tensor *tch_mpi_reduce_scatter(tch_scope *s, tch_mpi_comm *comm, tch_tensor *t,
                                   tch_mpi_reduction reduction)
{
    MPI_CALL(call, s, communicator_of(comm));
    return call_check_comm(call, comm) ? reduce_tensor(call, REDUCE_SCATTER, t, reduction) : NULL;
}

tch_tensor *tch_mpi_all_gather(tch_scope *s, tch_mpi_comm *comm, tch_tensor *t)
{
    MPI_CALL(call, s, communicator_of(comm));
    intent ours = intent_new("%s", call->function);
    if (!call_check_comm(call, comm) || !intent_describe(call, &ours, t))
        return NULL;
    if (ours.dim == 0)
        ours.shape[ours.dim++] = 1;
    int64_t *starts = reserve(call->s, (size_t)call->c->size + 1, sizeof *starts);
    transfer_order order = {ALL_GATHER, .starts = starts, .dtype = ours.dtype,
                            .shape = intent_shape(&ours), .device = tch_tensor_device(call->s, t)};
    const intent *all = agree(call, &ours, &order);
    if (all == NULL || !meeting_check_shapes(call, all, 1))
        return NULL;
    ours.shape[0] = 0;
    for (int rank = 0; rank < call->c->size; rank++) {
        if (__builtin_add_overflow(ours.shape[0], all[rank].shape[0], &ours.shape[0]) ||
            __builtin_add_overflow(starts[rank], product_from(&all[rank], 0), &starts[rank + 1]))
            call_fail(call, TCH_ERR_RANGE, "the result would be too large for a tensor");
    }
    return hand_over(call, carry_out(call, &order, t));
}

/* Connecting takes all ranks, so two use NCCL only if an earlier collective has. */
static const intent *agree_with(const mpi_call *call, intent *ours, const intent *expected,
                                transfer_order *order)
{
    const communicator *c = call->c;
    ours->can_use_nccl = call_ok(call) && c->nccl != NULL && nccl_serves(c, order->device);
    const intent *theirs = meet_one(call, order->rank, ours, expected);
    order->uses_nccl = theirs != NULL && ours->can_use_nccl && theirs->can_use_nccl;
    return theirs;
}

static intent sending_to(int rank)
{
    return intent_new("tch_mpi_send to rank %d", rank);
}

static intent receiving_from(int rank)
{
    return intent_new("tch_mpi_receive from rank %d", rank);
}

bool send_to(const mpi_call *call, tch_tensor *t, int to)
{
    intent ours = sending_to(to);
    intent expected = receiving_from(call->c->rank);
    if (!intent_describe(call, &ours, t))
        return false;
    transfer_order order = {SEND, to, .dtype = ours.dtype, .shape = TCH_INTS(0),
                            .device = tch_tensor_device(call->s, t)};
    return agree_with(call, &ours, &expected, &order) != NULL && carry_out(call, &order, t) != NULL;
}

tch_tensor *receive_from(const mpi_call *call, int from, const char *device)
{
    intent ours = receiving_from(from);
    intent expected = sending_to(call->c->rank);
    transfer_order order = {RECEIVE, from, .device = full_name(call->s, device)};
    const intent *theirs = agree_with(call, &ours, &expected, &order);
    if (theirs == NULL)
        return NULL;
    order.dtype = theirs->dtype;
    order.shape = intent_shape(theirs);
    return carry_out(call, &order, NULL);
}

tch_status tch_mpi_send(tch_scope *s, tch_mpi_comm *comm, tch_tensor *t, int to)
{
    MPI_CALL(call, s, communicator_of(comm));
    if (call_check_comm(call, comm) && check_other_rank(call, to, "to"))
        send_to(call, t, to);
    return call_outcome(call);
}

tch_tensor *tch_mpi_receive(tch_scope *s, tch_mpi_comm *comm, int from)
{
    MPI_CALL(call, s, communicator_of(comm));
    return call_check_comm(call, comm) && check_other_rank(call, from, "from")
               ? hand_over(call, receive_from(call, from, NULL))
               : NULL;
}
