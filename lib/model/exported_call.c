/* The `forward` of an exported program: it checks the arguments, and has the graph interpreted. */
#include <torchc/object.h>
#include <torchc/ops.h>

#include "backend/tensor.h"
#include "classtype/function.h"
#include "model/exported.h"
#include "model/nesting.h"
#include "runtime/modes.h"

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
    input->tensor = tch_value_to_tensor(local, v);
    if (!exported_describe_input(local, input->tensor, facts,
                                 instance->has_device ? NULL : &instance->device))
        return false;
    instance->has_device = true;
    return true;
}

static tch_value *result_leaf(tch_scope *local, const program_argument *leaf, run_value value)
{
    return leaf->kind == ARGUMENT_STRING ? tch_value_from_string(local, leaf->text)
           : value.tensor != NULL        ? tch_value_from_tensor(local, value.tensor)
                                         : tch_value_from_scalar(local, value.number);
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

static bool is_fixed(const program *p, const tree_spec *parameter)
{
    for (size_t k = 0; k < parameter->leaf_count; k++) {
        if (!p->rules.inputs[parameter->first_leaf + k].is_fixed)
            return false;
    }
    return true;
}

static tch_values with_fixed_arguments(tch_scope *local, const program *p, tch_values given)
{
    size_t count = p->parameters.count;
    if (given.count == count)
        return given;
    tch_value **all = scope_reserve(local, count, sizeof(void *));
    tch_value **examples =
        examples_of(local, p->graph.inputs, p->input_positions, p->parameters.leaf_count);
    bool fits = given.count < count;
    for (size_t i = 0; fits && scope_ok(local) && i < count; i++) {
        const tree_spec *parameter = &p->parameters.children[i];
        fits = i < given.count || is_fixed(p, parameter);
        all[i] = i < given.count ? given.data[i] : tree_unflatten(local, parameter, examples);
    }
    (void)scope_require(local, fits, TCH_ERR_ARGUMENT, "forward takes %zu arguments, not %zu",
                        count, given.count);
    return (tch_values){all, count};
}

bool exported_read_arguments(tch_scope *local, const exported *e, tch_values arguments,
                             exported_instance *instance)
{
    const program *p = &e->program;
    tch_value **leaves =
        tree_flatten(local, &p->parameters, with_fixed_arguments(local, p, arguments));
    input_facts *facts = scope_reserve(local, p->parameters.leaf_count, sizeof *facts);
    for (size_t i = 0; i < p->parameters.leaf_count && scope_ok(local); i++)
        read_leaf(local, p, i, leaves[i], &facts[i], instance);
    return scope_ok(local) &&
           input_rules_check(local, &p->rules, &p->parameters, facts,
                             instance->settings.exported_dtype, instance->settings.dtype);
}

bool exported_nests_tensors(const program *p)
{
    bool nests = false, follows_other = false;
    for (size_t i = 0; i < p->parameters.count; i++) {
        const tree_spec *parameter = &p->parameters.children[i];
        bool is_plain = parameter->kind == TREE_LEAF && leaf_takes_tensor(p, parameter->first_leaf);
        nests |= is_plain ? follows_other : !is_fixed(p, parameter);
        follows_other |= !is_plain;
    }
    return nests;
}

tch_values exported_nest_tensors(tch_scope *local, const program *p, tch_tensors inputs)
{
    const run_value *given = exported_spread_tensors(local, p, inputs);
    tch_value **leaves = scope_reserve(local, p->parameters.leaf_count, sizeof(void *));
    tch_value **arguments = scope_reserve(local, p->parameters.count, sizeof(void *));
    for (size_t i = 0; i < p->parameters.leaf_count && scope_ok(local); i++)
        leaves[i] = result_leaf(local, &p->graph.inputs.data[p->input_positions[i]], given[i]);
    for (size_t i = 0; i < p->parameters.count && scope_ok(local); i++)
        arguments[i] = tree_unflatten(local, &p->parameters.children[i], leaves);
    return scope_ok(local) ? (tch_values){arguments, p->parameters.count} : FAILED_LIST(tch_values);
}

tch_value *exported_result(tch_scope *local, const program *p, const run_value *outputs)
{
    tch_value **leaves = scope_reserve(local, p->result.leaf_count, sizeof(void *));
    for (size_t i = 0; i < p->result.leaf_count && scope_ok(local); i++) {
        size_t position = p->result_positions[i];
        leaves[i] = result_leaf(local, &p->graph.outputs.data[position], outputs[position]);
    }
    return scope_ok(local) ? tree_unflatten(local, &p->result, leaves) : NULL;
}

tch_value *exported_forward(tch_scope *local, const exported *e, const bridge_value *object,
                            tch_values arguments, tch_tensor *const *state)
{
    const program *p = &e->program;
    exported_instance instance;
    if (!exported_read_instance(local, e, object, &instance) ||
        !exported_read_arguments(local, e, arguments, &instance))
        return NULL;
    for (size_t i = 0; state != NULL && i < e->state_count; i++)
        instance.inputs[p->weights[e->state[i]].input].tensor = state[i];
    if (instance.has_device)
        local->context.device = instance.device;
    return exported_result(
        local, p, interpreter_run(local, &e->interpreter, &instance.settings, instance.inputs));
}

static void call_forward(tch_scope *temporary, void *owner, bridge_invocation *invocation)
{
    if (!scope_enter_as(temporary,
                        temporary->parent != NULL ? temporary->parent->function : "forward"))
        return;
    SCOPE_LOCAL(local, temporary);
    tch_values all = value_adopt_all(local, invocation->arguments, invocation->count);
    tch_value *result = scope_ok(local)
                            ? exported_forward(local, owner, &all.data[0]->box.value,
                                               (tch_values){all.data + 1, all.count - 1}, NULL)
                            : NULL;
    if (result != NULL)
        bridge_value_copy(&result->box.value, &invocation->result);
}

/* This function is not one of the user's callbacks, which a plan would have to be told that it may
 * record. */
static bool invoke(void *owner, bridge_invocation *invocation)
{
    tch_scope *temporary = scope_open_in_callback();
    call_forward(temporary, owner, invocation);
    return function_end_invocation(temporary, invocation);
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
        has_default = has_default && is_fixed(p, parameter);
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
