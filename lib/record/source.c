#include "record/source.h"

#include <torchc/model.h>
#include <torchc/ops.h>

#include "bridge/nesting.h"
#include "bridge/watch.h"
#include "nn/module/module.h"
#include "plan/request.h"
#include "scope/callback.h"
#include "value/value.h"

static void add_exported_state(tch_scope *local, tch_state *named, const tch_model *m,
                               const exported *e)
{
    exported_instance instance;
    if (e->state_count > 0 && exported_read_instance(local, e, &m->box.value, &instance))
        tch_state_merge(local, named, "", exported_state(local, e, instance.inputs));
}

tch_state *backend_named_tensors(tch_scope *s, const plan_source *source)
{
    SCOPE_LOCAL(local, s);
    void *handle = source->handle;
    tch_state *named = tch_state_new(local);
    if (source->lists_state) {
        add_exported_state(local, named, handle, backend_exported_of(source->handle));
    } else if (handle_is(handle, HANDLE_MODEL)) {
        tch_state_merge(local, named, "", tch_model_named_buffers(local, handle));
        tch_state_merge(local, named, "", tch_model_named_parameters(local, handle));
    } else if (handle_is(handle, HANDLE_MODULE)) {
        tch_state_merge(local, named, "", tch_module_named_buffers(local, handle));
        tch_state_merge(local, named, "", tch_module_named_parameters(local, handle));
    }
    return scope_ok(local) ? scope_share(s, named) : NULL;
}

plan_values values_split(tch_scope *local, const tch_value *value)
{
    bridge_parts parts;
    if (!scope_ok(local) || !bridge_nesting_split(&local->context, &value->box.value, &parts))
        return (plan_values){.tensors = FAILED_LIST(tch_tensors)};
    tch_tensors tensors = tensor_adopt_all(local, parts.tensors, parts.count);
    return (plan_values){tensors, value_adopt(local, &parts.nesting),
                         .has_objects = parts.has_objects};
}

plan_values source_arguments(tch_scope *local, const plan_source *source, tch_values arguments)
{
    if (scope_require(local, handle_is(source->handle, HANDLE_MODEL), TCH_ERR_TYPE,
                      "the plan is not a model's, and takes only tensors"))
        scope_check_handles(local, arguments, HANDLE_VALUE, "arguments");
    plan_values given = values_split(local, tch_value_tuple(local, arguments));
    if (given.nesting != NULL)
        given.nesting_hash = (uint32_t)bridge_nesting_hash(&given.nesting->box.value);
    return given;
}

bool backend_nesting_is_same(const tch_value *a, const tch_value *b)
{
    return bridge_nesting_is_same(&a->box.value, &b->box.value);
}

tch_value *values_join(tch_scope *s, plan_values values)
{
    SCOPE_LOCAL(local, s);
    bridge_tensor **impls =
        scope_ok(local) ? tensor_unwrap_all(local, values.tensors, true, "tensors", NULL) : NULL;
    bridge_value joined;
    return impls != NULL &&
                   bridge_nesting_join(&s->context, &values.nesting->box.value, impls, &joined)
               ? value_adopt(s, &joined)
               : NULL;
}

tch_values source_model_arguments(tch_scope *local, const plan_source *source, plan_values given)
{
    if (given.nesting != NULL)
        return tch_value_items(local, values_join(local, given));
    tch_tensors inputs = given.tensors;
    const program *p = source->lists_state ? &backend_exported_of(source->handle)->program : NULL;
    if (p != NULL && exported_nests_tensors(p))
        return exported_nest_tensors(local, p, inputs);
    tch_value **arguments = scope_reserve(local, inputs.count, sizeof(void *));
    for (size_t i = 0; arguments != NULL && i < inputs.count; i++)
        arguments[i] = is_given(inputs.data[i]) ? tch_value_from_tensor(local, inputs.data[i])
                                                : tch_value_from_scalar(local, TCH_NONE);
    return (tch_values){arguments, inputs.count};
}

static tch_tensors run_module(tch_scope *local, tch_module *m, tch_tensors inputs)
{
    tch_tensors outputs = tch_module_forward_many(local, m, inputs);
    tch_tensor **present = scope_reserve(local, outputs.count, sizeof(void *));
    size_t count = 0;
    for (size_t i = 0; present != NULL && i < outputs.count; i++) {
        if (is_given(outputs.data[i]))
            present[count++] = outputs.data[i];
    }
    return LIST_OR_FAILED(tch_tensors, present, count);
}

static tch_tensors run_callback(tch_scope *local, const closure *c, tch_tensors inputs,
                                size_t count)
{
    tch_tensor **outputs = scope_reserve(local, count, sizeof(void *));
    if (outputs == NULL)
        return FAILED_LIST(tch_tensors);
    memset(outputs, 0, count * sizeof(void *));
    tch_scope *temporary = callback_begin(tch_scope_open(local));
    bool returned = scope_ok(temporary) &&
                    ((tch_plan_callback)c->function)(temporary, inputs, outputs, c->context);
    bool worked = callback_succeeded(temporary, returned, "a plan");
    for (size_t i = 0; worked && i < count; i++)
        worked =
            scope_require(temporary, handle_is(outputs[i], HANDLE_TENSOR) && is_given(outputs[i]),
                          TCH_ERR_ARGUMENT, "the callback left no tensor in output %zu", i) &&
            scope_share(local, outputs[i]) != NULL;
    callback_end(temporary);
    return scope_ok(local) ? (tch_tensors){outputs, count} : FAILED_LIST(tch_tensors);
}

plan_values source_run(tch_scope *local, const plan_source *source, plan_values given)
{
    local->context.grad = false;
    void *handle = source->handle;
    if (handle_is(handle, HANDLE_MODEL))
        return values_split(local, tch_model_call(local, handle, source->options.method,
                                                  source_model_arguments(local, source, given)));
    return (plan_values){
        .tensors = handle_is(handle, HANDLE_MODULE)
                       ? run_module(local, handle, given.tensors)
                       : run_callback(local, handle, given.tensors, source->output_count)};
}

static plan_values run_fork(tch_scope *local, const plan_source *source, plan_values given,
                            const tch_state *forked)
{
    return values_split(local, exported_forward(local, backend_exported_of(source->handle),
                                                &((tch_model *)source->handle)->box.value,
                                                source_model_arguments(local, source, given),
                                                forked->tensors));
}

plan_values source_run_apart(tch_scope *local, const plan_source *source, plan_values given,
                             const tch_state *forked)
{
    local->context.grad = false;
    plan_values results;
    tch_tensor **tensors = NULL;
    {
        SCOPE_LOCAL(inner, local);
        results = forked != NULL ? run_fork(inner, source, given, forked)
                                 : source_run(inner, source, given);
        if (scope_ok(inner)) {
            tensors = scope_share_all(local, results.tensors.data, results.tensors.count);
            results.nesting = results.nesting != NULL ? scope_share(local, results.nesting) : NULL;
        }
    }
    for (size_t i = 0; tensors != NULL && i < results.tensors.count && scope_ok(local); i++) {
        const tch_tensor *t = tensors[i];
        if (is_given(t) && (t->header.references > 1 || !bridge_tensor_is_alone(t->impl)))
            tensors[i] = tch_clone(local, tensors[i]);
    }
    results.tensors =
        LIST_OR_FAILED(tch_tensors, scope_ok(local) ? tensors : NULL, results.tensors.count);
    return results;
}

plan_values backend_run_eagerly(tch_scope *local, const plan_source *source,
                                const plan_request *request, const tch_state *watched,
                                bool *is_torn)
{
    bridge_watch *watch = watched != NULL ? bridge_watch_new(&local->context) : NULL;
    for (size_t i = 0; watch != NULL && i < watched->count; i++)
        bridge_watch_tensor(&local->context, watch, watched->tensors[i]->impl, BRIDGE_WATCH_WRITES);
    plan_values results = {.tensors = FAILED_LIST(tch_tensors)};
    if (scope_ok(local))
        results = source_run_apart(local, source, request->given, request->state);
    *is_torn = watch != NULL && !scope_ok(local) && !bridge_watch_holds(watch);
    bridge_watch_free(watch);
    return results;
}
