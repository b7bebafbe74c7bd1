/* Layers that run one after another. */
#include "nn/module.h"

static tch_tensor *forward(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    /* Holds only the latest output, so that memory does not grow with the number of layers. */
    tch_tensor *latest = handle_retain(input);
    for (size_t i = 0; i < m->member_count && latest != NULL; i++) {
        SCOPE_LOCAL(step, local);
        const tch_module *child = m->members[i].handle;
        handle_assign(&latest, child->layer->forward(step, child, latest));
    }
    return scope_adopt(local, latest);
}

tch_module *tch_nn_sequential(tch_scope *s, tch_modules layers)
{
    static const layer_class layer = {"Sequential", forward};
    if (!scope_enter(s) || !scope_check_handles(s, layers, HANDLE_MODULE, "layers"))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_module *m = module_new(local, &layer, NULL, 0);
    for (size_t i = 0; i < layers.count; i++)
        module_add(local, m, scope_printf(local, "%zu", i), layers.data[i]);
    return scope_ok(local) ? scope_share(s, m) : NULL;
}
