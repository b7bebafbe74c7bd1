/* Operators that make a tensor from numbers alone. */
#include <math.h>

#include "plan/schedule/scheduler.h"

typedef enum {
    SIZED,    /* takes a size */
    SIZED_AS, /* takes a size, and a tensor with the default dtype */
    SHAPED_AS /* takes a tensor with the shape and the default dtype */
} filler_form;

struct filler {
    const char *names;
    filler_form form;
    int value; /* unless the node has a "fill_value" */
};

static const filler fillers[] = {
    {"zeros full scalar_tensor empty empty_strided empty_permuted", SIZED, 0},
    {"ones", SIZED, 1},
    {"new_zeros new_full new_empty new_empty_strided", SIZED_AS, 0},
    {"new_ones", SIZED_AS, 1},
    {"zeros_like full_like empty_like", SHAPED_AS, 0},
    {"ones_like", SHAPED_AS, 1},
};

const filler *filler_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(fillers); i++) {
        if (is_among_words(fillers[i].names, name, strlen(name)))
            return &fillers[i];
    }
    return NULL;
}

static bool has_plain_options(const node_run *run)
{
    const program_argument *device = node_input(run->node, "device");
    return (device == NULL || (device->kind == ARGUMENT_DEVICE && device->text == NULL)) &&
           run_number(run, "layout", TCH_INT(TCH_LAYOUT_STRIDED)).integer == TCH_LAYOUT_STRIDED &&
           !arithmetic_is_true(run_number(run, "pin_memory", TCH_BOOL(false))) &&
           node_input(run->node, "out") == NULL;
}

static tch_dtype wanted_dtype(const node_run *run, tch_dtype otherwise)
{
    return (tch_dtype)run_number(run, "dtype", TCH_INT(otherwise)).integer;
}

/* A tensor with no elements is as valid as any other here. */
static bool can_make(view like)
{
    for (int d = 0; d < like.rank; d++)
        like.shape[d] += like.shape[d] == 0;
    return can_be_symbolic(&like);
}

static tch_tensor *make_filled(scheduler *sc, const node_run *run, const filler *how)
{
    bool is_scalar = node_calls(run->node, "scalar_tensor");
    tch_scalar value = run_number(run, is_scalar ? "s" : "fill_value", TCH_FLOAT(how->value));
    view like = {.dtype = is_scalar ? TCH_FLOAT32 : dtype_of_number(value)};
    if (how->form != SIZED)
        like = scheduler_view(sc, run_evaluate(run, node_input(run->node, "self")).tensor);
    if (how->form != SHAPED_AS && !is_scalar) {
        tch_ints size = run_ints(run, "size");
        if (size.count > VIEW_MAX_RANK)
            return NULL;
        like.rank = (int)size.count;
        memcpy(like.shape, size.data, size.count * sizeof *size.data);
    }
    like.dtype = wanted_dtype(run, like.dtype);
    view number = can_make(like) ? constant_number(sc->graph, value, like.dtype) : (view){0};
    if (number.buffer == NULL)
        return NULL;
    return view_count(&like) == 0
               ? constant_new(sc->graph, like, &(void *){NULL}).buffer->tensor
               : constant_copy(sc->graph, view_expand_as(number, &like), &(void *){NULL})
                     .buffer->tensor;
}

/* Room for the numbers in a dtype that holds them exactly, which `converted` turns into the result.
 */
static tch_tensor *make_wide(scheduler *sc, view like, tch_dtype wide, void **data)
{
    *data = NULL;
    if (!can_make(like))
        return NULL;
    like.dtype = wide;
    return constant_new(sc->graph, like, data).buffer->tensor;
}

static tch_tensor *converted(const node_run *run, tch_tensor *wide, tch_dtype dtype)
{
    return wide != NULL ? tch_tensor_to_dtype(run->scope, wide, dtype) : NULL;
}

static tch_tensor *make_integer_range(scheduler *sc, const node_run *run, int64_t start,
                                      int64_t end, int64_t step)
{
    view like = {.dtype = wanted_dtype(run, TCH_INT64), .rank = 1};
    int64_t span = 0;
    if (step == 0 || __builtin_sub_overflow(end, start, &span) || span == INT64_MIN ||
        (span != 0 && (span < 0) != (step < 0)))
        return NULL;
    like.shape[0] = span / step + (span % step != 0);
    void *data = NULL;
    tch_tensor *range = make_wide(sc, like, TCH_INT64, &data);
    for (int64_t i = 0; data != NULL && i < like.shape[0]; i++)
        ((int64_t *)data)[i] = start + i * step;
    return converted(run, range, like.dtype);
}

/* `count` numbers from `start` on. The last is `end`, unless that is NaN. */
static tch_tensor *make_steps(scheduler *sc, const node_run *run, double start, double step,
                              double end, double count)
{
    view like = {.dtype = wanted_dtype(run, TCH_FLOAT32), .rank = 1};
    if (!(count >= 0 && count < 0x1p62) || dtype_family_of(like.dtype) != DTYPE_REAL)
        return NULL;
    like.shape[0] = (int64_t)count;
    void *data = NULL;
    tch_tensor *steps = make_wide(sc, like, TCH_FLOAT64, &data);
    for (int64_t i = 0; data != NULL && i < like.shape[0]; i++)
        ((double *)data)[i] =
            i > 0 && i == like.shape[0] - 1 && !isnan(end) ? end : start + (double)i * step;
    return converted(run, steps, like.dtype);
}

static tch_tensor *make_range(scheduler *sc, const node_run *run)
{
    tch_scalar start = run_number(run, "start", TCH_INT(0)), end = run_number(run, "end", TCH_NONE);
    tch_scalar step = run_number(run, "step", TCH_INT(1));
    if (start.kind == TCH_SCALAR_INT && end.kind == TCH_SCALAR_INT && step.kind == TCH_SCALAR_INT)
        return wanted_dtype(run, TCH_INT64) != TCH_BOOL
                   ? make_integer_range(sc, run, start.integer, end.integer, step.integer)
                   : NULL;
    double count = (scalar_real(end) - scalar_real(start)) / scalar_real(step);
    return make_steps(sc, run, scalar_real(start), scalar_real(step), NAN,
                      count >= 0 ? ceil(count) : -1);
}

static tch_tensor *make_linspace(scheduler *sc, const node_run *run)
{
    tch_scalar start = run_number(run, "start", TCH_NONE), end = run_number(run, "end", TCH_NONE);
    double count = (double)run_number(run, "steps", TCH_INT(-1)).integer;
    double step = count > 1 ? (scalar_real(end) - scalar_real(start)) / (count - 1) : 0;
    bool are_real = (start.kind == TCH_SCALAR_INT || start.kind == TCH_SCALAR_FLOAT) &&
                    (end.kind == TCH_SCALAR_INT || end.kind == TCH_SCALAR_FLOAT);
    return are_real ? make_steps(sc, run, scalar_real(start), step, scalar_real(end), count) : NULL;
}

static tch_tensor *make_identity(scheduler *sc, const node_run *run)
{
    tch_scalar rows = run_number(run, "n", TCH_INT(-1));
    view like = {.dtype = wanted_dtype(run, TCH_FLOAT32),
                 .rank = 2,
                 .shape = {rows.integer, run_number(run, "m", rows).integer}};
    void *data = NULL;
    tch_tensor *identity = make_wide(sc, like, TCH_BOOL, &data);
    for (int64_t i = 0; data != NULL && i < view_count(&like); i++)
        ((bool *)data)[i] = i / like.shape[1] == i % like.shape[1];
    return converted(run, identity, like.dtype);
}

bool makes_tensor(const node_facts *facts)
{
    return facts->filler != NULL ||
           is_among_words("arange linspace eye", facts->name, strlen(facts->name));
}

tch_tensor *make_tensor(scheduler *sc, const node_run *run, const node_facts *facts)
{
    return !has_plain_options(run)              ? NULL
           : facts->filler != NULL              ? make_filled(sc, run, facts->filler)
           : strcmp(facts->name, "arange") == 0 ? make_range(sc, run)
           : strcmp(facts->name, "eye") == 0    ? make_identity(sc, run)
                                                : make_linspace(sc, run);
}
