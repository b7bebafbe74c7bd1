#include "ops/filled.h"

#include <float.h>
#include <math.h>

#include "bridge/shortcut.h"
#include "cpu/elementwise.h"
#include "ops/small.h"

/* The parameters are the size, perhaps a number, and then these. */
enum {
    DTYPE,
    LAYOUT,
    DEVICE,
    PINNED,
    OPTION_COUNT
};

struct filler {
    const char *name;
    bool takes_number;
    float number;
};

static const filler fillers[] = {
    {"aten::zeros", .number = 0},
    {"aten::ones", .number = 1},
    {"aten::full", .takes_number = true},
};

const filler *filler_for(const char *name, const bridge_op *op)
{
    for (const filler *fill = fillers; fill < fillers + COUNT_OF(fillers); fill++) {
        if (strcmp(name, fill->name) == 0 && *op->overload == '\0' && !op->script_only &&
            op->param_count == (size_t)1 + fill->takes_number + OPTION_COUNT)
            return fill;
    }
    return NULL;
}

static bool asks_for_plain_floats(const bridge_arg *options)
{
    return options[LAYOUT].kind == BRIDGE_ARG_NONE && options[PINNED].kind == BRIDGE_ARG_NONE &&
           options[DEVICE].kind == BRIDGE_ARG_DEVICE && options[DEVICE].device.type == BRIDGE_CPU &&
           (options[DTYPE].kind == BRIDGE_ARG_DTYPE
                ? options[DTYPE].choice == TCH_FLOAT32
                : options[DTYPE].kind == BRIDGE_ARG_NONE && bridge_defaults_to_floats());
}

/* 0 unless the shape is small and has elements. */
static int64_t count_of(tch_ints shape)
{
    int64_t count = 1;
    for (size_t i = 0; i < shape.count; i++) {
        if (shape.data[i] < 1 || __builtin_mul_overflow(count, shape.data[i], &count))
            return 0;
    }
    return count <= SMALL_MOST_ELEMENTS ? count : 0;
}

bridge_tensor *filler_try(tch_scope *s, const filler *fill, const bridge_arg *placed)
{
    float number = fill->number, *out = NULL;
    if (fill->takes_number) {
        /* An int would choose another dtype. */
        if (placed[1].kind != BRIDGE_ARG_NUMBER || placed[1].number.kind != TCH_SCALAR_FLOAT ||
            fabs(placed[1].number.real) > FLT_MAX)
            return NULL;
        number = (float)placed[1].number.real;
    }
    if (placed[0].kind != BRIDGE_ARG_INTS ||
        !asks_for_plain_floats(&placed[1 + fill->takes_number]))
        return NULL;
    tch_ints shape = {placed[0].list.data, placed[0].list.count};
    int64_t count = count_of(shape);
    bridge_tensor *result =
        count > 0 && !bridge_is_watched() ? bridge_new_floats(&s->context, shape, &out) : NULL;
    if (result != NULL)
        cpu_apply((cpu_function){.kind = CPU_IDENTITY}, &(cpu_operand){&number, 0}, out, count);
    return result;
}
