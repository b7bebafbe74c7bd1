/* c10::IValue: making one from C data, and looking into one. */
#ifndef BRIDGE_VALUE_H
#define BRIDGE_VALUE_H

#include <torchc/value.h>

#include "bridge/context.h"

TCH_BEGIN_DECLS

bool bridge_value_make(bridge_context *context, const bridge_arg *arg, bridge_value *value);
void bridge_value_copy(const bridge_value *from, bridge_value *to);
void bridge_value_clear(bridge_value *value);

tch_value_kind bridge_value_kind(const bridge_value *value);

/* None, a number, a string, a device or a tensor as borrowed C data; else BRIDGE_ARG_VALUE. */
bridge_arg bridge_value_view(const bridge_value *value);

/* Moves the tensor out and leaves None. NULL for None and for an undefined tensor. */
bridge_tensor *bridge_value_take_tensor(bridge_value *value);

/* A list takes the narrowest type that holds all of its items. */
bool bridge_value_list(bridge_context *context, const bridge_value *const *items, size_t count,
                       bridge_value *list);
bool bridge_value_tuple(bridge_context *context, const bridge_value *const *items, size_t count,
                        bridge_value *tuple);

/* The length of a list or a tuple. */
size_t bridge_value_count(const bridge_value *sequence);
void bridge_value_item(const bridge_value *sequence, size_t index, bridge_value *item);

/* The value's type as an annotation, such as "List[int]". */
const char *bridge_value_type_name(bridge_context *context, const bridge_value *value);

/* Tensors are equal only to themselves. */
bool bridge_value_equals(const bridge_value *a, const bridge_value *b);
uint64_t bridge_value_hash(const bridge_value *value);
bool bridge_value_deep_copy(bridge_context *context, const bridge_value *value, bridge_value *copy);

bool bridge_dict_new(bridge_context *context, const bridge_value *const *keys,
                     const bridge_value *const *items, size_t count, bridge_value *dict);
size_t bridge_dict_count(const bridge_value *dict);

/* Each has room for all entries, or is NULL. */
void bridge_dict_entries(const bridge_value *dict, bridge_value *keys, bridge_value *items);

/* False, and no failure, if the key is not there. */
bool bridge_dict_find(bridge_context *context, const bridge_value *dict, const bridge_value *key,
                      bridge_value *item);

/* The key and the item are of the dict's types. */
bool bridge_dict_put(bridge_context *context, const bridge_value *dict, const bridge_value *key,
                     const bridge_value *item);

const char *bridge_enum_name(bridge_context *context, const bridge_value *member);
void bridge_enum_value(const bridge_value *member, bridge_value *value);

/* Calls the destructor exactly once, even on failure. */
bool bridge_capsule_new(bridge_context *context, void *pointer, tch_destructor destructor,
                        bridge_value *capsule);

/* False if the value is not a capsule from bridge_capsule_new. */
bool bridge_capsule_open(const bridge_value *capsule, void **pointer);

TCH_END_DECLS

#endif
