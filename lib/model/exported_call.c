/* The `forward` of an exported program: it checks the arguments, and has the graph interpreted. */
#include <torchc/object.h>
#include <torchc/ops.h>

#include "bridge/storage.h"
#include "classtype/function.h"
#include "model/exported.h"
#include "model/nesting.h"

static bool read_leaf(tch_scope *local, const program *p, size_t leaf, const tch_value *v,
                      input_facts *facts, exported_instance *instance)
{
    bridge_arg view = bridge_value_view(&v->box.value);
    run_value *input = &instance->inputs[p->input_positions[leaf]];
    *facts = (input_facts){.number = view.kind == BRIDGE_ARG_NUMBER ? view.number : TCH_NONE,
                           .text = view.kind == BRIDGE_ARG_STRING ? view.list.data : NULL};
    *input = (run_value){.number = facts->number};
    if (view.kind != BRIDGE_ARG_TENSOR)
        return scope_require(
            local, view.kind <= BRIDGE_ARG_STRING, TCH_ERR_TYPE, "argument '%s' must be %s, not %s",
            tree_spec_path(local, &p->parameters, leaf),
            input_rules_describe(local, &p->rules, leaf), value_type_name(local, &v->box.value));
    bridge_tensor_info info;
    bridge_storage_info storage = {0};
    input->tensor = tch_value_to_tensor(local, v);
    if (!tensor_describe(local, input->tensor, "input", &info) ||
        (info.layout == TCH_LAYOUT_STRIDED &&
         !bridge_storage_describe(&local->context, view.tensor, &storage)))
        return false;
    *facts = (input_facts){info.dtype, info.shape, info.strides, .offset = storage.offset};
    instance->device = instance->has_device ? instance->device : info.device;
    instance->has_device = true;
    return true;
}

static tch_value *result_leaf(tch_scope *local, const program_argument *leaf, run_value value)
{
    return leaf->kind == ARGUMENT_STRING ? tch_value_from_string(local, leaf->text)
           : value.tensor != NULL        ? tch_value_from_tensor(local, value.tensor)
                                         : tch_value_from_scalar(local, value.number);
}

static tch_value *forward(tch_scope *local, const exported *e, const tch_value *self,
                          tch_values arguments)
{
    const program *p = &e->program;
    exported_instance instance;
    tch_value **leaves = tree_flatten(local, &p->parameters, arguments);
    input_facts *facts = scope_reserve(local, p->parameters.leaf_count, sizeof *facts);
    if (!scope_ok(local) || !exported_read_instance(local, e, &self->box.value, &instance))
        return NULL;
    for (size_t i = 0; i < p->parameters.leaf_count && scope_ok(local); i++)
        read_leaf(local, p, i, leaves[i], &facts[i], &instance);
    if (!scope_ok(local) ||
        !input_rules_check(local, &p->rules, &p->parameters, facts,
                           instance.settings.exported_dtype, instance.settings.dtype))
        return NULL;
    if (instance.has_device)
        local->context.device = instance.device;
    run_value *outputs =
        interpreter_run(local, &e->interpreter, &instance.settings, instance.inputs);
    leaves = scope_reserve(local, p->result.leaf_count, sizeof(void *));
    for (size_t i = 0; i < p->result.leaf_count && scope_ok(local); i++) {
        size_t position = p->result_positions[i];
        leaves[i] = result_leaf(local, &p->graph.outputs.data[position], outputs[position]);
    }
    return scope_ok(local) ? tree_unflatten(local, &p->result, leaves) : NULL;
}

static void call_forward(tch_scope *temporary, void *owner, bridge_invocation *invocation)
{
    if (!scope_enter_as(temporary,
                        temporary->parent != NULL ? temporary->parent->function : "forward"))
        return;
    SCOPE_LOCAL(local, temporary);
    tch_values all = value_adopt_all(local, invocation->arguments, invocation->count);
    tch_value *result = scope_ok(local) ? forward(local, owner, all.data[0],
                                                  (tch_values){all.data + 1, all.count - 1})
                                        : NULL;
    if (result != NULL)
        bridge_value_copy(&result->box.value, &invocation->result);
}

/* It is not one of the user's callbacks, which a plan would have to be told that it may record. */
static bool invoke(void *owner, bridge_invocation *invocation)
{
    tch_scope *temporary = scope_open_in_callback();
    call_forward(temporary, owner, invocation);
    return function_end_invocation(temporary, invocation);
}

/* A value of the type of each of these leaves, from which the method takes its schema. */
static tch_value **examples_of(tch_scope *local, program_arguments all, const size_t *positions,
                               size_t count)
{
    tch_value **examples = scope_reserve(local, count, sizeof(void *));
    tch_tensor *tensor = tch_empty(local, TCH_INTS(0));
    for (size_t i = 0; i < count && scope_ok(local); i++) {
        const program_argument *leaf = &all.data[positions[i]];
        examples[i] = result_leaf(
            local, leaf, (run_value){leaf->kind == ARGUMENT_TENSOR ? tensor : NULL, leaf->number});
    }
    return scope_ok(local) ? examples : NULL;
}

static tch_value *describe_inputs(tch_scope *local, const program *p)
{
    tch_value **texts = scope_reserve(local, p->parameters.leaf_count, sizeof(void *));
    for (size_t i = 0; texts != NULL && i < p->parameters.leaf_count; i++)
        texts[i] = tch_value_from_string(
            local, scope_printf(local, "%s: %s", tree_spec_path(local, &p->parameters, i),
                                input_rules_describe(local, &p->rules, i)));
    return tch_value_tuple(local, (tch_values){texts, p->parameters.leaf_count});
}

bool exported_add_forward(tch_scope *s, exported *e, tch_value *object)
{
    SCOPE_LOCAL(local, s);
    scope_make_host(local);
    const program *p = &e->program;
    size_t count = p->parameters.count;
    tch_value **inputs =
        examples_of(local, p->graph.inputs, p->input_positions, p->parameters.leaf_count);
    tch_value **outputs =
        examples_of(local, p->graph.outputs, p->result_positions, p->result.leaf_count);
    bridge_example_param *params = scope_reserve(local, count, sizeof *params);
    /* Fixed arguments at the end can be left out, since each has only one right value. */
    bool has_default = true;
    for (size_t i = count; i-- > 0 && scope_ok(local);) {
        const tree_spec *parameter = &p->parameters.children[i];
        for (size_t k = 0; k < parameter->leaf_count; k++)
            has_default = has_default && p->rules.inputs[parameter->first_leaf + k].is_fixed;
        tch_value *example = tree_unflatten(local, parameter, inputs);
        params[i] = (bridge_example_param){
            parameter->name, example != NULL ? &example->box.value : NULL, has_default};
    }
    tch_value *result = scope_ok(local) ? tree_unflatten(local, &p->result, outputs) : NULL;
    bridge_type method;
    if (result == NULL ||
        !bridge_method_new(&local->context, "forward", params, count, &result->box.value,
                           (bridge_callback){invoke, function_release_owner, handle_retain(e)},
                           &method))
        return false;
    tch_class *c = tch_object_class(local, object);
    tch_class_add_method(local, c, type_adopt_as(local, &function_class, &method));
    return tch_class_add_constant(local, c, "forward_inputs", describe_inputs(local, p)) == TCH_OK;
}
