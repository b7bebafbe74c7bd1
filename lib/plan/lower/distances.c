/* Norms of vectors, distances and errors, as reductions and formulas in float32 or float64. */
#include <math.h>

#include "plan/lower/lower.h"

static view vector_norm(graph *g, view x, double order, unsigned dims)
{
    if (isinf(order))
        return reduce(g, order > 0 ? SCAN_LARGEST : SCAN_SMALLEST, EVALUATE(g, "abs(x)", x), dims,
                      NULL);
    const char *term = order == 2   ? "mul(x, x)"
                       : order == 1 ? "abs(x)"
                       : order == 0 ? "where(ne(x, 0), 1, 0)"
                                    : "pow(abs(x), y)";
    const view power = number_for(g, order, x.dtype);
    const view sum = reduce(g, SCAN_SUM, EVALUATE(g, term, x, power), dims, NULL);
    return order == 0 || order == 1
               ? sum
               : EVALUATE(g, order == 2 ? "sqrt(x)" : "pow(x, div(1, y))", sum, power);
}

/* `variant` says that an order over two dimensions is that of a matrix norm. */
static bool lower_norm(lowering *l)
{
    view x;
    unsigned dims = 0;
    if (!read_reals(l, &x, &dims) || (l->variant && arg_is_given(l, "ord") &&
                                      !arg_is_text(l, "ord", "fro") && (dims & (dims - 1)) != 0))
        return false;
    const view norm = vector_norm(l->graph, x, arg_real(l, "ord", arg_real(l, "p", 2)), dims);
    return deliver(l, without_reduced(l, norm, dims));
}

static bool read_pair(const lowering *l, const char *first, const char *second, view pair[2])
{
    pair[0] = arg_tensor(l, first);
    pair[1] = arg_tensor(l, second);
    return dtype_family_of(pair[0].dtype) == DTYPE_REAL && pair[1].dtype == pair[0].dtype;
}

/* The lengths have a size only in "dim", for which -1 stands for none. Gives the other dimensions.
 */
static bool read_weight_norm(const lowering *l, view pair[2], unsigned *dims)
{
    const int64_t dim = arg_int(l, "dim", 0);
    if (!read_pair(l, "v", "g", pair) || pair[0].rank == 0 || dim < -1 || dim >= pair[0].rank)
        return false;
    *dims = last_dims(pair[0].rank, pair[0].rank) & ~(dim >= 0 ? 1U << dim : 0);
    return dim < 0 ? pair[1].rank == 0
                   : pair[1].rank == pair[0].rank && count_in(pair + 1, *dims) == 1 &&
                         pair[1].shape[dim] == pair[0].shape[dim];
}

static bool shape_weight_norm(const lowering *l, view *result)
{
    return read_weight_norm(l, (view[2]){0}, &(unsigned){0}) && shape_of_first(l, result);
}

static bool lower_weight_norm(lowering *l)
{
    view pair[2];
    unsigned dims = 0;
    return read_weight_norm(l, pair, &dims) &&
           deliver(l, EVALUATE(l->graph, "mul(x, div(y, z))", pair[0], pair[1],
                               vector_norm(l->graph, pair[0], 2, dims)));
}

/* The operands, expanded to one shape, and the dimension along which they are compared. */
static int read_compared(const lowering *l, view pair[2])
{
    view both = {0};
    if (!read_pair(l, "x1", "x2", pair) || !broadcast(&both, pair) || !broadcast(&both, pair + 1))
        return -1;
    for (int i = 0; i < 2; i++)
        pair[i] = view_expand_as(pair[i], &both);
    return arg_dim(l, "dim", 1, both.rank);
}

static bool shape_similarity(const lowering *l, view *result)
{
    view pair[2];
    const int dim = read_compared(l, pair);
    if (dim >= 0 && has_modest_size(pair))
        *result = view_select(pair[0], dim, 0);
    return dim >= 0 && has_modest_size(pair);
}

static bool lower_similarity(lowering *l)
{
    graph *g = l->graph;
    view pair[2];
    const int dim = read_compared(l, pair);
    if (dim < 0)
        return false;
    for (int i = 0; i < 2; i++)
        pair[i] = EVALUATE(g, "div(x, max(y, z))", pair[i], vector_norm(g, pair[i], 2, 1U << dim),
                           number_for(g, arg_real(l, "eps", 0), pair[i].dtype));
    const view products = EVALUATE(g, "mul(x, y)", pair[0], pair[1]);
    return deliver(l, view_select(reduce(g, SCAN_SUM, products, 1U << dim, NULL), dim, 0));
}

/* The operands as [..., P, 1, M] and [..., 1, R, M], and the shape of their differences. */
static bool read_points(const lowering *l, view pair[2], view *differences)
{
    const bool is_one_set = l->variant;
    if (!read_pair(l, is_one_set ? "self" : "x1", is_one_set ? "self" : "x2", pair) ||
        min_int(pair[0].rank, pair[1].rank) < 2 || !(arg_real(l, "p", 2) >= 0) ||
        max_int(pair[0].rank, pair[1].rank) >= (is_one_set ? 3 : VIEW_MAX_RANK - 2) ||
        view_last_size(pair) != view_last_size(pair + 1))
        return false;
    *differences = pair[0] = view_unsqueeze(pair[0], pair[0].rank - 1);
    pair[1] = view_unsqueeze(pair[1], pair[1].rank - 2);
    return broadcast(differences, pair + 1) && has_modest_size(differences);
}

/* Of one set of points, it lists each pair once. */
static bool shape_distances(const lowering *l, view *result)
{
    view pair[2];
    if (!read_points(l, pair, result))
        return false;
    result->rank = l->variant ? 1 : result->rank - 1;
    result->shape[0] =
        l->variant ? result->shape[0] * (result->shape[0] - 1) / 2 : result->shape[0];
    return true;
}

/* Where PyTorch takes the same short cut: |x - y|^2 is |x|^2 + |y|^2 - 2 x y. */
static bool multiplies_points(const lowering *l, const view *differences)
{
    const int64_t few = 25, mode = arg_int(l, "compute_mode", 0);
    const int64_t *counts = differences->shape + differences->rank - 3;
    return !l->variant && arg_real(l, "p", 2) == 2 && differences->dtype == TCH_FLOAT32 &&
           (mode == 1 || (mode == 0 && max_int(counts[0], counts[1]) > few));
}

static view distances_by_product(graph *g, const view pair[2])
{
    view squares[2];
    for (int i = 0; i < 2; i++) {
        const int last = pair[i].rank - 1;
        squares[i] =
            view_select(sum_over(g, EVALUATE(g, "mul(x, x)", pair[i]), 1U << last, false), last, 0);
    }
    const view right = view_select(pair[1], pair[1].rank - 3, 0);
    const view product = matmul(g, view_select(pair[0], pair[0].rank - 2, 0),
                                view_transpose(right, right.rank - 2, right.rank - 1));
    return EVALUATE(g, "sqrt(max(sub(add(x, y), mul(z, 2)), 0))", squares[0], squares[1], product);
}

static bool lower_distances(lowering *l)
{
    graph *g = l->graph;
    view pair[2], all;
    if (!read_points(l, pair, &all))
        return false;
    if (multiplies_points(l, &all))
        return deliver(l, distances_by_product(g, pair));
    if (is_better_left(l, (double)view_count(&all)))
        return false;
    const int last = all.rank - 1;
    all = EVALUATE(g, "sub(x, y)", pair[0], pair[1]);
    all = view_select(vector_norm(g, all, arg_real(l, "p", 2), 1U << last), last, 0);
    if (!l->variant)
        return deliver(l, all);
    int64_t *places = NULL;
    const view above_diagonal = positions_upto(g, recorded_result(l, 0)->shape[0], &places);
    for (int64_t row = 0, points = all.shape[0]; places != NULL && row < points; row++) {
        for (int64_t column = row + 1; column < points; column++)
            *places++ = row * points + column;
    }
    return deliver(l, select_along(g, reshape(g, all, TCH_INTS(-1)), 0, above_diagonal));
}

/* ---- Errors, which some models return even outside training ---- */

enum {
    UNREDUCED,
    AVERAGED,
    SUMMED
};

static bool shape_error(const lowering *l, view *result)
{
    view pair[2];
    const int64_t reduction = arg_int(l, "reduction", AVERAGED);
    const bool fits = read_pair(l, "self", "target", pair) && shape_promoted(l, result) &&
                      has_modest_size(result);
    result->rank = reduction == UNREDUCED ? result->rank : 0;
    return fits && reduction >= UNREDUCED && reduction <= SUMMED;
}

/* `variant` says that the differences are squared. */
static bool lower_error(lowering *l)
{
    graph *g = l->graph;
    const int64_t reduction = arg_int(l, "reduction", AVERAGED);
    if (!shape_error(l, &(view){0}) || !is_full_float(arg_first(l).dtype))
        return false;
    view errors = EVALUATE(g, "sub(x, y)", arg_first(l), arg_tensor(l, "target"));
    errors = EVALUATE(g, l->variant ? "mul(x, x)" : "abs(x)", errors);
    const unsigned dims = last_dims(errors.rank, errors.rank);
    return deliver(l, reduction == UNREDUCED  ? errors
                      : reduction == AVERAGED ? mean_over(g, errors, dims)
                                              : reduce(g, SCAN_SUM, errors, dims, NULL));
}

const lowering_rule distance_rules[] = {
    {"norm linalg_vector_norm frobenius_norm", shape_statistic, lower_norm, false},
    {"linalg_norm", shape_statistic, lower_norm, true},
    {"_weight_norm", shape_weight_norm, lower_weight_norm, 0},
    {"cosine_similarity", shape_similarity, lower_similarity, 0},
    {"cdist _cdist_forward", shape_distances, lower_distances, false},
    {"pdist _pdist_forward", shape_distances, lower_distances, true},
    {"mse_loss", shape_error, lower_error, true},
    {"l1_loss", shape_error, lower_error, false},
    {0},
};
