/* Guards of the operators that make, view and factor tensors. */
#include <math.h>
#include <sys/stat.h>

#include "ops/guard_call.h"

enum {
    MAX_DIMENSIONS = 64,
    MAX_DEGREE = 1 << 16 /* each element takes a step for each degree */
};

static bool has_dimension(const guarded_call *call)
{
    int64_t rank = (int64_t)guard_tensor(call, "self", 0).shape.count;
    return guard_range(call, "dim", -rank, rank - 1);
}

static bool has_sizes(const guarded_call *call)
{
    return guard_range(call, "size", 0, INT64_MAX);
}

/* libtorch compares the last element's offset with the storage, after it may have overflowed. */
static bool is_strided_view(const guarded_call *call)
{
    tch_ints sizes = guard_integers(call, "size");
    tch_ints strides = guard_integers(call, "stride");
    double last = (double)guard_integer(call, "storage_offset", 0);
    for (size_t i = 0; i < sizes.count && i < strides.count; i++)
        last += sizes.data[i] > 1 ? (double)(sizes.data[i] - 1) * fabs((double)strides.data[i]) : 0;
    return scope_require(call->s, last <= (double)GUARD_MAX_SIZE, TCH_ERR_RANGE,
                         "the view reaches beyond any storage");
}

static bool is_repetition(const guarded_call *call)
{
    int64_t numel =
        guard_tensor(call, guard_param(call, "self") != NULL ? "self" : "repeats", 0).numel;
    return guard_range(call, "repeats", INT64_MIN, INT64_MAX / 2 / max_int(numel, 1));
}

static bool is_combination(const guarded_call *call)
{
    return guard_range(call, "r", 0, MAX_DIMENSIONS);
}

static bool is_polynomial(const guarded_call *call)
{
    return scope_require(call->s, !(guard_real(call, "n") > MAX_DEGREE), TCH_ERR_RANGE,
                         "'n' must be at most %d", MAX_DEGREE);
}

static bool is_matrix_power(const guarded_call *call)
{
    return guard_range(call, "n", -INT64_MAX, INT64_MAX);
}

static bool has_ldl_pivots(const guarded_call *call)
{
    int64_t order = guard_size(guard_tensor(call, "LD", 0), -1);
    if (!guard_range(call, "pivots", -order, order))
        return false;
    /* A negative pivot is one of a pair, and LAPACK reads the next row for it. */
    tch_ints pivots = guard_integers(call, "pivots");
    bool is_paired = true;
    for (size_t i = 0; is_paired && i < pivots.count; i += 1 + (pivots.data[i] < 0))
        is_paired = pivots.data[i] > 0 || (pivots.data[i] < 0 && i + 1 < pivots.count &&
                                           (int64_t)(i + 1) % order != 0 && pivots.data[i + 1] < 0);
    return guard_require(call, is_paired, "'pivots' must be those of linalg_ldl_factor");
}

static bool has_lu_pivots(const guarded_call *call)
{
    bridge_tensor_info factors = guard_tensor(call, "LU_data", 0);
    int64_t rows = guard_size(factors, -2);
    int64_t columns = guard_size(factors, -1);
    return !guard_integer(call, "unpack_pivots", true) || factors.numel == 0 ||
           (guard_numel(call, "LU_pivots", factors.numel / max_int(rows, columns)) &&
            guard_range(call, "LU_pivots", 1, rows));
}

static bool has_spacing(const guarded_call *call)
{
    const bridge_param *spacing = guard_param(call, "spacing");
    size_t count = guard_is_given(call, "dim") ? guard_integers(call, "dim").count
                                               : guard_tensor(call, "self", 0).shape.count;
    return spacing == NULL || spacing->slot != BRIDGE_SLOT_TENSORS ||
           guard_require(call, guard_tensor_count(call, "spacing") == count,
                         "'spacing' must have %zu tensors", count);
}

static bool has_bins(const guarded_call *call)
{
    int64_t count = guard_size(guard_tensor(call, "self", 0), -1);
    return guard_param(call, "bins")->slot != BRIDGE_SLOT_INTS ||
           guard_require(call, (int64_t)guard_integers(call, "bins").count == count,
                         "'bins' must have %" PRId64 " items", count);
}

/* Every later use of a sparse tensor trusts its indices. */
static bool is_coo_tensor(const guarded_call *call)
{
    tch_ints sizes = guard_integers(call, "size");
    tch_ints indices = guard_integers(call, "indices");
    size_t entries = (size_t)guard_size(guard_tensor(call, "indices", 0), -1);
    for (size_t i = 0; i < indices.count; i++) {
        int64_t size = i / entries < sizes.count ? sizes.data[i / entries] : GUARD_MAX_SIZE;
        if (!scope_require(call->s, indices.data[i] >= 0 && indices.data[i] < size, TCH_ERR_RANGE,
                           "the index %" PRId64 " is outside dimension %zu", indices.data[i],
                           i / entries))
            return false;
    }
    return has_sizes(call);
}

static bool is_compressed_tensor(const guarded_call *call)
{
    const char *starts_name = call->op->params[0].name;
    const char *plain_name = call->op->params[1].name;
    const char *schema = call->op->schema;
    int64_t layout = guard_choice(call, "layout");
    bool by_columns = strstr(schema, "sc_tensor") != NULL || layout == TCH_LAYOUT_SPARSE_CSC ||
                      layout == TCH_LAYOUT_SPARSE_BSC;
    bool has_blocks = strstr(schema, "sparse_bs") != NULL || layout == TCH_LAYOUT_SPARSE_BSR ||
                      layout == TCH_LAYOUT_SPARSE_BSC;
    bridge_tensor_info starts = guard_tensor(call, starts_name, 0);
    bridge_tensor_info plain = guard_tensor(call, plain_name, 0);
    bridge_tensor_info values = guard_tensor(call, "values", 0);
    size_t rank = starts.shape.count;
    if (!guard_rank(call, starts_name, 1, SIZE_MAX) || !guard_rank(call, plain_name, rank, rank) ||
        !guard_rank(call, "values", rank + 2 * has_blocks, SIZE_MAX) || !has_sizes(call))
        return false;

    int64_t entries = guard_size(plain, -1);
    int64_t lines = guard_size(starts, -1) - 1;
    tch_ints positions = guard_integers(call, starts_name);
    bool is_valid = lines >= 0 && guard_size(values, (int64_t)rank - 1) == entries;
    for (size_t i = 0; is_valid && i + 1 < rank; i++)
        is_valid = starts.shape.data[i] == plain.shape.data[i] &&
                   starts.shape.data[i] == values.shape.data[i];
    for (size_t i = 0; is_valid && i < positions.count; i++) {
        int64_t line = (int64_t)i % (lines + 1);
        is_valid =
            (line == 0 ? positions.data[i] == 0 : positions.data[i] >= positions.data[i - 1]) &&
            (line < lines || positions.data[i] == entries);
    }
    if (!guard_require(call, is_valid,
                       "'%s' must rise from 0 to the number of indices and of values", starts_name))
        return false;

    tch_ints sizes = guard_integers(call, "size");
    if (!guard_is_given(call, "size"))
        return guard_range(call, plain_name, 0, GUARD_MAX_SIZE);
    int64_t block[2] = {1, 1};
    for (size_t i = 0; has_blocks && i < 2; i++)
        block[i] = max_int(values.shape.data[rank + i], 1);
    return guard_require(call,
                         sizes.count > rank &&
                             sizes.data[rank - 1 + by_columns] / block[by_columns] == lines,
                         "'size' does not agree with '%s'", starts_name) &&
           guard_range(call, plain_name, 0, sizes.data[rank - by_columns] / block[!by_columns] - 1);
}

/* libtorch leaves the file open when it cannot map it. */
static bool is_in_file(const guarded_call *call)
{
    int64_t most = GUARD_MAX_SIZE >> 8;
    struct stat status;
    if (!guard_integer(call, "shared", false) && stat(guard_text(call, "filename"), &status) == 0) {
        tch_dtype dtype = (tch_dtype)guard_choice(call, "dtype");
        most =
            status.st_size /
            max_int((int64_t)tch_dtype_size(dtype != TCH_DTYPE_DEFAULT ? dtype : TCH_FLOAT32), 1);
    }
    return guard_range(call, "size", 0, most);
}

const op_guard guards_of_tensors[] = {
    {"sym_size sym_stride", has_dimension},
    {"sum_to_size", has_sizes},
    {"as_strided* set set_", is_strided_view},
    {"repeat_interleave", is_repetition},
    {"combinations", is_combination},
    {"special_*_polynomial_*", is_polynomial},
    {"matrix_power linalg_matrix_power", is_matrix_power},
    {"linalg_ldl_solve", has_ldl_pivots},
    {"lu_unpack", has_lu_pivots},
    {"gradient", has_spacing},
    {"histogramdd", has_bins},
    {"sparse_coo_tensor", is_coo_tensor},
    {"sparse_[bc]s[cr]_tensor sparse_compressed_tensor", is_compressed_tensor},
    {"from_file", is_in_file},
    {NULL, NULL},
};
