#include "mpi/call.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/options.h"
#include "mpi/runtime.h"

static void leave_for_own_error(const mpi_call *call)
{
    if (call->c == NULL || runtime_obstacle() != NULL)
        return;
    reason why = {.status = TCH_ERR_IO};
    snprintf(why.text, sizeof why.text, "rank %d failed: %s", call->c->rank,
             tch_scope_message(call->s));
    comm_leave(call->c, &why);
}

mpi_call *call_begin(mpi_call *storage, const char *function, tch_scope *caller, communicator *c)
{
    bool is_scope = strcmp(tch_handle_kind(caller), "scope") == 0;
    /* A NULL scope is a failed one to every function. */
    *storage = (mpi_call){function, caller, is_scope ? tch_scope_open(caller) : NULL, .c = c};
    storage->was_failed = !call_ok(storage);
    if (c != NULL)
        c->calls++;
    if (storage->was_failed)
        return storage;
    tch_scope_set_grad(storage->s, false);
    tch_scope_set_autocast(storage->s, TCH_DTYPE_DEFAULT);
    const char *obstacle = c != NULL ? runtime_obstacle() : NULL;
    if (obstacle != NULL)
        call_fail(storage, TCH_ERR_ARGUMENT, "%s", obstacle);
    else if (c != NULL && c->has_left)
        call_fail(storage, TCH_ERR_IO, "the communicator has ended: %s", c->failure.text);
    else if (c != NULL)
        runtime_wind_up();
    return storage;
}

/* The error has been read here. Giving the caller a new one lets it reach the log if nobody reads
 * it there. */
static void pass_error(const mpi_call *call)
{
    char *message = NULL;
    if (asprintf(&message, "%s: %s", call->function, tch_scope_message(call->s)) < 0)
        message = NULL;
    tch_scope_fail(call->caller, call_outcome(call), message != NULL ? message : call->function);
    free(message);
}

void call_end(mpi_call *call)
{
    bool has_failed = !call_ok(call);
    if (call->c != NULL && --call->c->calls == 0 && !has_failed && !call->c->has_left)
        comm_settle(call->c);
    if (has_failed) {
        leave_for_own_error(call);
        if (!call->was_failed)
            pass_error(call);
        tch_scope_clear_error(call->s);
    }
    tch_scope_close(call->s);
}

#define FORMAT_REASON(why, format)                                  \
    do {                                                            \
        va_list arguments;                                          \
        va_start(arguments, format);                                \
        vsnprintf((why).text, sizeof(why).text, format, arguments); \
        va_end(arguments);                                          \
    } while (0)

bool call_fail(const mpi_call *call, tch_status status, const char *format, ...)
{
    reason why;
    FORMAT_REASON(why, format);
    tch_scope_fail(call->s, status, why.text);
    return false;
}

bool call_fail_for(const mpi_call *call, const reason *why)
{
    if (why->is_stuck)
        runtime_give_up();
    if (call->c != NULL && call_ok(call))
        comm_leave(call->c, why);
    tch_scope_fail(call->s, why->status, why->text);
    return false;
}

bool call_fail_everywhere(const mpi_call *call, tch_status status, const char *format, ...)
{
    reason why = {.status = status};
    FORMAT_REASON(why, format);
    return call_fail_for(call, &why);
}

bool call_give_up(const mpi_call *call, const char *format, ...)
{
    reason why = {.status = TCH_ERR_IO, .is_stuck = true};
    FORMAT_REASON(why, format);
    return call_fail_for(call, &why);
}

bool call_check_handle(const mpi_call *call, const void *handle, const char *kind, const char *name)
{
    return call_ok(call) &&
           call_require(call, handle != NULL, TCH_ERR_ARGUMENT, "argument '%s' is NULL", name) &&
           call_require(call, strcmp(tch_handle_kind(handle), kind) == 0, TCH_ERR_TYPE,
                        "argument '%s' must be a handle of kind %s, not %s", name, kind,
                        tch_handle_kind(handle));
}

bool call_check_mpi(const mpi_call *call, int code)
{
    if (code == MPI_SUCCESS)
        return call_ok(call);
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, text, &length);
    return call_give_up(call, "MPI failed: %s", text);
}

bool call_read_options(const mpi_call *call, void *out, const void *given)
{
    char text[OPTIONS_REASON_SIZE];
    tch_status status = call_ok(call) ? options_read(out, given, text) : TCH_OK;
    return call_require(call, status == TCH_OK, status, "%s", text) && call_ok(call);
}

static void *own(tch_scope *s, void *memory)
{
    if (memory == NULL)
        tch_scope_fail(s, TCH_ERR_MEMORY, "out of memory");
    return tch_handle_new(s, "memory", memory, free) != NULL ? memory : NULL;
}

void *reserve(tch_scope *s, size_t count, size_t size)
{
    return own(s, calloc(count > 0 ? count : 1, size));
}

char *reserve_text(tch_scope *s, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return own(s, length >= 0 ? text : NULL);
}
