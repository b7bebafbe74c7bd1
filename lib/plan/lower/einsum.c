/* `einsum` of two tensors, where it is a batch of matrix products. */
#include "plan/lower/lower.h"

enum {
    LEFT,
    RIGHT,
    RESULT,
    TERM_COUNT
};

/* A character for each dimension. Those of an ellipsis are digits, counted from its end. */
typedef struct {
    char text[VIEW_MAX_RANK + 1];
} labels;

/* False for a term that repeats a label. */
static bool read_term(const char *text, size_t length, int rank, labels *term)
{
    int letters = 0, count = 0;
    for (size_t i = 0; i < length; i++)
        letters += text[i] != '.' && text[i] != ' ';
    *term = (labels){{0}};
    for (size_t i = 0; i < length && letters <= rank; i++) {
        if (text[i] == '.') {
            for (; letters < rank; letters++)
                term->text[count++] = (char)('0' + rank - letters);
        } else if (text[i] != ' ') {
            if (strchr(term->text, text[i]) != NULL)
                return false;
            term->text[count++] = text[i];
        }
    }
    return count == rank;
}

/* libtorch has accepted the equation. False if it leaves the result's labels out. */
static bool read_equation(const char *equation, const view *views, labels *terms)
{
    const char *comma = strchr(equation, ','), *arrow = strstr(equation, "->");
    return comma != NULL && arrow != NULL &&
           read_term(equation, (size_t)(comma - equation), views[LEFT].rank, &terms[LEFT]) &&
           read_term(comma + 1, (size_t)(arrow - comma - 1), views[RIGHT].rank, &terms[RIGHT]) &&
           read_term(arrow + 2, strlen(arrow + 2), views[RESULT].rank, &terms[RESULT]);
}

static int dim_of(const labels *term, char label)
{
    const char *found = strchr(term->text, label);
    return found != NULL ? (int)(found - term->text) : -1;
}

/* The labels of `term` that `present` has too, and that `third` has or lacks. */
static labels shared_labels(const labels *term, const labels *present, const labels *third,
                            bool is_in_third)
{
    labels found = {{0}};
    size_t count = 0;
    for (const char *label = term->text; *label != '\0'; label++) {
        if (dim_of(present, *label) >= 0 && (dim_of(third, *label) >= 0) == is_in_third)
            found.text[count++] = *label;
    }
    return found;
}

/* Makes one dimension of the `count` that start at `first`. */
static bool merge_dims(view *v, int first, int count)
{
    if (count == 0)
        *v = view_unsqueeze(*v, first);
    for (; count > 1; count--) {
        if (!views_merge(v, 1, first + count - 2))
            return false;
    }
    return true;
}

static bool merge_groups(view *v, const labels *batch, const labels *rows, const labels *columns)
{
    int first = (int)strlen(batch->text), row_dims = (int)strlen(rows->text);
    return merge_dims(v, first + row_dims, (int)strlen(columns->text)) &&
           merge_dims(v, first, row_dims);
}

/* Arranges a term as the batch's dimensions, then one for all `rows`, and one for all `columns`. */
static view as_matrices(graph *g, view v, const labels *term, const labels *batch,
                        const labels *rows, const labels *columns)
{
    const labels *groups[] = {batch, rows, columns};
    dim_order order = {{0}};
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        for (const char *label = groups[i]->text; *label != '\0'; label++)
            order.dims[count++] = dim_of(term, *label);
    }
    view sorted = view_permute(v, order), merged = sorted;
    if (!merge_groups(&merged, batch, rows, columns)) {
        merged = arrange(g, sorted, order_row_major());
        merge_groups(&merged, batch, rows, columns);
    }
    return merged;
}

/* Gives the dimensions that were merged into one their strides, given that one's. */
static void spread(view *result, const labels *term, const labels *merged, int64_t stride)
{
    for (size_t i = strlen(merged->text); i-- > 0;) {
        int dim = dim_of(term, merged->text[i]);
        result->strides[dim] = stride;
        stride *= result->shape[dim];
    }
}

static bool sizes_agree(const view *views, const labels *terms)
{
    for (int d = 0; d < views[LEFT].rank; d++) {
        int other = dim_of(&terms[RIGHT], terms[LEFT].text[d]);
        if (other >= 0 && views[RIGHT].shape[other] != views[LEFT].shape[d])
            return false;
    }
    return true;
}

static bool lower_einsum(lowering *l)
{
    graph *g = l->graph;
    labels terms[TERM_COUNT];
    view views[] = {arg_list_item(l, "tensors", 0), arg_list_item(l, "tensors", 1),
                    *recorded_result(l, 0)};
    if (arg_list_length(l, "tensors") != 2 || views[LEFT].dtype != TCH_FLOAT32 ||
        views[RIGHT].dtype != TCH_FLOAT32 ||
        !read_equation(arg_text(l, "equation"), views, terms) || !sizes_agree(views, terms))
        return false;
    labels batch = shared_labels(&terms[RESULT], &terms[LEFT], &terms[RIGHT], true);
    labels rows = shared_labels(&terms[LEFT], &terms[RESULT], &terms[RIGHT], false);
    labels columns = shared_labels(&terms[RIGHT], &terms[RESULT], &terms[LEFT], false);
    labels summed = shared_labels(&terms[LEFT], &terms[RIGHT], &terms[RESULT], false);
    /* A label that only one term has is a sum of its own. */
    size_t in_both = strlen(batch.text) + strlen(summed.text);
    if (in_both + strlen(rows.text) != (size_t)views[LEFT].rank ||
        in_both + strlen(columns.text) != (size_t)views[RIGHT].rank || *summed.text == '\0')
        return false;

    view product = matmul(g, as_matrices(g, views[LEFT], &terms[LEFT], &batch, &rows, &summed),
                          as_matrices(g, views[RIGHT], &terms[RIGHT], &batch, &summed, &columns));
    view result = views[RESULT];
    result.buffer = product.buffer;
    result.offset = product.offset;
    for (int d = 0; d < product.rank - 2; d++)
        result.strides[dim_of(&terms[RESULT], batch.text[d])] = product.strides[d];
    spread(&result, &terms[RESULT], &rows, product.strides[product.rank - 2]);
    spread(&result, &terms[RESULT], &columns, product.strides[product.rank - 1]);
    return deliver(l, result);
}

const lowering_rule einsum_rules[] = {{"einsum", NULL, lower_einsum, 0}, {0}};
