#include "ops/small.h"

#include <math.h>

#include "tensor/tensor.h"

/* `step` is 1, or 0 to repeat one number. `out` may be `left` or `right`. */
typedef void loop(const float *left, const float *right, size_t step, float *out, size_t count);

#define DEFINE_LOOP(name, expression)                                                        \
    FOR_EACH_CPU static void name##_loop(const float *left, const float *right, size_t step, \
                                         float *out, size_t count)                           \
    {                                                                                        \
        if (step == 0) {                                                                     \
            const float b = *right;                                                          \
            FOR_EACH_ELEMENT(out[i] = (expression); (void)b)                                 \
        } else {                                                                             \
            FOR_EACH_ELEMENT(const float b = right[i]; out[i] = (expression); (void)b)       \
        }                                                                                    \
    }
#define FOR_EACH_ELEMENT(statements)                       \
    _Pragma("omp simd") for (size_t i = 0; i < count; i++) \
    {                                                      \
        const float a = left[i];                           \
        statements;                                        \
    }

#define OPERATIONS(X) \
    X(add, a + b)     \
    X(sub, a - b)     \
    X(mul, (a) * (b)) \
    X(div, a / b)     \
    X(neg, -a)        \
    X(abs, fabsf(a))  \
    X(relu, a < 0 ? 0 : a)

OPERATIONS(DEFINE_LOOP)

struct small_kernel {
    const char *name;
    loop *run;
    bool in_place;
};

#define ROWS(name, expression) \
    {"aten::" #name, name##_loop, false}, {"aten::" #name "_", name##_loop, true},
static const small_kernel kernels[] = {OPERATIONS(ROWS)};

/* The overloads (self), (self, other) and (self, other, alpha). */
const small_kernel *small_kernel_for(const op_entry *entry)
{
    if (*entry->overload != '\0' && strcmp(entry->overload, "Tensor") != 0 &&
        strcmp(entry->overload, "Scalar") != 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        if (strcmp(entry->name, kernels[i].name) == 0)
            return &kernels[i];
    }
    return NULL;
}

/* NULL for anything but a tensor: the general path says what is wrong. */
static bridge_tensor *impl_in(const void *argument)
{
    const tch_tensor *t = *(tch_tensor *const *)argument;
    return handle_is(t, HANDLE_TENSOR) ? t->impl : NULL;
}

/* Each kind is rounded once, as libtorch does. */
static bool read_real(const tch_scalar *number, float *real)
{
    *real = number->kind == TCH_SCALAR_INT ? (float)number->integer : (float)number->real;
    return number->kind == TCH_SCALAR_INT || number->kind == TCH_SCALAR_FLOAT;
}

static bool is_one(const tch_scalar *alpha)
{
    return alpha == NULL || (alpha->kind == TCH_SCALAR_INT && alpha->integer == 1);
}

bool small_kernel_try(tch_scope *s, const small_kernel *kernel, const op_entry *entry,
                      const void *const *args, tch_tensor **result)
{
    bool has_other = entry->param_count > 1;
    bool other_is_tensor = has_other && entry->params[1].type == OP_TENSOR;
    float number = 0;
    bridge_elementwise job = {.left = impl_in(args[0]),
                              .right = other_is_tensor ? impl_in(args[1]) : NULL,
                              .in_place = kernel->in_place};
    if (job.left == NULL ||
        (other_is_tensor ? job.right == NULL : has_other && !read_real(args[1], &number)) ||
        (entry->param_count > 2 && !is_one(args[2])) ||
        !bridge_elementwise_prepare(&s->context, &job))
        return !scope_ok(s);
    kernel->run(job.left_data, other_is_tensor ? job.right_data : &number, other_is_tensor,
                job.out_data, job.count);
    *result =
        kernel->in_place ? scope_share(s, *(tch_tensor *const *)args[0]) : tensor_adopt(s, job.out);
    return true;
}
