/* Limited-memory BFGS, which treats all the parameters as one vector. */
#include <math.h>

#include <torchc/autograd.h>
#include <torchc/ops.h>

#include "base/names.h"
#include "optim/line_search.h"
#include "optim/update.h"

/* A move that shows less curvature than this teaches nothing reliable. */
#define LEAST_CURVATURE 1e-10

typedef struct {
    tch_tensor *move, *grad_change;
    double curvature; /* their dot product */
} secant;

typedef struct {
    tch_tensor *last_move, *last_grad; /* NULL before the first iteration */
    double scale;                      /* of the first guess at the inverse Hessian */
    size_t count;
    secant *history; /* the oldest first */
} lbfgs_memory;

/* One call of tch_optimizer_step_with. */
typedef struct {
    tch_optimizer *o;
    const objective *objective;
    double loss;
    tch_tensor *grad; /* holds a reference */
    int64_t evaluations_left;
    tch_tensor *origin, *direction; /* of a line search */
} descent;

static const tch_lbfgs_options default_options = TCH_LBFGS_OPTIONS_INIT;

void tch_lbfgs_options_init(tch_lbfgs_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

/* ---- The parameters as one vector ---- */

static tch_tensor *flatten_all(tch_scope *local, const tch_optimizer *o, bool grads)
{
    tch_tensor **parts = scope_reserve(local, o->slot_count, sizeof(void *));
    for (size_t i = 0; parts != NULL && i < o->slot_count; i++) {
        tch_tensor *parameter = o->slots[i].parameter;
        tch_tensor *t = grads ? tch_tensor_grad(local, parameter) : parameter;
        t = t == tch_tensor_none() ? tch_zeros_like(local, parameter) : tch_to_dense(local, t);
        parts[i] = tch_reshape(local, tensor_as_real(local, t), TCH_INTS(-1));
    }
    return tch_cat(local, (tch_tensors){parts, o->slot_count});
}

/* Adds `step` times the vector to the parameters, or with a step of NaN copies it into them. */
static void spread(tch_scope *s, const tch_optimizer *o, tch_tensor *vector, double step)
{
    SCOPE_LOCAL(local, s);
    int64_t offset = 0;
    for (size_t i = 0; i < o->slot_count; i++) {
        tch_tensor *parameter = tensor_as_real(local, o->slots[i].parameter);
        int64_t count = tch_tensor_numel(local, parameter);
        tch_tensor *part =
            tch_view_as(local, tch_narrow(local, vector, 0, offset, count), parameter);
        if (isnan(step))
            tch_copy_(local, parameter, part);
        else
            tch_add_with_(local, parameter, part, TCH_FLOAT(step));
        offset += count;
    }
}

static double dot(tch_scope *local, tch_tensor *a, tch_tensor *b)
{
    return tch_tensor_item(local, tch_dot(local, a, b));
}

static double largest_size(tch_scope *local, tch_tensor *vector)
{
    return tch_tensor_item(local, tch_max(local, tch_abs(local, vector)));
}

/* ---- The history ---- */

static void keep_newest(lbfgs_memory *m, size_t count)
{
    if (m->count <= count)
        return;
    size_t dropped = m->count - count;
    for (size_t i = 0; i < dropped; i++) {
        handle_release(m->history[i].move);
        handle_release(m->history[i].grad_change);
    }
    memmove(m->history, m->history + dropped, count * sizeof *m->history);
    m->count = count;
}

static bool append(tch_scope *s, lbfgs_memory *m, secant newest)
{
    if (!scope_require(s, array_make_room(&m->history, m->count, sizeof *m->history),
                       TCH_ERR_MEMORY, "out of memory"))
        return false;
    m->history[m->count++] = newest;
    handle_retain(newest.move);
    handle_retain(newest.grad_change);
    return true;
}

static void free_memory(void *memory)
{
    lbfgs_memory *m = memory;
    keep_newest(m, 0);
    handle_release(m->last_move);
    handle_release(m->last_grad);
    free(m->history);
    free(m);
}

static void learn(tch_scope *local, lbfgs_memory *m, tch_tensor *grad, int64_t history_size)
{
    tch_tensor *change = tch_sub(local, grad, m->last_grad);
    double curvature = dot(local, change, m->last_move);
    if (curvature > LEAST_CURVATURE && append(local, m, (secant){m->last_move, change, curvature}))
        m->scale = curvature / dot(local, change, change);
    keep_newest(m, (size_t)history_size);
}

/* The two-loop recursion, which multiplies -grad by the estimate of the inverse Hessian. */
static tch_tensor *choose_direction(tch_scope *local, const lbfgs_memory *m, tch_tensor *grad)
{
    double *weights = scope_reserve(local, m->count, sizeof *weights);
    if (weights == NULL)
        return NULL;
    tch_tensor *direction = tch_neg(local, grad);
    for (size_t i = m->count; i-- > 0;) {
        const secant *past = &m->history[i];
        weights[i] = dot(local, past->move, direction) / past->curvature;
        tch_add_with_(local, direction, past->grad_change, TCH_FLOAT(-weights[i]));
    }
    tch_mul_scalar_(local, direction, TCH_FLOAT(m->scale));
    for (size_t i = 0; i < m->count; i++) {
        const secant *past = &m->history[i];
        double weight = dot(local, past->grad_change, direction) / past->curvature;
        tch_add_with_(local, direction, past->move, TCH_FLOAT(weights[i] - weight));
    }
    return direction;
}

static void visit_memory(const archive *a, void *object)
{
    const tch_optimizer *o = object;
    lbfgs_memory *m = o->memory;
    tch_tensor *like = flatten_all(a->s, o, false);
    if (archive_flag(a, "has_started", m->last_grad != NULL)) {
        archive_buffer(a, "last_grad", &m->last_grad, like);
        archive_buffer(a, "last_move", &m->last_move, like);
    } else if (archive_restores(a)) {
        handle_assign(&m->last_grad, NULL);
        handle_assign(&m->last_move, NULL);
    }
    archive_real(a, "scale", &m->scale);
    size_t count = (size_t)archive_count(a, "history_count", &(int64_t){(int64_t)m->count});
    if (archive_restores(a))
        keep_newest(m, 0);
    for (size_t i = 0; i < count && scope_ok(a->s); i++) {
        archive part = archive_part(a, "history.%zu", i);
        if (archive_restores(a) && !append(a->s, m, (secant){0}))
            return;
        secant *past = a->pass == ARCHIVE_CHECK ? &(secant){0} : &m->history[i];
        archive_buffer(&part, "move", &past->move, like);
        archive_buffer(&part, "grad_change", &past->grad_change, like);
        archive_real(&part, "curvature", &past->curvature);
    }
}

/* ---- A step ---- */

static const tch_lbfgs_options *options_of(const descent *d)
{
    return &d->o->groups[0].settings.lbfgs;
}

/* Where the parameters now are. `loss` is the callback's result. */
static line_point measure(tch_scope *local, const descent *d, tch_tensor *loss)
{
    line_point p = {.loss = tch_tensor_item(local, loss), .grad = flatten_all(local, d->o, true)};
    if (options_of(d)->maximize) {
        p.loss = -p.loss;
        tch_neg_(local, p.grad);
    }
    return p;
}

static line_point evaluate_at(tch_scope *local, double step, void *context)
{
    const descent *d = context;
    spread(local, d->o, d->direction, step);
    SCOPE_LOCAL(trial, local);
    line_point p = measure(trial, d, optimizer_evaluate(trial, d->o, d->objective));
    p.step = step;
    p.slope = dot(trial, p.grad, d->direction);
    p.grad = scope_share(local, p.grad);
    /* Restores the parameters in `local`, which a failure reaches only later, so that they go back
     * even then. */
    spread(local, d->o, d->origin, NAN);
    return p;
}

static void arrive(descent *d, line_point p, int64_t evaluations)
{
    d->loss = p.loss;
    handle_assign(&d->grad, p.grad);
    d->evaluations_left -= evaluations;
}

/* Returns the step that it found. */
static double search_line(tch_scope *local, descent *d, double slope, double step)
{
    /* Python's line search has this tolerance, whatever tolerance_change is. */
    double smallest_gap = 1e-9 / largest_size(local, d->direction);
    line l = {evaluate_at, d, {0, d->loss, slope, d->grad}, smallest_gap, d->evaluations_left, 0};
    d->origin = flatten_all(local, d->o, false);
    line_point found = line_search(local, &l, step);
    arrive(d, found, l.evaluations);
    return found.step;
}

/* False if there is no use in another. */
static bool iterate(tch_scope *s, descent *d, bool is_last)
{
    SCOPE_LOCAL(local, s);
    lbfgs_memory *m = d->o->memory;
    const tch_lbfgs_options *options = options_of(d);
    double step = d->o->groups[0].settings.lr;
    if (m->last_grad == NULL)
        step *= fmin(1, 1 / tch_tensor_item(local, tch_sum(local, tch_abs(local, d->grad))));
    else
        learn(local, m, d->grad, options->history_size);
    tch_tensor *grad = scope_share(local, d->grad);
    double loss = d->loss;
    d->direction = choose_direction(local, m, grad);
    double slope = dot(local, grad, d->direction);
    bool descends = !(slope > -options->tolerance_change);
    if (descends && options->strong_wolfe)
        step = search_line(local, d, slope, step);
    tch_tensor *move = tch_mul_scalar(local, d->direction, TCH_FLOAT(step));
    if (move == NULL)
        return false;
    handle_assign(&m->last_grad, grad);
    handle_assign(&m->last_move, move);
    if (!descends)
        return false;
    spread(local, d->o, d->direction, step);
    if (is_last)
        return false;
    if (!options->strong_wolfe)
        arrive(d, measure(local, d, optimizer_evaluate(local, d->o, d->objective)), 1);
    return d->evaluations_left > 0 && largest_size(local, d->grad) > options->tolerance_grad &&
           largest_size(local, move) > options->tolerance_change &&
           fabs(d->loss - loss) >= options->tolerance_change;
}

static tch_tensor *search(tch_scope *local, tch_optimizer *o, const objective *loss)
{
    descent d = {.o = o, .objective = loss};
    int64_t iterations = options_of(&d)->max_iter;
    d.evaluations_left =
        options_of(&d)->max_eval > 0 ? options_of(&d)->max_eval : iterations * 5 / 4;
    tch_tensor *first = optimizer_evaluate(local, o, loss);
    arrive(&d, measure(local, &d, first), 1);
    bool goes_on = largest_size(local, d.grad) > options_of(&d)->tolerance_grad;
    while (goes_on)
        goes_on = iterate(local, &d, --iterations == 0);
    handle_release(d.grad);
    return first;
}

static const option_field fields[] = {
    SETTING_LR,
    SETTING(lbfgs, max_iter, POSITIVE_COUNT),
    SETTING(lbfgs, max_eval, COUNT),
    SETTING(lbfgs, tolerance_grad, NOT_NEGATIVE),
    SETTING(lbfgs, tolerance_change, NOT_NEGATIVE),
    SETTING(lbfgs, history_size, POSITIVE_COUNT),
    SETTING(lbfgs, strong_wolfe, FLAG),
    SETTING(lbfgs, maximize, FLAG),
    {0},
};
static const optimizer_algorithm algorithm = {.name = "LBFGS",
                                              .options = fields,
                                              .search = search,
                                              .visit_memory = visit_memory,
                                              .free_memory = free_memory};

tch_optimizer *tch_optim_lbfgs(tch_scope *s, tch_tensors parameters, double lr,
                               const tch_lbfgs_options *options)
{
    optimizer_settings settings = {lr, .lbfgs = default_options};
    if (!scope_enter(s) || !scope_read_options(s, &settings.lbfgs, options))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_optimizer *o = optimizer_new(local, &algorithm, parameters, &settings);
    lbfgs_memory *m = o != NULL ? calloc(1, sizeof *m) : NULL;
    if (!scope_check_memory(local, m))
        return NULL;
    m->scale = 1;
    o->memory = m;
    return scope_share(s, o);
}
