/* A profiler's table, as data and as text. */
#include "profiler/profiler.h"
#include "scope/text.h"

const char *profiler_row_category(const tch_profiler *p, size_t row)
{
    static const char *const names[PROFILER_CATEGORIES] = {
        [TCH_CATEGORY_RANGE] = "range",         [TCH_CATEGORY_OPERATOR] = "operator",
        [TCH_CATEGORY_KERNEL] = "kernel",       [TCH_CATEGORY_BACKWARD] = "backward",
        [TCH_CATEGORY_OPTIMIZER] = "optimizer", [TCH_CATEGORY_PLAN] = "plan",
        [TCH_CATEGORY_STEP] = "step",           [TCH_CATEGORY_LOADER] = "loader"};
    return names[p->rows[row].columns[TCH_PROFILER_CATEGORY]];
}

tch_strings tch_profiler_names(tch_scope *s, const tch_profiler *p)
{
    if (!scope_enter(s) || !profiler_begin_reading(s, p))
        return FAILED_LIST(tch_strings);
    size_t count = p->row_count;
    const char **names = scope_reserve(s, count, sizeof *names);
    for (size_t i = 0; names != NULL && i < count; i++)
        names[i] = scope_copy_text(s, profiler_row_name(p, i));
    profiler_end_reading(p);
    return scope_ok(s) ? (tch_strings){names, count} : FAILED_LIST(tch_strings);
}

tch_ints tch_profiler_values(tch_scope *s, const tch_profiler *p, tch_profiler_column column)
{
    if (!scope_enter(s) ||
        !scope_require(s, (size_t)column < PROFILER_COLUMNS, TCH_ERR_ARGUMENT,
                       "argument 'column' is %d, which is no tch_profiler_column", column) ||
        !profiler_begin_reading(s, p))
        return FAILED_LIST(tch_ints);
    size_t count = p->row_count;
    int64_t *values = scope_reserve(s, count, sizeof *values);
    for (size_t i = 0; values != NULL && i < count; i++)
        values[i] = p->rows[i].columns[column];
    profiler_end_reading(p);
    return LIST_OR_FAILED(tch_ints, values, count);
}

int64_t tch_profiler_dropped_events(tch_scope *s, const tch_profiler *p)
{
    if (!scope_enter(s) || !profiler_begin_reading(s, p))
        return 0;
    int64_t count = p->dropped_events;
    profiler_end_reading(p);
    return count;
}

/* ---- Text ---- */

typedef struct {
    int64_t self_ns;
    size_t row;
} ranked_row;

static int by_falling_self_time(const void *a, const void *b)
{
    const ranked_row *x = a, *y = b;
    if (x->self_ns != y->self_ns)
        return x->self_ns < y->self_ns ? 1 : -1;
    return (x->row > y->row) - (x->row < y->row);
}

static double milliseconds(int64_t ns)
{
    return (double)ns * 1e-6;
}

static void write_row(FILE *out, const tch_profiler *p, size_t row, int64_t all_ns)
{
    const int64_t *columns = p->rows[row].columns;
    (void)fprintf(out, "%10.3f %5.1f%% %10.3f %9" PRId64 " %11.2f %12.1f  %-9s  %s\n",
                  milliseconds(columns[TCH_PROFILER_SELF_NS]),
                  100 * (double)columns[TCH_PROFILER_SELF_NS] / (double)max_int(all_ns, 1),
                  milliseconds(columns[TCH_PROFILER_TOTAL_NS]), columns[TCH_PROFILER_CALLS],
                  (double)columns[TCH_PROFILER_TOTAL_NS] * 1e-3 /
                      (double)columns[TCH_PROFILER_CALLS],
                  (double)columns[TCH_PROFILER_BYTES] / 1024, profiler_row_category(p, row),
                  profiler_row_name(p, row));
}

static void write_table(tch_scope *s, FILE *out, const tch_profiler *p, size_t max_rows)
{
    SCOPE_LOCAL(local, s);
    ranked_row *ranked = scope_reserve(local, p->row_count, sizeof *ranked);
    if (ranked == NULL)
        return;
    int64_t all_ns = 0;
    for (size_t i = 0; i < p->row_count; i++) {
        ranked[i] = (ranked_row){p->rows[i].columns[TCH_PROFILER_SELF_NS], i};
        all_ns += ranked[i].self_ns;
    }
    qsort(ranked, p->row_count, sizeof *ranked, by_falling_self_time);
    size_t shown = max_rows != 0 && max_rows < p->row_count ? max_rows : p->row_count;
    (void)fprintf(out, "%10s %6s %10s %9s %11s %12s  %-9s  %s\n", "self ms", "share", "total ms",
                  "calls", "mean us", "net KiB", "category", "name");
    for (size_t i = 0; i < shown; i++)
        write_row(out, p, ranked[i].row, all_ns);
    (void)fprintf(out, "%10.3f ms in all; %zu of %zu rows shown.\n", milliseconds(all_ns), shown,
                  p->row_count);
    if (p->dropped_events > 0 && p->max_events > 0)
        (void)fprintf(out, "The trace had no room for %" PRId64 " of these calls.\n",
                      p->dropped_events);
}

const char *tch_profiler_table(tch_scope *s, const tch_profiler *p, size_t max_rows)
{
    if (!scope_enter(s) || !profiler_begin_reading(s, p))
        return NULL;
    text_builder text;
    FILE *out = text_begin(s, &text);
    if (out != NULL)
        write_table(s, out, p, max_rows);
    profiler_end_reading(p);
    return out != NULL ? text_end(s, &text) : NULL;
}
