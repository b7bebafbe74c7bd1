#include "io/pickle.h"

bool node_spells(const pickle_node *node, const char *text)
{
    return (node_is(node, NODE_STRING) || node_is(node, NODE_GLOBAL)) &&
           node->count == strlen(text) && memcmp(node->text, text, node->count) == 0;
}

const char *node_name(const pickle_node *node)
{
    if (node_is(node, NODE_OBJECT))
        node = node->items[PART_CALLABLE];
    /* The old torch.save names a module's class by the id ("module", class, file, source). */
    if (node_is(node, NODE_PERSISTENT))
        node = node_spells(node_item(node->items[0], 0), "module") ? node_item(node->items[0], 1)
                                                                   : NULL;
    return node_is(node, NODE_GLOBAL) ? node->text : "";
}

pickle_node *node_dict(pickle_node *node)
{
    return node_is(node, NODE_DICT) ? node : node_part(node, PART_DICT);
}

pickle_node *node_lookup(pickle_node *dict, const char *key)
{
    dict = node_dict(dict);
    for (size_t i = 0; dict != NULL && i < dict->count; i += 2) {
        if (node_spells(dict->items[i], key))
            return dict->items[i + 1];
    }
    return NULL;
}

bool node_ints(const pickle_node *node, int64_t *out, size_t room, size_t *count)
{
    if (strcmp(node_name(node), "torch.Size") == 0)
        node = node_argument(node, 0);
    if (!node_is_sequence(node) || node->count > room)
        return false;
    for (*count = 0; *count < node->count; ++*count) {
        if (!node_is(node->items[*count], NODE_INT))
            return false;
        out[*count] = node->items[*count]->integer;
    }
    return true;
}

/* Python 2 gave an OrderedDict its entries as one argument, a list of pairs. */
bool node_entry(pickle_node *mapping, size_t i, pickle_node **key, pickle_node **value)
{
    const pickle_node *dict = node_dict(mapping);
    if (dict != NULL && 2 * i < dict->count) {
        *key = dict->items[2 * i];
        *value = dict->items[2 * i + 1];
        return true;
    }
    const pickle_node *pair = dict == NULL ? node_item(node_argument(mapping, 0), i) : NULL;
    *key = node_item(pair, 0);
    *value = node_item(pair, 1);
    return *value != NULL;
}
