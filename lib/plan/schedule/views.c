/* Operators that return views, which cost a schedule nothing. */
#include "plan/schedule/scheduler.h"
#include "walk/view_rules.h"

typedef enum {
    ALWAYS_VIEW,
    VIEW_IF_ABLE, /* an export drops the copies that its example's strides made needless */
    VIEW_OR_COPY  /* by strides that a schedule does not know */
} aliasing;

struct view_operator {
    const char *names;
    /* Changes the first of `views` and may fill in more. Returns their count, or 0 if it cannot.
     * NULL for an operator that returns a view of each tensor in a list. */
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
    const tch_ints shape = wanted_shape(p);
    if (view_count(views) > 0 || shape.count > VIEW_MAX_RANK)
        return view_try_reshape(views, shape);
    /* With no elements, a size of -1 is 0. */
    views->rank = (int)shape.count;
    for (int d = 0; d < views->rank; d++)
        views->shape[d] = shape.data[d] == -1 ? 0 : shape.data[d];
    return 1;
}

static size_t expanded(const pending_node *p, view *views)
{
    return view_try_expand(views, wanted_shape(p));
}

static size_t flattened(const pending_node *p, view *views)
{
    *views = view_at_least_1d(*views);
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
    if (has_none || views->rank == 0)
        return has_none || arg_reduced_dims(l, 1) != 0;
    unsigned dims = arg_reduced_dims(l, views->rank);
    for (int64_t d = views->rank - 1; d >= 0; d--) {
        if (dims >> d & 1)
            view_try_squeeze(views, d);
    }
    return dims != 0;
}

static size_t with_last_swapped(const pending_node *p, view *views)
{
    (void)p;
    return view_try_transpose(views, -2, -1);
}

static size_t reversed(const pending_node *p, view *views)
{
    for (int d = 0; d < views->rank / 2; d++)
        *views = view_transpose(*views, d, views->rank - 1 - d);
    return views->rank <= 2 || strcmp(p->facts->name, "t") != 0;
}

static size_t swapped(const pending_node *p, view *views)
{
    const lowering *l = &p->lowering;
    view vector = view_at_least_1d(*views);
    return view_try_transpose(views->rank > 0 ? views : &vector,
                              arg_int(l, "dim0", arg_int(l, "axis0", 0)),
                              arg_int(l, "dim1", arg_int(l, "axis1", 0)));
}

static size_t with_dims_moved(const pending_node *p, view *views)
{
    const lowering *l = &p->lowering;
    const size_t count = arg_list_length(l, "source");
    const int rank = views->rank;
    int64_t dims[VIEW_MAX_RANK];
    unsigned moved = 0, placed = 0;
    for (size_t i = 0;
         i < count || (i == 0 && arg_number_at(l, "source", 0).kind != TCH_SCALAR_NONE); i++) {
        const int from = checked_dim(arg_int_at(l, "source", i, 0), rank);
        const int to = checked_dim(arg_int_at(l, "destination", i, 0), rank);
        if (from < 0 || to < 0 || (moved >> from & 1) || (placed >> to & 1))
            return 0;
        moved |= 1U << (dims[to] = from);
        placed |= 1U << to;
    }
    for (int to = 0, from = 0; to < rank; to++) {
        while (moved >> from & 1)
            from++;
        dims[to] = placed >> to & 1 ? dims[to] : from++;
    }
    return count == arg_list_length(l, "destination") &&
           view_try_permute(views, (tch_ints){dims, (size_t)rank});
}

static size_t diagonal(const pending_node *p, view *views)
{
    const lowering *l = &p->lowering;
    const int rows = arg_dim(l, "dim1", 0, views->rank),
              columns = arg_dim(l, "dim2", 1, views->rank);
    const int64_t offset = arg_int(l, "offset", 0);
    if (rows < 0 || columns < 0 || rows == columns)
        return 0;
    const int shifted = offset < 0 ? rows : columns;
    const int64_t size = views->shape[shifted];
    const int64_t skipped = offset < 0 ? -max_int(offset, -size) : min_int(offset, size);
    const view v = view_narrow(*views, shifted, skipped, size - skipped);
    *views =
        view_select(view_select(v, (int)max_int(rows, columns), 0), (int)min_int(rows, columns), 0);
    views->shape[views->rank] = min_int(v.shape[rows], v.shape[columns]);
    views->strides[views->rank++] = v.strides[rows] + v.strides[columns];
    return 1;
}

static size_t unfolded(const pending_node *p, view *views)
{
    const lowering *l = &p->lowering;
    const bool is_scalar = views->rank == 0;
    *views = view_at_least_1d(*views);
    const int dim = arg_dim(l, "dimension", 0, views->rank);
    const int64_t size = arg_int(l, "size", 0), step = arg_int(l, "step", 0);
    if (dim < 0 || views->rank == VIEW_MAX_RANK || size < 0 || size > views->shape[dim] || step < 1)
        return 0;
    views->shape[views->rank] = size;
    views->strides[views->rank++] = views->strides[dim];
    views->strides[dim] *= min_int(step, views->shape[dim]);
    views->shape[dim] = (views->shape[dim] - size) / step + 1;
    *views = is_scalar ? view_select(*views, 0, 0) : *views;
    return 1;
}

/* Unlike the rules that eager calls use, these two allow for a result with no elements. */
static size_t narrowed(const pending_node *p, view *views)
{
    const lowering *l = &p->lowering;
    const int dim = arg_dim(l, "dim", 0, views->rank);
    const int64_t start = arg_int(l, "start", INT64_MAX), length = arg_int(l, "length", -1);
    if (dim < 0 || length != 0)
        return view_try_narrow(views, arg_int(l, "dim", 0), start, length);
    const int64_t size = views->shape[dim];
    views->shape[dim] = 0;
    return start >= -size && start <= size;
}

static size_t sliced(const pending_node *p, view *views)
{
    return slice_by_arguments(&p->lowering, views);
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
        if (!view_try_narrow(&views[i], dim, sizes.data[i] != 0 ? start : 0,
                             sizes.data[i] != 0 ? sizes.data[i] : 1))
            return 0;
        views[i].shape[wrap_dim(dim, whole.rank)] = sizes.data[i];
    }
    return start == view_size_at(&whole, dim) ? sizes.count : 0;
}

/* At the listed indices, or into sections of which the first may be longer by 1. */
static size_t split_at_indices(const pending_node *p, view *views)
{
    const lowering *l = &p->lowering;
    const view whole = *views;
    const int dim = arg_dim(l, "dim", 0, whole.rank);
    const bool is_listed = arg_is_given(l, "indices");
    const int64_t count =
        is_listed ? (int64_t)arg_list_length(l, "indices") + 1 : arg_int(l, "sections", 0);
    if (dim < 0 || count < 1 || count > VIEW_MOST_PIECES)
        return 0;
    const int64_t size = whole.shape[dim];
    for (int64_t i = 0, start = 0, end = 0; i < count; i++, start = end) {
        end = i == count - 1 ? size
              : is_listed    ? arg_int_at(l, "indices", (size_t)i, 0)
                             : start + size / count + (i < size % count);
        views[i] = whole;
        if (!view_try_slice(&views[i], dim, start, end, 1))
            views[i].shape[dim] = 0;
    }
    return (size_t)count;
}

static size_t relabelled(const pending_node *p, view *views)
{
    return einsum_as_view(&p->lowering, views);
}

static const view_operator operators[] = {
    {"alias detach detach_ dropout dropout_ feature_dropout feature_dropout_ alpha_dropout "
     "feature_alpha_dropout lift_fresh positive resolve_conj resolve_neg",
     as_it_is, ALWAYS_VIEW},
    {"to type_as", unless_converted, ALWAYS_VIEW},
    {"contiguous", as_it_is, VIEW_OR_COPY},
    {"view view_as _unsafe_view", reshaped, VIEW_IF_ABLE},
    {"reshape reshape_as", reshaped, VIEW_OR_COPY},
    {"flatten ravel", flattened, VIEW_OR_COPY},
    {"unflatten", unflattened, ALWAYS_VIEW},
    {"expand expand_as broadcast_to", expanded, ALWAYS_VIEW},
    {"squeeze", squeezed, ALWAYS_VIEW},
    {"mT", with_last_swapped, ALWAYS_VIEW},
    {"t numpy_T", reversed, ALWAYS_VIEW},
    {"transpose swapaxes swapdims", swapped, ALWAYS_VIEW},
    {"movedim moveaxis", with_dims_moved, ALWAYS_VIEW},
    {"diagonal", diagonal, ALWAYS_VIEW},
    {"unfold", unfolded, ALWAYS_VIEW},
    {"narrow", narrowed, ALWAYS_VIEW},
    {"tensor_split", split_at_indices, ALWAYS_VIEW},
    {"einsum", relabelled, ALWAYS_VIEW},
    {"slice", sliced, ALWAYS_VIEW},
    {"meshgrid broadcast_tensors", NULL, ALWAYS_VIEW},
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
    return view_rule_apply(p->run->step->view_rule, placed, &whole, views);
}

/* A view with no elements is known without a run. */
static bool yield_view(const pending_node *p, const symbolic_tensor *source, view v)
{
    if (!has_modest_size(&v) || (view_count(&source->view) == 0 && view_count(&v) > 0))
        return scheduler_decline(p->run->scope);
    symbolic_tensor *made = view_count(&v) > 0 ? symbolic_alias(p->scheduler, source, v) : NULL;
    run_yield_tensor(p->run, made != NULL ? &made->handle : placeholder(p->run->scope, &v));
    return true;
}

/* Item `index` of the argument "tensors", which are the node's only inputs. */
static symbolic_tensor *listed_source(const pending_node *p, size_t index)
{
    const program_argument *list = node_input(p->run->node, "tensors");
    if (list == NULL || list->kind != ARGUMENT_LIST || list->items.count != p->node.input_count ||
        p->node.views[index].buffer == NULL)
        return NULL;
    symbolic_tensor *source = as_symbolic(run_evaluate(p->run, &list->items.data[index]).tensor);
    return source != NULL ? source : symbolic_over(p->scheduler, p->node.views[index]);
}

/* Each tensor of a list is expanded to their common shape. For a grid, each is first given an axis
 * of its own, of which the first two may be exchanged. */
static bool schedule_broadcasts(pending_node *p)
{
    const lowering *l = &p->lowering;
    const bool is_grid = strcmp(p->facts->name, "meshgrid") == 0;
    const int count = (int)min_int((int64_t)p->node.input_count, VIEW_MAX_RANK + 1);
    const bool exchanges = arg_is_text(l, "indexing", "xy") && count > 1;
    view views[VIEW_MAX_RANK], all = {0};
    if (count > VIEW_MAX_RANK)
        return false;
    for (int i = 0; i < count; i++) {
        views[i] = p->node.views[i];
        if (views[i].buffer == NULL || (is_grid && views[i].rank > 1))
            return false;
        const int axis = exchanges && i < 2 ? 1 - i : i;
        while (is_grid && views[i].rank < count - axis)
            views[i] = view_unsqueeze(views[i], views[i].rank);
        if (!broadcast(&all, &views[i]) || !has_modest_size(&all))
            return false;
    }
    for (int i = 0; i < count; i++) {
        const symbolic_tensor *source = listed_source(p, (size_t)i);
        if (source == NULL || !yield_view(p, source, view_expand_as(views[i], &all)))
            return false;
    }
    return true;
}

bool schedule_view(pending_node *p)
{
    scheduler *sc = p->scheduler;
    const view_operator *op = p->facts->view;
    if (op != NULL && op->apply == NULL)
        return schedule_broadcasts(p);
    if (op == NULL && p->run->step->view_rule == NULL)
        return false;
    const view *first = p->node.views;
    if (op != NULL && op->apply == relabelled)
        p->source = p->node.input_count == 1 ? listed_source(p, 0) : NULL;
    else if (first->buffer != NULL && has_modest_size(first) && view_count(first) == 0)
        p->source = symbolic_over(sc, *first);
    if (p->source == NULL)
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
        if (!yield_view(p, p->source, views[i]))
            return false;
    }
    return count > 0;
}
