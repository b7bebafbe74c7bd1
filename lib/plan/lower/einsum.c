/* `einsum`, as batches of matrix multiplications from left to right. */
#include "base/ascii.h"
#include "plan/lower/lower.h"

enum {
    MOST_OPERANDS = 8,
    LABEL_LIMIT = 'z' + 1
};

/* A character for each dimension. Those of an ellipsis are digits, counted from its end. */
typedef struct {
    char text[VIEW_MAX_RANK + 1];
} labels;

typedef struct {
    size_t operand_count;
    labels operands[MOST_OPERANDS], result;
    int ellipsis_rank;
    struct {
        int64_t size;
        int uses;
    } by_label[LABEL_LIMIT];
} equation;

static int rank_of(const labels *term)
{
    return (int)strlen(term->text);
}

static int dim_of(const labels *term, char label)
{
    const char *found = strchr(term->text, label);
    return found != NULL ? (int)(found - term->text) : -1;
}

static int64_t size_of(const equation *e, char label)
{
    return e->by_label[(int)label].size;
}

/* ---- Reading the equation ---- */

static bool append(labels *term, int label)
{
    const int rank = rank_of(term);
    if (rank < VIEW_MAX_RANK)
        term->text[rank] = (char)label;
    return rank < VIEW_MAX_RANK;
}

static bool read_term(const char *text, size_t length, int ellipsis_rank, labels *term)
{
    *term = (labels){{0}};
    bool is_valid = true, has_ellipsis = false;
    for (size_t i = 0; is_valid && i < length; i++) {
        if (!has_ellipsis && text_after(text + i, "...") != NULL) {
            for (int left = ellipsis_rank; left > 0; left--)
                is_valid &= append(term, '0' + left);
            has_ellipsis = true;
            i += 2;
        } else if (text[i] != ' ') {
            is_valid =
                ascii_lower(text[i]) >= 'a' && ascii_lower(text[i]) <= 'z' && append(term, text[i]);
        }
    }
    return is_valid;
}

static bool read_operand(equation *e, const char *text, size_t length, const view *v, labels *term)
{
    if (v->dtype != TCH_FLOAT32 || !read_term(text, length, 0, term))
        return false;
    const int ellipsis_rank = v->rank - rank_of(term);
    if (!read_term(text, length, ellipsis_rank, term) || rank_of(term) != v->rank)
        return false;
    e->ellipsis_rank = (int)max_int(e->ellipsis_rank, ellipsis_rank);
    for (int d = 0; d < v->rank; d++) {
        const int first = dim_of(term, term->text[d]), label = (unsigned char)term->text[d];
        int64_t *size = &e->by_label[label].size;
        if (e->by_label[label].uses++ == 0)
            *size = v->shape[d];
        *size = broadcast_size(*size, v->shape[d]);
        if (*size < 0 || v->shape[first] != v->shape[d])
            return false;
    }
    return true;
}

/* With no arrow, the result has the ellipsis and then, sorted, the letters that are used once. */
static bool read_result(equation *e, const char *arrow)
{
    const char *text = arrow != NULL ? arrow + strlen("->") : "...";
    bool is_valid = read_term(text, strlen(text), e->ellipsis_rank, &e->result);
    for (int label = 'A'; arrow == NULL && label < LABEL_LIMIT; label++)
        is_valid &= e->by_label[label].uses != 1 || append(&e->result, label);
    for (int d = 0; d < rank_of(&e->result); d++) {
        const char label = e->result.text[d];
        is_valid &= e->by_label[(int)label].uses > 0 && dim_of(&e->result, label) == d;
    }
    return is_valid;
}

/* False if libtorch would refuse the call, or if it is not on a few tensors of float32. */
static bool read_equation(const lowering *l, equation *e)
{
    const char *text = arg_text(l, "equation"), *arrow = strstr(text, "->");
    const char *end = arrow != NULL ? arrow : strchr(text, '\0');
    *e = (equation){.operand_count = arg_list_length(l, "tensors")};
    bool is_valid = e->operand_count >= 1 && e->operand_count <= MOST_OPERANDS;
    for (size_t i = 0; is_valid && i < e->operand_count; i++) {
        const view operand = arg_list_item(l, "tensors", i);
        const size_t length = strcspn(text, ",-");
        is_valid = (i + 1 < e->operand_count ? text[length] == ',' : text + length == end) &&
                   read_operand(e, text, length, &operand, &e->operands[i]);
        text += length + 1;
    }
    return is_valid && read_result(e, arrow);
}

static void append_sizes(view *v, const equation *e, const labels *term)
{
    for (const char *label = term->text; *label != '\0'; label++)
        v->shape[v->rank++] = size_of(e, *label);
}

/* Of one tensor and with nothing to sum, the result is a view: see einsum_as_view(). */
static bool shape_einsum(const lowering *l, view *result)
{
    equation e;
    if (!read_equation(l, &e))
        return false;
    *result = (view){.dtype = TCH_FLOAT32};
    append_sizes(result, &e, &e.result);
    bool is_new = e.operand_count > 1;
    for (const char *label = e.operands[0].text; *label != '\0'; label++)
        is_new |= dim_of(&e.result, *label) < 0 && size_of(&e, *label) > 1;
    return is_new;
}

/* ---- Lowering ---- */

/* The labels of `term` that `present` has too, and that `third` has or lacks. */
static labels shared_labels(const labels *term, const labels *present, const labels *third,
                            bool is_in_third)
{
    labels found = {{0}};
    for (const char *label = term->text; *label != '\0'; label++) {
        if (dim_of(present, *label) >= 0 && (dim_of(third, *label) >= 0) == is_in_third)
            append(&found, *label);
    }
    return found;
}

/* The labels of a batch of matrices. Several may make up the rows, or the columns. */
typedef struct {
    labels batch, rows, columns;
} matrix_labels;

static labels all_labels(const matrix_labels *m)
{
    labels all = m->batch;
    for (const char *label = m->rows.text; *label != '\0'; label++)
        append(&all, *label);
    for (const char *label = m->columns.text; *label != '\0'; label++)
        append(&all, *label);
    return all;
}

static view reorder(view v, const labels *from, const labels *to)
{
    dim_order order = {{0}};
    for (int d = 0; d < v.rank; d++)
        order.dims[d] = dim_of(from, to->text[d]);
    return view_permute(v, order);
}

static int64_t merged_size(const equation *e, const labels *term)
{
    view sizes = {0};
    append_sizes(&sizes, e, term);
    return view_count(&sizes);
}

typedef struct {
    view view;
    labels labels;
} operand;

/* With each label once, and with none for a size of 1, which may stand for any. */
static operand simplified(view v, const labels *term)
{
    operand made = {v, {{0}}};
    made.view.rank = 0;
    for (int d = 0; d < v.rank; d++) {
        const int known = dim_of(&made.labels, term->text[d]);
        if (known >= 0) {
            made.view.strides[known] += v.strides[d];
        } else if (v.shape[d] > 1) {
            append(&made.labels, term->text[d]);
            made.view.shape[made.view.rank] = v.shape[d];
            made.view.strides[made.view.rank++] = v.strides[d];
        }
    }
    return made;
}

/* Whether the result, or an operand from `first` on, has the label. */
static bool is_needed(const equation *e, const operand *operands, size_t first, char label)
{
    bool found = dim_of(&e->result, label) >= 0;
    for (size_t i = first; i < e->operand_count; i++)
        found |= dim_of(&operands[i].labels, label) >= 0;
    return found;
}

/* Sums over the labels that neither `partner` nor anything later has. */
static operand without_own_labels(graph *g, const equation *e, const operand *operands,
                                  size_t later, operand x, const labels *partner)
{
    unsigned dims = 0;
    for (int d = 0; d < x.view.rank; d++) {
        const char label = x.labels.text[d];
        dims |= (unsigned)(dim_of(partner, label) < 0 && !is_needed(e, operands, later, label))
                << d;
    }
    return dims != 0 ? simplified(sum_over(g, x.view, dims, false), &x.labels) : x;
}

static view as_matrices(graph *g, const equation *e, const operand *x, const matrix_labels *m)
{
    view wanted = {0};
    append_sizes(&wanted, e, &m->batch);
    wanted.shape[wanted.rank++] = merged_size(e, &m->rows);
    wanted.shape[wanted.rank++] = merged_size(e, &m->columns);
    const labels all = all_labels(m);
    return reshape(g, reorder(x->view, &x->labels, &all), view_shape(&wanted));
}

/* Replaces operand `i` with its product with the one before. False if that has too many labels. */
static bool contract(graph *g, const equation *e, operand *operands, size_t i)
{
    const operand x =
        without_own_labels(g, e, operands, i + 1, operands[i - 1], &operands[i].labels);
    const operand y = without_own_labels(g, e, operands, i + 1, operands[i], &x.labels);
    labels kept = {{0}};
    for (const char *label = x.labels.text; *label != '\0'; label++) {
        if (is_needed(e, operands, i + 1, *label))
            append(&kept, *label);
    }
    const labels summed = shared_labels(&x.labels, &y.labels, &kept, false);
    const matrix_labels out = {shared_labels(&kept, &x.labels, &y.labels, true),
                               shared_labels(&kept, &x.labels, &y.labels, false),
                               shared_labels(&y.labels, &y.labels, &x.labels, false)};
    if (rank_of(&kept) + rank_of(&out.columns) > VIEW_MAX_RANK - 2)
        return false;
    const labels all = all_labels(&out);
    view wanted = {0};
    append_sizes(&wanted, e, &all);
    if (!has_modest_size(&wanted))
        return false;
    const view left = as_matrices(g, e, &x, &(matrix_labels){out.batch, out.rows, summed});
    const view right = as_matrices(g, e, &y, &(matrix_labels){out.batch, summed, out.columns});
    const view product =
        rank_of(&summed) > 0 ? matmul(g, left, right) : combine(g, CPU_MUL, left, right);
    operands[i] = (operand){reshape(g, product, view_shape(&wanted)), all};
    return scope_ok(g->scope);
}

/* Gives the operand the result's dimensions, in their order. It has no others. */
static view as_result(const equation *e, operand x)
{
    for (const char *label = e->result.text; *label != '\0'; label++) {
        if (dim_of(&x.labels, *label) < 0 && append(&x.labels, *label))
            x.view = view_unsqueeze(x.view, x.view.rank);
    }
    return reorder(x.view, &x.labels, &e->result);
}

bool einsum_as_view(const lowering *l, view *v)
{
    equation e;
    if (view_count(v) == 0 || !read_equation(l, &e) || shape_einsum(l, &(view){0}))
        return false;
    *v = as_result(&e, simplified(*v, &e.operands[0]));
    return true;
}

static bool lower_einsum(lowering *l)
{
    equation e;
    operand operands[MOST_OPERANDS];
    if (!read_equation(l, &e))
        return false;
    for (size_t i = 0; i < e.operand_count; i++)
        operands[i] = simplified(arg_list_item(l, "tensors", i), &e.operands[i]);
    for (size_t i = 1; i < e.operand_count; i++) {
        if (!contract(l->graph, &e, operands, i))
            return false;
    }
    const operand last = without_own_labels(l->graph, &e, operands, e.operand_count,
                                            operands[e.operand_count - 1], &e.result);
    return deliver(l, as_result(&e, last));
}

const lowering_rule einsum_rules[] = {{"einsum", shape_einsum, lower_einsum, 0}, {0}};
