/* c10::TypePtr. Classes and functions are held as their types. */
#ifndef BRIDGE_TYPE_H
#define BRIDGE_TYPE_H

#include <torchc/typeptr.h>

#include "bridge/context.h"

TCH_BEGIN_DECLS

/* A TorchScript type. It keeps alive the compilation units of all that it mentions. All zeros is no
 * type. */
typedef struct {
    tch_type_kind kind;
    void *composite; /* NULL for a singleton */
} bridge_type;

/* The array lies in the context, and the caller owns each item. */
typedef struct {
    bridge_type *data;
    size_t count;
} bridge_types;

/* What a composite type is made from. */
typedef struct {
    tch_type_kind kind;
    const bridge_type *const *parts; /* items, members or methods */
    size_t count;
    const char *name;                  /* of a named tuple, an enum or an interface */
    const char *const *part_names;     /* of fields or members */
    const bridge_value *const *values; /* of an enum's members, which has no parts */
    bool is_module;
} bridge_type_recipe;

bool bridge_has_singleton(tch_type_kind kind);

bool bridge_type_make(bridge_context *context, const bridge_type_recipe *recipe, bridge_type *type);
bool bridge_type_of(bridge_context *context, const bridge_value *value, bridge_type *type);
bool bridge_type_copy(bridge_context *context, const bridge_type *type, bridge_type *copy);
void bridge_type_clear(bridge_type *type);

const char *bridge_type_text(bridge_context *context, const bridge_type *type, bool as_schema);
bool bridge_type_contained(bridge_context *context, const bridge_type *type, bridge_types *parts);
bool bridge_type_names(bridge_context *context, const bridge_type *type, tch_strings *names);

bool bridge_type_equals(const bridge_type *a, const bridge_type *b);
bool bridge_type_is_subtype(const bridge_type *a, const bridge_type *b);
bool bridge_type_unify(bridge_context *context, const bridge_type *a, const bridge_type *b,
                       bridge_type *type);

bool bridge_value_convert(bridge_context *context, const bridge_value *value,
                          const bridge_type *type, bridge_value *converted);
bool bridge_enum_member(bridge_context *context, const bridge_type *type, const char *name,
                        bridge_value *member);

TCH_END_DECLS

#endif
