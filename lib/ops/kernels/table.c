#include "ops/kernels/table.h"

#include "bridge/shortcut.h"
#include "ops/guard_call.h"
#include "ops/kernels/kernel.h"
#include "ops/kernels/kernels.h"

enum {
    MOST_RESULTS = 3
};

struct op_kernel {
    const char *name, *overload;
    /* Leaves the first result NULL if the call is for libtorch. */
    void (*run)(const guarded_call *call, tch_tensor **results);
};

/* ---- Reading arguments ---- */

/* tch_tensor_none() if it is absent, and NULL after failing. */
static tch_tensor *read_item(const guarded_call *call, const char *name, size_t item)
{
    bridge_tensor *impl = guard_impl(call, name, item);
    return impl != NULL ? tensor_adopt(call->s, bridge_tensor_retain(impl)) : tch_tensor_none();
}

static tch_tensor *read_tensor(const guarded_call *call, const char *name)
{
    return read_item(call, name, 0);
}

static tch_tensors read_tensors(const guarded_call *call, const char *name)
{
    const size_t count = guard_tensor_count(call, name);
    tch_tensor **items = scope_reserve(call->s, count, sizeof(void *));
    for (size_t i = 0; items != NULL && i < count; i++)
        items[i] = read_item(call, name, i);
    return LIST_OR_FAILED(tch_tensors, items, count);
}

/* A height and a width, which one number may stand for. `pair` comes holding the default. False for
 * a list of another length. */
static bool read_pair(const guarded_call *call, const char *name, int64_t pair[2])
{
    const tch_ints given = guard_integers(call, name);
    if (given.count < 1 || given.count > 2)
        return !guard_is_given(call, name);
    pair[0] = given.data[0];
    pair[1] = given.data[given.count - 1];
    return true;
}

/* ---- The rows ---- */

static void run_linear(const guarded_call *call, tch_tensor **results)
{
    const tch_tensors inputs = TCH_TENSORS(read_tensor(call, "input"), read_tensor(call, "weight"),
                                           read_tensor(call, "bias"));
    results[0] = kernel_perceptron(call->s, inputs, false);
}

/* Padding by name is "valid" or "same". An even kernel would need more on one side. */
static bool read_padding(const guarded_call *call, int64_t padding[2])
{
    if (strcmp(call->op->overload, "padding") != 0)
        return read_pair(call, "padding", padding);
    const char *name = guard_is_given(call, "padding") ? guard_text(call, "padding") : "valid";
    if (strcmp(name, "same") != 0)
        return strcmp(name, "valid") == 0;
    const bridge_tensor_info weight = guard_tensor(call, "weight", 0);
    const int64_t height = guard_size(weight, 2), width = guard_size(weight, 3);
    padding[0] = height / 2;
    padding[1] = width / 2;
    return height % 2 == 1 && width % 2 == 1;
}

static void run_conv2d(const guarded_call *call, tch_tensor **results)
{
    int64_t stride[] = {1, 1}, padding[] = {0, 0}, dilation[] = {1, 1}, extra[] = {0, 0};
    if (read_pair(call, "stride", stride) && read_padding(call, padding) &&
        read_pair(call, "dilation", dilation) && read_pair(call, "output_padding", extra) &&
        extra[0] == 0 && extra[1] == 0 && !guard_integer(call, "transposed", false))
        results[0] =
            kernel_conv2d(call->s, read_tensor(call, "input"), read_tensor(call, "weight"),
                          read_tensor(call, "bias"), (kernel_window){stride, padding, dilation},
                          guard_integer(call, "groups", 1));
}

static void run_max_pool2d(const guarded_call *call, tch_tensor **results)
{
    int64_t size[] = {0, 0}, stride[] = {0, 0}, padding[] = {0, 0}, dilation[] = {1, 1};
    const bool has_stride = guard_integers(call, "stride").count > 0;
    if (read_pair(call, "kernel_size", size) &&
        read_pair(call, has_stride ? "stride" : "kernel_size", stride) &&
        read_pair(call, "padding", padding) && read_pair(call, "dilation", dilation))
        results[0] = kernel_max_pool2d(call->s, read_tensor(call, "self"), size,
                                       (kernel_window){stride, padding, dilation},
                                       guard_integer(call, "ceil_mode", false));
}

static void run_batch_norm(const guarded_call *call, tch_tensor **results)
{
    if (!guard_integer(call, "training", false))
        return;
    tch_tensor *parameters[] = {read_tensor(call, "weight"), read_tensor(call, "bias"),
                                read_tensor(call, "running_mean"),
                                read_tensor(call, "running_var")};
    results[0] = kernel_batch_norm(call->s, read_tensor(call, "input"), parameters,
                                   guard_real(call, "momentum"), guard_real(call, "eps"));
}

static void run_lstm(const guarded_call *call, tch_tensor **results)
{
    const lstm_call lstm = {read_tensor(call, "input"),
                            read_tensors(call, "hx").data,
                            read_tensors(call, "params"),
                            guard_integer(call, "num_layers", 1),
                            guard_integer(call, "train", false) ? guard_real(call, "dropout") : 0,
                            guard_integer(call, "bidirectional", false),
                            guard_integer(call, "batch_first", false)};
    if (scope_ok(call->s) && lstm.dropout >= 0 && lstm.dropout <= 1)
        kernel_lstm(call->s, &lstm, results);
}

static void run_attention(const guarded_call *call, tch_tensor **results)
{
    const attention a = {read_tensor(call, "query"),
                         read_tensor(call, "key"),
                         read_tensor(call, "value"),
                         read_tensor(call, "attn_mask"),
                         guard_real(call, "dropout_p"),
                         guard_integer(call, "is_causal", false),
                         guard_is_given(call, "scale") ? TCH_FLOAT(guard_real(call, "scale"))
                                                       : TCH_NONE};
    results[0] = kernel_attention(call->s, a);
}

static void run_cross_entropy(const guarded_call *call, tch_tensor **results)
{
    const int64_t mean = guard_param(call, "reduction")->fallback.number.integer;
    if (!guard_is_given(call, "weight") && guard_integer(call, "reduction", mean) == mean &&
        guard_real(call, "label_smoothing") == 0)
        results[0] =
            kernel_cross_entropy(call->s, read_tensor(call, "self"), read_tensor(call, "target"),
                                 guard_integer(call, "ignore_index", -1), true);
}

static const op_kernel kernels[] = {
    {"aten::batch_norm", "", run_batch_norm},
    {"aten::conv2d", "", run_conv2d},
    {"aten::conv2d", "padding", run_conv2d},
    {"aten::convolution", "", run_conv2d},
    {"aten::cross_entropy_loss", "", run_cross_entropy},
    {"aten::linear", "", run_linear},
    {"aten::lstm", "input", run_lstm},
    {"aten::max_pool2d", "", run_max_pool2d},
    {"aten::scaled_dot_product_attention", "", run_attention},
};

const op_kernel *op_kernel_for(const char *name, const bridge_op *op)
{
    for (const op_kernel *row = kernels; row < kernels + COUNT_OF(kernels); row++) {
        if (strcmp(name, row->name) == 0 && strcmp(op->overload, row->overload) == 0)
            return row;
    }
    return NULL;
}

/* ---- Calling ---- */

/* A call is of the last of these kinds that any of its tensors is of. */
typedef enum {
    PLAIN,
    PLAIN_BUT_FOR_GRAD,
    NOT_PLAIN
} tensor_kind;

static tensor_kind add_tensor(const tch_scope *s, tensor_kind so_far, bridge_tensor *impl)
{
    bridge_placement unused;
    if (impl == NULL || so_far == NOT_PLAIN)
        return NOT_PLAIN;
    if (bridge_plain_placement(&s->context, impl, &unused))
        return so_far;
    bridge_context without_grad = s->context;
    without_grad.grad = false;
    return bridge_plain_placement(&without_grad, impl, &unused) ? PLAIN_BUT_FOR_GRAD : NOT_PLAIN;
}

static bool may_train(const tch_scope *s)
{
    return s->context.grad && !s->context.inference && s->context.autocast == TCH_DTYPE_DEFAULT &&
           !kernel_is_in_reference();
}

bool op_kernel_is_wanted(const tch_scope *s, tch_tensors inputs)
{
    tensor_kind kind = may_train(s) ? PLAIN : NOT_PLAIN;
    for (size_t i = 0; i < inputs.count; i++)
        kind = add_tensor(s, kind, inputs.data[i]->impl);
    return kind == PLAIN_BUT_FOR_GRAD && !bridge_is_watched();
}

/* The same question, of a call's arguments. */
static bool is_wanted(const guarded_call *call)
{
    tensor_kind kind = may_train(call->s) ? PLAIN : NOT_PLAIN;
    for (size_t i = 0; i < call->op->param_count && kind != NOT_PLAIN; i++) {
        const bridge_param *param = &call->op->params[i];
        if (param->slot == BRIDGE_SLOT_TENSOR && call->placed[i].kind != BRIDGE_ARG_NONE)
            kind = add_tensor(call->s, kind, guard_impl(call, param->name, 0));
        const size_t count =
            param->slot == BRIDGE_SLOT_TENSORS ? guard_tensor_count(call, param->name) : 0;
        for (size_t k = 0; k < count; k++)
            kind = add_tensor(call->s, kind, guard_impl(call, param->name, k));
    }
    return kind == PLAIN_BUT_FOR_GRAD && !bridge_is_watched();
}

bool op_kernel_try(tch_scope *s, const op_kernel *kernel, const bridge_op *op,
                   const bridge_arg *placed, bridge_tensor **tensor, bridge_value *results)
{
    if (!is_wanted(&(guarded_call){s, op, placed}))
        return false;
    SCOPE_LOCAL(local, s);
    tch_tensor *made[MOST_RESULTS] = {NULL};
    kernel->run(&(guarded_call){local, op, placed}, made);
    if (made[0] == NULL || !scope_ok(local))
        return false;
    if (op->result_count == 1) {
        *tensor = bridge_tensor_retain(made[0]->impl);
        return true;
    }
    /* Putting a tensor in a value allocates nothing, and so cannot fail. */
    for (size_t i = 0; i < MOST_RESULTS && made[i] != NULL; i++)
        bridge_value_make(&local->context,
                          &(bridge_arg){BRIDGE_ARG_TENSOR, .tensor = made[i]->impl}, &results[i]);
    return true;
}
