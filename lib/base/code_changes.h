/* Counts the changes to what networks compute that show in no module: to gradient hooks, and to the
 * modes and attributes of models. A replayed training step is void after any. */
#ifndef BASE_CODE_CHANGES_H
#define BASE_CODE_CHANGES_H

#include <stdint.h>

extern _Atomic uint64_t code_change_count;

#endif
