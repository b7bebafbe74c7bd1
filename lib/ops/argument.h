/* Reads the C arguments of a typed function. */
#ifndef OPS_ARGUMENT_H
#define OPS_ARGUMENT_H

#include "ops/fit.h"
#include "ops/typed.h"

enum {
    OP_ROOM_TENSORS = 32
};

/* Holds the unwrapped items of one call's tensor lists. Only the counts need initialising. */
typedef struct {
    size_t used, spill_count;
    bridge_tensor *tensors[OP_ROOM_TENSORS];
    void *spills[OP_MAX_PARAMS];
} op_room;

/* `given` points to the argument, or is NULL for the parameter's default. */
bool op_read_argument(tch_scope *s, const op_param *param, const void *given, op_room *room,
                      bridge_arg *arg);

/* op_fit, for an argument that has been read. */
static inline bool op_fit_typed(const tch_scope *s, const bridge_op *op, size_t place,
                                bridge_arg *arg)
{
    none_means_default(&op->params[place], arg);
    return op_fit(s, op, place, arg);
}

/* Whether an argument that has been read is the same as the parameter's default. */
bool op_is_default(tch_scope *s, const op_param *param, const bridge_arg *arg);

#endif
