/* Sequential, and the containers that only hold members. */
#include <torchc/nn.h>

#include "nn/module/module.h"
#include "ops/kernels/kernels.h"

static size_t run_in_turn(tch_scope *local, const tch_module *m, tch_tensor *const *inputs,
                          tch_tensor **outputs);

static const layer_class sequential = {"Sequential", .forward_many = run_in_turn,
                                       .optional_inputs = TCH_MAX_MODULE_TENSORS,
                                       .finds_members_by_name = true};
static const layer_class module_list = {"ModuleList", .finds_members_by_name = true};
static const layer_class module_dict = {"ModuleDict", .finds_members_by_name = true};
static const layer_class parameter_list = {"ParameterList", .finds_members_by_name = true};
static const layer_class parameter_dict = {"ParameterDict", .finds_members_by_name = true};

/* How many outputs of the layer before it a layer gets. */
static size_t inputs_wanted(const tch_module *m)
{
    if (m->layer.name != sequential.name)
        return (size_t)max_int((int64_t)m->layer.required_inputs, 1);
    for (size_t i = 0; i < m->member_count; i++) {
        if (m->members[i].kind == MEMBER_CHILD)
            return inputs_wanted(module_at(m, i));
    }
    return TCH_MAX_MODULE_TENSORS;
}

/* A user's module has no name here, whatever it is called. */
bool module_is_plain(const tch_module *m, size_t position, const char *name)
{
    if (position >= m->member_count || m->members[position].kind != MEMBER_CHILD)
        return false;
    const tch_module *child = module_at(m, position);
    for (size_t i = 0; i < child->member_count; i++) {
        if (child->members[i].kind >= MEMBER_CHILD)
            return false;
    }
    return !child->is_checkpointed && child->layer.name != NULL &&
           strcmp(child->layer.name, name) == 0;
}

/* Runs Linear, ReLU, Linear and so on as one, and moves `position` to the last of them. */
static tch_tensor *run_fused(tch_scope *step, const tch_module *m, size_t *position, tch_tensor *x)
{
    tch_tensor *inputs[1 + 2 * PERCEPTRON_MAX_LAYERS] = {x};
    size_t length = 0;
    size_t count = 1;
    for (; length < 2 * PERCEPTRON_MAX_LAYERS &&
           module_is_plain(m, *position + length, length % 2 ? "ReLU" : "Linear");
         length++) {
        for (size_t i = 0; length % 2 == 0 && i < 2; i++)
            inputs[count++] = module_at(module_at(m, *position + length), i);
    }
    tch_tensor *output =
        length > 1 ? kernel_perceptron(step, (tch_tensors){inputs, count}, length % 2 == 0) : NULL;
    *position += output != NULL ? length - 1 : 0;
    return output;
}

static size_t run_in_turn(tch_scope *local, const tch_module *m, tch_tensor *const *inputs,
                          tch_tensor **outputs)
{
    size_t count = TCH_MAX_MODULE_TENSORS;
    while (count > 0 && !is_given(inputs[count - 1]))
        count--;
    for (size_t i = 0; i < count; i++)
        outputs[i] = handle_retain(inputs[i]);

    /* Holds only the latest outputs, so that memory does not grow with the number of layers. */
    bool is_first = true;
    for (size_t position = 0; position < m->member_count && scope_ok(local); position++) {
        if (m->members[position].kind != MEMBER_CHILD)
            continue;
        SCOPE_LOCAL(step, local);
        const tch_module *child = module_at(m, position);
        size_t passed =
            is_first ? count : (size_t)min_int((int64_t)count, (int64_t)inputs_wanted(child));
        tch_tensor *results[TCH_MAX_MODULE_TENSORS];
        results[0] = passed == 1 ? run_fused(step, m, &position, outputs[0]) : NULL;
        size_t result_count =
            results[0] != NULL ? 1
                               : module_run(step, child, (tch_tensors){outputs, passed}, results);
        while (count > 0)
            handle_release(outputs[--count]);
        for (; count < result_count; count++)
            outputs[count] = handle_retain(results[count]);
        is_first = false;
    }
    scope_require(local, count > 0, TCH_ERR_ARGUMENT, "an empty Sequential needs an input");
    return scope_adopt_all(local, outputs, count) ? count : 0;
}

/* With absent names, the members are numbered. */
static tch_module *new_container(tch_scope *s, layer_class layer, member_kind kind,
                                 tch_strings names, const void *items, size_t count)
{
    SCOPE_LOCAL(local, s);
    void *const *handles = items;
    bool is_list = names.count == SIZE_MAX;
    tch_module *m = module_new(local, layer, NULL, 0);
    for (size_t i = 0; i < count && scope_ok(local); i++) {
        const char *name = is_list ? scope_printf(local, "%zu", i) : names.data[i];
        if (is_list && kind == MEMBER_CHILD)
            module_add(local, m, kind, name, handles[i]);
        else if (module_register(local, m, kind, name, handles[i]) != NULL)
            scope_require(local, m->member_count == i + 1, TCH_ERR_ARGUMENT,
                          "the name \"%s\" comes twice", name);
    }
    return module_finish(s, local, m);
}

static bool check_names(tch_scope *s, tch_strings names, size_t count)
{
    return scope_check_list(s, names, "names") &&
           scope_require(s, names.count == count, TCH_ERR_RANGE,
                         "there are %zu names for %zu members", names.count, count);
}

tch_module *tch_nn_sequential(tch_scope *s, tch_modules layers)
{
    if (!scope_enter(s) || !scope_check_handles(s, layers, HANDLE_MODULE, "layers"))
        return NULL;
    return new_container(s, sequential, MEMBER_CHILD, TCH_ABSENT(tch_strings), layers.data,
                         layers.count);
}

tch_module *tch_nn_module_list(tch_scope *s, tch_modules modules)
{
    if (!scope_enter(s) || !scope_check_handles(s, modules, HANDLE_MODULE, "modules"))
        return NULL;
    return new_container(s, module_list, MEMBER_CHILD, TCH_ABSENT(tch_strings), modules.data,
                         modules.count);
}

tch_module *tch_nn_module_dict(tch_scope *s, tch_strings names, tch_modules modules)
{
    if (!scope_enter(s) || !scope_check_handles(s, modules, HANDLE_MODULE, "modules") ||
        !check_names(s, names, modules.count))
        return NULL;
    return new_container(s, module_dict, MEMBER_CHILD, names, modules.data, modules.count);
}

tch_module *tch_nn_parameter_list(tch_scope *s, tch_tensors parameters)
{
    if (!scope_enter(s) || !scope_check_handles(s, parameters, HANDLE_TENSOR, "parameters"))
        return NULL;
    return new_container(s, parameter_list, MEMBER_PARAMETER, TCH_ABSENT(tch_strings),
                         parameters.data, parameters.count);
}

tch_module *tch_nn_parameter_dict(tch_scope *s, tch_strings names, tch_tensors parameters)
{
    if (!scope_enter(s) || !scope_check_handles(s, parameters, HANDLE_TENSOR, "parameters") ||
        !check_names(s, names, parameters.count))
        return NULL;
    return new_container(s, parameter_dict, MEMBER_PARAMETER, names, parameters.data,
                         parameters.count);
}

static void append(tch_scope *s, tch_module *m, const tch_module *child)
{
    SCOPE_LOCAL(local, s);
    size_t number = m->member_count - m->hook_count;
    const char *name = NULL;
    do
        name = scope_printf(local, "%zu", number++);
    while (name != NULL && module_find(m, name, strlen(name)) != NULL);
    module_add(local, m, MEMBER_CHILD, name, child);
}

tch_status tch_nn_append(tch_scope *s, tch_module *container, tch_module *child)
{
    if (scope_enter(s) && scope_check_handle(s, container, HANDLE_MODULE, "container") &&
        scope_check_handle(s, child, HANDLE_MODULE, "child") &&
        scope_require(s,
                      container->layer.name == sequential.name ||
                          container->layer.name == module_list.name,
                      TCH_ERR_TYPE, "'container' must be a Sequential or a ModuleList, not %s",
                      module_name(container)))
        append(s, container, child);
    return scope_outcome(s);
}
