/* All that a recording rests on, apart from the shapes of its inputs. */
#ifndef PLAN_GUARD_H
#define PLAN_GUARD_H

#include "bridge/watch.h"
#include "plan/graph.h"

typedef struct {
    bridge_watch *watch; /* tensors, and the attributes of models */
    struct module_snapshot *modules;
    size_t module_count;
    bool is_void; /* the recording is good for one run only */
} plan_guard;

/* Watches a module and all inside it. The graph holds the memory. */
void guard_add_module(plan_guard *guard, graph *g, const tch_module *m);

/* This takes no lock and allocates nothing. */
bool guard_holds(const plan_guard *guard);

void guard_free(plan_guard *guard);

#endif
