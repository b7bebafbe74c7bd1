#include "record/guard.h"

bool guard_holds(const plan_guard *guard)
{
    return !guard->is_void && module_watch_holds(&guard->modules) &&
           bridge_watch_holds(guard->watch);
}

void guard_free(plan_guard *guard)
{
    bridge_watch_free(guard->watch);
    module_watch_clear(&guard->modules);
}
