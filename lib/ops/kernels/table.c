#include "ops/kernels/table.h"

#include "bridge/shortcut.h"
#include "ops/engine_call.h"
#include "ops/kernels/kernel.h"
#include "ops/kernels/kernels.h"

enum {
    MOST_RESULTS = 3
};

/* A call's arguments, which a row reads by their names in the schema. */
typedef struct {
    tch_scope *local;
    const bridge_op *op;
    const bridge_arg *placed;
    bool is_unusual; /* true once an argument has had a form that the readers do not know */
} arguments;

struct op_kernel {
    const char *name, *overload;
    /* Leaves the first result NULL if the call is for libtorch. */
    void (*run)(arguments *args, tch_tensor **results);
};

/* ---- Reading arguments ---- */

static size_t place_of(const bridge_op *op, const char *name)
{
    size_t place = 0;
    while (place < op->param_count && strcmp(op->params[place].name, name) != 0)
        place++;
    return place;
}

/* None, if this libtorch lacks the parameter. */
static bridge_arg argument(const arguments *args, const char *name)
{
    const size_t place = place_of(args->op, name);
    return place < args->op->param_count ? args->placed[place]
                                         : (bridge_arg){.kind = BRIDGE_ARG_NONE};
}

static tch_tensor *borrow(tch_scope *local, bridge_tensor *impl)
{
    return tensor_adopt(local, bridge_tensor_retain(impl));
}

static tch_tensor *read_tensor(arguments *args, const char *name)
{
    const bridge_arg arg = argument(args, name);
    args->is_unusual |= arg.kind != BRIDGE_ARG_TENSOR && arg.kind != BRIDGE_ARG_NONE;
    return arg.kind == BRIDGE_ARG_TENSOR ? borrow(args->local, arg.tensor) : tch_tensor_none();
}

static tch_tensors read_tensors(arguments *args, const char *name)
{
    const bridge_arg arg = argument(args, name);
    args->is_unusual |= arg.kind != BRIDGE_ARG_TENSORS;
    return args->is_unusual
               ? FAILED_LIST(tch_tensors)
               : engine_call_borrow(args->local, (bridge_tensors){arg.list.data, arg.list.count});
}

static tch_scalar read_number(arguments *args, const char *name)
{
    const bridge_arg arg = argument(args, name);
    args->is_unusual |= arg.kind != BRIDGE_ARG_NUMBER && arg.kind != BRIDGE_ARG_NONE;
    return arg.kind == BRIDGE_ARG_NUMBER ? arg.number : TCH_NONE;
}

static int64_t read_integer(arguments *args, const char *name)
{
    return read_number(args, name).integer;
}

static bool is_empty_list(bridge_arg arg)
{
    return arg.kind == BRIDGE_ARG_INTS && arg.list.count == 0;
}

/* A height and a width, which one number may stand for. `pair` comes holding the default. */
static void read_pair(arguments *args, const char *name, int64_t pair[2])
{
    const bridge_arg arg = argument(args, name);
    if (arg.kind == BRIDGE_ARG_REPEATED_INT) {
        pair[0] = pair[1] = arg.repeated.integer;
    } else if (arg.kind == BRIDGE_ARG_INTS && (arg.list.count == 1 || arg.list.count == 2)) {
        pair[0] = ((const int64_t *)arg.list.data)[0];
        pair[1] = ((const int64_t *)arg.list.data)[arg.list.count - 1];
    } else {
        args->is_unusual |= arg.kind != BRIDGE_ARG_DEFAULT && arg.kind != BRIDGE_ARG_NONE;
    }
}

static bool is_readable(const arguments *args)
{
    return !args->is_unusual && scope_ok(args->local);
}

/* ---- The rows ---- */

static void run_linear(arguments *args, tch_tensor **results)
{
    const tch_tensors inputs = TCH_TENSORS(read_tensor(args, "input"), read_tensor(args, "weight"),
                                           read_tensor(args, "bias"));
    if (is_readable(args))
        results[0] = kernel_perceptron(args->local, inputs, false);
}

static void run_conv2d(arguments *args, tch_tensor **results)
{
    int64_t stride[] = {1, 1}, padding[] = {0, 0}, dilation[] = {1, 1}, output_padding[] = {0, 0};
    read_pair(args, "stride", stride);
    read_pair(args, "padding", padding);
    read_pair(args, "dilation", dilation);
    read_pair(args, "output_padding", output_padding);
    if (read_integer(args, "transposed") || output_padding[0] != 0 || output_padding[1] != 0)
        return;
    tch_tensor *input = read_tensor(args, "input");
    tch_tensor *weight = read_tensor(args, "weight");
    tch_tensor *bias = read_tensor(args, "bias");
    const int64_t groups = read_integer(args, "groups");
    if (is_readable(args))
        results[0] = kernel_conv2d(args->local, input, weight, bias,
                                   (kernel_window){stride, padding, dilation}, groups);
}

static void run_max_pool2d(arguments *args, tch_tensor **results)
{
    int64_t size[] = {0, 0}, padding[] = {0, 0}, dilation[] = {1, 1};
    read_pair(args, "kernel_size", size);
    int64_t stride[] = {size[0], size[1]};
    if (!is_empty_list(argument(args, "stride")))
        read_pair(args, "stride", stride);
    read_pair(args, "padding", padding);
    read_pair(args, "dilation", dilation);
    const kernel_window window = {stride, padding, dilation};
    tch_tensor *input = read_tensor(args, "self");
    const bool ceil_mode = read_integer(args, "ceil_mode");
    if (is_readable(args))
        results[0] = kernel_max_pool2d(args->local, input, size, window, ceil_mode);
}

static void run_batch_norm(arguments *args, tch_tensor **results)
{
    tch_tensor *input = read_tensor(args, "input");
    tch_tensor *parameters[] = {read_tensor(args, "weight"), read_tensor(args, "bias"),
                                read_tensor(args, "running_mean"),
                                read_tensor(args, "running_var")};
    const double momentum = scalar_real(read_number(args, "momentum"));
    const double eps = scalar_real(read_number(args, "eps"));
    if (read_integer(args, "training") && is_readable(args))
        results[0] = kernel_batch_norm(args->local, input, parameters, momentum, eps);
}

static void run_lstm(arguments *args, tch_tensor **results)
{
    const lstm_call call = {read_tensor(args, "input"),
                            read_tensors(args, "hx").data,
                            read_tensors(args, "params"),
                            read_integer(args, "num_layers"),
                            read_integer(args, "train") ? scalar_real(read_number(args, "dropout"))
                                                        : 0,
                            read_integer(args, "bidirectional"),
                            read_integer(args, "batch_first")};
    if (is_readable(args) && call.dropout >= 0 && call.dropout <= 1)
        kernel_lstm(args->local, &call, results);
}

static void run_attention(arguments *args, tch_tensor **results)
{
    const attention a = {read_tensor(args, "query"),
                         read_tensor(args, "key"),
                         read_tensor(args, "value"),
                         read_tensor(args, "attn_mask"),
                         scalar_real(read_number(args, "dropout_p")),
                         read_integer(args, "is_causal"),
                         read_number(args, "scale")};
    if (is_readable(args))
        results[0] = kernel_attention(args->local, a);
}

static void run_cross_entropy(arguments *args, tch_tensor **results)
{
    const int64_t mean = args->op->params[place_of(args->op, "reduction")].fallback.number.integer;
    tch_tensor *input = read_tensor(args, "self");
    tch_tensor *target = read_tensor(args, "target");
    const int64_t ignored = read_integer(args, "ignore_index");
    if (argument(args, "weight").kind == BRIDGE_ARG_NONE &&
        read_integer(args, "reduction") == mean &&
        scalar_real(read_number(args, "label_smoothing")) == 0 && is_readable(args))
        results[0] = kernel_cross_entropy(args->local, input, target, ignored, true);
}

static const op_kernel kernels[] = {
    {"aten::batch_norm", "", run_batch_norm},
    {"aten::conv2d", "", run_conv2d},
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

bool op_kernel_is_wanted(const tch_scope *s, const bridge_arg *args, size_t count)
{
    if (!s->context.grad || s->context.inference || s->context.autocast != TCH_DTYPE_DEFAULT)
        return false;
    bridge_context without_grad = s->context;
    without_grad.grad = false;
    bool needs_grad = false;
    for (const bridge_arg *arg = args; arg < args + count; arg++) {
        const bool is_list = arg->kind == BRIDGE_ARG_TENSORS;
        bridge_tensor *const *tensors = is_list ? arg->list.data : &arg->tensor;
        for (size_t i = 0; i < (is_list ? arg->list.count : arg->kind == BRIDGE_ARG_TENSOR); i++) {
            bridge_placement unused;
            if (tensors[i] == NULL || !bridge_plain_placement(&without_grad, tensors[i], &unused))
                return false;
            needs_grad = needs_grad || !bridge_plain_placement(&s->context, tensors[i], &unused);
        }
    }
    return needs_grad && !kernel_is_in_reference() && !bridge_is_watched();
}

bool op_kernel_try(tch_scope *s, const op_kernel *kernel, const bridge_op *op,
                   const bridge_arg *placed, bridge_tensor **tensor, bridge_value *results)
{
    if (!op_kernel_is_wanted(s, placed, op->param_count))
        return false;
    SCOPE_LOCAL(local, s);
    tch_tensor *made[MOST_RESULTS] = {NULL};
    kernel->run(&(arguments){local, op, placed, false}, made);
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
