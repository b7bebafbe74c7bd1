/* No schedule can hold these operators, since it knows every size before it runs. */
#include "eager/operators.h"
#include "file/identify.h"

static tch_scalar item_of(tch_scope *s, tch_tensor *t)
{
    dtype_family family = dtype_family_of(tch_tensor_dtype(s, t));
    return family == DTYPE_BOOLEAN   ? TCH_BOOL(tch_tensor_item_int(s, t) != 0)
           : family == DTYPE_INTEGER ? TCH_INT(tch_tensor_item_int(s, t))
                                     : TCH_FLOAT(tch_tensor_item(s, t));
}

static void run_item(node_run *run)
{
    run_yield(run, (run_value){.number = item_of(run->scope, run_tensor(run, "self"))});
}

static void run_is_nonzero(node_run *run)
{
    tch_scalar item = item_of(run->scope, run_tensor(run, "self"));
    run_yield(run, (run_value){.number = TCH_BOOL(arithmetic_is_true(item))});
}

static void run_assertion(node_run *run)
{
    const program_argument *message = node_input(run->node, "assert_msg");
    (void)scope_require(
        run->scope, arithmetic_is_true(item_of(run->scope, run_tensor(run, "self"))), TCH_ERR_RANGE,
        "the inputs break an assertion of the model: %s",
        message != NULL && message->kind == ARGUMENT_STRING ? file_quote(run->scope, message->text)
                                                            : "it gives no reason");
}

static int64_t count_true(const uint8_t *flags, int64_t length)
{
    int64_t count = 0;
    for (int64_t i = 0; i < length; i++)
        count += flags[i] != 0;
    return count;
}

static tch_tensor *nonzero_positions(tch_scope *s, tch_tensor *t)
{
    bridge_tensor_info info;
    void *flags = NULL, *positions = NULL;
    if (!tensor_describe(s, t, "self", &info) ||
        tensor_allocate(s, info.shape, TCH_BOOL, &flags) == NULL ||
        tch_tensor_read(s, t, TCH_BOOL, flags, (size_t)info.numel) != TCH_OK)
        return NULL;
    int64_t count = count_true(flags, info.numel), rank = (int64_t)info.shape.count;
    tch_tensor *result = tensor_allocate(s, TCH_INTS(count, rank), TCH_INT64, &positions);
    int64_t *row = positions;
    for (int64_t i = 0; result != NULL && i < info.numel; i++) {
        if (((const uint8_t *)flags)[i] == 0)
            continue;
        for (int64_t d = rank, rest = i; d-- > 0; rest /= info.shape.data[d])
            row[d] = rest % info.shape.data[d];
        row += rank;
    }
    return result;
}

static void run_nonzero(node_run *run)
{
    run_yield_tensor(run, nonzero_positions(run->scope, run_tensor(run, "self")));
}

/* The rows of a row-major tensor for which a mask over its first dimensions is true. */
static tch_tensor *select_rows(tch_scope *s, const bridge_tensor_info *whole,
                               const bridge_tensor_info *mask)
{
    int64_t *shape = scope_reserve(s, whole->shape.count + 1, sizeof *shape);
    if (shape == NULL)
        return NULL;
    size_t rank = 1, row_bytes = tch_dtype_size(whole->dtype);
    for (size_t d = mask->shape.count; d < whole->shape.count; d++)
        row_bytes *= (size_t)(shape[rank++] = whole->shape.data[d]);
    shape[0] = count_true(mask->data, mask->numel);
    void *out = NULL;
    tch_tensor *rows = tensor_allocate(s, (tch_ints){shape, rank}, whole->dtype, &out);
    for (int64_t i = 0; rows != NULL && out != NULL && i < mask->numel; i++) {
        if (((const uint8_t *)mask->data)[i] != 0)
            out = mempcpy(out, (const char *)whole->data + (size_t)i * row_bytes, row_bytes);
    }
    return rows;
}

bool run_masking(node_run *run)
{
    tch_scope *s = run->scope;
    const program_argument *given = node_input(run->node, "indices");
    if (given != NULL && given->kind == ARGUMENT_LIST && given->items.count == 1)
        given = given->items.data;
    tch_tensor *flags =
        run_evaluate(run, given != NULL ? given : node_input(run->node, "mask")).tensor;
    bridge_tensor_info whole, mask;
    if (!node_calls(run->node, "index masked_select") || flags == NULL ||
        tch_tensor_dtype(s, flags) != TCH_BOOL ||
        !tensor_describe(s, backend_clone(s, flags), "mask", &mask) ||
        !tensor_describe(s, backend_clone(s, run_tensor(run, "self")), "self", &whole))
        return false;
    size_t masked = given != NULL ? mask.shape.count : whole.shape.count;
    if (masked > whole.shape.count || !ints_equal(mask.shape, (tch_ints){whole.shape.data, masked}))
        return false;
    run_yield_tensor(run, select_rows(s, &whole, &mask));
    return true;
}

const served_operator value_operators[] = {
    {"item.default _local_scalar_dense.default", "self", run_item, NULL},
    {"is_nonzero.default", "self", run_is_nonzero, NULL},
    {"_assert_async.default _assert_async.msg", "self assert_msg", run_assertion, NULL},
    {"nonzero.default", "self", run_nonzero, NULL},
    {0},
};
