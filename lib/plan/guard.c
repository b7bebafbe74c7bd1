#include "plan/guard.h"

#include "base/names.h"
#include "nn/module/module.h"

/* The graph keeps each of these handles alive, so that no address is reused. */
typedef struct module_snapshot {
    const tch_module *module;
    bool training;
    size_t member_count;
    const void **members;
} module_snapshot;

static bool is_module(const module_member *member)
{
    return handle_is(member->handle, HANDLE_MODULE);
}

void guard_add_module(plan_guard *guard, graph *g, const tch_module *m)
{
    for (size_t i = 0; i < guard->module_count; i++) {
        if (guard->modules[i].module == m)
            return;
    }
    module_snapshot snapshot = {graph_keep(g, m), m->training, m->member_count,
                                graph_allocate(g, m->member_count, sizeof(void *))};
    if (!scope_ok(g->scope) ||
        !scope_require(g->scope,
                       array_make_room(&guard->modules, guard->module_count, sizeof snapshot),
                       TCH_ERR_MEMORY, "out of memory"))
        return;
    guard->modules[guard->module_count++] = snapshot;
    for (size_t i = 0; i < m->member_count; i++) {
        snapshot.members[i] = graph_keep(g, m->members[i].handle);
        if (is_module(&m->members[i]))
            guard_add_module(guard, g, m->members[i].handle);
    }
}

static bool snapshot_holds(const module_snapshot *was)
{
    const tch_module *m = was->module;
    bool holds = m->training == was->training && m->member_count == was->member_count;
    for (size_t i = 0; holds && i < was->member_count; i++)
        holds = m->members[i].handle == was->members[i];
    return holds;
}

bool guard_holds(const plan_guard *guard)
{
    for (size_t i = 0; i < guard->module_count; i++) {
        if (!snapshot_holds(&guard->modules[i]))
            return false;
    }
    return !guard->is_void && bridge_watch_holds(guard->watch);
}

void guard_free(plan_guard *guard)
{
    bridge_watch_free(guard->watch);
    free(guard->modules);
}
