/* What scripts build on: tensors, callbacks, files, and a handle of each kind. */
#ifndef SWEEP_FIXTURES_H
#define SWEEP_FIXTURES_H

#include <torchc/element.h>
#include <torchc/list.h>

/* Elements are repeated. Without any, reals lie between 0 and 1, and integers are 0 or 1. */
tch_tensor *fixture_tensor(tch_scope *s, const char *dtype, tch_ints shape, tch_scalars elements);

/* By the name of its type. One of an unknown type does nothing. */
typedef void (*any_callback)(void);
any_callback fixture_callback(const char *type);

extern tch_element_member fixture_member;

/* How many destructors and deallocators have been handed out and not called. */
extern _Atomic int fixture_debts;

/* NULL if there is none of that name. Each kind of handle has one, under the name of its type. */
const char *fixture_script(const char *name);

/* In the script's memory. NULL if there is no such file. */
void *fixture_file(const char *path, size_t *bytes);

#endif
