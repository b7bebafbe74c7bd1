/* Random sequences of pointer calls, against a plain array and plain numbers. */
#include "support.h"

enum {
    VIEWS = 4,
    MOST = 150 /* past the size at which memory moves out of line */
};

typedef struct {
    size_t position, limit, capacity;
} bounds;

static int32_t memory[MOST];
static size_t length;
static tch_pointer *views[VIEWS];
static bounds as_set[VIEWS];

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bounds bounds_of(size_t view)
{
    bounds b = as_set[view];
    return (bounds){smaller(b.position, length), smaller(b.limit, length),
                    smaller(b.capacity, length)};
}

/* Whether the model allows these bounds. If so, they become the view's. */
static bool take(size_t view, bounds b)
{
    bool allowed = b.position <= b.limit && b.limit <= b.capacity && b.capacity <= length;
    if (allowed)
        as_set[view] = b;
    return allowed;
}

/* Makes one call, and tells whether the model allows it. */
static bool step(size_t view, size_t other, size_t n)
{
    bounds b = bounds_of(view);
    bounds from = bounds_of(other);
    tch_pointer *p = views[view];
    switch (random_below(8)) {
    case 0:
        tch_pointer_set_position(s, p, n);
        return take(view, (bounds){n, b.limit, b.capacity});
    case 1:
        tch_pointer_set_limit(s, p, n);
        return take(view, (bounds){b.position, n, b.capacity});
    case 2:
        tch_pointer_set_capacity(s, p, n);
        return take(view, (bounds){b.position, b.limit, n});
    case 3:
        tch_pointer_advance(s, p, (int64_t)n - MOST / 2);
        return take(view, (bounds){b.position + n - MOST / 2, b.limit, b.capacity});
    case 4:
        p = tch_pointer_at(s, views[other], (int64_t)n - MOST / 2);
        views[view] = p != NULL ? tch_replace(s, views[view], p) : views[view];
        return take(view, (bounds){from.position + n - MOST / 2, from.limit, from.capacity});
    case 5:
        tch_pointer_fill(s, p, (int)n);
        memset(memory + b.position, (int)n, (b.limit - b.position) * sizeof *memory);
        return true;
    case 6:
        tch_pointer_put(s, p, views[other]);
        if (from.limit - from.position > b.limit - b.position)
            return false;
        memmove(memory + b.position, memory + from.position,
                (from.limit - from.position) * sizeof *memory);
        return true;
    default:
        tch_pointer_resize(s, p, n);
        memset(memory + smaller(n, length), 0, (MOST - smaller(n, length)) * sizeof *memory);
        length = n;
        return take(view, (bounds){smaller(b.position, n), n, n});
    }
}

static bool agrees(size_t view)
{
    bounds b = bounds_of(view);
    tch_pointer *p = views[view];
    return tch_pointer_position(p) == b.position && tch_pointer_limit(p) == b.limit &&
           tch_pointer_capacity(p) == b.capacity &&
           tch_pointer_data(p) == (int32_t *)tch_pointer_address(p) + b.position &&
           memcmp(tch_pointer_address(p), memory, length * sizeof *memory) == 0;
}

TEST(random_calls_agree_with_the_model)
{
    length = 20;
    for (size_t i = 0; i < VIEWS; i++) {
        views[i] = i == 0 ? tch_pointer_alloc(s, tch_element_int32(), length)
                          : tch_pointer_at(s, views[0], 0);
        take(i, (bounds){0, length, length});
    }
    int refused = 0;
    for (int i = 0; i < 50000; i++) {
        size_t view = random_below(VIEWS);
        size_t other = random_below(VIEWS);
        bool allowed = step(view, other, random_below(MOST));
        bool same = tch_scope_status(s) == (allowed ? TCH_OK : TCH_ERR_RANGE) &&
                    tch_memory_total_bytes() == (int64_t)(length * sizeof *memory);
        for (size_t each = 0; each < VIEWS; each++)
            same = same && agrees(each);
        if (!same)
            ck_abort_msg("they differ at step %d: %s", i, tch_scope_message(s));
        tch_scope_clear_error(s);
        refused += !allowed;
    }
    ck_assert(refused > 5000 && refused < 45000);
}
END_TEST
