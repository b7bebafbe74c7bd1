/* The stride algebra, on random views, against the address of each element. */
#include "base/view.h"

#include "support.h"

enum {
    TRIALS = 3000,
    MOST_DIMS = 5
};

static int random_dim(int rank)
{
    return (int)random_between(0, rank - 1);
}

static dim_order random_order(int rank)
{
    dim_order order = order_row_major();
    for (int i = 0; i < rank; i++) {
        int other = random_dim(i + 1);
        order.dims[i] = order.dims[other];
        order.dims[other] = i;
    }
    return order;
}

static view random_dense(int least_rank)
{
    view v = {.rank = (int)random_between(least_rank, MOST_DIMS)};
    for (int d = 0; d < v.rank; d++)
        v.shape[d] = random_between(1, 4);
    return view_packed(v, random_between(0, 1) ? random_order(v.rank) : order_row_major());
}

/* With any order of dimensions, gaps, repeats and an offset. */
static view random_view(int least_rank)
{
    view v = random_dense(least_rank);
    v.offset = random_between(0, 9);
    for (int d = 0; d < v.rank; d++)
        v.strides[d] *= random_between(0, 5) > 0 ? 1 : 2 * random_between(0, 1);
    return v;
}

/* Elements are numbered in row-major order. */
static int64_t index_along(const view *v, int dim, int64_t element)
{
    for (int d = v->rank - 1; d > dim; d--)
        element /= v->shape[d];
    return element % v->shape[dim];
}

static int64_t address_of(const view *v, int64_t element)
{
    return v->offset + offset_of(v->shape, v->strides, v->rank, element);
}

static bool have_same_elements(const view *a, const view *b)
{
    bool is_same = view_count(a) == view_count(b);
    for (int64_t i = 0; is_same && i < view_count(a); i++)
        is_same = address_of(a, i) == address_of(b, i);
    return is_same;
}

/* Whether `part` is those elements of `whole` whose index along `dim` is in the slice, in order. */
static bool is_slice(const view *part, const view *whole, int dim, int64_t start, int64_t end,
                     int64_t step)
{
    int64_t found = 0;
    for (int64_t i = 0; i < view_count(whole); i++) {
        int64_t index = index_along(whole, dim, i);
        if (index >= start && index < end && (index - start) % step == 0 &&
            address_of(part, found++) != address_of(whole, i))
            return false;
    }
    return found == view_count(part);
}

KERNEL_TEST(slices_keep_just_the_chosen_elements)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        const view v = random_view(1);
        const int dim = random_dim(v.rank), given = dim - v.rank * (trial % 2);
        const int64_t size = v.shape[dim], start = random_between(0, size - 1);
        const int64_t end = random_between(start + 1, size), step = random_between(1, size);
        const int64_t given_start = start - size * random_between(0, 1);
        view part = v;
        EXPECT(view_try_slice(&part, given, given_start, end < size ? end : INT64_MAX, step));
        EXPECT(is_slice(&part, &v, dim, start, end, step));

        view known = view_narrow(part = v, dim, start, end - start);
        EXPECT(view_try_narrow(&part, given, given_start, end - start));
        EXPECT(is_slice(&part, &v, dim, start, end, 1) && have_same_elements(&part, &known));

        known = view_select(part = v, dim, start);
        EXPECT(view_try_select(&part, given, given_start) && part.rank == v.rank - 1);
        EXPECT(is_slice(&part, &v, dim, start, start + 1, 1) && have_same_elements(&part, &known));

        view refused[] = {v, v, v, v};
        EXPECT(!view_try_select(&refused[0], dim, trial % 2 ? size : -size - 1));
        EXPECT(!view_try_select(&refused[1], trial % 2 ? v.rank : -v.rank - 1, 0));
        EXPECT(!view_try_narrow(&refused[2], dim, start, size - start + 1));
        EXPECT(!view_try_slice(&refused[3], dim, start, start, 1));
    }
}

KERNEL_TEST(permuting_moves_each_index_with_its_dimension)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        const view v = random_view(2);
        const dim_order order = random_order(v.rank);
        const view known = view_permute(v, order);
        for (int64_t i = 0; i < view_count(&v); i++) {
            int64_t address = v.offset;
            for (int d = 0; d < v.rank; d++)
                address += index_along(&known, d, i) * v.strides[order.dims[d]];
            EXPECT(address_of(&known, i) == address);
        }
        int64_t dims[VIEW_MAX_RANK] = {0};
        for (int d = 0; d < v.rank; d++)
            dims[d] = order.dims[d] - v.rank * random_between(0, 1);
        view checked = v;
        EXPECT(view_try_permute(&checked, (tch_ints){dims, (size_t)v.rank}));
        EXPECT(view_same_layout(&checked, &known));
        dims[0] = order.dims[1];
        EXPECT(!view_try_permute(&checked, (tch_ints){dims, (size_t)v.rank}));

        const int a = random_dim(v.rank), b = random_dim(v.rank);
        dim_order swapped = order_row_major();
        swapped.dims[a] = b;
        swapped.dims[b] = a;
        const view expected = view_permute(v, swapped), turned = view_transpose(checked = v, a, b);
        EXPECT(view_try_transpose(&checked, a, b - v.rank));
        EXPECT(view_same_layout(&checked, &expected) && view_same_layout(&turned, &expected));
    }
}

/* The only strides that could serve are the distances from the first element to its neighbours. */
static bool can_take_shape(const view *v, view wanted)
{
    wanted.offset = v->offset;
    int64_t neighbour = 1;
    for (int d = wanted.rank - 1; d >= 0; neighbour *= wanted.shape[d--])
        wanted.strides[d] = wanted.shape[d] > 1 ? address_of(v, neighbour) - v->offset : 0;
    return have_same_elements(v, &wanted);
}

static view random_shape(int64_t count)
{
    view v = {.rank = (int)random_between(1, MOST_DIMS)};
    for (int d = 0; d < v.rank; count /= v.shape[d++]) {
        v.shape[d] = d + 1 < v.rank ? random_between(1, 8) : count;
        while (count % v.shape[d] != 0)
            v.shape[d]--;
    }
    return v;
}

KERNEL_TEST(a_reshape_is_a_view_whenever_strides_can_express_it)
{
    int views = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const view v = random_view(0), wanted = random_shape(view_count(&v));
        view given = wanted, reshaped = v;
        if (trial % 2 == 0)
            given.shape[random_dim(given.rank)] = -1;
        const bool is_view = view_try_reshape(&reshaped, view_shape(&given));
        EXPECT(is_view == can_take_shape(&v, wanted));
        EXPECT(!is_view || have_same_elements(&reshaped, &v));
        for (int d = 0; is_view && d < wanted.rank; d++)
            EXPECT(reshaped.rank == wanted.rank && reshaped.shape[d] == wanted.shape[d]);
        views += is_view;
        reshaped = v;
        EXPECT(!view_try_reshape(&reshaped, TCH_INTS(view_count(&v) + 1)));
    }
    ck_assert(views > TRIALS / 10 && views < TRIALS * 9 / 10);
}

KERNEL_TEST(adding_merging_and_splitting_dimensions_keeps_the_elements)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        const view v = random_view(2);
        const int dim = random_dim(v.rank - 1);
        view changed = v, known = view_unsqueeze(v, dim);
        EXPECT(view_try_unsqueeze(&changed, dim) && view_same_layout(&changed, &known));
        EXPECT(changed.shape[dim] == 1 && have_same_elements(&changed, &v));
        EXPECT(view_try_squeeze(&changed, dim) && view_same_layout(&changed, &v));

        view merged[] = {view_packed(v, order_row_major()), v};
        const bool is_view = view_try_flatten(&changed, dim, dim + 1);
        EXPECT(views_merge(merged, 2, dim) == is_view && merged[0].rank == v.rank - is_view);
        EXPECT(have_same_elements(&merged[1], &v));
        if (is_view) {
            known = view_unflatten(changed, dim, v.shape[dim]);
            EXPECT(view_same_layout(&changed, &merged[1]) && view_same_layout(&known, &v));
        }
    }
}

KERNEL_TEST(broadcasting_repeats_dimensions_of_size_1)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        const view v = random_view(0), other = random_view(0);
        bool fits = true;
        for (int a = v.rank - 1, b = other.rank - 1; a >= 0 && b >= 0; a--, b--)
            fits &= v.shape[a] == other.shape[b] || min_int(v.shape[a], other.shape[b]) == 1;
        view both = other, checked = v;
        EXPECT(broadcast(&both, &v) == fits);
        if (!fits) {
            EXPECT(!view_try_expand(&checked, view_shape(&other)));
            continue;
        }
        const view known = view_expand_as(v, &both);
        EXPECT(both.rank == max_int(v.rank, other.rank));
        EXPECT(view_try_expand(&checked, view_shape(&both)) && view_same_layout(&checked, &known));
        for (int64_t i = 0; i < view_count(&both); i++) {
            int64_t address = v.offset;
            for (int d = 0; d < v.rank; d++)
                address +=
                    index_along(&both, d + both.rank - v.rank, i) % v.shape[d] * v.strides[d];
            EXPECT(address_of(&known, i) == address);
        }
    }
}

KERNEL_TEST(a_dense_view_counts_through_memory_in_its_own_order)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        const view v = random_view(0), sorted = view_permute(v, order_of(&v));
        const view row_major = view_packed(v, order_row_major());
        bool counts_up = true, sorted_counts_up = true;
        for (int64_t i = 0; i < view_count(&v); i++) {
            EXPECT(address_of(&row_major, i) == i);
            counts_up &= address_of(&v, i) == v.offset + i;
            sorted_counts_up &= address_of(&sorted, i) == v.offset + i;
        }
        EXPECT(view_is_packed(&v, order_row_major()) == counts_up);
        EXPECT(view_is_dense(&v) == sorted_counts_up);
        const view dense = random_dense(0);
        EXPECT(view_is_dense(&dense));
    }
}

KERNEL_TEST(a_view_follows_its_elements_into_another_layout)
{
    int followed = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const view from = random_dense(1), to = view_packed(from, random_order(from.rank));
        int64_t moved_to[1 << 2 * MOST_DIMS] = {0};
        for (int64_t i = 0; i < view_count(&from); i++)
            moved_to[address_of(&from, i)] = address_of(&to, i);
        const bool is_reshaped = trial % 2 == 0;
        view v = is_reshaped ? view_packed(random_shape(view_count(&from)), order_row_major())
                             : view_permute(from, random_order(from.rank));
        const int dim = random_dim(v.rank);
        const int64_t start = random_between(0, v.shape[dim] - 1);
        v = view_narrow(v, dim, start, random_between(1, v.shape[dim] - start));
        view found;
        const bool is_found = view_follow(&v, &from, &to, &found);
        EXPECT(is_found || is_reshaped);
        for (int64_t i = 0; is_found && i < view_count(&v); i++)
            EXPECT(address_of(&found, i) == moved_to[address_of(&v, i)]);
        followed += is_found && is_reshaped;
    }
    ck_assert_int_gt(followed, TRIALS / 10);
}
