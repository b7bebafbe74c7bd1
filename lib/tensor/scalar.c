/* Scalars: the twins of their macros, and their check. */
#include "tensor/tensor.h"

tch_scalar tch_scalar_none(void)
{
    return TCH_NONE;
}

tch_scalar tch_scalar_int(int64_t n)
{
    return TCH_INT(n);
}

tch_scalar tch_scalar_float(double x)
{
    return TCH_FLOAT(x);
}

tch_scalar tch_scalar_bool(bool b)
{
    return TCH_BOOL(b);
}

tch_scalar tch_scalar_complex(double real, double imaginary)
{
    return TCH_COMPLEX(real, imaginary);
}

bool scalar_check(tch_scope *s, tch_scalar number, bool may_be_none, const char *name)
{
    return scope_require(s, number.kind >= TCH_SCALAR_NONE && number.kind <= TCH_SCALAR_COMPLEX,
                         TCH_ERR_ARGUMENT,
                         "argument '%s' has kind %" PRId64
                         ": make it with TCH_INT, TCH_FLOAT or their like",
                         name, number.kind) &&
           scope_require(s, may_be_none || number.kind != TCH_SCALAR_NONE, TCH_ERR_ARGUMENT,
                         "argument '%s' cannot be TCH_NONE", name);
}
