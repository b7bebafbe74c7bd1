#include "ops/lookup.h"

enum {
    BUCKET_COUNT = 512
};

/* Entries are only ever added, at the head of a bucket, so readers need no lock. */
typedef struct entry {
    struct entry *next;
    uint64_t generation;
    const char *name;
    size_t count;
    op_callee overloads[];
} entry;

static entry *_Atomic buckets[BUCKET_COUNT];
static _Atomic uint64_t generation;

void op_lookup_invalidate(void)
{
    generation++;
}

static entry *make_entry(tch_scope *s, const char *name)
{
    SCOPE_LOCAL(local, s);
    const char *dot = strchr(name, '.');
    const char *overload = dot == NULL ? NULL : strcmp(dot, ".default") == 0 ? "" : dot + 1;
    size_t name_size = strlen(name) + 1;
    const char *qualified = scope_printf(
        local, "%s%.*s", strstr(name, "::") != NULL ? "" : "aten::", (int)strcspn(name, "."), name);
    uint64_t now = generation;
    const bridge_op *const *all = NULL;
    size_t count = 0;
    if (qualified == NULL || !bridge_op_find(&local->context, qualified, overload, &all, &count))
        return NULL;

    entry *made = malloc(sizeof *made + count * sizeof(op_callee) + name_size);
    if (!scope_check_memory(local, made))
        return NULL;
    *made = (entry){.generation = now, .name = memcpy(made->overloads + count, name, name_size)};
    for (size_t i = 0; i < count; i++) {
        if (op_is_within_limits(all[i]))
            made->overloads[made->count++] = op_callee_for(qualified, all[i]);
    }
    return made;
}

bool op_lookup(tch_scope *s, const char *name, op_overloads *found)
{
    entry *_Atomic *bucket = &buckets[hash_bytes(name, strlen(name)) % BUCKET_COUNT];
    entry *known = *bucket;
    while (known != NULL && strcmp(known->name, name) != 0)
        known = known->next;
    if (known == NULL || known->generation != generation) {
        known = make_entry(s, name);
        /* Misses are not kept: there is no end of wrong names. */
        if (known == NULL || known->count == 0) {
            free(known);
            *found = (op_overloads){0};
            return scope_ok(s);
        }
        while (!atomic_compare_exchange_weak(bucket, &known->next, known)) {
        }
    }
    *found = (op_overloads){known->overloads, known->count};
    return true;
}

bool has_operator(tch_scope *s, const char *name)
{
    op_overloads overloads;
    return scope_ok(s) && op_lookup(s, name, &overloads) && overloads.count > 0;
}
