/* Low-rank adapters on Linear layers. Each is a few more members of its layer. */
#include "model/lora.h"

#include <torchc/autograd.h>
#include <torchc/nn_dropout.h>

#include "nn/layers/layer.h"
#include "nn/module/tree.h"

#define LORA_DROPOUT "lora_dropout"

static const char *const member_names[] = {LORA_DROPOUT, LORA_A, LORA_B, LORA_SCALING};

static tch_tensor *adapted_forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    tch_tensor *output = linear_forward(local, m, input);
    const char *const steps[] = {LORA_DROPOUT, LORA_A, LORA_B};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        input = module_apply(local, module_follow(local, m, MEMBER_CHILD, steps[i]), input);
    tch_tensor *scaling = module_follow(local, m, MEMBER_BUFFER, LORA_SCALING);
    return tch_add(local, output, tch_mul(local, input, scaling));
}

static bool can_be_adapted(const tch_module *m)
{
    for (size_t i = 0; i < COUNT_OF(member_names); i++) {
        if (module_find(m, member_names[i], strlen(member_names[i])) != NULL)
            return false;
    }
    return m->layer.forward == linear_forward && is_given(module_at(m, WEIGHT));
}

static tch_module *linear_of(tch_scope *local, tch_tensor *weight)
{
    tch_module *m = module_new(local, linear_class, NULL, 0);
    module_add(local, m, MEMBER_PARAMETER, "weight", weight);
    module_add(local, m, MEMBER_PARAMETER, "bias", tch_tensor_none());
    return m;
}

static void adapt(tch_scope *s, tch_module *m, const tch_lora_options *options)
{
    SCOPE_LOCAL(local, s);
    tch_tensor *tensors[LORA_TENSOR_COUNT];
    if (!lora_make_tensors(local, options, module_at(m, WEIGHT), tensors))
        return;
    tch_module *children[] = {tch_nn_dropout(local, options->dropout),
                              linear_of(local, tensors[LORA_DOWN]),
                              linear_of(local, tensors[LORA_UP])};
    size_t count_before = m->member_count;
    for (size_t i = 0; i < COUNT_OF(children) && scope_ok(local); i++) {
        children[i]->training = m->training;
        module_add(local, m, MEMBER_CHILD, member_names[i], children[i]);
    }
    if (module_add(local, m, MEMBER_BUFFER, LORA_SCALING, tensors[LORA_FACTOR]) != NULL)
        m->layer.forward = adapted_forward;
    while (!scope_ok(local) && m->member_count > count_before)
        module_remove(m, &m->members[m->member_count - 1]);
}

static void add_adapters(tch_scope *s, tch_module *m, tch_strings targets,
                         const tch_lora_options *options)
{
    SCOPE_LOCAL(local, s);
    scope_make_lasting(local);
    module_tree tree = tree_of(local, m);
    lora_request request;
    if (!lora_read_request(local, targets, options, &request))
        return;
    for (tree_entry *entry = tree.begin; entry != tree.end; entry++) {
        if (entry->kind == MEMBER_CHILD && can_be_adapted(entry->handle) &&
            lora_selects(&request, entry->path))
            entry->first->made = entry->handle;
    }
    if (!lora_check_matches(local, &request))
        return;
    for (tree_entry *entry = tree.begin; entry != tree.end && scope_ok(local); entry++) {
        if (entry->made != NULL)
            adapt(local, entry->made, &request.options);
        else if (entry->kind == MEMBER_PARAMETER &&
                 lora_tensor_at(entry->path) == LORA_TENSOR_COUNT)
            tch_tensor_set_requires_grad(local, entry->handle, false);
    }
}

tch_status tch_module_add_lora(tch_scope *s, tch_module *m, tch_strings targets,
                               const tch_lora_options *options)
{
    if (scope_enter(s))
        add_adapters(s, m, targets, options);
    return scope_outcome(s);
}

static tch_tensor *merged_weight(tch_scope *local, const tch_module *m)
{
    tch_tensor *weight = module_at(m, WEIGHT), *tensors[LORA_TENSOR_COUNT];
    if (!scope_require(local, is_given(weight), TCH_ERR_ARGUMENT,
                       "an adapter cannot be merged into a weight that is parametrized"))
        return NULL;
    for (size_t i = 0; i < LORA_TENSOR_COUNT; i++)
        tensors[i] = module_follow(local, m, i == LORA_FACTOR ? MEMBER_BUFFER : MEMBER_PARAMETER,
                                   lora_tensor_names[i]);
    tch_tensor *merged = lora_merge(local, weight, false, tensors);
    tch_tensor_set_requires_grad(local, merged, tch_tensor_requires_grad(local, weight));
    return merged;
}

static void merge_adapters(tch_scope *s, tch_module *root)
{
    SCOPE_LOCAL(local, s);
    module_tree tree = tree_of(local, root);
    bool has_adapters = false;
    /* Whatever can fail comes before the first change. */
    for (tree_entry *entry = tree.begin; entry != tree.end && scope_ok(local); entry++) {
        const tch_module *m = entry->handle;
        if (entry_is_first(entry, MEMBER_CHILD) && m->layer.forward == adapted_forward &&
            scope_share(local, m) != NULL) {
            entry->made = merged_weight(local, m);
            has_adapters = true;
        }
    }
    if (!scope_ok(local) ||
        !scope_require(local, has_adapters, TCH_ERR_ARGUMENT, "the module has no adapters"))
        return;
    for (tree_entry *entry = tree.begin; entry != tree.end; entry++) {
        if (entry->made == NULL)
            continue;
        tch_module *m = entry->handle;
        module_replace(local, m, &m->members[WEIGHT], entry->made);
        m->layer.forward = linear_forward;
        for (size_t i = 0; i < COUNT_OF(member_names); i++)
            module_remove(m, module_find(m, member_names[i], strlen(member_names[i])));
    }
}

tch_status tch_module_merge_lora(tch_scope *s, tch_module *m)
{
    if (scope_enter(s))
        merge_adapters(s, m);
    return scope_outcome(s);
}
