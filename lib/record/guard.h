/* All that a recording rests on, apart from the shapes of its inputs. */
#ifndef RECORD_GUARD_H
#define RECORD_GUARD_H

#include "bridge/watch.h"
#include "nn/module/watch.h"
#include "plan/graph.h"

typedef struct {
    bridge_watch *watch; /* tensors, and the attributes of models */
    module_watch modules;
    bool is_void; /* the recording is good for one run only */
} plan_guard;

/* This takes no lock and allocates nothing. */
bool guard_holds(const plan_guard *guard);

void guard_free(plan_guard *guard);

#endif
