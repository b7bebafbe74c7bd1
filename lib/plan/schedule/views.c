/* Operators that return views, which cost a schedule nothing. */
#include "plan/schedule/scheduler.h"

typedef enum {
    ALWAYS_VIEW,
    VIEW_IF_ABLE, /* an export drops the copies that its example's strides made needless */
    VIEW_OR_COPY  /* by strides that a schedule does not know */
} aliasing;

struct view_operator {
    const char *names;
    /* Changes the first of `views` and may fill in more. Returns their count, or 0 if it cannot. */
    size_t (*apply)(const pending_node *p, view *views);
    aliasing aliasing;
};

static size_t as_it_is(const pending_node *p, view *views)
{
    (void)p, (void)views;
    return 1;
}

static size_t unless_converted(const pending_node *p, view *views)
{
    (void)views;
    view result;
    return shape_converted(&p->lowering, &result) && result.dtype == p->source->view.dtype &&
           !arg_int(&p->lowering, "copy", false) && !arg_is_given(&p->lowering, "memory_format");
}

/* The second argument: a list of sizes, or a tensor that has them. */
static tch_ints wanted_shape(const pending_node *p)
{
    const call_argument *argument = &p->settings.arguments[1];
    if (argument->count > 0)
        return view_shape(&p->node.views[argument->first]);
    return argument->value.kind == BRIDGE_ARG_INTS
               ? (tch_ints){argument->value.list.data, argument->value.list.count}
               : TCH_ABSENT(tch_ints);
}

static size_t reshaped(const pending_node *p, view *views)
{
    return view_try_reshape(views, wanted_shape(p));
}

static size_t expanded(const pending_node *p, view *views)
{
    return view_try_expand(views, wanted_shape(p));
}

static size_t flattened(const pending_node *p, view *views)
{
    int first = arg_dim(&p->lowering, "start_dim", 0, views->rank);
    int last = arg_dim(&p->lowering, "end_dim", -1, views->rank);
    return first >= 0 && (first == last || (last >= 0 && view_try_flatten(views, first, last)));
}

static size_t unflattened(const pending_node *p, view *views)
{
    int dim = arg_dim(&p->lowering, "dim", 0, views->rank);
    int64_t shape[VIEW_MAX_RANK], count = (int64_t)arg_list_length(&p->lowering, "sizes");
    if (dim < 0 || count == 0 || views->rank + count - 1 > VIEW_MAX_RANK)
        return 0;
    for (int64_t d = 0; d < views->rank + count - 1; d++)
        shape[d] = d < dim           ? views->shape[d]
                   : d < dim + count ? arg_int_at(&p->lowering, "sizes", (size_t)(d - dim), 0)
                                     : views->shape[d - count + 1];
    return view_try_reshape(views, (tch_ints){shape, (size_t)(views->rank + count - 1)});
}

static size_t squeezed(const pending_node *p, view *views)
{
    const lowering *l = &p->lowering;
    bool has_none = arg_is_given(l, "dim") && arg_number_at(l, "dim", 0).kind == TCH_SCALAR_NONE;
    unsigned dims = has_none ? 0 : arg_reduced_dims(l, views->rank);
    for (int64_t d = views->rank - 1; d >= 0; d--) {
        if (dims >> d & 1)
            view_try_squeeze(views, d);
    }
    return dims != 0;
}

static size_t with_last_swapped(const pending_node *p, view *views)
{
    return (views->rank == 2 || strcmp(p->facts->name, "mT") == 0) &&
           view_try_transpose(views, -2, -1);
}

static size_t split_by_sizes(const pending_node *p, view *views)
{
    const view whole = *views;
    tch_ints sizes = wanted_shape(p);
    if (sizes.data == NULL)
        return 0;
    int64_t dim = arg_int(&p->lowering, "dim", 0), start = 0;
    for (size_t i = 0; i < sizes.count; start += sizes.data[i++]) {
        if (i == VIEW_MOST_PIECES)
            return 0;
        views[i] = whole;
        if (!view_try_narrow(&views[i], dim, start, sizes.data[i]))
            return 0;
    }
    return start == view_size_at(&whole, dim) ? sizes.count : 0;
}

static const view_operator operators[] = {
    {"alias detach detach_ dropout dropout_ feature_dropout feature_dropout_ alpha_dropout "
     "feature_alpha_dropout",
     as_it_is, ALWAYS_VIEW},
    {"to type_as", unless_converted, ALWAYS_VIEW},
    {"contiguous", as_it_is, VIEW_OR_COPY},
    {"view view_as _unsafe_view", reshaped, VIEW_IF_ABLE},
    {"reshape reshape_as", reshaped, VIEW_OR_COPY},
    {"flatten", flattened, VIEW_OR_COPY},
    {"unflatten", unflattened, ALWAYS_VIEW},
    {"expand expand_as broadcast_to", expanded, ALWAYS_VIEW},
    {"squeeze", squeezed, ALWAYS_VIEW},
    {"mT numpy_T", with_last_swapped, ALWAYS_VIEW},
    {"split_with_sizes", split_by_sizes, ALWAYS_VIEW},
};

const view_operator *view_operator_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (is_among_words(operators[i].names, name, strlen(name)))
            return &operators[i];
    }
    return NULL;
}

static size_t apply_to_source(const pending_node *p, view *views)
{
    const view whole = *views = p->source->view;
    if (p->facts->view != NULL)
        return p->facts->view->apply(p, views);
    bridge_arg placed[OP_MAX_PARAMS];
    for (size_t i = 0; i < p->settings.argument_count; i++)
        placed[i] = p->settings.arguments[i].value;
    return backend_apply_view_rule(p->run, placed, &whole, views);
}

bool schedule_view(pending_node *p)
{
    scheduler *sc = p->scheduler;
    const view_operator *op = p->facts->view;
    if (p->source == NULL || (op == NULL && !p->run->step->has_view_rule))
        return false;
    aliasing kind = op != NULL ? op->aliasing : ALWAYS_VIEW;
    /* A later write could tell a view from a copy. Only an input is known to lie as it seems to. */
    if (sc->is_source_written &&
        (arg_is_given(&p->lowering, "memory_format") ||
         (kind == VIEW_OR_COPY && ((*p->source->storage)->home != HOME_INPUT ||
                                   !view_is_packed(&p->source->view, order_row_major())))))
        return scheduler_decline(p->run->scope);
    view views[VIEW_MOST_PIECES];
    size_t count = apply_to_source(p, views);
    if (count == 0 && kind != ALWAYS_VIEW && !sc->is_source_written) {
        p->source = schedule_clone(sc, &p->source->handle);
        count = p->source != NULL ? apply_to_source(p, views) : 0;
    }
    for (size_t i = 0; i < count; i++) {
        symbolic_tensor *made = symbolic_alias(sc, p->source, views[i]);
        run_yield_tensor(p->run, made != NULL ? &made->handle : NULL);
    }
    return count > 0;
}
