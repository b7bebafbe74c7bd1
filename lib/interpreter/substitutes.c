/* Operators of today's PyTorch, made from those that every supported libtorch has. */
#include <math.h>

#include <torchc/call.h>
#include <torchc/value.h>

#include "interpreter/step.h"
#include "ops/composite.h"

enum {
    MAX_RANK = 64
};

static bool run_flag(const node_run *run, const char *name)
{
    return arithmetic_is_true(run_number(run, name, TCH_NONE));
}

static tch_tensor *repeat_heads(tch_scope *s, tch_tensor *grouped, tch_tensor *query)
{
    int64_t groups = max_int(tch_tensor_size(s, grouped, -3), 1);
    return tch_repeat_interleave_with(s, grouped, tch_tensor_size(s, query, -3) / groups,
                                      TCH_INT(-3), TCH_NONE);
}

static void run_attention(node_run *run)
{
    tch_scope *s = run->scope;
    attention a = {run_tensor(run, "query"),
                   run_tensor(run, "key"),
                   run_tensor(run, "value"),
                   run_tensor(run, "attn_mask"),
                   scalar_real(run_number(run, "dropout_p", TCH_FLOAT(0))),
                   run_flag(run, "is_causal"),
                   run_number(run, "scale", TCH_NONE)};
    if (run_flag(run, "enable_gqa")) {
        a.key = repeat_heads(s, a.key, a.query);
        a.value = repeat_heads(s, a.value, a.query);
    }
    /* A query that may see no key gives zeros, where a plain softmax would give NaN. */
    tch_tensor *is_blind = NULL;
    if (is_given(a.mask)) {
        if (tch_tensor_dtype(s, a.mask) == TCH_BOOL)
            a.mask = tch_logical_not(s, a.mask);
        a.mask = attention_additive_mask(s, a.mask, a.query, "attn_mask");
        is_blind = tch_all_dim_with(s, tch_isneginf(s, a.mask), -1, true);
        a.mask = tch_masked_fill_scalar(s, a.mask, is_blind, TCH_INT(0));
    }
    tch_tensor *output = attention_output(s, a);
    run_yield_tensor(run, is_blind != NULL ? tch_masked_fill_scalar(s, output, is_blind, TCH_INT(0))
                                           : output);
}

static void run_safe_softmax(node_run *run)
{
    tch_scope *s = run->scope;
    tch_tensor *x = run_tensor(run, "self");
    int64_t dim = run_number(run, "dim", TCH_INT(-1)).integer;
    tch_dtype dtype = (tch_dtype)run_number(run, "dtype", TCH_INT(TCH_DTYPE_DEFAULT)).integer;
    run_yield_tensor(run, tch_masked_fill_scalar(s, tch_softmax_with(s, x, dim, dtype),
                                                 tch_all_dim_with(s, tch_isneginf(s, x), dim, true),
                                                 TCH_INT(0)));
}

static void run_rms_norm(node_run *run)
{
    run_yield_tensor(run, rms_norm_in_steps(run->scope, run_tensor(run, "input"),
                                            run_ints(run, "normalized_shape").count,
                                            run_tensor(run, "weight"),
                                            run_number(run, "eps", TCH_NONE)));
}

/* The functional form returns new statistics after its other results. */
static void run_batch_norm(node_run *run)
{
    tch_scope *s = run->scope;
    bool is_functional = node_calls(run->node, "_native_batch_norm_legit_functional");
    tch_tensor *statistics[] = {run_tensor(run, "running_mean"), run_tensor(run, "running_var")};
    for (size_t i = 0; is_functional && i < COUNT_OF(statistics); i++)
        statistics[i] = tch_clone(s, statistics[i]);
    tch_tensors results = tch_native_batch_norm(
        s, run_tensor(run, "input"), run_tensor(run, "weight"), run_tensor(run, "bias"),
        statistics[0], statistics[1], run_flag(run, "training"),
        scalar_real(run_number(run, "momentum", TCH_NONE)),
        scalar_real(run_number(run, "eps", TCH_NONE)));
    for (size_t i = 0; i < results.count; i++)
        run_yield_tensor(run, results.data[i]);
    for (size_t i = 0; is_functional && i < COUNT_OF(statistics); i++)
        run_yield_tensor(run, statistics[i]);
}

/* Each operator is applied to one dimension at a time, from the last. None stands for all. */
static void run_over_dims(node_run *run)
{
    tch_scope *s = run->scope;
    tch_tensor *x = run_tensor(run, "self");
    int64_t rank = max_int(tch_tensor_dim(s, x), 1);
    tch_ints dims = run_ints(run, "dim");
    bool is_wanted[MAX_RANK] = {0};
    for (size_t i = 0; dims.count != SIZE_MAX && i < dims.count; i++) {
        int64_t dim = dims.data[i];
        if (scope_require(s, rank <= MAX_RANK && dim >= -rank && dim < rank, TCH_ERR_RANGE,
                          "there is no dimension %" PRId64, dim))
            is_wanted[dim < 0 ? dim + rank : dim] = true;
    }
    bool squeezes = node_calls(run->node, "squeeze"), keeps = run_flag(run, "keepdim");
    if (!squeezes && tch_tensor_dtype(s, x) != TCH_UINT8)
        x = tch_tensor_to_dtype(s, x, TCH_BOOL);
    for (int64_t dim = rank; dim-- > 0 && scope_ok(s);) {
        if (dims.count != SIZE_MAX && (dim >= MAX_RANK || !is_wanted[dim]))
            continue;
        x = squeezes                       ? tch_squeeze_dim(s, x, dim)
            : node_calls(run->node, "any") ? tch_any_dim_with(s, x, dim, keeps)
                                           : tch_all_dim_with(s, x, dim, keeps);
    }
    run_yield_tensor(run, x);
}

/* Nothing reads the elements, and a `view` that needs the strides copies instead. */
static void run_empty_permuted(node_run *run)
{
    const program_argument *device = node_input(run->node, "device");
    run_yield_tensor(
        run,
        tch_empty_with(run->scope, run_ints(run, "size"),
                       (tch_dtype)run_number(run, "dtype", TCH_INT(0)).integer, TCH_LAYOUT_DEFAULT,
                       device != NULL && device->kind == ARGUMENT_DEVICE ? device->text : NULL,
                       TCH_NONE, TCH_FORMAT_DEFAULT));
}

/* Doubles hold these sums exactly, and have a fast matrix multiplication. */
static void run_int_mm(node_run *run)
{
    tch_scope *s = run->scope;
    tch_tensor *product = tch_mm(s, tch_tensor_to_dtype(s, run_tensor(run, "self"), TCH_FLOAT64),
                                 tch_tensor_to_dtype(s, run_tensor(run, "mat2"), TCH_FLOAT64));
    run_yield_tensor(run, tch_tensor_to_dtype(s, product, TCH_INT32));
}

static void run_tensor_assertion(node_run *run)
{
    tch_scope *s = run->scope;
    tch_call(s, "aten::_assert_async",
             TCH_VALUES(tch_value_from_tensor(s, run_tensor(run, "self"))));
}

const served_operator substitute_operators[] = {
    {"scaled_dot_product_attention.default",
     "query key value attn_mask dropout_p is_causal scale enable_gqa", run_attention,
     "aten::_safe_softmax"},
    {"_safe_softmax.default", "self dim dtype", run_safe_softmax, NULL},
    {"rms_norm.default", "input normalized_shape weight eps", run_rms_norm, NULL},
    {"_native_batch_norm_legit.default _native_batch_norm_legit.no_stats "
     "_native_batch_norm_legit_no_training.default _native_batch_norm_legit_functional.default",
     "input weight bias running_mean running_var training momentum eps", run_batch_norm, NULL},
    {"any.dims all.dims squeeze.dims", "self dim keepdim", run_over_dims, NULL},
    {"empty_permuted.default", "size physical_layout dtype layout device pin_memory",
     run_empty_permuted, NULL},
    {"_int_mm.default", "self mat2", run_int_mm, NULL},
    {"_assert_async.msg", "self assert_msg", run_tensor_assertion, NULL},
    {0},
};
