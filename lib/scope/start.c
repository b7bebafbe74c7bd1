/* Connects the backend to scopes, the log and the heap, once. */
#include <pthread.h>

#include <torchc/version.h>

#include "memory/budget.h"
#include "memory/heap.h"
#include "scope/internal.h"

static const char *foreign_version, *bad_budget;

static void fail(bridge_context *context, tch_status status, const char *message)
{
    scope_fail(scope_of(context), status, "%s", message);
}

static void warn(const char *message)
{
    /* cuDNN would say so at every call of a recurrent layer, and its remedy is a Python method. */
    if (strstr(message, "call flatten_parameters()") == NULL)
        log_message(TCH_LOG_WARNING, message);
}

static void *reserve(bridge_context *context, size_t bytes)
{
    return scope_reserve(scope_of(context), bytes, 1);
}

static void start(void)
{
    bad_budget = budget_start();
    foreign_version = bridge_start(&(bridge_hooks){fail, warn, reserve, heap_allocate, heap_free});
}

void scope_start_library(tch_scope *root)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    if (bad_budget != NULL)
        scope_fail(root, TCH_ERR_ARGUMENT, "%s must be a size such as 512M, 1.5G or 50%%",
                   bad_budget);
    if (foreign_version != NULL)
        scope_fail(
            root, TCH_ERR_UNSUPPORTED,
            "libtorch %s is loaded; rebuild torchc for it, or restore the one it was built for",
            foreign_version);
}

const char *tch_version(void)
{
    return TCH_VERSION;
}

const char *tch_libtorch_version(void)
{
    return bridge_libtorch_version();
}
