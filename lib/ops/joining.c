/* `cat` and `stack` of a few small float32 tensors. */
#include "ops/shortcuts.h"

enum {
    MOST_PIECES = 16,
    /* From four dimensions on, libtorch may take a result for one with its channels last. */
    MOST_DIMENSIONS = 3
};

typedef struct {
    const char *name;
    bool adds_dim;
} joiner;

typedef struct {
    bridge_floats pieces[MOST_PIECES];
    int64_t shape[MOST_DIMENSIONS]; /* of the result */
    size_t rank;
    int64_t rows; /* each has a run of elements from every piece */
} joint;

static bool read_pieces(const tch_scope *s, const bridge_arg *list, joint *j)
{
    if (list->kind != BRIDGE_ARG_TENSORS || list->list.count < 1 || list->list.count > MOST_PIECES)
        return false;
    bridge_tensor *const *tensors = list->list.data;
    int64_t total = 0;
    for (size_t i = 0; i < list->list.count; i++) {
        if (!bridge_plain_floats(&s->context, tensors[i], &j->pieces[i]) ||
            j->pieces[i].shape.count != j->pieces[0].shape.count)
            return false;
        total += j->pieces[i].count;
    }
    return total <= SMALL_MOST_ELEMENTS;
}

static bool measure(joint *j, size_t count, int64_t dim, bool adds_dim)
{
    j->rank = j->pieces[0].shape.count + adds_dim;
    dim += dim < 0 ? (int64_t)j->rank : 0;
    if (j->rank > MOST_DIMENSIONS || dim < 0 || dim >= (int64_t)j->rank)
        return false;
    j->rows = 1;
    for (int64_t d = 0; d < (int64_t)j->rank; d++) {
        int64_t from = d - (adds_dim && d > dim);
        j->shape[d] = d == dim ? 0 : j->pieces[0].shape.data[from];
        j->rows *= d < dim ? j->shape[d] : 1;
        for (size_t i = 0; i < count; i++) {
            if (d == dim)
                j->shape[d] += adds_dim ? 1 : j->pieces[i].shape.data[d];
            else if (j->pieces[i].shape.data[from] != j->shape[d])
                return false;
        }
    }
    return true;
}

static bridge_tensor *join(tch_scope *s, const void *rule, const bridge_op *op,
                           const bridge_arg *placed)
{
    (void)op;
    joint j;
    size_t count = placed[0].list.count;
    if (!read_pieces(s, &placed[0], &j) || placed[1].kind != BRIDGE_ARG_NUMBER ||
        !measure(&j, count, placed[1].number.integer, ((const joiner *)rule)->adds_dim) ||
        bridge_is_watched())
        return NULL;
    float *out = NULL;
    bridge_tensor *result = shortcut_new_floats(s, (tch_ints){j.shape, j.rank}, &out);
    int64_t runs[MOST_PIECES];
    for (size_t i = 0; i < count; i++)
        runs[i] = j.pieces[i].count / j.rows;
    for (int64_t row = 0; result != NULL && row < j.rows; row++) {
        for (size_t i = 0; i < count; out += runs[i++])
            memcpy(out, j.pieces[i].data + row * runs[i], (size_t)runs[i] * sizeof *out);
    }
    return result;
}

op_shortcut joining_shortcut_for(const char *name, const bridge_op *op)
{
    static const joiner rules[] = {{"cat", false}, {"stack", true}};
    for (const joiner *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (strcmp(name, rule->name) == 0 && *op->overload == '\0' && op->param_count == 2)
            return (op_shortcut){join, rule};
    }
    return (op_shortcut){0};
}
