/* A module and all inside it, as one flat list in the order of Python's state dict. */
#ifndef NN_MODULE_TREE_H
#define NN_MODULE_TREE_H

#include "nn/module/module.h"

typedef struct tree_entry {
    member_kind kind; /* the root counts as a child */
    void *handle;     /* never a tensor that is turned off */
    const char *path;
    int depth;
    struct tree_entry *owner; /* NULL for the root */
    size_t position;          /* among the owner's members */
    struct tree_entry *first; /* the earliest entry for the same module or tensor */
    void *made;               /* NULL, for the caller's use */
} tree_entry;

typedef struct {
    tree_entry *begin, *end;
} module_tree;

/* Checks the handle. The list lies in the scope, and is empty after failing. */
module_tree tree_of(tch_scope *local, const tch_module *m);

static inline bool entry_is_first(const tree_entry *entry, member_kind kind)
{
    return entry->kind == kind && entry->first == entry;
}

static inline module_member *entry_member(const tree_entry *entry)
{
    return &((tch_module *)entry->owner->handle)->members[entry->position];
}

#endif
