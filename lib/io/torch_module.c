/* A whole pickled nn.Module, as its state_dict. */
#include <stdio.h>

#include "io/torch_file.h"
#include "scope/text.h"

static bool contains(torch_reader *r, const pickle_node *set, const pickle_node *key)
{
    set = node_is(set, NODE_OBJECT) ? node_argument(set, 0) : set;
    for (size_t i = 0; node_is(key, NODE_STRING) && node_item(set, i) != NULL; i++) {
        const pickle_node *item = set->items[i];
        bool may_match = item->kind == NODE_STRING && item->count == key->count;
        if (!torch_spend(r, 1 + (may_match ? key->count / WORK_PER_ENTRY : 0)) ||
            (may_match && memcmp(item->text, key->text, key->count) == 0))
            return true;
    }
    return false;
}

/* Whether every nn.Module has an attribute of this name. */
static bool is_base_attribute(const pickle_node *key)
{
    static const char names[] =
        "training _parameters _buffers _modules _non_persistent_buffers_set _compiled_call_impl "
        "_backend _is_full_backward_hook _backward_hooks _backward_pre_hooks _forward_hooks "
        "_forward_hooks_with_kwargs _forward_hooks_always_called _forward_pre_hooks "
        "_forward_pre_hooks_with_kwargs _state_dict_hooks _state_dict_pre_hooks "
        "_load_state_dict_pre_hooks _load_state_dict_post_hooks";
    return is_among_words(names, key->text, key->count);
}

/* A state_dict also has what get_extra_state returns, which only the class's code knows. It can
 * come from any attribute of a class that is not torch.nn's own, so those are listed. */
static void note_extra_state(torch_reader *r, const char *class, const pickle_node *attributes)
{
    if (text_after(class, "torch.nn.") != NULL)
        return;
    SCOPE_LOCAL(temporary, r->file->scope);
    text_builder list;
    if (text_begin(temporary, &list) == NULL)
        return;
    const char *separator = "";
    for (size_t i = 0; i < attributes->count; i += 2) {
        const pickle_node *key = attributes->items[i];
        if (node_is(key, NODE_STRING) && !is_base_attribute(key) && torch_spend(r, key->count)) {
            fprintf(list.stream, "%s%.*s", separator, (int)key->count, key->text);
            separator = ", ";
        }
    }
    const char *names = text_end(temporary, &list);
    const char *name =
        scope_printf(temporary, "%s%s_extra_state", r->name, r->length > 0 ? "." : "");
    if (names != NULL && name != NULL && *names != '\0' &&
        torch_spend(r, strlen(class) + r->length))
        archive_skip(
            r->file, name,
            scope_printf(temporary, "any that %s makes of its attributes %s", class, names));
}

bool torch_walk_module(torch_reader *r, const pickle_node *object)
{
    static const char *const groups[] = {"_parameters", "_buffers", "_modules"};
    pickle_node *attributes = node_dict(node_part(object, PART_STATE));
    if (attributes == NULL || !torch_spend(r, attributes->count) ||
        node_lookup(attributes, groups[0]) == NULL || node_lookup(attributes, groups[2]) == NULL)
        return false;
    const pickle_node *unsaved = node_lookup(attributes, "_non_persistent_buffers_set");
    for (size_t g = 0; g < COUNT_OF(groups); g++) {
        pickle_node *group = node_lookup(attributes, groups[g]);
        pickle_node *key = NULL;
        pickle_node *value = NULL;
        for (size_t i = 0; node_entry(group, i, &key, &value) && torch_spend(r, 1); i++) {
            if (value->kind != NODE_NONE && !contains(r, unsaved, key))
                torch_walk_entry(r, key, value);
        }
    }
    note_extra_state(r, node_name(object), attributes);
    return true;
}
