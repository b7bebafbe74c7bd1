#include "model/nesting.h"

static tch_value *key_of(tch_scope *s, const tree_spec *child)
{
    return child->name != NULL ? tch_value_from_string(s, child->name)
                               : tch_value_from_int(s, child->index);
}

static bool flatten(tch_scope *s, const char *argument, const tree_spec *spec, tch_value *v,
                    tch_value **leaves)
{
    if (spec->kind == TREE_LEAF) {
        leaves[spec->first_leaf] = v;
        return v != NULL;
    }
    tch_value_kind kind = tch_value_kind_of(v);
    bool is_dict = spec->kind == TREE_DICT;
    bool is_kind =
        is_dict ? kind == TCH_VALUE_DICT : kind == TCH_VALUE_LIST || kind == TCH_VALUE_TUPLE;
    if (v == NULL ||
        !scope_require(
            s, is_kind && tch_value_count(s, v) == spec->count, TCH_ERR_TYPE,
            "in argument '%s', the model takes a %s of %zu items where it was given %s%s", argument,
            is_dict ? "dict" : "list or tuple", spec->count, is_kind ? "another size of " : "",
            value_type_name(s, &v->box.value)))
        return false;
    for (size_t i = 0; i < spec->count; i++) {
        tch_value *key = is_dict ? key_of(s, &spec->children[i]) : NULL;
        if (is_dict && !scope_require(s, tch_value_dict_has(s, v, key), TCH_ERR_ARGUMENT,
                                      "a dict in argument '%s' lacks the key %s", argument,
                                      tch_value_str(s, key)))
            return false;
        tch_value *item =
            is_dict ? tch_value_dict_get(s, v, key) : tch_value_item(s, v, (int64_t)i);
        if (!flatten(s, argument, &spec->children[i], item, leaves))
            return false;
    }
    return true;
}

tch_value **tree_flatten(tch_scope *s, const tree_spec *parameters, tch_values arguments)
{
    tch_value **leaves = scope_reserve(s, parameters->leaf_count, sizeof(void *));
    for (size_t i = 0; i < parameters->count && scope_ok(s); i++)
        flatten(s, parameters->children[i].name, &parameters->children[i], arguments.data[i],
                leaves);
    return scope_ok(s) ? leaves : NULL;
}

tch_value *tree_unflatten(tch_scope *s, const tree_spec *spec, tch_value *const *leaves)
{
    if (spec->kind == TREE_LEAF)
        return leaves[spec->first_leaf];
    tch_value **items = scope_reserve(s, spec->count, 2 * sizeof(void *));
    if (items == NULL)
        return NULL;
    tch_value **keys = items + spec->count;
    for (size_t i = 0; i < spec->count; i++) {
        items[i] = tree_unflatten(s, &spec->children[i], leaves);
        keys[i] = spec->kind == TREE_DICT ? key_of(s, &spec->children[i]) : NULL;
    }
    tch_values all = {items, spec->count};
    return spec->kind == TREE_DICT   ? tch_value_dict(s, (tch_values){keys, spec->count}, all)
           : spec->kind == TREE_LIST ? tch_value_list(s, all)
                                     : tch_value_tuple(s, all);
}
