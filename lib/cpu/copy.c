/* A copy is a walk over tiles of its last two dimensions, the rows and the columns. */
#include "cpu/copy.h"

#include "cpu/streaming.h"

enum {
    TILE_SIDE = 64,
    TILE_AREA = TILE_SIDE * TILE_SIDE
};

/* ---- Preparing ---- */

static int sort_by_target(const cpu_copy *copy, copy_axis *sorted)
{
    int count = 0;
    for (int i = 0; i < copy->rank; i++) {
        if (copy->shape[i] == 1)
            continue;
        int place = count++;
        for (; place > 0 && sorted[place - 1].to < copy->to_strides[i]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = (copy_axis){copy->shape[i], copy->from_strides[i], copy->to_strides[i]};
    }
    return count;
}

static int merge(copy_axis *dims, int count)
{
    int kept = 0;
    for (int i = 0; i < count; i++) {
        copy_axis inner = dims[i];
        if (kept > 0 && dims[kept - 1].from == inner.from * inner.size &&
            dims[kept - 1].to == inner.to * inner.size)
            inner.size *= dims[--kept].size;
        dims[kept++] = inner;
    }
    return kept;
}

/* Where the columns are scattered in the source, the rows become what lies together there. */
static void choose_rows(copy_axis *dims, int count)
{
    for (int i = 0; i + 2 < count && dims[count - 1].from > 1; i++) {
        if (dims[i].from == 1) {
            copy_axis together = dims[i];
            dims[i] = dims[i + 1];
            dims[i + 1] = together;
        }
    }
}

void cpu_copy_prepare(cpu_copy *copy)
{
    copy_axis dims[CPU_MAX_RANK];
    int count = merge(dims, sort_by_target(copy, dims));
    choose_rows(dims, count);
    copy->rank = (int)max_int(count, 2);
    for (int i = 0, added = copy->rank - count; i < copy->rank; i++) {
        copy_axis d = i < added ? (copy_axis){1, 0, 1} : dims[i - added];
        copy->shape[i] = d.size;
        copy->from_strides[i] = d.from;
        copy->to_strides[i] = d.to;
    }
}

/* ---- Tiles ---- */

static void copy_runs(const copy_tile *t, const void *from, void *to)
{
    const int64_t size = t->element_size;
    for (int64_t row = 0; row < t->rows.size; row++)
        memcpy((char *)to + row * t->rows.to * size, (const char *)from + row * t->rows.from * size,
               (size_t)(t->columns.size * size));
}

__attribute__((always_inline)) static inline void
copy_sized(copy_axis outer, copy_axis inner, int64_t size, const char *from, char *to)
{
    for (int64_t i = 0; i < outer.size; i++) {
#pragma GCC unroll 4
        for (int64_t k = 0; k < inner.size; k++)
            memcpy(to + (i * outer.to + k * inner.to) * size,
                   from + (i * outer.from + k * inner.from) * size, (size_t)size);
    }
}

static void copy_elements(const copy_tile *t, const void *from, void *to)
{
    bool is_narrow = t->columns.size < min_int(8, t->rows.size);
    copy_axis outer = is_narrow ? t->columns : t->rows, inner = is_narrow ? t->rows : t->columns;
    if (t->element_size == 1)
        copy_sized(outer, inner, 1, from, to);
    else if (t->element_size == 2)
        copy_sized(outer, inner, 2, from, to);
    else if (t->element_size == 4)
        copy_sized(outer, inner, 4, from, to);
    else if (t->element_size == 8)
        copy_sized(outer, inner, 8, from, to);
    else
        copy_sized(outer, inner, 16, from, to);
}

static tile_copier *copier_for(const copy_tile *t)
{
    const int64_t longest_inline = 128;
    bool has_floats = t->element_size == sizeof(float);
    if (t->columns.to != 1)
        return copy_elements;
    if (has_floats && t->columns.from <= 1 &&
        (t->columns.from == 0 || t->columns.size <= longest_inline))
        return CPU_PICK(copy_short_runs);
    if (t->columns.from == 1)
        return t->columns.size >= 8 ? copy_runs : copy_elements;
    return has_floats && t->rows.from == 1 && t->rows.size * t->columns.size >= 16
               ? CPU_PICK(transpose_tile)
               : copy_elements;
}

/* ---- The walk ---- */

typedef struct {
    int rank;
    copy_axis grid[CPU_MAX_RANK]; /* of tiles, with strides in bytes */
    copy_tile full, last;         /* `last` has the sizes of the last row and column of tiles */
    const char *from;
    char *to;
} copy_job;

static void copy_tiles(const void *shared, int64_t begin, int64_t end, int worker)
{
    (void)worker;
    const copy_job *job = shared;
    const copy_axis *grid = job->grid;
    int64_t at[CPU_MAX_RANK] = {0}, from = 0, to = 0;
    for (int64_t i = job->rank - 1, left = begin; left > 0; left /= grid[i--].size) {
        at[i] = left % grid[i].size;
        from += at[i] * grid[i].from;
        to += at[i] * grid[i].to;
    }
    tile_copier *copier = copier_for(&job->full);
    copy_tile t = job->full;
    const int down = job->rank - 2, across = job->rank - 1;
    for (int64_t piece = begin; piece < end; piece++) {
        t.rows.size = (at[down] + 1 < grid[down].size ? &job->full : &job->last)->rows.size;
        t.columns.size =
            (at[across] + 1 < grid[across].size ? &job->full : &job->last)->columns.size;
        copier(&t, job->from + from, job->to + to);
        for (int i = across; i >= 0; i--) {
            from += grid[i].from;
            to += grid[i].to;
            if (++at[i] < grid[i].size)
                break;
            from -= at[i] * grid[i].from;
            to -= at[i] * grid[i].to;
            at[i] = 0;
        }
    }
}

/* Turns a dimension of elements into one of tiles. */
static void cut(copy_axis *whole, int64_t most, copy_axis *full, copy_axis *last)
{
    *full = *last = *whole;
    full->size = max_int(min_int(whole->size, most), 1);
    last->size = (whole->size - 1) % full->size + 1;
    *whole = (copy_axis){divide_up(whole->size, full->size), whole->from * full->size,
                         whole->to * full->size};
}

/* How long a tile may be, in whole sides, if it is `across` wide. */
static int64_t length_for(int64_t across)
{
    return divide_up(TILE_SIDE, across) * TILE_SIDE;
}

void cpu_copy_run(const cpu_thread_pool *thread_pool, const cpu_copy *copy, const void *from,
                  void *to)
{
    copy_job job = {.rank = copy->rank, .from = from, .to = to};
    for (int i = 0; i < copy->rank; i++) {
        if (copy->shape[i] == 0)
            return;
        job.grid[i] = (copy_axis){copy->shape[i], copy->from_strides[i], copy->to_strides[i]};
    }
    job.full.element_size = copy->element_size;
    copy_axis *rows = &job.grid[copy->rank - 2], *columns = rows + 1;
    bool is_along_rows = columns->from <= 1;
    cut(columns, is_along_rows ? 4 * TILE_AREA : length_for(rows->size), &job.full.columns,
        &job.last.columns);
    cut(rows,
        is_along_rows ? divide_up(TILE_AREA, job.full.columns.size)
                      : length_for(job.full.columns.size),
        &job.full.rows, &job.last.rows);
    int64_t count = 1;
    for (int i = 0; i < copy->rank; i++) {
        count *= job.grid[i].size;
        job.grid[i].from *= copy->element_size;
        job.grid[i].to *= copy->element_size;
    }
    cpu_run(thread_pool, count, 4 * job.full.rows.size * job.full.columns.size, copy_tiles, &job);
}
