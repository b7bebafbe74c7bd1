/* A library of extension operators, which registers them when it is loaded. */
#include <torchc/torchc.h>

static bool cube(tch_scope *s, tch_value *self, tch_values arguments, tch_value **result,
                 void *context)
{
    (void)self, (void)context;
    tch_tensor *x = tch_value_to_tensor(s, arguments.data[0]);
    *result = tch_value_from_tensor(s, tch_mul(s, x, tch_mul(s, x, x)));
    return true;
}

__attribute__((constructor)) static void register_operators(void)
{
    TCH_SCOPE(s, NULL);
    tch_operator_register(s, "extension::cube(Tensor x) -> Tensor", cube, NULL, NULL);
}
