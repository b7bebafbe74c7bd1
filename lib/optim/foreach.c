/* Steps that several algorithms take on lists of tensors. */
#include "optim/update.h"

tch_value *foreach_descent(tch_scope *local, const update_lists *lists, bool maximize,
                           double weight_decay)
{
    tch_value *grads = maximize ? FOREACH(local, "mul.Scalar", -1, lists->grads) : lists->grads;
    return weight_decay != 0 ? FOREACH(local, "add.List", weight_decay, grads, lists->parameters)
                             : grads;
}

void foreach_average(tch_scope *local, tch_value *mean, tch_value *values, double decay)
{
    FOREACH(local, "mul_.Scalar", decay, mean);
    FOREACH(local, "add_.List", 1 - decay, mean, values);
}

void foreach_average_squares(tch_scope *local, tch_value *mean, tch_value *values, double decay)
{
    FOREACH(local, "mul_.Scalar", decay, mean);
    FOREACH(local, "addcmul_.Scalar", 1 - decay, mean, values, values);
}

tch_value *foreach_root(tch_scope *local, tch_value *squares, double divisor, double eps)
{
    tch_value *roots = tch_call(local, "aten::_foreach_sqrt", TCH_VALUES(squares));
    if (divisor != 1)
        FOREACH(local, "div_.Scalar", divisor, roots);
    FOREACH(local, "add_.Scalar", eps, roots);
    return roots;
}
