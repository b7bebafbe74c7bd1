/* Dicts. */
#include "tensor/state.h"
#include "value/value.h"

tch_value *tch_value_dict(tch_scope *s, tch_values keys, tch_values items)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    const bridge_value **key_contents = boxed_unwrap_all(local, keys, "keys");
    const bridge_value **contents =
        key_contents != NULL ? boxed_unwrap_all(local, items, "items") : NULL;
    if (contents == NULL ||
        !scope_require(s, keys.count == items.count, TCH_ERR_RANGE,
                       "there are %zu keys for %zu items", keys.count, items.count))
        return NULL;
    bridge_value dict;
    int depth = value_depth_around(s, items);
    return depth > 0 && bridge_dict_new(&s->context, key_contents, contents, keys.count, &dict)
               ? value_adopt_container(s, &dict, depth)
               : NULL;
}

#define dict_enter(s, v) (value_enter(s, v) && value_expect_kind(s, v, TCH_VALUE_DICT, "a dict"))

static tch_values read_column(tch_scope *s, const tch_value *v, bool wants_keys)
{
    SCOPE_LOCAL(local, s);
    size_t count = bridge_dict_count(&v->box.value);
    bridge_value *column = scope_reserve(local, count, sizeof *column);
    if (column == NULL)
        return FAILED_LIST(tch_values);
    bridge_dict_entries(&v->box.value, wants_keys ? column : NULL, wants_keys ? NULL : column);
    return value_adopt_all(s, column, count);
}

tch_values tch_value_dict_keys(tch_scope *s, const tch_value *v)
{
    return dict_enter(s, v) ? read_column(s, v, true) : FAILED_LIST(tch_values);
}

tch_values tch_value_dict_items(tch_scope *s, const tch_value *v)
{
    return dict_enter(s, v) ? read_column(s, v, false) : FAILED_LIST(tch_values);
}

static bool find(tch_scope *s, const tch_value *v, const tch_value *key, bridge_value *item)
{
    return scope_check_handle(s, key, HANDLE_VALUE, "key") &&
           bridge_dict_find(&s->context, &v->box.value, &key->box.value, item);
}

bool tch_value_dict_has(tch_scope *s, const tch_value *v, const tch_value *key)
{
    bridge_value item = {0};
    bool found = dict_enter(s, v) && find(s, v, key, &item);
    bridge_value_clear(&item);
    return found;
}

tch_value *tch_value_dict_get(tch_scope *s, const tch_value *v, const tch_value *key)
{
    bridge_value item;
    if (!dict_enter(s, v))
        return NULL;
    if (find(s, v, key, &item))
        return value_adopt(s, &item);
    if (scope_ok(s)) {
        SCOPE_LOCAL(local, s);
        const char *text = tch_value_str(local, key);
        if (text != NULL)
            scope_fail(local, TCH_ERR_ARGUMENT, "the dict has no key %s", text);
    }
    return NULL;
}

tch_value *tch_value_from_state(tch_scope *s, const tch_state *state)
{
    if (!scope_enter(s) || !state_check(s, state, "state"))
        return NULL;
    SCOPE_LOCAL(local, s);
    size_t count = state->count;
    tch_value **keys = scope_reserve(local, 2 * count, sizeof(void *));
    if (keys == NULL)
        return NULL;
    tch_value **items = keys + count;
    for (size_t i = 0; i < count; i++) {
        keys[i] = tch_value_from_string(local, state->names[i]);
        items[i] = tch_value_from_tensor(local, state->tensors[i]);
    }
    return scope_share(
        s, tch_value_dict(local, (tch_values){keys, count}, (tch_values){items, count}));
}

tch_state *tch_value_to_state(tch_scope *s, const tch_value *v)
{
    if (!dict_enter(s, v))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_values keys = read_column(local, v, true);
    tch_values items = read_column(local, v, false);
    tch_state *state = tch_state_new(local);
    for (size_t i = 0; i < items.count && scope_ok(local); i++) {
        const char *name = tch_value_to_string(local, keys.data[i]);
        if (tch_value_kind_of(items.data[i]) != TCH_VALUE_NONE)
            tch_state_set(local, state, name, tch_value_to_tensor(local, items.data[i]));
    }
    return scope_ok(local) ? scope_share(s, state) : NULL;
}
