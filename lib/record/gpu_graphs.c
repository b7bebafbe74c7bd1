#include "record/gpu_graphs.h"

struct gpu_graph_entry {
    const bridge_tensor *key;
    bridge_graph *captured;
    gpu_graph_entry *next;
};

bridge_graph *gpu_graphs_find(gpu_graphs *list, const bridge_tensor *key)
{
    pthread_mutex_lock(&list->lock);
    const gpu_graph_entry *entry = list->first;
    while (entry != NULL && (entry->key != key || !bridge_graph_is_current(entry->captured)))
        entry = entry->next;
    bridge_graph *found = entry != NULL ? entry->captured : NULL;
    pthread_mutex_unlock(&list->lock);
    return found;
}

bridge_graph *gpu_graphs_add(tch_scope *s, gpu_graphs *list, const bridge_tensor *key,
                             bridge_graph *captured)
{
    gpu_graph_entry *entry = malloc(sizeof *entry);
    if (!scope_check_memory(s, entry)) {
        free(entry);
        bridge_graph_free(captured);
        return NULL;
    }
    pthread_mutex_lock(&list->lock);
    *entry = (gpu_graph_entry){key, captured, list->first};
    list->first = entry;
    pthread_mutex_unlock(&list->lock);
    return captured;
}

static void remove_entry(gpu_graph_entry **link)
{
    gpu_graph_entry *entry = *link;
    *link = entry->next;
    bridge_graph_free(entry->captured);
    free(entry);
}

void gpu_graphs_prune(gpu_graphs *list)
{
    pthread_mutex_lock(&list->lock);
    for (gpu_graph_entry **link = &list->first; *link != NULL;) {
        if (bridge_graph_is_current((*link)->captured))
            link = &(*link)->next;
        else
            remove_entry(link);
    }
    pthread_mutex_unlock(&list->lock);
}

void gpu_graphs_free(gpu_graphs *list)
{
    while (list->first != NULL)
        remove_entry(&list->first);
}
