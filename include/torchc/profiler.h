/**
 * @file
 * Finding where time and memory go.
 */
#ifndef TORCHC_PROFILER_H
#define TORCHC_PROFILER_H

#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup profiler Profiler
 * Times the operators, kernels, backward passes, optimizers, plans and loaders of a scope.
 *
 * A profiler has a table, with a row for each name in each category, and a trace of single calls.
 * Many threads may record into one profiler, and read it meanwhile. See @ref profiling.
 *
 * @code
 * tch_profiler *p = tch_profiler_new(s, NULL);
 * tch_profiler_start(s, p);
 * train_one_epoch(s);
 * tch_profiler_stop(s, p);
 * puts(tch_profiler_table(s, p, 20));
 * tch_profiler_save_trace(s, p, "trace.json");
 * @endcode
 * @{
 */

/** Options of tch_profiler_new(). */
typedef struct {
    size_t size;        /**< Set by #TCH_PROFILER_OPTIONS_INIT. */
    int64_t max_events; /**< The most calls in the trace, at 40 bytes each. Default: 1000000. */
} tch_profiler_options;

/** The defaults of ::tch_profiler_options. */
#define TCH_PROFILER_OPTIONS_INIT             \
    {                                         \
        sizeof(tch_profiler_options), 1000000 \
    }

/**
 * The function twin of #TCH_PROFILER_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.2
 */
TCH_API void tch_profiler_options_init(tch_profiler_options *options, size_t size);

/**
 * Make a profiler, which records nothing until it is started.
 *
 * @param s        Scope that owns the result.
 * @param options  Options, or NULL.
 * @return The profiler.
 * @since 0.2
 */
TCH_API tch_profiler *tch_profiler_new(tch_scope *s, const tch_profiler_options *options);

/**
 * Record the calls in a scope, and in the scopes that are opened from it afterwards.
 *
 * The profiler is a mode of the scope, and replaces any other that it had. Starting it again, here
 * or on another scope, adds to what it has recorded.
 *
 * @param s  The scope, which keeps the profiler alive.
 * @param p  The profiler.
 * @return The scope's status.
 * @since 0.2
 */
TCH_API tch_status tch_profiler_start(tch_scope *s, tch_profiler *p);

/**
 * Stop recording, in every scope that has the profiler. A call that is still running is left out.
 *
 * @param s  Scope that receives an error. If it has the profiler, its ranges end first, and it no
 *           longer has it.
 * @param p  The profiler.
 * @return The scope's status.
 * @since 0.2
 */
TCH_API tch_status tch_profiler_stop(tch_scope *s, tch_profiler *p);

/**
 * Begin a range of your own, like Python's `record_function`. Without a profiler it does nothing.
 *
 * Ranges nest. One lasts until tch_profiler_end_range(), or until its scope closes.
 *
 * @param s     The scope.
 * @param name  The range's name, which is copied.
 * @return The scope's status.
 * @since 0.2
 */
TCH_API tch_status tch_profiler_begin_range(tch_scope *s, const char *name);

/**
 * End the latest range that was begun in this very scope, if one is open.
 *
 * @param s  The scope.
 * @return The scope's status.
 * @since 0.2
 */
TCH_API tch_status tch_profiler_end_range(tch_scope *s);

/** What a row of a profiler's table stands for. */
typedef enum {
    TCH_CATEGORY_RANGE = 0,     /**< A range of your own. */
    TCH_CATEGORY_OPERATOR = 1,  /**< An operator that libtorch ran. */
    TCH_CATEGORY_KERNEL = 2,    /**< An operator or a layer that torchc computed itself. */
    TCH_CATEGORY_BACKWARD = 3,  /**< A backward pass, or one of its nodes. */
    TCH_CATEGORY_OPTIMIZER = 4, /**< An optimizer's step. */
    TCH_CATEGORY_PLAN = 5,      /**< The making of a plan for a shape, or a whole run of one. */
    TCH_CATEGORY_STEP = 6,      /**< One step of a plan, named after its operators. */
    TCH_CATEGORY_LOADER = 7     /**< The making of a batch, or the wait for one. */
} tch_profiler_category;

/** The columns of a profiler's table. "Self" leaves out the calls inside, on the same thread. */
typedef enum {
    TCH_PROFILER_CATEGORY = 0,   /**< A ::tch_profiler_category. */
    TCH_PROFILER_CALLS = 1,      /**< How many calls have ended. */
    TCH_PROFILER_TOTAL_NS = 2,   /**< Their time by the wall clock, in nanoseconds. */
    TCH_PROFILER_SELF_NS = 3,    /**< Their self time. */
    TCH_PROFILER_LONGEST_NS = 4, /**< The time of the longest one. */
    TCH_PROFILER_BYTES = 5,      /**< The CPU memory that they allocated, less what they freed. */
    TCH_PROFILER_SELF_BYTES = 6  /**< Their self memory. */
} tch_profiler_column;

/**
 * Get the names of the rows of a profiler's table.
 *
 * @param s  Scope that owns the result.
 * @param p  The profiler.
 * @return A name for each row. A row keeps its place, and new ones come last.
 * @since 0.2
 */
TCH_API tch_strings tch_profiler_names(tch_scope *s, const tch_profiler *p);

/**
 * Get a column of a profiler's table.
 *
 * @param s       Scope that owns the result.
 * @param p       The profiler.
 * @param column  Which.
 * @return A number for each row, in the order of tch_profiler_names().
 * @since 0.2
 */
TCH_API tch_ints tch_profiler_values(tch_scope *s, const tch_profiler *p,
                                     tch_profiler_column column);

/**
 * Write a profiler's table as text, with the largest self time first.
 *
 * @param s         Scope that owns the result.
 * @param p         The profiler.
 * @param max_rows  The most rows to show, or 0 for all.
 * @return Lines for people to read. Their form may change.
 * @since 0.2
 */
TCH_API const char *tch_profiler_table(tch_scope *s, const tch_profiler *p, size_t max_rows);

/**
 * Write a profiler's trace in Chrome's JSON format, which Perfetto opens.
 *
 * @param s     Scope that receives an error.
 * @param p     The profiler.
 * @param path  The file, which is replaced atomically.
 * @return The scope's status.
 * @since 0.2
 */
TCH_API tch_status tch_profiler_save_trace(tch_scope *s, const tch_profiler *p, const char *path);

/**
 * Count the calls that the table has, and for which the trace had no room.
 *
 * @param s  Scope that receives an error.
 * @param p  The profiler.
 * @return The count.
 * @since 0.2
 */
TCH_API int64_t tch_profiler_dropped_events(tch_scope *s, const tch_profiler *p);

/** @} */

TCH_END_DECLS

#endif
