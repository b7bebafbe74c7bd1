#include "nn/skip_zeros.h"

#if defined(__x86_64__)

#include "nn/panel.h"
#include "pointer/reuse.h"

enum {
    BAND_ROWS = 256,
    MAX_VECTORS = 14, /* the sums that AVX2's 16 registers can hold */
    MAX_WIDTH = 128,
    FEWEST_TO_FETCH = 1 << 18, /* elements of b; fewer are in a cache already */
    PANEL_FLOATS = 7168,       /* 28 KiB, so that it stays in the first-level cache */
};

typedef struct {
    _Alignas(CACHE_LINE) float panel[PANEL_FLOATS]; /* a block of b */
    float factors[BAND_ROWS][PANEL_MAX_DEPTH];      /* a block of a */
    float first[MAX_WIDTH];                         /* what each row of the result starts from */
    float edge[MAX_WIDTH]; /* a row of the result where the panel sticks out */
    uint64_t nonzeros[BAND_ROWS];
} workspace;

/* out = start + the sum of each of the row's nonzero factors times its row of the panel. */
typedef void row_combiner(const workspace *w, int64_t row, const float *start, float *out);

struct skip_zeros_kernel {
    int64_t lanes, max_vectors;
    row_combiner *by_vectors[MAX_VECTORS];
};

#define EACH_VECTOR(count) _Pragma("GCC unroll 14") for (int i = 0; i < (count); i++)

#define DEFINE_COMBINER(isa, lanes, count)                                                    \
    __attribute__((target(#isa ",fma,bmi"))) static void combine_##isa##_##count(             \
        const workspace *w, int64_t row, const float *start, float *out)                      \
    {                                                                                         \
        typedef float vector __attribute__((vector_size((lanes)*4), aligned(4), may_alias));  \
        vector sums[count];                                                                   \
        EACH_VECTOR(count) sums[i] = ((const vector *)start)[i];                              \
        for (uint64_t left = w->nonzeros[row]; left != 0; left &= left - 1) {                 \
            size_t k = (size_t)__builtin_ctzll(left);                                         \
            const vector *from = (const vector *)w->panel + k * (count);                      \
            __asm__("" : "+r"(from)); /* Intel's CPUs split an indexed multiply-add in two */ \
            EACH_VECTOR(count) sums[i] += w->factors[row][k] * from[i];                       \
        }                                                                                     \
        EACH_VECTOR(count)((vector *)out)[i] = sums[i];                                       \
    }
#define NAME_COMBINER(isa, lanes, count) combine_##isa##_##count,

/* clang-format off */
#define UP_TO_8(X, isa, lanes) \
    X(isa, lanes, 1) X(isa, lanes, 2) X(isa, lanes, 3) X(isa, lanes, 4) \
    X(isa, lanes, 5) X(isa, lanes, 6) X(isa, lanes, 7) X(isa, lanes, 8)
#define UP_TO_14(X, isa, lanes) \
    UP_TO_8(X, isa, lanes) X(isa, lanes, 9) X(isa, lanes, 10) X(isa, lanes, 11) \
    X(isa, lanes, 12) X(isa, lanes, 13) X(isa, lanes, 14)
/* clang-format on */

UP_TO_14(DEFINE_COMBINER, avx2, 8)
UP_TO_8(DEFINE_COMBINER, avx512f, 16)

static const skip_zeros_kernel avx2 = {8, 14, {UP_TO_14(NAME_COMBINER, avx2, 8)}};
static const skip_zeros_kernel avx512 = {16, 8, {UP_TO_8(NAME_COMBINER, avx512f, 16)}};

bool skip_zeros_plan(skip_zeros_job *job)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi"))
        return false;
    job->kernel = __builtin_cpu_supports("avx512f") ? &avx512 : &avx2;
    int64_t vectors = divide_up(job->b.columns, job->kernel->lanes);
    job->bands = divide_up(job->a.rows, BAND_ROWS);
    job->panels = divide_up(vectors, job->kernel->max_vectors);
    job->panel_width = divide_up(vectors, job->panels) * job->kernel->lanes;
    return true;
}

static matrix block_of(matrix m, int64_t row, int64_t column, int64_t rows, int64_t columns)
{
    return (matrix){m.data + row * m.row_step + column * m.column_step, min_int(rows, m.rows - row),
                    min_int(columns, m.columns - column), m.row_step, m.column_step};
}

/* Meanwhile it fetches `coming`, the block of b that is to be packed next. */
static void multiply_panel(const skip_zeros_job *job, workspace *w, bool is_first, matrix result,
                           matrix coming)
{
    if (coming.column_step != 1)
        coming = transposed(coming);
    row_combiner *combine =
        job->kernel->by_vectors[divide_up(result.columns, job->kernel->lanes) - 1];
    bool sticks_out = result.columns % job->kernel->lanes != 0;
    size_t bytes = (size_t)result.columns * sizeof(float);
    for (int64_t row = 0; row < result.rows; row++) {
        float *out = result.data + row * result.row_step;
        for (int64_t line = row; line < coming.rows; line += result.rows)
            prefetch(coming.data + line * coming.row_step, coming.columns * (int64_t)sizeof(float));
        float *sums = sticks_out ? w->edge : out;
        if (sticks_out && !is_first)
            memcpy(sums, out, bytes);
        combine(w, row, is_first ? w->first : sums, sums);
        if (sticks_out)
            memcpy(out, sums, bytes);
    }
}

static bool multiply_band(const skip_zeros_job *job, workspace *w, int64_t row, int64_t begin,
                          int64_t end)
{
    int64_t width = job->panel_width;
    int64_t depth = min_int(PANEL_MAX_DEPTH, PANEL_FLOATS / width / PANEL_TILE * PANEL_TILE);
    for (int64_t k = 0; k < job->a.columns; k += depth) {
        matrix a = block_of(job->a, row, k, BAND_ROWS, depth);
        panel_pack(a, PANEL_MAX_DEPTH, w->factors[0]);
        for (int64_t i = 0; i < a.rows; i++)
            w->nonzeros[i] = panel_find_nonzeros(w->factors[i]);

        for (int64_t column = begin * width; column < end * width; column += width) {
            matrix b = block_of(job->b, k, column, depth, width);
            if (!panel_pack(b, divide_up(b.columns, job->kernel->lanes) * job->kernel->lanes,
                            w->panel))
                return false;
            if (k == 0 && job->bias != NULL)
                memcpy(w->first, job->bias + column, (size_t)b.columns * sizeof(float));
            bool is_last = column + width >= end * width;
            matrix coming = job->b.rows * job->b.columns < FEWEST_TO_FETCH ||
                                    (is_last && k + depth >= job->a.columns)
                                ? (matrix){0}
                                : block_of(job->b, is_last ? k + depth : k,
                                           is_last ? begin * width : column + width, depth, width);
            multiply_panel(job, w, k == 0, block_of(job->result, row, column, BAND_ROWS, width),
                           coming);
        }
    }
    return true;
}

void skip_zeros_run(int64_t begin, int64_t end, void *data)
{
    skip_zeros_job *job = data;
    const size_t bytes = sizeof(workspace) + _Alignof(workspace);
    char *block = reuse_take(bytes);
    if (block == NULL) {
        job->gave_up = true;
        return;
    }
    workspace *w = (workspace *)(block + -(uintptr_t)block % _Alignof(workspace));
    memset(w->first, 0, sizeof w->first);
    memset(w->edge, 0, sizeof w->edge);
    for (int64_t band = begin / job->panels; band * job->panels < end; band++) {
        int64_t skipped = band * job->panels;
        if (!multiply_band(job, w, band * BAND_ROWS, max_int(begin - skipped, 0),
                           min_int(end - skipped, job->panels)))
            job->gave_up = true;
    }
    reuse_give(block, bytes);
}

#else

bool skip_zeros_plan(skip_zeros_job *job)
{
    (void)job;
    return false;
}

void skip_zeros_run(int64_t begin, int64_t end, void *data)
{
    (void)begin, (void)end;
    ((skip_zeros_job *)data)->gave_up = true;
}

#endif
