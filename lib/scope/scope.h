/* The scope as the rest of the library uses it.
 *
 * A public function starts with scope_enter(), checks its arguments, and gives each result to
 * scope_adopt() or scope_share(). One that is built from other public functions calls them in a
 * SCOPE_LOCAL, which releases the temporaries and keeps its name on any error. */
#ifndef SCOPE_SCOPE_H
#define SCOPE_SCOPE_H

#include <torchc/log.h>
#include <torchc/scope.h>

#include "backend/context.h"
#include "base/options.h"
#include "memory/handle.h"
#include "scope/holds.h"

enum {
    SCOPE_INLINE_RESULTS = 16
};

typedef struct scope_block {
    struct scope_block *next;
    _Alignas(max_align_t) char data[];
} scope_block;

typedef struct {
    const char *function;
    const char *message;
    scope_block *texts; /* the message, and any earlier one that a user may still point to */
    uint64_t time;      /* orders the errors of a parent and its child */
    bool was_read;
} scope_error;

struct tch_scope {
    handle_header header;
    tch_status status;
    bool is_manual; /* results belong to the caller */
    bool is_local;  /* on the library's stack; `function` stays as it is */
    bool is_lent;   /* to a callback, which may not close it */
    bool is_closed; /* true if closed while a child still points here */
    const char *function;
    tch_scope *parent;
    scope_error error;

    bridge_context context;
    void *generator, *stream;   /* own what the context points to */
    struct scope_range *ranges; /* the profiler's open ones, latest first */

    void **results;
    size_t result_count, result_capacity;
    hold_set holds;
    scope_block *blocks;
    void *inline_results[SCOPE_INLINE_RESULTS];
};

/* ---- Entering and leaving ---- */

/* False if the call must do nothing. */
#define scope_enter(s) scope_enter_as(s, __func__)

static inline bool scope_enter_as(tch_scope *s, const char *function)
{
    if (!LIKELY(handle_is(s, HANDLE_SCOPE) && s->status == TCH_OK))
        return false;
    if (!s->is_local)
        s->function = function;
    return true;
}

static inline bool scope_ok(const tch_scope *s)
{
    return s->status == TCH_OK;
}

/* What a function that returns a status returns. */
static inline tch_status scope_outcome(const tch_scope *s)
{
    return handle_is(s, HANDLE_SCOPE) ? s->status : TCH_ERR_ARGUMENT;
}

/* Declares a child, on the stack, of a scope that has been entered. It closes with the block. */
#define SCOPE_LOCAL(name, parent)                                         \
    __attribute__((cleanup(scope_close_local))) tch_scope name##_storage; \
    tch_scope *const name = scope_open_local(&name##_storage, parent)

tch_scope *scope_open_local(tch_scope *storage, tch_scope *parent);
void scope_close_local(tch_scope *local);

/* Whether it is a scope that can be changed, failed or not. */
bool scope_is_usable(const tch_scope *s);

/* ---- Errors ---- */

/* Returns false, so that `condition || scope_fail(...)` is a check. */
bool scope_fail(tch_scope *s, tch_status status, const char *format, ...) PRINTF_LIKE(3, 4) COLD;

/* Adds a line to the message of a scope that has failed, to say where that happened. */
void scope_explain(tch_scope *s, const char *format, ...) PRINTF_LIKE(2, 3) COLD;

/* Passes text to the log handler. */
void log_message(tch_log_level level, const char *message);

/* Stays in a macro so that the analyser sees that a failed check is false. */
#define scope_require(s, condition, ...) (LIKELY(condition) || (scope_fail(s, __VA_ARGS__), false))

#define scope_check_memory(s, pointer) \
    scope_require(s, (pointer) != NULL, TCH_ERR_MEMORY, "out of memory")

#define scope_check_pointer(s, pointer, name) \
    scope_require(s, (pointer) != NULL, TCH_ERR_ARGUMENT, "argument '%s' is NULL", name)

void scope_refuse_handle(tch_scope *s, const void *handle, handle_kind wanted,
                         const char *name) COLD;

static inline bool scope_check_handle(tch_scope *s, const void *handle, handle_kind kind,
                                      const char *name)
{
    if (LIKELY(handle_is(handle, kind)))
        return true;
    scope_refuse_handle(s, handle, kind, name);
    return false;
}

/* Checks any of the public list structs. An absent list is refused. */
#define scope_check_list(s, list, name) scope_check_items(s, (list).data, (list).count, name)
bool scope_check_items(tch_scope *s, const void *data, size_t count, const char *name);

/* Checks a list, and that no item is NULL. */
bool scope_check_strings(tch_scope *s, tch_strings list, const char *name);

/* Checks a list of handles and each of its items. */
#define scope_check_handles(s, list, kind, name) \
    scope_check_handle_items(s, (list).data, (list).count, kind, name)
bool scope_check_handle_items(tch_scope *s, const void *data, size_t count, handle_kind kind,
                              const char *name);

/* Copies a user's option struct, which may be NULL, older or newer, over the defaults in `out`. */
bool scope_read_options(tch_scope *s, void *out, const void *given);

/* ---- Results ---- */

/* A zeroed object that the scope does not own yet, or NULL after failing. */
void *scope_allocate_handle(tch_scope *s, const handle_class *type, size_t size);

/* Takes over the caller's reference, and returns the handle. If the scope has failed, or fails
 * now, it releases the handle and returns NULL. */
void *scope_adopt(tch_scope *s, void *handle);

/* As scope_adopt, but the scope takes a reference of its own. */
static inline void *scope_share(tch_scope *s, const void *handle)
{
    return scope_adopt(s, handle_retain(handle));
}

/* Takes over the caller's references to an array of handles that lies in the scope: all of them, or
 * none if an item is NULL or the scope has failed. */
bool scope_adopt_all(tch_scope *s, void *handles, size_t count);

/* Copies an array of handles into the scope, and shares each. NULL after failing. */
void *scope_share_all(tch_scope *s, const void *handles, size_t count);

/* Memory that lives as long as the results, or NULL after failing. */
void *scope_reserve(tch_scope *s, size_t count, size_t size);
void *scope_copy(tch_scope *s, const void *items, size_t count, size_t size);
const char *scope_printf(tch_scope *s, const char *format, ...) PRINTF_LIKE(2, 3);

static inline const char *scope_copy_text(tch_scope *s, const char *text)
{
    return scope_copy(s, text, strlen(text) + 1, 1);
}

extern const void *const scope_failed_items;

/* A list to return: `items`, or the failed list if that is NULL. */
#define LIST_OR_FAILED(list, items, length) \
    ((items) != NULL ? (list){(const void *)(items), length} : FAILED_LIST(list))
#define FAILED_LIST(list) ((list){scope_failed_items, 0})

/* ---- Modes ---- */

static inline tch_scope *scope_of(bridge_context *context)
{
    return CONTAINER_OF(context, tch_scope, context);
}

/* Sets the modes of a local scope that makes what must outlast inference mode: parameters, state,
 * datasets. */
static inline void scope_make_lasting(tch_scope *local)
{
    local->context.inference = false;
    local->context.grad = false;
    local->context.autocast = TCH_DTYPE_DEFAULT;
}

/* As scope_make_lasting, for tensors that C is to read. */
static inline void scope_make_host(tch_scope *local)
{
    scope_make_lasting(local);
    local->context.device = BRIDGE_HOST;
}

#endif
