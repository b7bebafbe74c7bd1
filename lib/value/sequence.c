/* Lists and tuples. */
#include <torchc/typeptr.h>

#include "bridge/sequence.h"
#include "tensor/tensor.h"
#include "value/value.h"

tch_values value_adopt_all(tch_scope *s, bridge_value *values, size_t count)
{
    tch_value **items = scope_reserve(s, count, sizeof(void *));
    for (size_t i = 0; i < count; i++) {
        if (items != NULL)
            items[i] = value_wrap(s, &values[i]);
        else
            bridge_value_clear(&values[i]);
    }
    return items != NULL && scope_adopt_all(s, items, count) ? (tch_values){items, count}
                                                             : FAILED_LIST(tch_values);
}

tch_value *tch_value_from_ints(tch_scope *s, tch_ints items)
{
    if (!scope_enter(s) || !scope_check_list(s, items, "items"))
        return NULL;
    return value_from_arg(s, (bridge_arg){BRIDGE_ARG_INTS, .list = {items.data, items.count}});
}

tch_value *tch_value_from_floats(tch_scope *s, tch_floats items)
{
    if (!scope_enter(s) || !scope_check_list(s, items, "items"))
        return NULL;
    return value_from_arg(s, (bridge_arg){BRIDGE_ARG_FLOATS, .list = {items.data, items.count}});
}

tch_value *tch_value_from_tensors(tch_scope *s, tch_tensors items)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    bridge_tensor **impls = tensor_unwrap_all(local, items, true, "items", NULL);
    if (impls == NULL)
        return NULL;
    bridge_arg arg = {BRIDGE_ARG_TENSORS, .list = {impls, items.count}};
    for (size_t i = 0; i < items.count; i++) {
        if (impls[i] == NULL)
            arg.kind = BRIDGE_ARG_MAYBE_TENSORS;
    }
    return value_from_arg(s, arg);
}

int value_depth_around(tch_scope *s, tch_values items)
{
    int depth = 1;
    for (size_t i = 0; i < items.count; i++)
        depth = (int)max_int(depth, items.data[i]->depth + 1);
    return scope_require(s, depth <= TCH_MAX_NESTING, TCH_ERR_RANGE,
                         "values may be nested only %d deep", TCH_MAX_NESTING)
               ? depth
               : 0;
}

tch_value *value_adopt_container(tch_scope *s, bridge_value *container, int depth)
{
    tch_value *v = value_adopt(s, container);
    if (v != NULL)
        v->depth = depth;
    return v;
}

typedef bool sequence_maker(bridge_context *, const bridge_value *const *, size_t, bridge_value *);

static tch_value *make_sequence(tch_scope *s, tch_values items, sequence_maker *make)
{
    SCOPE_LOCAL(local, s);
    const bridge_value **contents = boxed_unwrap_all(local, items, "items");
    bridge_value sequence;
    int depth = contents != NULL ? value_depth_around(s, items) : 0;
    return depth > 0 && make(&s->context, contents, items.count, &sequence)
               ? value_adopt_container(s, &sequence, depth)
               : NULL;
}

tch_value *tch_value_list(tch_scope *s, tch_values items)
{
    return scope_enter(s) ? make_sequence(s, items, bridge_value_list) : NULL;
}

tch_value *tch_value_tuple(tch_scope *s, tch_values items)
{
    return scope_enter(s) ? make_sequence(s, items, bridge_value_tuple) : NULL;
}

static bool count_items(tch_scope *s, const tch_value *v, size_t *count)
{
    tch_value_kind kind = bridge_value_kind(&v->box.value);
    if (!value_expect(s, v, kind == TCH_VALUE_LIST || kind == TCH_VALUE_TUPLE, "a list or a tuple"))
        return false;
    *count = bridge_value_count(&v->box.value);
    return true;
}

size_t tch_value_count(tch_scope *s, const tch_value *v)
{
    size_t count = 0;
    if (!value_enter(s, v))
        return 0;
    if (bridge_value_kind(&v->box.value) == TCH_VALUE_DICT)
        return bridge_dict_count(&v->box.value);
    return count_items(s, v, &count) ? count : 0;
}

tch_value *tch_value_item(tch_scope *s, const tch_value *v, int64_t index)
{
    size_t count = 0;
    if (!value_enter(s, v) || !count_items(s, v, &count) ||
        !scope_require(s, index >= -(int64_t)count && index < (int64_t)count, TCH_ERR_RANGE,
                       "there is no item %" PRId64 " among %zu", index, count))
        return NULL;
    bridge_value item;
    bridge_value_item(&v->box.value, (size_t)index + (index < 0 ? count : 0), &item);
    return value_adopt(s, &item);
}

static bool refuse_item(tch_scope *s, const tch_value *v, size_t index, const char *wanted)
{
    bridge_value item;
    bridge_value_item(&v->box.value, index, &item);
    scope_fail(s, TCH_ERR_TYPE, "item %zu is %s, not %s", index, value_type_name(s, &item), wanted);
    bridge_value_clear(&item);
    return false;
}

/* Room in the scope for each item. NULL after failing. */
static void *reserve_items(tch_scope *s, const tch_value *v, size_t size, size_t *count)
{
    return count_items(s, v, count) ? scope_reserve(s, *count, size) : NULL;
}

/* Stores an item as C data, taking it over or not. False if it is of another kind. */
typedef bool item_reader(tch_scope *s, bridge_value *item, void *out);

/* An array in the scope. Items after one that cannot be read are zero. */
static void *read_items(tch_scope *s, const tch_value *v, item_reader *read, size_t size,
                        const char *wanted, size_t *count)
{
    char *items = reserve_items(s, v, size, count);
    if (items == NULL)
        return NULL;
    memset(items, 0, *count * size);
    for (size_t i = 0; i < *count && scope_ok(s); i++) {
        bridge_value item;
        bridge_value_item(&v->box.value, i, &item);
        if (!read(s, &item, items + i * size))
            refuse_item(s, v, i, wanted);
        bridge_value_clear(&item);
    }
    return items;
}

static bool read_tensor(tch_scope *s, bridge_value *item, void *out)
{
    tch_value_kind kind = bridge_value_kind(item);
    if (kind != TCH_VALUE_TENSOR && kind != TCH_VALUE_NONE)
        return false;
    *(tch_tensor **)out = tensor_wrap(s, bridge_value_take_tensor(item));
    return true;
}

static bool read_value(tch_scope *s, bridge_value *item, void *out)
{
    *(tch_value **)out = value_wrap(s, item);
    return true;
}

tch_ints tch_value_to_ints(tch_scope *s, const tch_value *v)
{
    size_t count = 0;
    int64_t *items = value_enter(s, v) ? reserve_items(s, v, sizeof *items, &count) : NULL;
    if (items == NULL)
        return FAILED_LIST(tch_ints);
    size_t read = bridge_sequence_read_ints(&v->box.value, items);
    return read == count || refuse_item(s, v, read, "int") ? (tch_ints){items, count}
                                                           : FAILED_LIST(tch_ints);
}

tch_floats tch_value_to_floats(tch_scope *s, const tch_value *v)
{
    size_t count = 0;
    double *items = value_enter(s, v) ? reserve_items(s, v, sizeof *items, &count) : NULL;
    if (items == NULL)
        return FAILED_LIST(tch_floats);
    size_t read = bridge_sequence_read_floats(&v->box.value, items);
    return read == count || refuse_item(s, v, read, "float") ? (tch_floats){items, count}
                                                             : FAILED_LIST(tch_floats);
}

tch_tensors tch_value_to_tensors(tch_scope *s, const tch_value *v)
{
    size_t count = 0;
    void *items =
        value_enter(s, v) ? read_items(s, v, read_tensor, sizeof(void *), "Tensor", &count) : NULL;
    return items != NULL && scope_adopt_all(s, items, count) ? (tch_tensors){items, count}
                                                             : FAILED_LIST(tch_tensors);
}

tch_values tch_value_items(tch_scope *s, const tch_value *v)
{
    size_t count = 0;
    void *items =
        value_enter(s, v) ? read_items(s, v, read_value, sizeof(void *), "a value", &count) : NULL;
    return items != NULL && scope_adopt_all(s, items, count) ? (tch_values){items, count}
                                                             : FAILED_LIST(tch_values);
}
