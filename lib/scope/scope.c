/* Opening and closing scopes. */
#include "scope/internal.h"
#include "scope/span.h"

static const handle_class scope_class = {.kind = HANDLE_SCOPE};

#define DEFAULT_MODES                                            \
    {                                                            \
        .grad = true, .device = { BRIDGE_CPU, BRIDGE_ANY_INDEX } \
    }

/* Shared by all threads, so it is never written. */
static const tch_scope no_memory = {
    .header = HANDLE_STATIC(HANDLE_SCOPE, &scope_class),
    .status = TCH_ERR_MEMORY,
    .error = {.function = "tch_scope_open", .message = "tch_scope_open: out of memory"},
    .context = DEFAULT_MODES,
};

bool scope_is_usable(const tch_scope *s)
{
    return handle_is(s, HANDLE_SCOPE) && s != &no_memory;
}

static void begin(tch_scope *s, const tch_scope *modes_from)
{
    s->results = s->inline_results;
    s->result_capacity = SCOPE_INLINE_RESULTS;
    s->context = modes_from->context;
    s->generator = handle_retain(modes_from->generator);
    s->stream = handle_retain(modes_from->stream);
    handle_retain(s->context.profiler);
}

static void end(tch_scope *s)
{
    scope_release_results(s);
    if (s->results != s->inline_results)
        free(s->results);
    handle_release(s->generator);
    handle_release(s->stream);
    if (scope_is_profiled(s))
        backend_remove_profiler(s);
    if (s->status == TCH_OK)
        return;
    if (s->parent != NULL && !s->parent->is_closed)
        scope_pass_error(s, s->parent);
    else if (!s->error.was_read)
        log_message(TCH_LOG_ERROR, s->error.message);
    scope_free_blocks(&s->error.texts);
}

static tch_scope *open_with_modes(const tch_scope *modes_from, const char *function,
                                  const char *name)
{
    tch_scope *s = handle_new(&scope_class, sizeof *s);
    if (s == NULL)
        return (tch_scope *)&no_memory;
    s->function = function;
    begin(s, handle_is(modes_from, HANDLE_SCOPE) ? modes_from : &no_memory);
    scope_start_library(s);
    if (modes_from != NULL)
        scope_check_handle(s, modes_from, HANDLE_SCOPE, name);
    return s;
}

tch_scope *tch_scope_open(tch_scope *parent)
{
    tch_scope *s = open_with_modes(parent, __func__, "parent");
    if (s == &no_memory) {
        /* The static scope cannot say whose child it is, so the parent is told now. */
        if (scope_is_usable(parent) && scope_enter(parent))
            scope_fail(parent, TCH_ERR_MEMORY, "out of memory");
    } else if (handle_is(parent, HANDLE_SCOPE)) {
        scope_pass_error(parent, s);
        /* A reference, so that closing the parent first is harmless. */
        s->parent = parent != &no_memory ? handle_retain(parent) : NULL;
    }
    return s;
}

tch_scope *tch_scope_open_isolated(const tch_scope *modes_from)
{
    return open_with_modes(modes_from, __func__, "modes_from");
}

tch_scope *tch_scope_open_manual(tch_scope *parent)
{
    tch_scope *s = tch_scope_open(parent);
    if (s != &no_memory)
        s->is_manual = true;
    return s;
}

tch_status tch_scope_close(tch_scope *s)
{
    if (!scope_is_usable(s))
        return scope_outcome(s);
    if (s->is_lent) {
        s->function = __func__;
        scope_fail(s, TCH_ERR_ARGUMENT, "a callback may not close the scope that it was given");
        return s->status;
    }
    end(s);
    tch_status status = s->status;
    s->is_closed = true;
    s->header.seal = 0;
    handle_release(s->parent);
    handle_release(s);
    return status;
}

void tch_scope_cleanup(tch_scope **s)
{
    if (s == NULL)
        return;
    tch_scope_close(*s);
    *s = NULL;
}

void tch_scope_reset(tch_scope *s)
{
    if (scope_is_usable(s))
        scope_release_results(s);
}

tch_scope *scope_open_local(tch_scope *storage, tch_scope *parent)
{
    memset(storage, 0, offsetof(tch_scope, inline_results));
    storage->header = (handle_header)HANDLE_STATIC(HANDLE_SCOPE, &scope_class);
    storage->is_local = true;
    storage->function = parent->function;
    storage->parent = parent;
    begin(storage, parent);
    scope_pass_error(parent, storage);
    return storage;
}

void scope_close_local(tch_scope *local)
{
    end(local);
}
