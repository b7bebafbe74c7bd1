/* The type handle. Classes and functions are the same struct under a kind of their own. */
#ifndef TYPEPTR_TYPE_H
#define TYPEPTR_TYPE_H

#include "bridge/type.h"
#include "scope/scope.h"

struct tch_type {
    handle_header header;
    bridge_type impl;
};

extern const handle_class type_class;

/* The methods that the classes share whose handles start with a tch_type. */
void type_finalize(void *object);
bool type_equals(const void *a, const void *b);
uint64_t type_hash(const void *object);

/* Each takes over what it is given, even on failure. The list is NULL after failing. */
void *type_adopt_as(tch_scope *s, const handle_class *as, bridge_type *type);
void *type_adopt_all_as(tch_scope *s, const handle_class *as, bridge_types types);

/* Another handle for the same type, as a result. */
void *type_copy_as(tch_scope *s, const handle_class *as, const tch_type *type);

static inline const tch_type *type_adopt(tch_scope *s, bridge_type *type)
{
    return type_adopt_as(s, &type_class, type);
}

tch_types type_adopt_all(tch_scope *s, bridge_types types);

/* Checks a handle, and fails unless it is a type of that kind. `wanted` is such as "an enum". */
bool type_expect(tch_scope *s, const tch_type *type, tch_type_kind kind, const char *wanted);

#define type_check(s, type, name) scope_check_handle(s, type, HANDLE_TYPE, name)

#endif
