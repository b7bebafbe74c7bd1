/* The public functions of plans that take modules, callbacks or nested values. */
#include "plan/plan.h"
#include "record/source.h"
#include "scope/callback.h"

enum {
    MOST_CALLBACK_OUTPUTS = 65536
};

tch_plan *tch_plan_from_module(tch_scope *s, tch_module *m, tch_tensors examples,
                               const tch_plan_options *options)
{
    return scope_enter(s) && scope_check_handle(s, m, HANDLE_MODULE, "m")
               ? plan_new(s, m, false, 0, examples, options)
               : NULL;
}

tch_plan *tch_plan_from_callback(tch_scope *s, tch_tensors examples, size_t output_count,
                                 const tch_plan_options *options, tch_plan_callback callback,
                                 void *context, tch_destructor destructor)
{
    closure *c = closure_new(s, callback, context, destructor);
    tch_plan *p =
        c != NULL && scope_require(s, output_count >= 1 && output_count <= MOST_CALLBACK_OUTPUTS,
                                   TCH_ERR_RANGE, "'output_count' must be from 1 to %d, not %zu",
                                   MOST_CALLBACK_OUTPUTS, output_count)
            ? plan_new(s, c, false, output_count, examples, options)
            : NULL;
    handle_release(c);
    return p;
}

tch_value *tch_plan_call(tch_scope *s, tch_plan *p, tch_values arguments)
{
    if (!plan_enter(s, p))
        return NULL;
    SCOPE_LOCAL(local, s);
    plan_outputs out;
    plan_values given = source_arguments(local, &p->root->source, arguments);
    return plan_run(local, p, given, TCH_ABSENT(tch_tensors), &out) ? values_join(s, out.results)
                                                                    : NULL;
}

const char *tch_plan_describe_call(tch_scope *s, tch_plan *p, tch_values arguments)
{
    if (!plan_enter(s, p))
        return NULL;
    SCOPE_LOCAL(local, s);
    return plan_describe(s, local, p, source_arguments(local, &p->root->source, arguments));
}
