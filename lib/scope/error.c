/* A scope's first error. */
#include <stdarg.h>
#include <stdio.h>

#include "scope/internal.h"

/* Ticks only when something fails. */
static _Atomic uint64_t error_clock;

static void set_error(tch_scope *s, tch_status status, const char *function, const char *message)
{
    size_t size = message != NULL ? strlen(message) + 1 : 0;
    scope_block *text = message != NULL ? malloc(sizeof *text + size) : NULL;
    if (text != NULL) {
        memcpy(text->data, message, size);
        text->next = s->error.texts;
        s->error.texts = text;
    }
    s->status = status;
    s->error.function = function;
    s->error.message = text != NULL ? text->data : "out of memory, even for this error's message";
    s->error.time = ++error_clock;
    s->error.was_read = false;
}

bool scope_fail(tch_scope *s, tch_status status, const char *format, ...)
{
    if (s->status != TCH_OK)
        return false;
    char *message = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&message, &length);
    if (stream != NULL) {
        va_list arguments;
        va_start(arguments, format);
        fprintf(stream, "%s: ", s->function);
        vfprintf(stream, format, arguments);
        va_end(arguments);
        if (status == TCH_ERR_UNSUPPORTED && *bridge_libtorch_version() != '\0')
            fprintf(stream, " (libtorch %s)", bridge_libtorch_version());
        fclose(stream);
    }
    set_error(s, status, s->function, message);
    free(message);
    return false;
}

void scope_explain(tch_scope *s, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = NULL;
    char *message = NULL;
    if (vasprintf(&line, format, arguments) >= 0) {
        if (asprintf(&message, "%s\n  %s", s->error.message, line) >= 0) {
            uint64_t time = s->error.time;
            set_error(s, s->status, s->error.function, message);
            s->error.time = time;
            free(message);
        }
        free(line);
    }
    va_end(arguments);
}

/* By time, not by arrival: when a child's failed result is passed to a call in the parent, the
 * parent's complaint about NULL must not hide the cause. */
void scope_pass_error(const tch_scope *from, tch_scope *to)
{
    if (from->status == TCH_OK || (to->status != TCH_OK && to->error.time < from->error.time))
        return;
    if (to->status == TCH_OK || to->error.time != from->error.time) {
        set_error(to, from->status, from->error.function, from->error.message);
        to->error.time = from->error.time;
    }
    to->error.was_read |= from->error.was_read;
}

const char *tch_status_name(tch_status status)
{
#define NAME(status) [status] = #status
    static const char *const names[] = {
        NAME(TCH_OK),         NAME(TCH_ERR_ARGUMENT),    NAME(TCH_ERR_RANGE),
        NAME(TCH_ERR_TYPE),   NAME(TCH_ERR_MEMORY),      NAME(TCH_ERR_IO),
        NAME(TCH_ERR_FORMAT), NAME(TCH_ERR_UNSUPPORTED), NAME(TCH_ERR_TORCH),
    };
#undef NAME
    return (size_t)status < COUNT_OF(names) ? names[status] : "unknown";
}

tch_status tch_scope_fail(tch_scope *s, tch_status status, const char *message)
{
    if (scope_enter(s) && scope_check_pointer(s, message, "message") &&
        scope_require(s, status > TCH_OK && status <= TCH_ERR_TORCH, TCH_ERR_ARGUMENT,
                      "%d is not the status of an error (the message was \"%s\")", status, message))
        set_error(s, status, "", message);
    return scope_outcome(s);
}

tch_status tch_scope_status(tch_scope *s)
{
    return scope_outcome(s);
}

const char *tch_scope_message(tch_scope *s)
{
    if (!handle_is(s, HANDLE_SCOPE))
        return s == NULL ? "the scope is NULL" : "the handle is not an open scope";
    if (s->status == TCH_OK)
        return "";
    if (scope_is_usable(s))
        s->error.was_read = true;
    return s->error.message;
}

const char *tch_scope_function(tch_scope *s)
{
    return handle_is(s, HANDLE_SCOPE) && s->status != TCH_OK ? s->error.function : "";
}

void tch_scope_clear_error(tch_scope *s)
{
    if (!scope_is_usable(s))
        return;
    scope_free_blocks(&s->error.texts);
    s->error = (scope_error){0};
    s->status = TCH_OK;
    /* A library that could not start is not an error that one can go on from. */
    s->function = __func__;
    scope_start_library(s);
}
