/* The shapes and dtypes of results, for the kinds of operator that have many members. */
#include "plan/lower/lower.h"

tch_dtype promote(tch_dtype a, tch_dtype b)
{
    if (a == TCH_DTYPE_DEFAULT || b == TCH_DTYPE_DEFAULT || a == b)
        return a == TCH_DTYPE_DEFAULT ? b : a;
    if (dtype_family_of(a) != dtype_family_of(b))
        return dtype_family_of(a) > dtype_family_of(b) ? a : b;
    if (tch_dtype_size(a) != tch_dtype_size(b))
        return tch_dtype_size(a) > tch_dtype_size(b) ? a : b;
    return dtype_family_of(a) == DTYPE_INTEGER ? TCH_INT16 : TCH_FLOAT32;
}

tch_dtype dtype_of_number(tch_scalar number)
{
    return number.kind == TCH_SCALAR_BOOL    ? TCH_BOOL
           : number.kind == TCH_SCALAR_INT   ? TCH_INT64
           : number.kind == TCH_SCALAR_FLOAT ? TCH_FLOAT32
           : number.kind == TCH_SCALAR_NONE  ? TCH_DTYPE_DEFAULT
                                             : TCH_COMPLEX64;
}

/* Tensors with dimensions decide. Those without, and then numbers, count only if they are of a
 * higher family. */
tch_dtype common_dtype(const lowering *l)
{
    tch_dtype classes[3] = {0};
    for (const call_argument *argument = l->call->arguments;
         argument != l->call->arguments + l->call->argument_count; argument++) {
        const char *name = argument->name;
        if (!is_among_words("self other exponent min max tensor1 tensor2", name, strlen(name)))
            continue;
        const view *v = &l->node->views[argument->first];
        tch_dtype dtype =
            argument->count > 0 ? v->dtype : dtype_of_number(arg_number_at(l, name, 0));
        tch_dtype *class = &classes[argument->count == 0 ? 2 : v->rank == 0];
        if (dtype == TCH_UINT16 || dtype == TCH_UINT32 || dtype == TCH_UINT64)
            return TCH_DTYPE_DEFAULT;
        *class = promote(*class, dtype);
    }
    tch_dtype common = TCH_DTYPE_DEFAULT;
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        common = dtype_family_of(classes[i]) > dtype_family_of(common) ? classes[i] : common;
    return common;
}

bool shape_of_first(const lowering *l, view *result)
{
    *result = arg_first(l);
    return true;
}

bool shape_of_floats(const lowering *l, view *result)
{
    return shape_of_first(l, result) && result->dtype == TCH_FLOAT32 &&
           arg_dtype(l, TCH_FLOAT32) == TCH_FLOAT32;
}

bool shape_of_reals(const lowering *l, view *result)
{
    return shape_of_first(l, result) && dtype_family_of(result->dtype) == DTYPE_REAL;
}

bool shape_promoted(const lowering *l, view *result)
{
    *result = (view){.dtype = common_dtype(l)};
    for (size_t i = 0; i < l->node->input_count; i++) {
        if (!broadcast(result, &l->node->views[i]))
            return false;
    }
    return true;
}

bool shape_floating(const lowering *l, view *result)
{
    bool fits = shape_promoted(l, result) && result->dtype != TCH_DTYPE_DEFAULT;
    result->dtype = dtype_family_of(result->dtype) < DTYPE_REAL ? TCH_FLOAT32 : result->dtype;
    return fits;
}

bool shape_compared(const lowering *l, view *result)
{
    bool fits = shape_promoted(l, result);
    result->dtype = TCH_BOOL;
    return fits;
}

bool shape_converted(const lowering *l, view *result)
{
    *result = arg_first(l);
    result->dtype =
        arg_is_given(l, "other") ? arg_tensor(l, "other").dtype : arg_dtype(l, result->dtype);
    return true;
}

int checked_dim(int64_t dim, int rank)
{
    return dim >= -rank && dim < rank ? wrap_dim(dim, rank) : -1;
}

int arg_dim(const lowering *l, const char *name, int64_t absent, int rank)
{
    return checked_dim(arg_int(l, name, absent), rank);
}

bool slice_by_arguments(const lowering *l, view *v)
{
    const int dim = arg_dim(l, "dim", 0, v->rank);
    const int64_t step = arg_int(l, "step", 1);
    if (dim < 0 || step < 1)
        return false;
    if (!view_try_slice(v, dim, arg_int(l, "start", 0), arg_int(l, "end", INT64_MAX),
                        min_int(step, v->shape[dim])))
        v->shape[dim] = 0;
    return true;
}

unsigned arg_reduced_dims(const lowering *l, int rank)
{
    size_t count = arg_list_length(l, "dim");
    if (count == 0 && arg_number_at(l, "dim", 0).kind == TCH_SCALAR_NONE)
        return last_dims(rank, rank);
    unsigned dims = 0;
    for (size_t i = 0; i < count || i == 0; i++) {
        int dim = checked_dim(arg_int_at(l, "dim", i, 0), rank);
        if (dim < 0 || dims >> dim & 1)
            return 0;
        dims |= 1U << dim;
    }
    return dims;
}

view without_reduced(const lowering *l, view v, unsigned dims)
{
    for (int end = v.rank; end > 0 && !arg_int(l, "keepdim", false); end--)
        v = dims >> (end - 1) & 1 ? view_select(v, end - 1, 0) : v;
    return v;
}

bool shape_reduced(const lowering *l, view *result)
{
    view x = view_at_least_1d(arg_first(l));
    unsigned dims = arg_reduced_dims(l, x.rank);
    for (int d = 0; d < x.rank; d++)
        x.shape[d] = dims >> d & 1 ? 1 : x.shape[d];
    *result = arg_first(l).rank > 0 ? without_reduced(l, x, dims) : arg_first(l);
    return dims != 0;
}
