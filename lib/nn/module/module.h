/* The module handle, for the layers that make one. All of these do nothing in a failed scope. */
#ifndef NN_MODULE_MODULE_H
#define NN_MODULE_MODULE_H

#include <torchc/module.h>

#include "tensor/tensor.h"

/* A layer has one of the three kinds of forward pass, and a container none. Each runs in a local
 * scope, on checked inputs; an optional one that is absent is tch_tensor_none(). */
typedef struct {
    const char *name; /* NULL if the settings start with it */
    tch_tensor *(*forward)(tch_scope *local, const tch_module *m, tch_tensor *input);
    tch_tensor *(*combine)(tch_scope *local, const tch_module *m, tch_tensor *const *inputs);
    /* Returns the count of outputs. */
    size_t (*forward_many)(tch_scope *local, const tch_module *m, tch_tensor *const *inputs,
                           tch_tensor **outputs);
    size_t required_inputs, optional_inputs; /* `forward` implies one */
    bool finds_members_by_name;              /* not by position, so they may be removed */
} layer_class;

/* The first three are in the order of a state dict. */
typedef enum {
    MEMBER_PARAMETER,
    MEMBER_BUFFER,
    MEMBER_CHILD,
    MEMBER_PRIVATE, /* any handle that the forward pass needs */
    MEMBER_PRE_HOOK,
    MEMBER_HOOK
} member_kind;

typedef struct {
    member_kind kind;
    bool is_transient;    /* a buffer that is not saved */
    bool is_parametrized; /* a parameter that is computed; its handle is tch_tensor_none() */
    char *name;           /* NULL from MEMBER_PRIVATE on */
    uint64_t key;         /* the name's hash, or a hook's number */
    void *handle;         /* a tensor that is turned off is tch_tensor_none() */
} module_member;

struct tch_module {
    handle_header header;
    layer_class layer;
    bool training;
    bool is_checkpointed;
    /* How deep it has ever been put. A child's is above its parent's, which rules out cycles and
     * bounds every recursion. Threads may put one module into networks of their own. */
    _Atomic int level;
    module_member *members;
    size_t member_count, member_capacity;
    size_t hook_count;
    int64_t last_hook;
    size_t settings_size;
    _Alignas(max_align_t) char settings[];
};

/* The settings that a module was made with. */
#define SETTINGS_OF(type, m) ((const type *)(const void *)(m)->settings)

#define enter_with_module(s, m) (scope_enter(s) && scope_check_handle(s, m, HANDLE_MODULE, "m"))

/* ---- Making ---- */

/* A module that `s` owns, with a copy of the settings. */
tch_module *module_new(tch_scope *s, layer_class layer, const void *settings, size_t size);

/* Appends a member with a name that is new, or NULL. Returns it, or NULL after failing. */
module_member *module_add(tch_scope *s, tch_module *m, member_kind kind, const char *name,
                          const void *handle);

/* Swaps the handle of a member for another of its kind. */
bool module_replace(tch_scope *s, tch_module *m, module_member *member, const void *handle);

/* A module with the same settings and the very same members, which `local` owns. */
tch_module *module_copy(tch_scope *local, const tch_module *m);

void module_remove(tch_module *m, module_member *member);

/* What a constructor returns once it has built `m` in `local`. */
static inline tch_module *module_finish(tch_scope *s, const tch_scope *local, tch_module *m)
{
    return scope_ok(local) ? scope_share(s, m) : NULL;
}

/* Refuses an empty name, and one that would not print as it is. */
bool module_check_name(tch_scope *s, const char *name);

/* Checks a user's name and handle, and adds or replaces that member. */
module_member *module_register(tch_scope *s, tch_module *m, member_kind kind, const char *name,
                               void *handle);

/* ---- Reading ---- */

static inline const char *module_name(const tch_module *m)
{
    return m->layer.name != NULL ? m->layer.name : m->settings;
}

/* A built-in layer knows the positions of its members. */
static inline void *module_at(const tch_module *m, size_t position)
{
    return m->members[position].handle;
}

/* NULL if there is none. */
module_member *module_find(const tch_module *m, const char *name, size_t length);

/* The handle at the end of a path, or NULL after failing. `s` owns a parameter that is computed. */
void *module_follow(tch_scope *s, const tch_module *m, member_kind kind, const char *path);

/* Whether a member is the built-in layer of that name with nothing added, such as a hook or an
 * adapter, so that a parent may fuse it. */
bool module_is_plain(const tch_module *m, size_t position, const char *name);

/* ---- Running, with hooks. Inputs are checked, and `s` owns the outputs. ---- */

/* Returns the count of outputs, or 0 after failing. */
size_t module_run(tch_scope *s, const tch_module *m, tch_tensors inputs,
                  tch_tensor *outputs[TCH_MAX_MODULE_TENSORS]);

/* The first output. */
tch_tensor *module_combine(tch_scope *s, const tch_module *m, tch_tensors inputs);

static inline tch_tensor *module_apply(tch_scope *s, const tch_module *m, tch_tensor *input)
{
    return module_combine(s, m, (tch_tensors){&input, 1});
}

/* Runs the hooks of one kind, which may replace items of `tensors` with ones that `local` owns. */
void module_run_hooks(tch_scope *local, const tch_module *m, member_kind kind, tch_tensors inputs,
                      tch_tensor **tensors, size_t count);

/* Closes the scope that was lent to one of `m`'s callbacks, and checks the tensors that it left in
 * `results`. `local` then owns them. */
void module_end_callback(tch_scope *local, tch_scope *temporary, bool returned, const tch_module *m,
                         tch_tensor **results, size_t count);

#endif
