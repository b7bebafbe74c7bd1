/* Lowering: calls of libtorch become nodes with kernels of ours.
 *
 * A rule puts its result wherever suits it, in any layout, and delivers it. Later readers follow it
 * there; it is copied to the recorded place only for one that cannot. So images keep their channels
 * last from layer to layer, and most calls of contiguous and reshape cost nothing. */
#ifndef PLAN_LOWER_LOWER_H
#define PLAN_LOWER_LOWER_H

#include "cpu/elementwise.h"
#include "cpu/general.h"
#include "cpu/matmul.h"
#include "cpu/scan.h"
#include "plan/kernels/call.h"
#include "plan/kernels/kernels.h"

typedef struct {
    graph *graph;
    const graph_node *node;
    const call_settings *call;
    int variant;                /* from the rule */
    const graph_node *recorded; /* `node` before its halves were converted; NULL for a shape rule */
    const struct lowering_rule *rule;
} lowering;

enum {
    SHAPE_MAX_RESULTS = 3
};

/* Gives the first result its dtype and shape, from the arguments alone, and perhaps the next ones:
 * `result` is SHAPE_MAX_RESULTS views of zeros. False if the arguments do not fit each other, or
 * the case is too unusual: the network is then run to find out. */
typedef bool shape_rule(const lowering *l, view *result);

/* A row of the table of operators. An operator may have several, of which the first whose `shape`
 * is true gives the shape, and the first whose `lower` is true gives the kernel. */
typedef struct lowering_rule {
    /* Apart by spaces; each also stands for its in-place form. "=" and a formula may follow. */
    const char *names;
    shape_rule *shape;
    /* False, having delivered nothing, leaves the call to libtorch. No tensor is empty. */
    bool (*lower)(lowering *l);
    int variant;
} lowering_rule;

/* The parts of the table. Each ends with a row of zeros, and table.c says which dtypes it gets. */
extern const lowering_rule movement_rules[], indexing_rules[], elementwise_rules[], formula_rules[],
    padding_rules[], rearranging_rules[], scatter_rules[], reduction_rules[], statistics_rules[],
    distance_rules[], upsampling_rules[], general_product_rules[], window_rules[], product_rules[],
    image_rules[], volume_rules[], resampling_rules[], einsum_rules[], row_rules[],
    attention_rules[], recurrent_rules[];

/* The row for a name without "aten::". NULL if no row gives its shape. */
const lowering_rule *table_find_shape(const char *name);

/* False if no row finds the shapes of the call's results. */
bool table_shape(lowering l, view *results);

/* Whether some row of that name has a kernel. */
bool table_has_kernel(const char *name);

/* False if no row has a kernel for the call. */
bool table_lower(graph *g, const graph_node *call);

/* ---- shapes.c: the rules that several operators share ---- */

shape_rule shape_of_first, /* the first input's shape and dtype */
    shape_of_floats,       /* the same, if it is float32 */
    shape_of_reals,        /* the same, if it is any kind of float */
    shape_promoted,        /* all operands broadcast, in their common dtype */
    shape_floating,        /* the same, but integers give float32 */
    shape_compared,        /* the same, but bool */
    shape_converted,       /* the first's shape, in the dtype of "dtype" or "other" */
    shape_statistic,       /* as the next, for floats or to the dtype of "dtype" */
    shape_reduced;         /* the first's shape, without the dimensions of "dim" */

/* The dtype in which PyTorch computes an elementwise call; TCH_DTYPE_DEFAULT if it is unusual. */
tch_dtype common_dtype(const lowering *l);

/* The dtype that holds both. TCH_DTYPE_DEFAULT stands for no operand. */
tch_dtype promote(tch_dtype a, tch_dtype b);

tch_dtype dtype_of_number(tch_scalar number);

/* The dimension that an argument names, or -1 if the tensor has none such. */
int checked_dim(int64_t dim, int rank);
int arg_dim(const lowering *l, const char *name, int64_t absent, int rank);

/* Applies "dim", "start", "end" and "step" as Python does. False if they are wrong. */
bool slice_by_arguments(const lowering *l, view *v);

/* The dimensions of "dim" as a bit mask, which is all if there are none. 0 if one is wrong. */
unsigned arg_reduced_dims(const lowering *l, int rank);

/* Takes out the reduced dimensions, which have size 1, unless "keepdim" is true. */
view without_reduced(const lowering *l, view v, unsigned dims);

/* ---- Arguments, by name. One that the operator lacks is like None. ---- */

view arg_first(const lowering *l);
view arg_tensor(const lowering *l, const char *name);
view arg_list_item(const lowering *l, const char *name, size_t index);
size_t arg_list_length(const lowering *l, const char *name);

bool arg_is_given(const lowering *l, const char *name);
const char *arg_text(const lowering *l, const char *name); /* "" if it is none */
bool arg_is_text(const lowering *l, const char *name, const char *text);

tch_dtype arg_dtype(const lowering *l, tch_dtype absent); /* for a shape rule */

/* An item of a list of numbers, where a single one stands for all. */
tch_scalar arg_number_at(const lowering *l, const char *name, size_t index);
double arg_real_at(const lowering *l, const char *name, size_t index, double absent);
int64_t arg_int_at(const lowering *l, const char *name, size_t index, int64_t absent);

static inline double arg_real(const lowering *l, const char *name, double absent)
{
    return arg_real_at(l, name, 0, absent);
}

static inline int64_t arg_int(const lowering *l, const char *name, int64_t absent)
{
    return arg_int_at(l, name, 0, absent);
}

static inline int wrap_dim(int64_t dim, int rank)
{
    return (int)(dim < 0 ? dim + rank : dim);
}

/* ---- Results ---- */

static inline const view *recorded_result(const lowering *l, size_t index)
{
    return &node_output(l->node)[index];
}

/* Whether nothing reads any result but the first. */
bool has_one_live_result(const lowering *l);

/* `result` has the recorded shape, or the recorded result is row-major. */
bool deliver_at(const lowering *l, size_t index, view result);

static inline bool deliver(const lowering *l, view result)
{
    return deliver_at(l, 0, result);
}

/* ---- Building blocks ---- */

/* The view itself if it is packed in that order, and otherwise a copy that is. */
view arrange(graph *g, view v, dim_order order);

/* As arrange(), where only the dimensions of a bit mask have to be innermost. */
view arrange_inner(graph *g, view v, unsigned inner);

/* The same elements in row-major order, copied only if no strides reach them. */
view reshape(graph *g, view v, tch_ints shape);

/* A new row-major tensor, full of `value`, which broadcasts to it and gives it its dtype. */
view filled(graph *g, view like, view value);

/* Constants with no dimensions: a float32; an int64; and an operand for formulas in that dtype. */
view number(graph *g, double x);
view integer(graph *g, int64_t x);
view number_for(graph *g, double x, tch_dtype dtype);

/* A constant vector of 0, 1, 2 and so on. The caller may change `*data`, unless that is NULL. */
view positions_upto(graph *g, int64_t count, int64_t **data);

/* Whether a rule that is much slower than libtorch's kernel should leave it a call with this much
 * work, in multiplications or elements. */
bool is_better_left(const lowering *l, double work);

/* Fills what lies before and after `length` places of a dimension, and returns those places. */
view fill_around(graph *g, view whole, int dim, int64_t before, int64_t length, view value);

/* A number, which is 0 if it is not given, or a tensor with no dimensions. Absent if it is unfit.
 */
view fill_value(const lowering *l, const char *name, tch_dtype dtype);

/* A tensor, or a number as a float32. False if it is absent, or map_reads() not its dtype. */
bool read_float_operand(const lowering *l, const char *name, view *v);

/* Whether it is a half, or a dtype that cpu_numbers_take(). */
bool can_cast(tch_dtype dtype);
view cast(graph *g, view v, tch_dtype dtype);

/* The elementwise functions below broadcast, and take any dtype that map_reads(). */
view apply(graph *g, cpu_function function, view x);
view combine(graph *g, cpu_function_kind kind, view x, view y);
view scaled(graph *g, view x, double factor);
view choose(graph *g, view condition, view if_true, view if_false);

/* A formula nests the functions that general.c names, on whole numbers and named operands: as in
 * "add(self, mul(other, alpha?))". A function whose last operand has a "?" and can be skipped gives
 * its first. The result is absent if another operand is, or if a bitwise function meets floats. */
typedef struct formula {
    graph *graph;
    tch_dtype dtype; /* of each step's result, but for those that give bools */
    const void *context;
    view (*read_operand)(const struct formula *f, const char *name);
    bool (*can_skip)(const struct formula *f, const char *name);
    bool refuses_libm; /* the result is absent if it takes a call of C's library for each element */
} formula;

view formula_evaluate(const formula *f, const char *text);

/* A formula of x, y and z, in the dtype of x. They broadcast, and are no halves. */
view evaluate(graph *g, const char *text, const view operands[3]);
#define EVALUATE(g, text, ...) evaluate(g, text, (view[3]){__VA_ARGS__})

/* As index_select, for indices of any rank; and as gather. */
view select_along(graph *g, view table, int dim, view indices);
view gather_along(graph *g, view table, int dim, view indices);

/* Writes to the places that select_along() reads. GENERAL_CAST replaces what is there. */
void scatter_along(graph *g, view table, int dim, view indices, view values,
                   general_function combining);

/* `weight` is [out, in], and `bias` may be absent. */
view linear(graph *g, view x, view weight, view bias);

/* Rows of a constant table, as float32. The table is packed as a linear layer's weight is, and so
 * may be narrow, and shares its copy with a layer that is tied to it. */
view lookup(graph *g, view table, view indices);

/* Applies an einsum of the one tensor `v`. False unless it has nothing to sum. */
bool einsum_as_view(const lowering *l, view *v);

/* Multiplies as aten::matmul does. */
view matmul(graph *g, view left, view right);

view layer_norm(graph *g, view x, int dims, view scale, view shift, float epsilon, bool centers);

/* The summed dimensions, which are a bit mask, keep a size of 1. */
view sum_over(graph *g, view x, unsigned dims, bool takes_mean);
view extreme_over(graph *g, view x, unsigned dims, bool is_largest);

/* The same for any function and any dtype but a half. `positions` may be NULL; they count in
 * row-major order over the dimensions. */
view reduce(graph *g, scan_function function, view x, unsigned dims, view *positions);
view mean_over(graph *g, view x, unsigned dims);
view running_sum(graph *g, view x, int dim, tch_dtype result);

/* The first argument as the result's dtype, which must be float32 or float64, and its "dim". */
bool read_reals(const lowering *l, view *x, unsigned *dims);

/* The number of elements in some dimensions. */
int64_t count_in(const view *v, unsigned dims);

/* Delivers the mean and the reciprocal deviation of a norm, which follow its first result. */
bool deliver_moments(const lowering *l, view x, unsigned dims);

static inline unsigned last_dims(int rank, int count)
{
    return ((1U << count) - 1) << (rank - count);
}

/* A vector, as it broadcasts over dimension 1 of a tensor of that rank. */
static inline view per_channel(view v, int rank)
{
    while (v.rank < rank - 1)
        v = view_unsqueeze(v, v.rank);
    return v;
}

/* The weight is a constant: float32, bfloat16, float16, or int8 with a `quantization`. pass_fuse
 * takes in the bias. */
void add_conv(graph *g, cpu_conv conv, view weight, view in, view out);

/* As add_conv, for a weight of [out, in], and rows of `in` that are `in_stride` apart. */
void add_linear(graph *g, view weight, view in, int64_t in_stride, view out);

/* Expands all but the last two dimensions. */
view expand_batch(view v, const view *other);

static inline cpu_strides strides_of(const view *v)
{
    return (cpu_strides){{v->strides[0], v->strides[1]}, v->strides[2], v->strides[3]};
}

/* Calls `add` on views with two batch dimensions before the last two, as often as it takes to cover
 * these, which have one rank and batch shape. */
typedef void batch_adder(graph *g, const view *views, const void *settings);
void add_batched(graph *g, const view *views, size_t count, batch_adder *add, const void *settings);

#endif
