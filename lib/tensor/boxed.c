#include "tensor/boxed.h"

void boxed_finalize(void *object)
{
    bridge_value_clear(&((boxed *)object)->value);
}

void *boxed_wrap(tch_scope *s, const handle_class *type, bridge_value *value)
{
    boxed *box = scope_allocate_handle(s, type, sizeof *box);
    if (box == NULL) {
        bridge_value_clear(value);
        return NULL;
    }
    box->value = *value;
    *value = (bridge_value){0};
    return box;
}
