/* Writes a profiler's events in Chrome's Trace Event Format. They go straight to the file, since a
 * tree of a million JSON objects would take far more memory than the events. */
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "file/json.h"
#include "file/output.h"
#include "profiler/profiler.h"

/* Times are in microseconds. They are printed from integers, which no locale changes. */
#define TIME "%" PRId64 ".%03d"
#define TIME_OF(ns) (ns) / 1000, (int)((ns) % 1000)

typedef struct {
    const char *json;
    size_t bytes;
} quoted_name;

static PRINTF_LIKE(2, 3) void write_line(output *out, const char *format, ...)
{
    char line[4 * PROFILER_NAME_SIZE]; /* quoting at most doubles a name */
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    output_write(out, line, (size_t)length);
}

/* For each row, the members that its events share, without the braces. NULL after failing. */
static const quoted_name *quote_names(tch_scope *local, const tch_profiler *p)
{
    quoted_name *names = scope_reserve(local, p->row_count, sizeof *names);
    for (size_t i = 0; i < p->row_count && scope_ok(local); i++) {
        json_t *members = json_pack("{ss ss}", "name", profiler_row_name(p, i), "cat",
                                    profiler_row_category(p, i));
        size_t bytes = 0;
        const char *text =
            scope_check_memory(local, members) ? json_print(local, members, &bytes) : NULL;
        if (text != NULL)
            names[i] = (quoted_name){text + 1, bytes - 2};
        json_decref(members);
    }
    return scope_ok(local) ? names : NULL;
}

static void write_events(output *out, const tch_profiler *p, const quoted_name *names)
{
    const int process = getpid();
    write_line(out,
               "{\"traceEvents\": [\n{\"name\": \"process_name\", \"ph\": \"M\", \"pid\": %d, "
               "\"args\": {\"name\": \"torchc\"}}",
               process);
    for (size_t i = 0; i < p->event_count && scope_ok(out->scope); i++) {
        const profiler_event *e = &p->events[i];
        write_line(out,
                   ",\n{%.*s, \"ph\": \"X\", \"pid\": %d, \"tid\": %d, \"ts\": " TIME
                   ", \"dur\": " TIME,
                   (int)names[e->row].bytes, names[e->row].json, process, e->thread,
                   TIME_OF(e->start_ns), TIME_OF(e->ns));
        if (e->kernel != NULL)
            write_line(out, ", \"args\": {\"kernel\": \"%s\"}", e->kernel);
        write_line(out, "}");
        if (i == 0 || e->bytes_in_use != e[-1].bytes_in_use)
            write_line(out,
                       ",\n{\"name\": \"CPU memory\", \"ph\": \"C\", \"pid\": %d, \"ts\": " TIME
                       ", \"args\": {\"bytes\": %" PRId64 "}}",
                       process, TIME_OF(e->start_ns + e->ns), e->bytes_in_use);
    }
    write_line(out, "\n], \"otherData\": {\"dropped_events\": %" PRId64 "}}\n", p->dropped_events);
}

tch_status tch_profiler_save_trace(tch_scope *s, const tch_profiler *p, const char *path)
{
    if (scope_enter(s) && scope_check_pointer(s, path, "path") && profiler_begin_reading(s, p)) {
        SCOPE_LOCAL(local, s);
        const quoted_name *names = quote_names(local, p);
        output out;
        if (names != NULL && output_start(local, path, &out)) {
            write_events(&out, p, names);
            output_finish(&out);
        }
        profiler_end_reading(p);
    }
    return scope_outcome(s);
}
