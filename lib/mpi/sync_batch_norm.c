/* Batch normalization by the statistics of all ranks' examples.
 *
 * Each rank sums up its part of the batch in one row: its count of examples, its count of values in
 * each channel, and each channel's mean and variance. Gathering those rows is the one function with
 * a derivative of its own, and autograd does the rest. */
#include "mpi/call.h"

/* The columns of a row. The variances follow the means. */
enum {
    EXAMPLES,
    VALUES,
    FIRST_MEAN
};

enum {
    WEIGHT,
    BIAS,
    RUNNING_MEAN,
    RUNNING_VAR,
    BATCH_COUNT,
    MEMBER_COUNT
};

static const char *const member_names[] = {"weight", "bias", "running_mean", "running_var",
                                           "num_batches_tracked"};

typedef struct {
    tch_autograd_function *gather;
    double eps;
    tch_scalar momentum;
} sync_norm;

static tch_tensor *member_of(tch_scope *s, const tch_module *m, size_t member)
{
    return (member <= BIAS ? tch_module_parameter : tch_module_buffer)(s, m, member_names[member]);
}

static bool require(tch_scope *s, bool condition, tch_status status, const char *message)
{
    return (condition ? tch_scope_status(s) : tch_scope_fail(s, status, message)) == TCH_OK;
}

static bool gather_forward(tch_scope *s, tch_autograd_context *self, tch_tensors inputs,
                           tch_tensor **outputs, void *comm)
{
    tch_autograd_save(s, self, TCH_TENSORS(tch_narrow(s, inputs.data[0], 1, EXAMPLES, 1)));
    outputs[0] = tch_mpi_all_gather(s, comm, inputs.data[0]);
    return true;
}

/* tch_mpi_backward weighs each rank's gradients by its examples. What one rank's loss gives to
 * another's row must keep the weight of the first, and not get that of the second. */
static bool gather_backward(tch_scope *s, tch_autograd_context *self, tch_tensors output_grads,
                            tch_tensor **grads, void *comm)
{
    require(s, !tch_scope_grad(s), TCH_ERR_UNSUPPORTED, "SyncBatchNorm has no second derivative");
    tch_tensor *examples = tch_autograd_saved(s, self).data[0];
    tch_tensor *weighted = tch_mul(s, output_grads.data[0], examples);
    grads[0] = tch_div(s, tch_mpi_reduce_scatter(s, comm, weighted, TCH_MPI_SUM), examples);
    return true;
}

/* `x` is (examples, channels, positions). */
static tch_tensor *own_row(tch_scope *s, tch_tensor *x)
{
    int64_t examples = tch_tensor_size(s, x, 0);
    double counts[] = {(double)examples, (double)(examples * tch_tensor_size(s, x, 2))};
    tch_tensor *first = tch_tensor_from_data(s, counts, sizeof counts, TCH_FLOAT64, TCH_INTS(2));
    tch_tensor *const *moments =
        counts[VALUES] > 0
            ? tch_var_mean_dim_with(s, x, TCH_INTS(0, 2), false, false).data
            : TCH_TENSORS(tch_sum_dim(s, x, TCH_INTS(0, 2)), tch_sum_dim(s, x, TCH_INTS(0, 2)))
                  .data;
    tch_tensor *rest =
        tch_tensor_to_dtype(s, tch_cat(s, TCH_TENSORS(moments[1], moments[0])), TCH_FLOAT64);
    first = tch_tensor_to_device(s, first, tch_tensor_device(s, x));
    return tch_unsqueeze(s, tch_cat(s, TCH_TENSORS(first, rest)), 0);
}

static void update_statistics(tch_scope *outer, const sync_norm *n, tch_tensor *const *members,
                              tch_tensor *mean, tch_tensor *variance, double values)
{
    TCH_SCOPE(s, outer);
    tch_scope_set_grad(s, false);
    tch_add_scalar_(s, members[BATCH_COUNT], TCH_INT(1));
    tch_scalar momentum = n->momentum.kind == TCH_SCALAR_NONE
                              ? TCH_FLOAT(1 / tch_tensor_item(s, members[BATCH_COUNT]))
                              : n->momentum;
    tch_tensor *latest[] = {mean, tch_mul_scalar(s, variance, TCH_FLOAT(values / (values - 1)))};
    for (size_t i = 0; i < COUNT_OF(latest); i++) {
        tch_tensor *running = members[RUNNING_MEAN + i];
        tch_copy_(s, running,
                  tch_lerp_scalar(s, tch_type_as(s, running, latest[i]), latest[i], momentum));
    }
}

static tch_tensor *normalize(tch_scope *s, const sync_norm *n, tch_tensor *const *members,
                             tch_tensor *input)
{
    tch_tensor *x = tch_flatten_with(s, tch_unsqueeze(s, input, -1), 2, -1);
    if (tch_tensor_dtype(s, x) != TCH_FLOAT64)
        x = tch_tensor_to_dtype(s, x, TCH_FLOAT32);
    int64_t channels = tch_tensor_size(s, x, 1);
    tch_tensor *rows = tch_autograd_apply(s, n->gather, TCH_TENSORS(own_row(s, x))).data[0];
    tch_tensor *counts = tch_detach(s, tch_narrow(s, rows, 1, VALUES, 1));
    tch_tensor *counts_here = tch_tensor_to_device(s, counts, "cpu");
    double values = tch_tensor_item(s, tch_sum(s, counts_here));
    /* A rank with no examples would run no backward pass, and the others would wait for it. */
    if (!require(s, tch_tensor_item(s, tch_min(s, counts_here)) > 0, TCH_ERR_RANGE,
                 "SyncBatchNorm needs an example on every rank, except in eval mode") ||
        !require(s, values > 1, TCH_ERR_RANGE,
                 "SyncBatchNorm needs more than one value in each channel, except in eval mode"))
        return NULL;

    tch_tensor *shares = tch_div_scalar(s, counts, TCH_FLOAT(values));
    tch_tensor *means = tch_narrow(s, rows, 1, FIRST_MEAN, channels);
    tch_tensor *mean = tch_sum_dim(s, tch_mul(s, means, shares), TCH_INTS(0));
    tch_tensor *spreads = tch_add(s, tch_narrow(s, rows, 1, FIRST_MEAN + channels, channels),
                                  tch_square(s, tch_sub(s, means, mean)));
    tch_tensor *variance = tch_sum_dim(s, tch_mul(s, spreads, shares), TCH_INTS(0));
    if (members[RUNNING_MEAN] != tch_tensor_none())
        update_statistics(s, n, members, mean, variance, values);

    tch_tensor *scale = tch_rsqrt(s, tch_add_scalar(s, variance, TCH_FLOAT(n->eps)));
    if (members[WEIGHT] != tch_tensor_none())
        scale = tch_mul(s, scale, members[WEIGHT]);
    tch_tensor *centered = tch_sub(s, x, tch_unsqueeze(s, tch_type_as(s, mean, x), 1));
    tch_tensor *y = tch_mul(s, centered, tch_unsqueeze(s, tch_type_as(s, scale, x), 1));
    if (members[BIAS] != tch_tensor_none())
        y = tch_add_(s, y, tch_unsqueeze(s, members[BIAS], 1));
    return tch_type_as(s, tch_reshape_as(s, y, input), input);
}

static bool forward(tch_scope *s, tch_module *self, tch_tensor *input, tch_tensor **output,
                    void *context)
{
    const sync_norm *n = context;
    tch_ints shape = tch_tensor_shape(s, input);
    if (!require(s, shape.count >= 2, TCH_ERR_RANGE, "SyncBatchNorm needs 2 or more dimensions") ||
        !require(s, tch_is_floating_point(s, input), TCH_ERR_TYPE,
                 "SyncBatchNorm needs floating-point numbers"))
        return false;
    tch_tensor *members[MEMBER_COUNT];
    for (size_t i = 0; i < MEMBER_COUNT; i++) {
        members[i] = member_of(s, self, i);
        require(s,
                i == BATCH_COUNT || members[i] == tch_tensor_none() ||
                    tch_tensor_numel(s, members[i]) == shape.data[1],
                TCH_ERR_RANGE, "the input has another count of channels than SyncBatchNorm");
    }
    *output = tch_module_training(s, self)
                  ? normalize(s, n, members, input)
                  : tch_batch_norm(s, input, members[WEIGHT], members[BIAS], members[RUNNING_MEAN],
                                   members[RUNNING_VAR], members[RUNNING_MEAN] == tch_tensor_none(),
                                   0, n->eps, true);
    return true;
}

static void release(void *handle)
{
    tch_release(handle);
}

static void destroy(void *context)
{
    sync_norm *n = context;
    tch_release(n->gather);
    free(n);
}

static bool is_batch_norm(tch_scope *s, const tch_module *m)
{
    const char *name = tch_module_name(s, m);
    return name != NULL && (strcmp(name, "BatchNorm1d") == 0 || strcmp(name, "BatchNorm2d") == 0 ||
                            strcmp(name, "BatchNorm3d") == 0);
}

static tch_module *replacement_of(const mpi_call *call, tch_mpi_comm *comm, const tch_module *old)
{
    tch_scope *s = call->s;
    sync_norm *n = malloc(sizeof *n);
    if (!call_require(call, n != NULL, TCH_ERR_MEMORY, "out of memory"))
        return NULL;
    *n = (sync_norm){
        tch_retain(tch_autograd_function_new(s, "SyncBatchNorm", 1, gather_forward, gather_backward,
                                             tch_retain(comm), release)),
        tch_nn_batch_norm_eps(s, old), tch_nn_batch_norm_momentum(s, old)};
    tch_module *m = tch_module_new(s, "SyncBatchNorm", forward, n, destroy);
    for (size_t i = 0; i < MEMBER_COUNT; i++) {
        tch_tensor *t = member_of(s, old, i);
        bool is_frozen = t != tch_tensor_none() && !tch_tensor_requires_grad(s, t);
        if (i <= BIAS)
            tch_module_register_parameter(s, m, member_names[i], t);
        else
            tch_module_register_buffer(s, m, member_names[i], t, true);
        if (is_frozen)
            tch_tensor_set_requires_grad(s, t, false);
    }
    tch_module_set_training(s, m, tch_module_training(s, old));
    return m;
}

tch_module *tch_mpi_sync_batch_norm(tch_scope *s, tch_mpi_comm *comm, tch_module *m)
{
    MPI_CALL(call, s, communicator_of(comm));
    if (!call_check_comm(call, comm) || !call_check_handle(call, m, "module", "m"))
        return NULL;
    tch_modules all = tch_module_modules(call->s, m);
    for (size_t i = 0; i < all.count; i++) {
        tch_modules children = tch_module_children(call->s, all.data[i]);
        tch_strings names = tch_module_child_names(call->s, all.data[i]);
        for (size_t k = 0; k < names.count; k++) {
            if (is_batch_norm(call->s, children.data[k]))
                tch_module_register_module(call->s, all.data[i], names.data[k],
                                           replacement_of(call, comm, children.data[k]));
        }
    }
    if (is_batch_norm(call->s, m))
        m = replacement_of(call, comm, m);
    /* The path "" makes the module itself a result of the caller's scope. */
    return call_ok(call) ? tch_module_child(s, m, "") : NULL;
}
