/* New small float32 tensors that are full of one number, or left as they are. */
#include "cpu/elementwise.h"
#include "ops/shortcuts.h"

/* The parameters are the size or a tensor, perhaps a number, these, and perhaps a memory format. */
enum {
    DTYPE,
    LAYOUT,
    DEVICE,
    PINNED,
    OPTION_COUNT
};

enum {
    /* From four dimensions on, a tensor's like may have to keep its channels last. */
    MOST_LIKE_DIMENSIONS = 3
};

typedef struct {
    const char *name;
    enum {
        NOTHING,
        CONSTANT,
        ARGUMENT
    } filling;
    float constant;
} filler;

static bool asks_for_plain_floats(const bridge_arg *options, size_t count, bool is_like)
{
    bool is_on_cpu = options[DEVICE].kind == BRIDGE_ARG_DEVICE
                         ? options[DEVICE].device.type == BRIDGE_CPU
                         : options[DEVICE].kind == BRIDGE_ARG_NONE && is_like;
    return is_on_cpu && options[LAYOUT].kind == BRIDGE_ARG_NONE &&
           options[PINNED].kind == BRIDGE_ARG_NONE &&
           (count == OPTION_COUNT || options[OPTION_COUNT].kind == BRIDGE_ARG_NONE) &&
           (options[DTYPE].kind == BRIDGE_ARG_DTYPE ? options[DTYPE].choice == TCH_FLOAT32
                                                    : options[DTYPE].kind == BRIDGE_ARG_NONE &&
                                                          (is_like || bridge_defaults_to_floats()));
}

/* False unless the shape is small and has elements. */
static bool read_shape(const tch_scope *s, const bridge_arg *arg, bridge_floats *wanted)
{
    if (arg->kind == BRIDGE_ARG_TENSOR)
        return shortcut_read_operand(s, arg, NULL, wanted) &&
               wanted->shape.count <= MOST_LIKE_DIMENSIONS;
    if (arg->kind != BRIDGE_ARG_INTS)
        return false;
    *wanted = (bridge_floats){NULL, 1, {arg->list.data, arg->list.count}};
    for (size_t i = 0; i < wanted->shape.count; i++) {
        int64_t size = wanted->shape.data[i];
        if (size < 1 || __builtin_mul_overflow(wanted->count, size, &wanted->count))
            return false;
    }
    return wanted->count <= SMALL_MOST_ELEMENTS;
}

static size_t first_option(const filler *fill)
{
    return fill->filling == ARGUMENT ? 2 : 1;
}

static bridge_tensor *make(tch_scope *s, const void *rule, const bridge_op *op,
                           const bridge_arg *placed)
{
    const filler *fill = rule;
    bool is_like = placed[0].kind == BRIDGE_ARG_TENSOR;
    float number = fill->constant, *out = NULL;
    /* Given a size, an int would choose another dtype. */
    if (fill->filling == ARGUMENT && (!shortcut_read_real(&placed[1], &number) ||
                                      (!is_like && placed[1].number.kind != TCH_SCALAR_FLOAT)))
        return NULL;
    bridge_floats wanted;
    size_t first = first_option(fill);
    if (!asks_for_plain_floats(&placed[first], op->param_count - first, is_like) ||
        !read_shape(s, &placed[0], &wanted) || bridge_is_watched() ||
        (fill->filling == NOTHING && bridge_is_deterministic()))
        return NULL;
    bridge_tensor *result = shortcut_new_floats(s, wanted.shape, &out);
    if (result != NULL && fill->filling != NOTHING)
        cpu_apply((cpu_function){.kind = CPU_IDENTITY}, &(cpu_operand){&number, 0}, out,
                  wanted.count);
    return result;
}

static bool has_usual_params(const filler *fill, const bridge_op *op)
{
    size_t end = first_option(fill) + OPTION_COUNT;
    return (op->param_count == end ||
            (op->param_count == end + 1 && op->params[end].slot == BRIDGE_SLOT_MEMORY_FORMAT)) &&
           op->params[first_option(fill)].slot == BRIDGE_SLOT_DTYPE;
}

op_shortcut filling_shortcut_for(const char *name, const bridge_op *op)
{
    static const filler fillers[] = {{"empty", NOTHING, 0},
                                     {"zeros", CONSTANT, 0},
                                     {"ones", CONSTANT, 1},
                                     {"full", ARGUMENT, 0}};
    for (const filler *fill = fillers; fill < fillers + COUNT_OF(fillers); fill++) {
        size_t length = strlen(fill->name);
        if (strncmp(name, fill->name, length) == 0 &&
            (name[length] == '\0' || strcmp(name + length, "_like") == 0) &&
            has_usual_params(fill, op))
            return (op_shortcut){make, fill};
    }
    return (op_shortcut){0};
}
