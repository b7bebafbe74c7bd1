#include "plan/store.h"

#include "base/names.h"
#include "file/mapping.h"
#include "memory/heap.h"

enum {
    SAMPLED_BYTES = 128,   /* of an entry's content, for its hash */
    SMALLEST_SHARED = 1024 /* constant, below which an entry costs more than it saves */
};

/* A recipe with the place of its weight, and with no padding, so that it can be compared whole. */
typedef struct {
    int64_t generation, address, dtype, shape[VIEW_MAX_RANK], strides[VIEW_MAX_RANK];
    int64_t maker, words[RECIPE_WORDS];
} entry_key;

typedef struct store_entry {
    struct store_entry *next;
    uint64_t hash;
    size_t users;
    const graph *last_user;
    tch_tensor *tensor;
    const void *data;
    size_t bytes;
    bool is_packed_weight;
    tch_tensor *weight; /* keeps the key's address from being reused; NULL if there is no key */
    entry_key key;
} store_entry;

static const char *first_element(const view *v)
{
    return v->buffer->data + v->offset * (int64_t)tch_dtype_size(v->dtype);
}

void store_discard_original(const view *constant)
{
    const weight_quantization *q = constant->buffer->quantization;
    if (q != NULL && q->is_paired)
        mapping_discard_unchanged(constant->buffer->data, constant->buffer->bytes);
    else if (view_is_dense(constant))
        mapping_discard_unchanged(first_element(constant), view_bytes(constant));
}

static entry_key key_of(const weight_store *store, const store_recipe *recipe)
{
    const view *w = &recipe->weight;
    entry_key key = {store->generation, (intptr_t)first_element(w), w->dtype,
                     .maker = (intptr_t)recipe->make};
    for (int d = 0; d < w->rank; d++) {
        key.shape[d] = w->shape[d];
        key.strides[d] = w->shape[d] > 1 ? w->strides[d] : 0;
    }
    memcpy(key.words, recipe->words, sizeof key.words);
    return key;
}

static uint64_t hash_of(const store_entry *entry)
{
    uint64_t hash = entry->bytes;
    if (entry->weight != NULL)
        return hash + (uint64_t)entry->key.address * GOLDEN_RATIO;
    for (size_t i = 0; i < entry->bytes; i += entry->bytes / SAMPLED_BYTES | 1)
        hash = hash * GOLDEN_RATIO + ((const unsigned char *)entry->data)[i];
    return hash;
}

static bool is_same(const store_entry *a, const store_entry *b)
{
    if (a->hash != b->hash || a->bytes != b->bytes || a->is_packed_weight != b->is_packed_weight ||
        (a->weight == NULL) != (b->weight == NULL))
        return false;
    return a->weight != NULL ? memcmp(&a->key, &b->key, sizeof a->key) == 0
                             : a->data == b->data || memcmp(a->data, b->data, a->bytes) == 0;
}

static store_entry *find(const weight_store *store, store_entry *wanted)
{
    wanted->hash = hash_of(wanted);
    store_entry *known = store->buckets[wanted->hash % STORE_BUCKETS];
    while (known != NULL && !is_same(known, wanted))
        known = known->next;
    return known;
}

static bool make_room_for_use(graph *g)
{
    return scope_ok(g->scope) &&
           scope_require(g->scope, array_make_room(&g->stored, g->stored_count, sizeof(void *)),
                         TCH_ERR_MEMORY, "out of memory");
}

/* Needs room to have been made. It cannot fail, or a new entry would be left with no user. */
static const store_entry *use(graph *g, store_entry *entry)
{
    if (entry->last_user == g)
        return entry;
    entry->users++;
    entry->last_user = g;
    return g->stored[g->stored_count++] = entry;
}

/* Uses the entry that is the same as `wanted`, or else a copy of that. */
static const store_entry *use_or_add(graph *g, store_entry wanted)
{
    weight_store *store = g->store;
    if (!make_room_for_use(g))
        return NULL;
    store_entry *entry = find(store, &wanted);
    if (entry == NULL) {
        entry = malloc(sizeof *entry);
        if (!scope_check_memory(g->scope, entry))
            return NULL;
        store_entry **bucket = &store->buckets[wanted.hash % STORE_BUCKETS];
        wanted.next = *bucket;
        *(*bucket = entry) = wanted;
        handle_retain(entry->tensor);
        handle_retain(entry->weight);
        store->packed_bytes += entry->is_packed_weight ? entry->bytes : 0;
        store->unkeyed_bytes += entry->weight == NULL ? entry->bytes : 0;
    }
    return use(g, entry);
}

/* Gives an entry new memory for its bytes. NULL after failing. */
static void *allocate(graph *g, store_entry *entry)
{
    void *data = NULL;
    if (scope_ok(g->scope))
        entry->tensor =
            tensor_allocate(g->scope, TCH_INTS((int64_t)entry->bytes), TCH_UINT8, &data);
    entry->data = data;
    return entry->tensor != NULL ? data : NULL;
}

static const void *data_of(const store_entry *entry)
{
    return entry != NULL ? entry->data : NULL;
}

const void *store_make(graph *g, const graph_node *n, const store_recipe *recipe)
{
    store_entry wanted = {.bytes = recipe->bytes, .is_packed_weight = recipe->is_packed_weight};
    if (scope_ok(g->scope) && recipe->weight.buffer->is_foreign) {
        wanted.weight = recipe->weight.buffer->tensor;
        wanted.key = key_of(g->store, recipe);
        store_entry *known = find(g->store, &wanted);
        if (known != NULL)
            return make_room_for_use(g) ? use(g, known)->data : NULL;
    }
    void *out = allocate(g, &wanted);
    if (out != NULL) {
        recipe->make(g, n, out);
        store_discard_original(&recipe->weight);
    }
    return data_of(use_or_add(g, wanted));
}

const float *store_floats(graph *g, const float *floats, int64_t count)
{
    if (floats == NULL)
        return NULL;
    store_entry wanted = {.data = floats, .bytes = (size_t)count * sizeof *floats};
    store_entry *known = find(g->store, &wanted);
    if (known != NULL)
        return make_room_for_use(g) ? use(g, known)->data : NULL;
    void *copy = allocate(g, &wanted);
    if (copy != NULL)
        memcpy(copy, floats, wanted.bytes);
    return data_of(use_or_add(g, wanted));
}

void store_share(graph *g, graph_buffer *constant)
{
    if (constant->bytes < SMALLEST_SHARED) {
        graph_keep(g, constant->tensor);
        return;
    }
    const store_entry *entry = use_or_add(g, (store_entry){.tensor = constant->tensor,
                                                           .data = constant->data,
                                                           .bytes = constant->bytes});
    if (entry != NULL) {
        constant->tensor = entry->tensor;
        constant->data = entry->data;
    }
}

size_t store_packed_bytes_of(const graph *g)
{
    size_t total = 0;
    for (size_t i = 0; i < g->stored_count; i++)
        total += g->stored[i]->is_packed_weight ? g->stored[i]->bytes : 0;
    return total;
}

size_t store_unkeyed_bytes_of(const graph *g)
{
    size_t total = 0;
    for (size_t i = 0; i < g->stored_count; i++)
        total += g->stored[i]->weight == NULL ? g->stored[i]->bytes : 0;
    return total;
}

static void remove_entry(weight_store *store, store_entry *entry)
{
    store_entry **link = &store->buckets[entry->hash % STORE_BUCKETS];
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    store->packed_bytes -= entry->is_packed_weight ? entry->bytes : 0;
    store->unkeyed_bytes -= entry->weight == NULL ? entry->bytes : 0;
    handle_release(entry->tensor);
    if (entry->weight == NULL)
        heap_forget_size(entry->bytes);
    handle_release(entry->weight);
    free(entry);
}

void store_leave(graph *g)
{
    for (size_t i = 0; i < g->stored_count; i++) {
        store_entry *entry = g->stored[i];
        /* A later graph may have this one's address. */
        entry->last_user = NULL;
        if (--entry->users == 0)
            remove_entry(g->store, entry);
    }
    free(g->stored);
}
