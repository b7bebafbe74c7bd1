/* Noticing that a module has changed its mode or its members. That voids a plan's recording and a
 * trainer's captured step. */
#ifndef NN_MODULE_WATCH_H
#define NN_MODULE_WATCH_H

#include "scope/scope.h"

/* All zeros watches nothing. It keeps each module and member alive, so no address is reused. */
typedef struct {
    struct watched_module *modules;
    size_t count;
} module_watch;

/* Adds a module and all inside it. False after failing. */
bool module_watch_add(tch_scope *s, module_watch *watch, const tch_module *m);

/* Whether all are as they were. This takes no lock and allocates nothing. */
bool module_watch_holds(const module_watch *watch);

void module_watch_clear(module_watch *watch);

#endif
