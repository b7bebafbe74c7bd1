#include "nn/skip_zeros.h"

#if defined(__x86_64__)

#include "cpu/variant.h"
#include "memory/reuse.h"
#include "nn/panel.h"

enum {
    BAND_ROWS = 256,
    LEAST_BAND_ROWS = 64, /* each band packs b again */
    MAX_VECTORS = 12, /* a panel this wide and of full depth leaves room in the first-level cache */
    LEAST_VECTORS = 6, /* in a narrower panel, each sum waits for the one before */
    MAX_WIDTH = 128,
    FEWEST_TO_FETCH = 1 << 18, /* elements of b; fewer are in a cache already */
    PANEL_FLOATS = 7168,       /* 28 KiB, so that it stays in the first-level cache */
};

typedef struct {
    _Alignas(CACHE_LINE) float panel[PANEL_FLOATS]; /* a block of b */
    float factors[BAND_ROWS][PANEL_MAX_DEPTH];      /* a block of a, unless it is read in place */
    float first[MAX_WIDTH];                         /* what each row of the result starts from */
    float edge[BAND_ROWS][MAX_WIDTH]; /* the sums of a last panel that sticks out of the result */
    uint64_t nonzeros[BAND_ROWS];
} workspace;

/* A block of a times a block of b. */
typedef struct {
    matrix factors;     /* the block of a, row-major */
    const float *start; /* what is added to the product */
    int64_t start_step;
    float *out;
    int64_t out_stride;
    matrix coming; /* row-major; the next block of b, to be fetched meanwhile */
} block_product;

/* Each row of `out` is the sum of that row's nonzero factors times their rows of the panel. */
typedef void row_combiner(const workspace *w, block_product p);

struct skip_zeros_kernel {
    int64_t lanes, max_vectors;
    row_combiner *by_vectors[MAX_VECTORS];
};

static inline void fetch_share(const matrix *m, int64_t share, int64_t shares)
{
    for (int64_t row = share; row < m->rows; row += shares)
        prefetch(m->data + row * m->row_stride, m->columns * (int64_t)sizeof(float));
}

#define EACH_VECTOR(count) _Pragma("GCC unroll 12") for (int i = 0; i < (count); i++)

#define DEFINE_COMBINER(isa, lanes, count)                                                    \
    __attribute__((target(#isa ",fma,bmi"))) static void combine_##isa##_##count(             \
        const workspace *w, block_product p)                                                  \
    {                                                                                         \
        typedef float vector __attribute__((vector_size((lanes)*4), aligned(4), may_alias));  \
        for (int64_t row = 0; row < p.factors.rows; row++) {                                  \
            fetch_share(&p.coming, row, p.factors.rows);                                      \
            const float *factors = p.factors.data + row * p.factors.row_stride;               \
            vector sums[count];                                                               \
            EACH_VECTOR(count) sums[i] = ((const vector *)(p.start + row * p.start_step))[i]; \
            for (uint64_t left = w->nonzeros[row]; left != 0; left &= left - 1) {             \
                size_t k = (size_t)__builtin_ctzll(left);                                     \
                const vector *from = (const vector *)w->panel + k * (count);                  \
                __asm__("" : "+r"(from)); /* Intel splits an indexed multiply-add in two */   \
                EACH_VECTOR(count) sums[i] += factors[k] * from[i];                           \
            }                                                                                 \
            EACH_VECTOR(count)((vector *)(p.out + row * p.out_stride))[i] = sums[i];          \
        }                                                                                     \
    }
#define NAME_COMBINER(isa, lanes, count) combine_##isa##_##count,

/* clang-format off */
#define UP_TO_8(X, isa, lanes) \
    X(isa, lanes, 1) X(isa, lanes, 2) X(isa, lanes, 3) X(isa, lanes, 4) \
    X(isa, lanes, 5) X(isa, lanes, 6) X(isa, lanes, 7) X(isa, lanes, 8)
#define UP_TO_12(X, isa, lanes) \
    UP_TO_8(X, isa, lanes) X(isa, lanes, 9) X(isa, lanes, 10) X(isa, lanes, 11) \
    X(isa, lanes, 12)
/* clang-format on */

UP_TO_12(DEFINE_COMBINER, avx2, 8)
UP_TO_8(DEFINE_COMBINER, avx512f, 16)

static const skip_zeros_kernel avx2 = {8, 12, {UP_TO_12(NAME_COMBINER, avx2, 8)}};
static const skip_zeros_kernel avx512 = {16, 8, {UP_TO_8(NAME_COMBINER, avx512f, 16)}};

bool skip_zeros_plan(skip_zeros_job *job, int threads)
{
    if (cpu_chosen < CPU_AVX2 || !__builtin_cpu_supports("bmi"))
        return false;
    job->kernel = cpu_chosen >= CPU_AVX512 ? &avx512 : &avx2;
    int64_t vectors = divide_up(job->b.columns, job->kernel->lanes);
    /* Each thread should get as many pieces. Bands come first, for then a thread writes the part of
     * a weight's gradient that it reads again in the optimizer. */
    int64_t bands = divide_up(job->a.rows, BAND_ROWS);
    while (bands % threads != 0 && job->a.rows / (bands + 1) >= LEAST_BAND_ROWS)
        bands++;
    job->band_rows = divide_up(job->a.rows, bands);
    job->bands = divide_up(job->a.rows, job->band_rows);
    int64_t panels = divide_up(vectors, job->kernel->max_vectors);
    while (job->bands * panels % threads != 0 && vectors / (panels + 1) >= LEAST_VECTORS)
        panels++;
    job->panel_width = divide_up(vectors, panels) * job->kernel->lanes;
    job->panels = divide_up(job->b.columns, job->panel_width);
    return true;
}

static matrix block_of(matrix m, int64_t row, int64_t column, int64_t rows, int64_t columns)
{
    return (matrix){m.data + row * m.row_stride + column * m.column_stride,
                    min_int(rows, m.rows - row), min_int(columns, m.columns - column), m.row_stride,
                    m.column_stride};
}

static matrix find_factors(workspace *w, matrix a)
{
    if (a.column_stride != 1 || a.columns < PANEL_MAX_DEPTH) {
        panel_pack(a, PANEL_MAX_DEPTH, w->factors[0]);
        a = rows_of(w->factors[0], a.rows, PANEL_MAX_DEPTH);
    }
    for (int64_t row = 0; row < a.rows; row++)
        w->nonzeros[row] = panel_find_nonzeros(a.data + row * a.row_stride);
    return a;
}

/* Adds the panel's product to a block of the result. The panel is of rows `k` to `k_end` of b. */
static void multiply_panel(const skip_zeros_job *job, workspace *w, block_product p, matrix result,
                           int64_t k, int64_t k_end)
{
    bool sticks_out = result.columns % job->kernel->lanes != 0;
    p.out = sticks_out ? w->edge[0] : result.data;
    p.out_stride = sticks_out ? MAX_WIDTH : result.row_stride;
    p.start = k == 0 ? w->first : p.out;
    p.start_step = k == 0 ? 0 : p.out_stride;
    job->kernel->by_vectors[divide_up(result.columns, job->kernel->lanes) - 1](w, p);
    for (int64_t row = 0; sticks_out && k_end >= job->b.rows && row < result.rows; row++)
        memcpy(result.data + row * result.row_stride, w->edge[row],
               (size_t)result.columns * sizeof(float));
}

static bool multiply_band(const skip_zeros_job *job, workspace *w, int64_t row, int64_t begin,
                          int64_t end)
{
    int64_t width = job->panel_width;
    int64_t depth = min_int(PANEL_MAX_DEPTH, PANEL_FLOATS / width / PANEL_TILE * PANEL_TILE);
    for (int64_t k = 0; k < job->a.columns; k += depth) {
        block_product p = {.factors =
                               find_factors(w, block_of(job->a, row, k, job->band_rows, depth))};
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
            p.coming = coming.column_stride == 1 ? coming : transposed(coming);
            multiply_panel(job, w, p, block_of(job->result, row, column, job->band_rows, width), k,
                           k + depth);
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
    for (int64_t band = begin / job->panels; band * job->panels < end; band++) {
        int64_t skipped = band * job->panels;
        if (!multiply_band(job, w, band * job->band_rows, max_int(begin - skipped, 0),
                           min_int(end - skipped, job->panels)))
            job->gave_up = true;
    }
    reuse_give(block, bytes);
}

#else

bool skip_zeros_plan(skip_zeros_job *job, int threads)
{
    (void)job, (void)threads;
    return false;
}

void skip_zeros_run(int64_t begin, int64_t end, void *data)
{
    (void)begin, (void)end;
    ((skip_zeros_job *)data)->gave_up = true;
}

#endif
