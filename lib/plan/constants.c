/* Constants that are made while a graph is. */
#include <float.h>
#include <math.h>

#include "plan/store.h"

view graph_constant(graph *g, tch_tensor *tensor)
{
    view v = {.dtype = TCH_FLOAT32};
    bool is_described = scope_ok(g->scope) && view_describe(g->scope, tensor->impl, &v);
    v.buffer = graph_add_buffer(g, HOME_CONSTANT, 0);
    if (is_described)
        graph_attach(g, v.buffer, tensor->impl);
    return v;
}

tch_tensor *graph_tensor(graph *g, const view *v)
{
    return scope_ok(g->scope)
               ? tensor_adopt(g->scope, view_over(g->scope, v, v->buffer->tensor->impl, 0))
               : NULL;
}

view constant_new(graph *g, view like, void **data)
{
    *data = NULL;
    like.buffer = graph_add_buffer(g, HOME_CONSTANT, view_bytes(&like));
    if (scope_ok(g->scope)) {
        like.buffer->tensor = tensor_allocate(g->scope, view_shape(&like), like.dtype, data);
        like.buffer->data = *data = like.buffer->tensor != NULL ? *data : NULL;
    }
    return view_packed(like, order_row_major());
}

view constant_copy(graph *g, view v, void **data)
{
    view made = constant_new(g, v, data);
    if (*data == NULL)
        return made;
    view from = view_at_least_1d(v), to = view_at_least_1d(made);
    cpu_copy copy = {.rank = from.rank, .element_size = (int)tch_dtype_size(v.dtype)};
    memcpy(copy.shape, from.shape, sizeof copy.shape);
    memcpy(copy.from_strides, from.strides, sizeof copy.from_strides);
    memcpy(copy.to_strides, to.strides, sizeof copy.to_strides);
    cpu_copy_prepare(&copy);
    cpu_copy_run(&(cpu_thread_pool){.workers = 1}, &copy,
                 v.buffer->data + v.offset * copy.element_size, *data);
    store_discard_original(&v);
    return made;
}

view constant_reshaped(graph *g, view v, tch_ints shape)
{
    view made = constant_copy(g, v, &(void *){NULL});
    made.rank = (int)shape.count;
    memcpy(made.shape, shape.data, shape.count * sizeof *shape.data);
    return view_packed(made, order_row_major());
}

/* Whether PyTorch converts the number with no error. It lets an unsigned type wrap around once. */
static bool fits(tch_scalar number, tch_dtype dtype)
{
    double x = scalar_real(number);
    if (number.kind == TCH_SCALAR_COMPLEX || number.kind == TCH_SCALAR_NONE)
        return false;
    if (dtype_family_of(dtype) != DTYPE_INTEGER)
        return dtype != TCH_FLOAT32 || !isfinite(x) || fabs(x) <= FLT_MAX;
    if (dtype == TCH_UINT8)
        return x <= UINT8_MAX && x >= (number.kind == TCH_SCALAR_FLOAT ? 0 : -UINT8_MAX);
    double limit = ldexp(1, 8 * (int)tch_dtype_size(dtype) - 1);
    return (dtype == TCH_INT64 && number.kind == TCH_SCALAR_INT) || (x >= -limit && x < limit);
}

view constant_number(graph *g, tch_scalar number, tch_dtype dtype)
{
    if (!fits(number, dtype))
        return (view){0};
    bool is_real = number.kind == TCH_SCALAR_FLOAT;
    tch_dtype exact = !is_real ? TCH_INT64 : dtype == TCH_FLOAT32 ? TCH_FLOAT32 : TCH_FLOAT64;
    void *data = NULL;
    view made = constant_new(g, (view){.dtype = exact}, &data);
    if (data == NULL)
        return made;
    if (exact == TCH_INT64)
        *(int64_t *)data = number.integer;
    else if (exact == TCH_FLOAT32)
        *(float *)data = (float)number.real;
    else
        *(double *)data = number.real;
    return exact == dtype
               ? made
               : graph_constant(g, tch_tensor_to_dtype(g->scope, made.buffer->tensor, dtype));
}

const float *graph_floats(graph *g, const view *v)
{
    if (v->buffer == NULL || !scope_ok(g->scope))
        return NULL;
    view floats = *v;
    if (v->dtype != TCH_FLOAT32)
        floats = graph_constant(g, tch_tensor_to_dtype(g->scope, graph_tensor(g, v), TCH_FLOAT32));
    if (!view_is_packed(&floats, order_row_major()))
        floats = constant_copy(g, floats, &(void *){NULL});
    return scope_ok(g->scope) ? (const float *)floats.buffer->data + floats.offset : NULL;
}
