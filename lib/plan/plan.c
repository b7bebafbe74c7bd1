/* Making plans, and counting what they hold. */
#include "plan/plan.h"

enum {
    MOST_SHAPES = 1024
};

static const tch_plan_options defaults = TCH_PLAN_OPTIONS_INIT;

void tch_plan_options_init(tch_plan_options *options, size_t size)
{
    options_init(options, size, &defaults);
}

static void finalize(void *object)
{
    tch_plan *p = object;
    handle_release(p->forked);
    if (p->root != p) {
        handle_release(p->root);
        return;
    }
    cache_free(&p->cache);
    handle_release(p->source.handle);
    free((char *)p->source.options.method);
}

static const handle_class plan_class = {.kind = HANDLE_PLAN, .finalize = finalize};

tch_plan *plan_allocate(tch_scope *s, tch_plan *root)
{
    tch_plan *p = scope_allocate_handle(s, &plan_class, sizeof *p);
    if (p != NULL)
        p->root = root != NULL ? handle_retain(root) : p;
    return scope_adopt(s, p);
}

static bool read_options(tch_scope *s, tch_plan_options *o, const tch_plan_options *given,
                         bool is_model)
{
    *o = defaults;
    return scope_read_options(s, o, given) &&
           scope_require(s, is_model || o->method == NULL, TCH_ERR_ARGUMENT,
                         "'method' is for models only") &&
           scope_require(s,
                         o->precision == TCH_DTYPE_DEFAULT || o->precision == TCH_FLOAT32 ||
                             o->precision == TCH_BFLOAT16 || o->precision == TCH_INT8 ||
                             o->precision == TCH_INT4,
                         TCH_ERR_ARGUMENT, "'precision' must be float32, bfloat16, int8 or int4") &&
           scope_require(s, o->max_shapes >= 1 && o->max_shapes <= MOST_SHAPES, TCH_ERR_RANGE,
                         "'max_shapes' must be from 1 to %d, not %" PRId32, MOST_SHAPES,
                         o->max_shapes);
}

static void record_examples(tch_scope *local, tch_plan *p, tch_tensors examples)
{
    /* Only their shapes matter, so they may need gradients. */
    local->context.grad = false;
    plan_request request;
    cache_slot *slot = request_read(local, (plan_values){.tensors = examples}, NULL, &request)
                           ? cache_enter(local, &p->cache, &p->source, &request, true)
                           : NULL;
    if (slot != NULL)
        cache_leave(slot);
}

tch_plan *plan_new(tch_scope *s, const void *source, bool is_exported, size_t outputs,
                   tch_tensors examples, const tch_plan_options *given)
{
    SCOPE_LOCAL(local, s);
    tch_plan_options options;
    tch_plan *p = read_options(local, &options, given, handle_is(source, HANDLE_MODEL))
                      ? plan_allocate(local, NULL)
                      : NULL;
    if (p == NULL)
        return NULL;
    options.method = strdup(options.method != NULL ? options.method : "forward");
    p->source = (plan_source){handle_retain(source), options, outputs, false};
    if (!scope_check_memory(local, options.method))
        return NULL;
    p->source.lists_state = is_exported && strcmp(options.method, "forward") == 0;
    if (cache_init(local, &p->cache, &p->source) && examples.count != SIZE_MAX)
        record_examples(local, p, examples);
    return scope_ok(local) ? scope_share(s, p) : NULL;
}

/* A recording holds its plan's lock. */
bool plan_check_not_recording(tch_scope *s)
{
    return scope_require(s, !backend_is_recording(), TCH_ERR_ARGUMENT,
                         "this cannot be called while a plan records");
}

tch_status tch_plan_forget(tch_scope *s, tch_plan *p)
{
    if (plan_enter(s, p) && plan_check_not_recording(s))
        cache_clear(&p->root->cache);
    return scope_outcome(s);
}

int64_t tch_plan_count(tch_scope *s, tch_plan *p, tch_plan_counter counter)
{
    if (!plan_enter(s, p) || !plan_check_not_recording(s) ||
        !scope_require(s, (unsigned)counter <= TCH_PLAN_PACKED_BYTES, TCH_ERR_ARGUMENT,
                       "%d is not a counter", (int)counter))
        return 0;
    return counter == TCH_PLAN_EAGER_RUNS ? p->eager_runs : cache_count(&p->root->cache, counter);
}
