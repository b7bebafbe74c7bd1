#include "optim/line_search.h"

#include <math.h>

#define SUFFICIENT_DECREASE 1e-4
#define SUFFICIENT_FLATNESS 0.9

static line_point try_step(tch_scope *local, line *l, double step)
{
    l->evaluations++;
    return l->evaluate(local, step, l->context);
}

static bool may_try(const tch_scope *local, const line *l)
{
    return scope_ok(local) && l->evaluations <= l->most_tries;
}

static bool is_too_high(const line *l, line_point p)
{
    return p.loss > l->start.loss + SUFFICIENT_DECREASE * p.step * l->start.slope;
}

static bool is_flat(const line *l, line_point p)
{
    return fabs(p.slope) <= -SUFFICIENT_FLATNESS * l->start.slope;
}

/* The minimum, within bounds, of the cubic that has both points' losses and slopes. */
static double interpolate(line_point a, line_point b, double low, double high)
{
    line_point left = a.step <= b.step ? a : b;
    line_point right = a.step <= b.step ? b : a;
    double width = right.step - left.step;
    double bend = left.slope + right.slope - 3 * (right.loss - left.loss) / width;
    double root = sqrt(bend * bend - left.slope * right.slope);
    if (isnan(root))
        return (low + high) / 2;
    double share = (right.slope + root - bend) / (right.slope - left.slope + 2 * root);
    return fmin(fmax(right.step - width * share, low), high);
}

/* A step near an end of the bracket gains little. One such is let pass, but not two in a row. */
static double next_step(line_point a, line_point b, bool *was_near_end)
{
    double low = fmin(a.step, b.step);
    double high = fmax(a.step, b.step);
    double step = interpolate(a, b, low, high);
    double margin = 0.1 * (high - low);
    bool is_near_end = fmin(high - step, step - low) < margin;
    bool must_move = is_near_end && (*was_near_end || step >= high || step <= low);
    *was_near_end = is_near_end && !must_move;
    if (!must_move)
        return step;
    return high - step < step - low ? high - margin : low + margin;
}

/* Narrows a bracket that holds a good step. */
static line_point zoom(tch_scope *local, line *l, line_point a, line_point b)
{
    line_point ends[] = {a, b};
    size_t best = a.loss <= b.loss ? 0 : 1;
    bool was_near_end = false;
    while (may_try(local, l) && !(fabs(ends[1].step - ends[0].step) < l->smallest_gap)) {
        line_point p = try_step(local, l, next_step(ends[0], ends[1], &was_near_end));
        if (is_too_high(l, p) || p.loss >= ends[best].loss) {
            ends[1 - best] = p;
            best = ends[0].loss <= ends[1].loss ? 0 : 1;
            continue;
        }
        if (is_flat(l, p))
            return p;
        if (p.slope * (ends[1 - best].step - ends[best].step) >= 0)
            ends[1 - best] = ends[best];
        ends[best] = p;
    }
    return ends[best];
}

line_point line_search(tch_scope *local, line *l, double first_step)
{
    line_point before = l->start;
    line_point p = try_step(local, l, first_step);
    while (may_try(local, l)) {
        if (is_too_high(l, p) || (l->evaluations > 2 && p.loss >= before.loss))
            return zoom(local, l, before, p);
        if (is_flat(l, p))
            return p;
        if (p.slope >= 0)
            return zoom(local, l, before, p);
        double step = interpolate(before, p, p.step + 0.01 * (p.step - before.step), 10 * p.step);
        before = p;
        p = try_step(local, l, step);
    }
    return l->start.loss <= p.loss ? l->start : p;
}
