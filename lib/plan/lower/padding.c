/* Padding, with a number or with the tensor's own elements. A negative amount cuts instead. */
#include "plan/lower/resample.h"

typedef enum {
    CONSTANT,
    REFLECT,
    REPLICATE,
    CIRCULAR,
    BY_ARGUMENT /* as a variant; otherwise a mode that does not exist */
} padding_mode;

typedef struct {
    padding_mode mode;
    int first_dim; /* those from here on are padded */
    int64_t before[VIEW_MAX_RANK], after[VIEW_MAX_RANK];
    int rank;
} padding;

static padding_mode mode_of(const lowering *l)
{
    static const char *const names[] = {"constant", "reflect", "replicate", "circular"};
    if (l->variant != BY_ARGUMENT || !arg_is_given(l, "mode"))
        return l->variant != BY_ARGUMENT ? (padding_mode)l->variant : CONSTANT;
    padding_mode mode = CONSTANT;
    while (mode != BY_ARGUMENT && !arg_is_text(l, "mode", names[mode]))
        mode++;
    return mode;
}

static bool read_padding(const lowering *l, const view *x, padding *p)
{
    const char *name = arg_is_given(l, "pad") ? "pad" : "padding";
    const size_t count = arg_list_length(l, name);
    *p = (padding){mode_of(l), x->rank - (int)(count / 2), .rank = x->rank};
    if (p->mode == BY_ARGUMENT || count % 2 != 0 || count > 2 * (size_t)x->rank)
        return false;
    for (size_t i = 0; i < count; i += 2) {
        const int dim = x->rank - 1 - (int)i / 2;
        const int64_t size = x->shape[dim];
        const int64_t before = p->before[dim] = arg_int_at(l, name, i, 0);
        const int64_t after = p->after[dim] = arg_int_at(l, name, i + 1, 0);
        const int64_t most = p->mode == REFLECT ? size - 1 : p->mode == CIRCULAR ? size : INT32_MAX;
        if (min_int(before, after) < (p->mode == CIRCULAR ? 0 : -size) ||
            max_int(before, after) > most || size + min_int(before, 0) + min_int(after, 0) < 0 ||
            (p->mode != CONSTANT && size == 0))
            return false;
    }
    return true;
}

static bool shape_padded(const lowering *l, view *result)
{
    padding p;
    *result = arg_first(l);
    const bool fits = read_padding(l, result, &p);
    for (int dim = 0; fits && dim < result->rank; dim++)
        result->shape[dim] += p.before[dim] + p.after[dim];
    return fits;
}

view fill_around(graph *g, view whole, int dim, int64_t before, int64_t length, view value)
{
    view borders[] = {view_narrow(whole, dim, 0, before),
                      view_narrow(whole, dim, before + length, whole.shape[dim] - before - length)};
    for (size_t i = 0; i < COUNT_OF(borders); i++)
        add_copy(g, view_expand_as(value, &borders[i]), borders[i]);
    return view_narrow(whole, dim, before, length);
}

static bool pad_with_number(const lowering *l, view x, const padding *p)
{
    graph *g = l->graph;
    const view value = fill_value(l, "value", x.dtype);
    if (value.buffer == NULL)
        return false;
    const view padded = graph_add_tensor(g, *recorded_result(l, 0), order_of(&x));
    view inside = padded;
    for (int dim = x.rank - 1; dim >= p->first_dim; dim--) {
        const int64_t cut = max_int(-p->before[dim], 0);
        x = view_narrow(x, dim, cut, x.shape[dim] - cut + min_int(p->after[dim], 0));
        inside = fill_around(g, inside, dim, max_int(p->before[dim], 0), x.shape[dim], value);
    }
    add_copy(g, x, inside);
    return deliver(l, padded);
}

static int64_t source_of(const padding *p, int dim, int64_t size, int64_t place)
{
    const int64_t source = place - p->before[dim], last = size - 1;
    return p->mode == REFLECT     ? last - llabs(last - llabs(source))
           : p->mode == REPLICATE ? max_int(min_int(source, last), 0)
                                  : (source + size) % size;
}

/* A signal's height is 1, and stays so. */
static int64_t list_padded(const axis_job *job, int64_t place, cpu_tap *taps)
{
    const padding *p = job->settings;
    return put_tap(taps, 0, source_of(p, p->rank - 2 + job->axis, job->in, place) * job->step, 1);
}

static bool lower_padding(lowering *l)
{
    view x = arg_first(l);
    padding p;
    if (!read_padding(l, &x, &p))
        return false;
    if (p.mode == CONSTANT)
        return pad_with_number(l, x, &p);
    const int dims = x.rank - p.first_dim;
    if (x.dtype == TCH_FLOAT32 && dims >= 1 && dims <= MOST_IMAGE_DIMS && p.first_dim >= 1 &&
        p.first_dim <= 2)
        return deliver_resampled(l, dims, list_padded, &p);
    for (int dim = p.first_dim; dim < x.rank; dim++) {
        int64_t *places = NULL;
        const view sources = positions_upto(l->graph, recorded_result(l, 0)->shape[dim], &places);
        for (int64_t i = 0; places != NULL && i < sources.shape[0]; i++)
            places[i] = source_of(&p, dim, x.shape[dim], i);
        x = select_along(l->graph, x, dim, sources);
    }
    return deliver(l, x);
}

const lowering_rule padding_rules[] = {
    {"pad constant_pad_nd", shape_padded, lower_padding, BY_ARGUMENT},
    {"reflection_pad1d reflection_pad2d reflection_pad3d", shape_padded, lower_padding, REFLECT},
    {"replication_pad1d replication_pad2d replication_pad3d", shape_padded, lower_padding,
     REPLICATE},
    {0},
};
