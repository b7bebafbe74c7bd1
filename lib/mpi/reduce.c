#include "mpi/reduce.h"

enum {
    BLOCK_BYTES = 1 << 17 /* of each piece, so that the partial result stays in the cache */
};

typedef enum {
    NOT_A_NUMBER,
    INTEGER,
    REAL,
    COMPLEX
} number_kind;

/* Short floats are rounded only once. libtorch has no arithmetic on the longer unsigned types. */
static const struct {
    number_kind kind;
    tch_dtype computed_in;
} numbers[] = {
    [TCH_BOOL] = {INTEGER, TCH_BOOL},
    [TCH_UINT8] = {INTEGER, TCH_UINT8},
    [TCH_UINT16] = {INTEGER, TCH_INT64},
    [TCH_UINT32] = {INTEGER, TCH_INT64},
    [TCH_UINT64] = {INTEGER, TCH_INT64},
    [TCH_INT8] = {INTEGER, TCH_INT8},
    [TCH_INT16] = {INTEGER, TCH_INT16},
    [TCH_INT32] = {INTEGER, TCH_INT32},
    [TCH_INT64] = {INTEGER, TCH_INT64},
    [TCH_FLOAT8_E5M2] = {REAL, TCH_FLOAT32},
    [TCH_FLOAT8_E4M3FN] = {REAL, TCH_FLOAT32},
    [TCH_FLOAT8_E5M2FNUZ] = {REAL, TCH_FLOAT32},
    [TCH_FLOAT8_E4M3FNUZ] = {REAL, TCH_FLOAT32},
    [TCH_FLOAT8_E8M0FNU] = {REAL, TCH_FLOAT32},
    [TCH_FLOAT8_E5M3FNU] = {REAL, TCH_FLOAT32},
    [TCH_FLOAT16] = {REAL, TCH_FLOAT32},
    [TCH_BFLOAT16] = {REAL, TCH_FLOAT32},
    [TCH_FLOAT32] = {REAL, TCH_FLOAT32},
    [TCH_FLOAT64] = {REAL, TCH_FLOAT64},
    [TCH_COMPLEX32] = {COMPLEX, TCH_COMPLEX64},
    [TCH_BCOMPLEX32] = {COMPLEX, TCH_COMPLEX64},
    [TCH_COMPLEX64] = {COMPLEX, TCH_COMPLEX64},
    [TCH_COMPLEX128] = {COMPLEX, TCH_COMPLEX128},
};

static const struct {
    const char *name;
    number_kind first, last; /* the kinds that it takes */
} reductions[] = {
    [TCH_MPI_SUM] = {"sum", INTEGER, COMPLEX},
    [TCH_MPI_MEAN] = {"mean", REAL, COMPLEX},
    [TCH_MPI_PRODUCT] = {"product", INTEGER, COMPLEX},
    [TCH_MPI_MIN] = {"min", INTEGER, REAL},
    [TCH_MPI_MAX] = {"max", INTEGER, REAL},
};

const char *reduction_name(tch_mpi_reduction reduction)
{
    return reduction >= TCH_MPI_SUM && reduction <= TCH_MPI_MAX ? reductions[reduction].name : "";
}

bool reduction_check(const mpi_call *call, tch_mpi_reduction reduction, tch_dtype dtype)
{
    const char *name = reduction_name(reduction);
    number_kind kind = (size_t)dtype < COUNT_OF(numbers) ? numbers[dtype].kind : NOT_A_NUMBER;
    return call_require(call, name[0] != '\0', TCH_ERR_ARGUMENT, "%d is not a tch_mpi_reduction",
                        reduction) &&
           call_require(call,
                        kind >= reductions[reduction].first && kind <= reductions[reduction].last,
                        TCH_ERR_TYPE, "there is no %s of %s tensors", name, tch_dtype_name(dtype));
}

static tch_tensor *block_of(tch_scope *s, const piece *p, tch_dtype dtype, int64_t start,
                            int64_t length)
{
    size_t size = tch_dtype_size(dtype);
    return tch_tensor_borrow(s, p->data + (size_t)start * size, (size_t)length * size, dtype,
                             TCH_INTS(length), TCH_ABSENT(tch_ints), NULL, NULL);
}

/* Flipping the top bit gives uint64s, held as int64s, their own order; and undoes that. */
static tch_tensor *in_order(tch_scope *s, tch_tensor *t, tch_mpi_reduction reduction,
                            tch_dtype dtype)
{
    bool compares = reduction == TCH_MPI_MIN || reduction == TCH_MPI_MAX;
    return compares && dtype == TCH_UINT64 ? tch_bitwise_xor_scalar(s, t, TCH_INT(INT64_MIN)) : t;
}

static void combine(tch_scope *s, tch_mpi_reduction reduction, tch_tensor *total, tch_tensor *next,
                    double weight)
{
    if (reduction == TCH_MPI_MIN)
        tch_minimum_out(s, total, next, total);
    else if (reduction == TCH_MPI_MAX)
        tch_maximum_out(s, total, next, total);
    else if (reduction == TCH_MPI_PRODUCT)
        tch_mul_(s, total, next);
    else
        tch_add_with_(s, total, next, weight == 1 ? TCH_INT(1) : TCH_FLOAT(weight));
}

static void reduce_block(const mpi_call *call, tch_mpi_reduction reduction, tch_dtype dtype,
                         const piece *pieces, int64_t start, int64_t length)
{
    TCH_SCOPE(s, call->s);
    tch_tensor *result = block_of(s, &pieces[0], dtype, start, length);
    tch_tensor *total = NULL;
    for (int i = 0; i < call->c->size; i++) {
        tch_tensor *next = i > 0 ? block_of(s, &pieces[i], dtype, start, length) : result;
        next =
            in_order(s, tch_tensor_to_dtype(s, next, numbers[dtype].computed_in), reduction, dtype);
        if (i > 0)
            combine(s, reduction, total, next, pieces[i].weight);
        else
            total = pieces[0].weight != 1 ? tch_mul_scalar_(s, next, TCH_FLOAT(pieces[0].weight))
                                          : next;
    }
    if (reduction == TCH_MPI_MEAN)
        tch_div_scalar_(s, total, TCH_INT(call->c->size));
    if (numbers[dtype].computed_in != dtype)
        tch_copy_(s, result, in_order(s, total, reduction, dtype));
}

FOR_EACH_CPU static void add_weighted(float *total, float own_weight, const float *next,
                                      float weight, int64_t length)
{
#pragma omp simd
    for (int64_t i = 0; i < length; i++)
        total[i] = own_weight * total[i] + weight * next[i];
}

/* Gradients come this way at each step, and libtorch would take a pass more and several calls. */
static void sum_floats(const piece *pieces, int count, int64_t start, int64_t length)
{
    for (int i = 1; i < count; i++)
        add_weighted((float *)pieces[0].data + start, i == 1 ? (float)pieces[0].weight : 1,
                     (const float *)pieces[i].data + start, (float)pieces[i].weight, length);
}

void reduce(const mpi_call *call, tch_mpi_reduction reduction, tch_dtype dtype, int64_t length,
            const piece *pieces)
{
    int64_t block = BLOCK_BYTES / (int64_t)tch_dtype_size(dtype);
    for (int64_t start = 0; start < length && call_ok(call); start += block) {
        int64_t size = min_int(block, length - start);
        if (reduction == TCH_MPI_SUM && dtype == TCH_FLOAT32 && call->c->size > 1)
            sum_floats(pieces, call->c->size, start, size);
        else
            reduce_block(call, reduction, dtype, pieces, start, size);
    }
}
