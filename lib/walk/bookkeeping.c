/* Operators that read a tensor's sizes or assert something, and compute nothing. Served here, they
 * are the same on every libtorch, and leave no step in a plan. */
#include "file/identify.h"
#include "scope/text.h"
#include "walk/walk.h"

static void yield_integer(node_run *run, int64_t integer)
{
    run_yield(run, (run_value){.number = TCH_INT(integer)});
}

static void run_size(node_run *run)
{
    yield_integer(run, tch_tensor_size(run->scope, run_tensor(run, "self"),
                                       run_number(run, "dim", TCH_INT(0)).integer));
}

static void run_numel(node_run *run)
{
    yield_integer(run, tch_tensor_numel(run->scope, run_tensor(run, "self")));
}

static void run_stride(node_run *run)
{
    tch_ints strides = tch_tensor_strides(run->scope, run_tensor(run, "self"));
    int64_t dim = run_number(run, "dim", TCH_INT(0)).integer;
    size_t index = (size_t)dim + (dim < 0 ? strides.count : 0);
    if (scope_require(run->scope, index < strides.count, TCH_ERR_RANGE,
                      "there is no dimension %" PRId64, dim))
        yield_integer(run, strides.data[index]);
}

static void run_storage_offset(node_run *run)
{
    tch_tensor *t = run_tensor(run, "self");
    bridge_storage_info storage;
    if (tensor_check(run->scope, t, "self") &&
        bridge_storage_describe(&run->scope->context, t->impl, &storage))
        yield_integer(run, storage.offset);
}

static void run_assertion(node_run *run)
{
    const program_argument *message = node_input(run->node, "assert_msg");
    (void)scope_require(run->scope, arithmetic_is_true(run_number(run, "self", TCH_NONE)),
                        TCH_ERR_RANGE, "the inputs break an assertion of the export: %s",
                        message != NULL && message->kind == ARGUMENT_STRING
                            ? file_quote(run->scope, message->text)
                            : "it gives no reason");
}

static void run_range_assertion(node_run *run)
{
    bool is_size = node_calls(run->node, "sym_constrain_range_for_size");
    int64_t value = run_number(run, "size", TCH_INT(0)).integer;
    int64_t least = run_number(run, "min", TCH_INT(is_size ? 0 : INT64_MIN)).integer;
    int64_t most = run_number(run, "max", TCH_INT(INT64_MAX)).integer;
    (void)scope_require(run->scope, value >= least && value <= most, TCH_ERR_RANGE,
                        "the inputs give a size of %" PRId64 ", which the export needs to be at %s "
                        "%" PRId64,
                        value, value < least ? "least" : "most", value < least ? least : most);
}

/* An export puts this before each conversion. The device is left out, since a model may have been
 * moved, and so is the dtype where autocast or a conversion of the model has changed it. */
static void run_metadata_assertion(node_run *run)
{
    tch_scope *s = run->scope;
    bridge_tensor_info info;
    if (!tensor_describe(s, run_tensor(run, "a"), "a", &info))
        return;
    tch_dtype dtype = (tch_dtype)run_number(run, "dtype", TCH_INT(info.dtype)).integer;
    tch_ints shape = run_ints(run, "size"), strides = run_ints(run, "stride");
    bool dtype_may_differ = s->context.autocast != TCH_DTYPE_DEFAULT ||
                            run->settings->dtype != run->settings->exported_dtype;
    (void)(scope_require(s, info.dtype == dtype || dtype_may_differ, TCH_ERR_TYPE,
                         "a tensor is %s, but was %s when the model was exported",
                         tch_dtype_name(info.dtype), tch_dtype_name(dtype)) &&
           scope_require(s,
                         (shape.count == SIZE_MAX || ints_equal(shape, info.shape)) &&
                             (strides.count == SIZE_MAX || ints_equal(strides, info.strides)),
                         TCH_ERR_RANGE,
                         "a tensor of shape %s does not have the sizes and strides that the export "
                         "asserts",
                         text_of_ints(s, info.shape)));
}

const served_operator bookkeeping_operators[] = {
    {"sym_size.int", "self dim", run_size, NULL},
    {"sym_numel.default", "self", run_numel, NULL},
    {"sym_stride.int", "self dim", run_stride, NULL},
    {"sym_storage_offset.default", "self", run_storage_offset, NULL},
    {"_assert_scalar.default", "self assert_msg", run_assertion, NULL},
    {"sym_constrain_range.default sym_constrain_range_for_size.default", "size min max",
     run_range_assertion, NULL},
    {"_assert_tensor_metadata.default", "a size stride dtype device layout", run_metadata_assertion,
     NULL},
    {0},
};
