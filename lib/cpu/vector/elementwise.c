#include "cpu/vector/maths.h"

VECTOR_INLINE vector one_if(vector_bits condition)
{
    return vector_choose(condition, vector_of(1), vector_of(0));
}

VECTOR_INLINE vector evaluate(cpu_function f, vector x, vector y, vector z)
{
    switch (f.kind) {
    case CPU_ADD:
        return x + y;
    case CPU_SUB:
        return x - y;
    case CPU_MUL:
        return x * y;
    case CPU_DIV:
        return x / y;
    case CPU_MAXIMUM:
        return vector_or_nan(vector_max(x, y), vector_is_nan(x));
    case CPU_MINIMUM:
        return vector_or_nan(vector_min(x, y), vector_is_nan(x));
    case CPU_EQUAL:
        return one_if(x == y);
    case CPU_UNEQUAL:
        return one_if(x != y);
    case CPU_LESS:
        return one_if(x < y);
    case CPU_AT_MOST:
        return one_if(x <= y);
    case CPU_PRELU:
        return vector_choose(x > 0, x, x * y);
    case CPU_WHERE:
        return vector_choose(x != 0, y, z);
    default:
        return vector_activate(f, x);
    }
}

/* An operand that repeats is read from a vector's worth of copies, so one loop serves all. */
typedef struct {
    const float *data;
    int64_t mask; /* of an index: all of it, or none */
} source;

VECTOR_INLINE source source_of(const cpu_operand *operand, float *copies)
{
    if (operand->stride != 0)
        return (source){operand->data, -1};
    vector_store(copies, vector_of(*operand->data), LANES);
    return (source){copies, 0};
}

VECTOR_INLINE vector evaluate_at(cpu_function f, const source *in, int64_t i, int64_t count)
{
    return evaluate(f, vector_load(in[0].data + (i & in[0].mask), count),
                    vector_load(in[1].data + (i & in[1].mask), count),
                    vector_load(in[2].data + (i & in[2].mask), count));
}

/* Every operand that does not repeat is laid out like the result. */
typedef struct {
    const cpu_operand *operands;
    float *out;
    int64_t rows, width, stride;
} sweep;

VECTOR_INLINE void apply(cpu_function f, sweep over)
{
    float copies[3][LANES];
    source in[3];
    in[0] = source_of(&over.operands[0], copies[0]);
    in[1] = f.kind >= CPU_ADD ? source_of(&over.operands[1], copies[1]) : in[0];
    in[2] = f.kind >= CPU_WHERE ? source_of(&over.operands[2], copies[2]) : in[0];
    for (int64_t row = 0; row < over.rows; row++) {
        int64_t i = row * over.stride, end = i + over.width;
        for (; i + 2 * LANES <= end; i += 2 * LANES) {
            vector first = evaluate_at(f, in, i, LANES);
            vector second = evaluate_at(f, in, i + LANES, LANES);
            vector_store(over.out + i, first, LANES);
            vector_store(over.out + i + LANES, second, LANES);
        }
        for (; i < end; i += LANES)
            vector_store(over.out + i, evaluate_at(f, in, i, end - i), end - i);
    }
}

#define DEFINE_LOOP(KIND, name)                                       \
    static void name##_loop(const cpu_function *f, const sweep *over) \
    {                                                                 \
        apply((cpu_function){CPU_##KIND, f->a, f->b}, *over);         \
    }
CPU_FUNCTIONS(DEFINE_LOOP)

#define LOOP_ROW(KIND, name) [CPU_##KIND] = name##_loop,
static void (*const loops[])(const cpu_function *, const sweep *) = {CPU_FUNCTIONS(LOOP_ROW)};

void VARIANT(apply_function)(const cpu_function *f, const cpu_operand *operands, float *out,
                             int64_t count)
{
    loops[f->kind](f, &(sweep){operands, out, 1, count, 0});
}

void VARIANT(activate_rows)(const cpu_function *f, float *data, int64_t rows, int64_t width,
                            int64_t stride)
{
    loops[f->kind](f, &(sweep){&(cpu_operand){data, 1}, data, rows, width, stride});
}
