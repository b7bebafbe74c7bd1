#include "ops/broadcast.h"

#include "tensor/tensor.h"

/* A row costs a call, so many short ones are better left to libtorch. */
enum {
    FEW_ROWS = 64,
    LONG_ROW = 32
};

static int64_t size_from_end(tch_ints shape, size_t back)
{
    return back <= shape.count ? shape.data[shape.count - back] : 1;
}

/* One pass over the dimensions, since making views would add a fifth to the time of a call. */
static bool merge_dimensions(broadcast_loops *over, const bridge_floats *operands[2], int64_t most)
{
    size_t rank =
        (size_t)max_int((int64_t)operands[0]->shape.count, (int64_t)operands[1]->shape.count);
    if (rank > VIEW_MAX_RANK)
        return false;
    over->shape = (tch_ints){over->sizes, rank};
    int64_t passed[2] = {1, 1}, count = 1;
    int loop = -1;
    for (size_t back = 1; back <= rank; back++) {
        int64_t x = size_from_end(operands[0]->shape, back),
                y = size_from_end(operands[1]->shape, back);
        int64_t size = over->sizes[rank - back] = broadcast_size(x, y);
        count *= size;
        if (size < 0 || count > most)
            return false;
        if (size == 1)
            continue;
        const int64_t strides[2] = {x > 1 ? passed[0] : 0, y > 1 ? passed[1] : 0};
        bool merges = loop >= 0;
        for (int k = 0; k < 2 && merges; k++)
            merges = dims_can_merge(size, strides[k], over->loops[loop].count,
                                    over->loops[loop].strides[k]);
        if (!merges) {
            if (++loop == BROADCAST_LOOPS)
                return false;
            memcpy(over->loops[loop].strides, strides, sizeof strides);
        }
        over->loops[loop].count *= size;
        passed[0] *= x;
        passed[1] *= y;
    }
    return over->loops[0].count >= LONG_ROW || count <= FEW_ROWS * over->loops[0].count;
}

bool broadcast_prepare(broadcast_loops *over, const bridge_floats *operands[2], int64_t most)
{
    for (int i = 0; i < BROADCAST_LOOPS; i++) {
        over->loops[i].count = 1;
        over->loops[i].strides[0] = over->loops[i].strides[1] = 0;
    }
    bool is_number = operands[1]->shape.count == 0;
    if (!is_number && operands[0]->shape.data != operands[1]->shape.data &&
        !ints_equal(operands[0]->shape, operands[1]->shape))
        return merge_dimensions(over, operands, most);
    over->shape = operands[0]->shape;
    over->loops[0].count = operands[0]->count;
    over->loops[0].strides[0] = 1;
    over->loops[0].strides[1] = !is_number;
    return true;
}

void broadcast_apply(const broadcast_loops *over, const cpu_function *f,
                     const bridge_floats *operands[2], float *out)
{
    for (int64_t outer = 0; outer < over->loops[2].count; outer++) {
        for (int64_t row = 0; row < over->loops[1].count; row++) {
            cpu_operand in[2];
            for (int k = 0; k < 2; k++)
                in[k] = (cpu_operand){operands[k]->data + outer * over->loops[2].strides[k] +
                                          row * over->loops[1].strides[k],
                                      over->loops[0].strides[k]};
            cpu_apply(*f, in, out, over->loops[0].count);
            out += over->loops[0].count;
        }
    }
}
