/* Listing all that lies inside a module. */
#include "nn/module/tree.h"

#include <torchc/state.h>

/* Sharing lets a few modules have more paths than memory could hold. */
#define MOST_ENTRIES ((size_t)1 << 22)

static size_t count_entries(const tch_module *m, size_t so_far)
{
    for (size_t i = 0; i < m->member_count && so_far <= MOST_ENTRIES; i++) {
        so_far++;
        if (m->members[i].kind == MEMBER_CHILD)
            so_far = count_entries(module_at(m, i), so_far);
    }
    return so_far;
}

static void list_members(tch_scope *local, tree_entry *owner, module_tree *tree)
{
    const tch_module *m = owner->handle;
    for (member_kind kind = MEMBER_PARAMETER; kind <= MEMBER_CHILD; kind++) {
        for (size_t i = 0; i < m->member_count && scope_ok(local); i++) {
            const module_member *member = &m->members[i];
            if (member->kind != kind || member->handle == tch_tensor_none())
                continue;
            const char *path = owner->owner == NULL
                                   ? member->name
                                   : scope_printf(local, "%s.%s", owner->path, member->name);
            tree_entry *entry = tree->end++;
            *entry =
                (tree_entry){kind, member->handle, path, owner->depth + 1, owner, .position = i};
            if (kind == MEMBER_CHILD)
                list_members(local, entry, tree);
        }
    }
}

/* Two handles may stand for one tensor. */
static const void *identity_of(const tree_entry *entry)
{
    return entry->kind == MEMBER_CHILD ? entry->handle : ((const tch_tensor *)entry->handle)->impl;
}

static void find_repeats(tch_scope *local, module_tree tree)
{
    size_t slot_count = 2 * (size_t)(tree.end - tree.begin);
    tree_entry **slots = scope_reserve(local, slot_count, sizeof(void *));
    if (slots == NULL)
        return;
    memset(slots, 0, slot_count * sizeof(void *));
    for (tree_entry *entry = tree.begin; entry != tree.end; entry++) {
        const void *identity = identity_of(entry);
        size_t i = hash_bytes(&identity, sizeof identity) % slot_count;
        while (slots[i] != NULL &&
               (identity_of(slots[i]) != identity || slots[i]->kind != entry->kind))
            i = (i + 1) % slot_count;
        if (slots[i] == NULL)
            slots[i] = entry;
        entry->first = slots[i];
    }
}

module_tree tree_of(tch_scope *local, const tch_module *m)
{
    static const module_tree empty;
    if (!scope_ok(local) || !scope_check_handle(local, m, HANDLE_MODULE, "m"))
        return empty;
    size_t count = count_entries(m, 1);
    tree_entry *root = scope_require(local, count <= MOST_ENTRIES, TCH_ERR_RANGE,
                                     "the module has more than %zu members", MOST_ENTRIES)
                           ? scope_reserve(local, count, sizeof *root)
                           : NULL;
    if (root == NULL)
        return empty;
    *root = (tree_entry){MEMBER_CHILD, (void *)m, .path = ""};
    module_tree tree = {root, root + 1};
    list_members(local, root, &tree);
    find_repeats(local, tree);
    return scope_ok(local) ? tree : empty;
}

/* Each of one kind once: its handle, or else its path. NULL after failing. */
static const void *list_distinct(tch_scope *s, const tch_module *m, member_kind kind, bool as_paths,
                                 size_t *count)
{
    SCOPE_LOCAL(local, s);
    module_tree tree = tree_of(local, m);
    const void **items = scope_ok(local)
                             ? scope_reserve(local, (size_t)(tree.end - tree.begin), sizeof *items)
                             : NULL;
    if (items == NULL)
        return NULL;
    for (tree_entry *entry = tree.begin; entry != tree.end; entry++) {
        if (entry_is_first(entry, kind))
            items[(*count)++] = as_paths ? scope_copy_text(s, entry->path) : entry->handle;
    }
    if (!scope_ok(s))
        return NULL;
    return as_paths ? scope_copy(s, items, *count, sizeof *items)
                    : scope_share_all(s, items, *count);
}

tch_tensors tch_module_parameters(tch_scope *s, const tch_module *m)
{
    size_t count = 0;
    const void *all = scope_enter(s) ? list_distinct(s, m, MEMBER_PARAMETER, false, &count) : NULL;
    return LIST_OR_FAILED(tch_tensors, all, count);
}

tch_modules tch_module_modules(tch_scope *s, const tch_module *m)
{
    size_t count = 0;
    const void *all = scope_enter(s) ? list_distinct(s, m, MEMBER_CHILD, false, &count) : NULL;
    return LIST_OR_FAILED(tch_modules, all, count);
}

tch_strings tch_module_paths(tch_scope *s, const tch_module *m)
{
    size_t count = 0;
    const void *all = scope_enter(s) ? list_distinct(s, m, MEMBER_CHILD, true, &count) : NULL;
    return LIST_OR_FAILED(tch_strings, all, count);
}

static tch_state *name_distinct(tch_scope *s, const tch_module *m, member_kind kind)
{
    SCOPE_LOCAL(local, s);
    module_tree tree = tree_of(local, m);
    tch_state *state = tch_state_new(local);
    for (tree_entry *entry = tree.begin; entry != tree.end; entry++) {
        if (entry_is_first(entry, kind))
            tch_state_set(local, state, entry->path, entry->handle);
    }
    return scope_ok(local) ? scope_share(s, state) : NULL;
}

tch_state *tch_module_named_parameters(tch_scope *s, const tch_module *m)
{
    return scope_enter(s) ? name_distinct(s, m, MEMBER_PARAMETER) : NULL;
}

tch_state *tch_module_named_buffers(tch_scope *s, const tch_module *m)
{
    return scope_enter(s) ? name_distinct(s, m, MEMBER_BUFFER) : NULL;
}
