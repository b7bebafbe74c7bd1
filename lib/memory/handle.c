/* Reference counting. */
#include "memory/handle.h"

#include "memory/ledger.h"

void *handle_new_unzeroed(const handle_class *type, size_t size)
{
    handle_header *header = malloc(size);
    if (header == NULL)
        return NULL;
    *header = (handle_header){HANDLE_SEAL(type->kind), 0, 1, type};
    ledger_add(type->kind, 1);
    return header;
}

/* Avoids calloc, which bypasses glibc's per-thread cache. */
void *handle_new(const handle_class *type, size_t size)
{
    handle_header *header = handle_new_unzeroed(type, size);
    if (header != NULL)
        memset(header + 1, 0, size - sizeof *header);
    return header;
}

bool handle_release_mortal(const void *handle)
{
    handle_header *header = (handle_header *)handle;
    /* A sole owner has nobody to race with, and skips the locked instruction. */
    int64_t references = atomic_load_explicit(&header->references, memory_order_acquire);
    if (references != 1 &&
        atomic_fetch_sub_explicit(&header->references, 1, memory_order_acq_rel) != 1)
        return false;

    if (header->type->finalize != NULL)
        header->type->finalize(header);
    ledger_add(header->type->kind, -1);
    /* Volatile, or the compiler drops a store that free() follows. */
    *(volatile uint32_t *)&header->seal = 0;
    (header->type->dispose != NULL ? header->type->dispose : free)(header);
    return true;
}

void handle_assign(void *place, const void *handle)
{
    void *old = *(void **)place;
    *(void **)place = handle_retain(handle);
    handle_release(old);
}

void handle_give_to_user(void *handle)
{
    handle_header *header = handle;
    if (!handle_is_immortal(header))
        atomic_fetch_add_explicit(&header->retains, 1, memory_order_relaxed);
}

bool handle_take_from_user(void *handle)
{
    handle_header *header = handle;
    uint32_t retains = atomic_load_explicit(&header->retains, memory_order_relaxed);
    while (retains > 0) {
        if (atomic_compare_exchange_weak(&header->retains, &retains, retains - 1))
            return true;
    }
    return handle_is_immortal(header);
}

const char *handle_kind_name(handle_kind kind)
{
#define NAME(name, text) text,
    static const char *const names[] = {HANDLE_KINDS(NAME) "unknown"};
#undef NAME
    return names[kind];
}

int64_t tch_reference_count(const void *handle)
{
    if (!handle_is_ownable(handle))
        return 0;
    const handle_header *header = handle;
    return handle_is_immortal(header) ? 1 : atomic_load(&header->references);
}

const char *tch_handle_kind(const void *handle)
{
    handle_kind kind = handle_kind_of(handle);
    const handle_header *header = handle;
    return kind != HANDLE_KIND_COUNT && header->type->kind_name != NULL
               ? header->type->kind_name(handle)
               : handle_kind_name(kind);
}

bool tch_handle_equals(const void *a, const void *b)
{
    if (!handle_is_ownable(a) || handle_kind_of(a) != handle_kind_of(b))
        return false;
    const handle_class *type = ((const handle_header *)a)->type;
    return a == b || (type->equals != NULL && type->equals(a, b));
}

uint64_t tch_handle_hash(const void *handle)
{
    if (!handle_is_ownable(handle))
        return 0;
    const handle_class *type = ((const handle_header *)handle)->type;
    return type->hash != NULL ? type->hash(handle) : hash_address(handle);
}
