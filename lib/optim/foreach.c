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

void foreach_scale(tch_scope *local, const update_lists *lists, tch_value *list,
                   update_formula *factor)
{
    tch_call(local,
             lists->tape != NULL ? "aten::_foreach_mul_.Tensor" : "aten::_foreach_mul_.Scalar",
             TCH_VALUES(list, update_number(local, lists, factor)));
}

tch_value *foreach_root(tch_scope *local, const update_lists *lists, tch_value *squares,
                        update_formula *factor, double eps)
{
    tch_value *roots = tch_call(local, "aten::_foreach_sqrt", TCH_VALUES(squares));
    if (factor != NULL)
        foreach_scale(local, lists, roots, factor);
    FOREACH(local, "add_.Scalar", eps, roots);
    return roots;
}

void foreach_descend(tch_scope *local, const update_lists *lists, update_formula *rate,
                     tch_value *changes, tch_value *divisors)
{
    if (lists->tape != NULL) {
        /* Dividing comes first, since a small rate times a small change is 0 in half precision. */
        if (divisors != NULL)
            changes = tch_call(local, "aten::_foreach_div.List", TCH_VALUES(changes, divisors));
        changes = tch_call(local, "aten::_foreach_mul.Tensor",
                           TCH_VALUES(changes, update_number(local, lists, rate)));
        FOREACH(local, "add_.List", -1, lists->parameters, changes);
    } else if (divisors != NULL) {
        FOREACH(local, "addcdiv_.Scalar", -rate(lists->step), lists->parameters, changes, divisors);
    } else {
        FOREACH(local, "add_.List", -rate(lists->step), lists->parameters, changes);
    }
}

void fused_call(tch_scope *local, const update_lists *lists, const char *name, tch_values arguments)
{
    tch_call(local,
             scope_printf(local, "%s.%s", name, lists->tape != NULL ? "tensor_lr" : "default"),
             arguments);
}
