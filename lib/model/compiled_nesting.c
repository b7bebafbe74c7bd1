#include "model/compiled_nesting.h"

#include "file/json.h"
#include "tensor/tensor.h"

json_t *nesting_children(const json_t *spec)
{
    return json_object_get(spec, "children_spec");
}

bool nesting_is_leaf(const json_t *spec)
{
    return !json_is_string(json_object_get(spec, "type"));
}

json_t *nesting_key(const json_t *spec, size_t index)
{
    return json_array_get(json_object_get(spec, "keys"), index);
}

size_t nesting_leaf_count(const json_t *spec)
{
    size_t count = nesting_is_leaf(spec);
    for (size_t i = 0; i < json_array_size(nesting_children(spec)); i++)
        count += nesting_leaf_count(json_array_get(nesting_children(spec), i));
    return count;
}

static json_t *parse(tch_scope *s, const char *text)
{
    json_error_t ignored;
    return text != NULL ? json_parse(s, text, strlen(text), &ignored) : NULL;
}

/* A container is a dict if its context lists a key for each child, as that of a dataclass or of
 * a transformers output does too. */
static void find_keys(tch_scope *s, json_t *spec)
{
    json_t *context = parse(s, json_string_value(json_object_get(spec, "context")));
    json_t *keys = json_is_array(json_array_get(context, 0)) ? json_array_get(context, 0) : context;
    size_t count = json_array_size(nesting_children(spec));
    if (json_is_array(keys) && json_array_size(keys) == count)
        (void)scope_require(s, json_object_set(spec, "keys", keys) == 0, TCH_ERR_MEMORY,
                            "out of memory");
    json_decref(context);
    for (size_t i = 0; i < count; i++)
        find_keys(s, json_array_get(nesting_children(spec), i));
}

json_t *nesting_read(tch_scope *s, const char *text)
{
    json_t *versioned = parse(s, text);
    json_t *spec = json_incref(json_array_get(versioned, 1));
    json_decref(versioned);
    if (scope_require(s, spec != NULL, TCH_ERR_FORMAT,
                      "the model does not say what it takes and returns"))
        find_keys(s, spec);
    return spec;
}

static tch_value *key_value(tch_scope *s, const json_t *key)
{
    return json_is_string(key) ? tch_value_from_string(s, json_string_value(key))
                               : tch_value_from_int(s, json_integer_value(key));
}

static bool is_dict(const json_t *spec)
{
    return json_object_get(spec, "keys") != NULL;
}

bool nesting_flatten(tch_scope *s, const json_t *spec, tch_value *v, tch_value **leaves,
                     size_t *count)
{
    tch_value_kind kind = tch_value_kind_of(v);
    if (nesting_is_leaf(spec)) {
        leaves[(*count)++] = v;
        return scope_ok(s);
    }
    size_t wanted = json_array_size(nesting_children(spec));
    bool is_kind =
        is_dict(spec) ? kind == TCH_VALUE_DICT : kind == TCH_VALUE_LIST || kind == TCH_VALUE_TUPLE;
    if (!scope_ok(s) || !scope_require(s, is_kind && tch_value_count(s, v) == wanted, TCH_ERR_TYPE,
                                       "the model takes a %s of %zu items where it was given %s",
                                       is_dict(spec) ? "dict" : "list or tuple", wanted,
                                       value_type_name(s, &v->box.value)))
        return false;
    for (size_t i = 0; i < wanted; i++) {
        tch_value *item = is_dict(spec)
                              ? tch_value_dict_get(s, v, key_value(s, nesting_key(spec, i)))
                              : tch_value_item(s, v, (int64_t)i);
        if (!nesting_flatten(s, json_array_get(nesting_children(spec), i), item, leaves, count))
            return false;
    }
    return true;
}

tch_value *nesting_build(tch_scope *s, const json_t *spec, tch_tensor *const **next)
{
    if (nesting_is_leaf(spec)) {
        tch_tensor *t = *(*next)++;
        return t != tch_tensor_none() ? tch_value_from_tensor(s, t) : tch_value_none();
    }
    size_t count = json_array_size(nesting_children(spec));
    tch_value **items = scope_reserve(s, 2 * count, sizeof(void *));
    if (items == NULL)
        return NULL;
    tch_value **keys = items + count;
    for (size_t i = 0; i < count; i++) {
        items[i] = nesting_build(s, json_array_get(nesting_children(spec), i), next);
        keys[i] = is_dict(spec) ? key_value(s, nesting_key(spec, i)) : NULL;
    }
    tch_values all = {items, count};
    bool is_list = strcmp(json_string_value(json_object_get(spec, "type")), "builtins.list") == 0;
    return is_dict(spec) ? tch_value_dict(s, (tch_values){keys, count}, all)
           : is_list     ? tch_value_list(s, all)
                         : tch_value_tuple(s, all);
}
