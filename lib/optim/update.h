/* Algorithms that update each element by itself.
 *
 * Each is written twice: as one pass in C over a plain float32 parameter, and on libtorch's foreach
 * kernels for all others, which a GPU then takes many at a time. Where libtorch has one fused
 * kernel for the whole update, that comes before its foreach kernels. */
#ifndef OPTIM_UPDATE_H
#define OPTIM_UPDATE_H

#include <torchc/call.h>
#include <torchc/value.h>

#include "optim/optimizer.h"

/* What the parameters of one update have in common. */
typedef struct {
    const optimizer_settings *settings;
    int64_t number;   /* of this step, from 1 */
    bool new_buffers; /* some were made for it */
} update_step;

/* A number that changes from step to step, even if no option but the learning rate does. */
typedef double update_formula(update_step step);

typedef struct update_tape update_tape;

typedef struct {
    update_step step;
    float *parameter;
    const float *grad;
    float *buffers[OPTIMIZER_MAX_BUFFERS];
} update_arrays;

/* Lists of dense tensors, in which a complex number is two real ones. */
typedef struct {
    update_step step;
    tch_value *parameters, *grads, *buffers[OPTIMIZER_MAX_BUFFERS];
    size_t count;
    bridge_device device;
    tch_dtype precision; /* of the numbers that go with them: float32 or float64 */
    update_tape *tape;   /* NULL passes each formula's number as it is, and else as a tensor */
    size_t first_slot;
} update_lists;

typedef struct update_rule {
    const char *buffer_names[OPTIMIZER_MAX_BUFFERS]; /* Python's */
    /* The value that a buffer starts from, or NaN if these settings do not use it. */
    double (*buffer_start)(const optimizer_settings *settings, size_t buffer);
    void (*on_arrays)(int64_t begin, int64_t end, const update_arrays *arrays);
    void (*on_lists)(tch_scope *local, const update_lists *lists);
    /* NULL refuses a sparse gradient. False leaves it to be applied as a dense one. */
    bool (*on_sparse)(tch_scope *local, update_step step, const optimizer_slot *slot,
                      tch_tensor *grad);
    /* May be NULL. It gets real lists that lie alike in memory, and at least one of buffers. */
    void (*on_fused)(tch_scope *local, const update_lists *lists);
} update_rule;

/* Steps each parameter that has a gradient, in a local scope. `tape` may be NULL. */
void update_all(tch_scope *local, tch_optimizer *o, update_tape *tape);

update_formula update_lr;

/* A formula's number: as a float or a tensor, by the lists' tape; and always as a tensor. */
tch_value *update_number(tch_scope *local, const update_lists *lists, update_formula *formula);
tch_tensor *update_tensor(tch_scope *local, const update_lists *lists, update_formula *formula);

/* Marks the body of a loop whose constant arguments choose among variants, each then vectorized. */
#define SPECIALIZED static inline __attribute__((always_inline))

/* The gradient to descend: turned round if `sign` is -1, and with the L2 penalty's added. */
SPECIALIZED float descent_of(float grad, float parameter, float sign, float weight_decay)
{
    /* A parameter may be infinite, as a mask is, and zero times that is NaN. */
    return sign * grad + weight_decay * (weight_decay != 0 ? parameter : 0);
}

/* The direction of descent, with weight decay, for lists of tensors. */
tch_value *foreach_descent(tch_scope *local, const update_lists *lists, bool maximize,
                           double weight_decay);

/* Calls aten::_foreach_NAME on some lists, followed by a number. */
#define FOREACH(local, name, number, ...)   \
    tch_call(local, "aten::_foreach_" name, \
             TCH_VALUES(__VA_ARGS__, tch_value_from_float(local, number)))

/* In place: `mean` moves towards `values`, or towards their squares, keeping `decay` of itself. */
void foreach_average(tch_scope *local, tch_value *mean, tch_value *values, double decay);
void foreach_average_squares(tch_scope *local, tch_value *mean, tch_value *values, double decay);

/* In place: multiplies a list by a formula's number. */
void foreach_scale(tch_scope *local, const update_lists *lists, tch_value *list,
                   update_formula *factor);

/* sqrt(squares) * factor + eps, as a new list. `factor` may be NULL. */
tch_value *foreach_root(tch_scope *local, const update_lists *lists, tch_value *squares,
                        update_formula *factor, double eps);

/* Takes rate * changes / divisors from the parameters. `divisors` may be NULL. */
void foreach_descend(tch_scope *local, const update_lists *lists, update_formula *rate,
                     tch_value *changes, tch_value *divisors);

/* Calls a fused kernel, in the overload that suits what update_number() gives. */
void fused_call(tch_scope *local, const update_lists *lists, const char *name,
                tch_values arguments);

/* A view in which real and imaginary parts are separate numbers. */
tch_tensor *tensor_as_real(tch_scope *local, tch_tensor *t);

#endif
