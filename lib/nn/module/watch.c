#include "nn/module/watch.h"

#include "base/names.h"
#include "nn/module/module.h"

/* A module's settings never change, and so are not among these. */
typedef struct watched_module {
    const tch_module *module;
    bool training;
    size_t member_count;
    const void **members;
} watched_module;

bool module_watch_add(tch_scope *s, module_watch *watch, const tch_module *m)
{
    for (size_t i = 0; i < watch->count; i++) {
        if (watch->modules[i].module == m)
            return true;
    }
    const void **members = NULL;
    if (scope_ok(s) && array_make_room(&watch->modules, watch->count, sizeof *watch->modules))
        members = calloc(m->member_count + 1, sizeof *members);
    if (!scope_check_memory(s, members))
        return false;
    watch->modules[watch->count++] =
        (watched_module){handle_retain(m), m->training, m->member_count, members};
    for (size_t i = 0; i < m->member_count; i++) {
        members[i] = handle_retain(m->members[i].handle);
        if (handle_is(members[i], HANDLE_MODULE))
            module_watch_add(s, watch, members[i]);
    }
    return scope_ok(s);
}

/* Two handles may stand for one tensor, as after a move to the device that it was on. */
static bool is_same_member(const void *now, const void *was)
{
    return now == was || (handle_is(now, HANDLE_TENSOR) && handle_is(was, HANDLE_TENSOR) &&
                          ((const tch_tensor *)now)->impl == ((const tch_tensor *)was)->impl);
}

static bool is_unchanged(const watched_module *was)
{
    const tch_module *m = was->module;
    bool is_same = m->training == was->training && m->member_count == was->member_count;
    for (size_t i = 0; is_same && i < was->member_count; i++)
        is_same = is_same_member(m->members[i].handle, was->members[i]);
    return is_same;
}

bool module_watch_holds(const module_watch *watch)
{
    for (size_t i = 0; i < watch->count; i++) {
        if (!is_unchanged(&watch->modules[i]))
            return false;
    }
    return true;
}

void module_watch_clear(module_watch *watch)
{
    for (size_t i = 0; i < watch->count; i++) {
        const watched_module *was = &watch->modules[i];
        for (size_t k = 0; k < was->member_count; k++)
            handle_release(was->members[k]);
        free(was->members);
        handle_release(was->module);
    }
    free(watch->modules);
    *watch = (module_watch){0};
}
