#include "runtime/boxed.h"

void boxed_finalize(void *object)
{
    bridge_value_clear(&((boxed *)object)->value);
}

void *boxed_wrap(tch_scope *s, const handle_class *type, size_t size, bridge_value *value)
{
    boxed *box = scope_allocate_handle(s, type, size);
    if (box == NULL) {
        bridge_value_clear(value);
        return NULL;
    }
    box->value = *value;
    *value = (bridge_value){0};
    return box;
}

bool boxed_equals(const void *a, const void *b)
{
    return bridge_value_equals(&((const boxed *)a)->value, &((const boxed *)b)->value);
}

uint64_t boxed_hash(const void *object)
{
    return bridge_value_hash(&((const boxed *)object)->value);
}

const bridge_value **boxed_unwrap_all(tch_scope *s, tch_values list, const char *name)
{
    if (!scope_check_handles(s, list, HANDLE_VALUE, name))
        return NULL;
    const bridge_value **contents = scope_reserve(s, list.count, sizeof(void *));
    for (size_t i = 0; contents != NULL && i < list.count; i++)
        contents[i] = boxed_content(list.data[i]);
    return contents;
}
