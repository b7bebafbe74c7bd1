/* Reference counting. */
#include "pointer/handle.h"

#include "pointer/ledger.h"

void *handle_new(const handle_class *type, size_t size)
{
    /* Not calloc, which bypasses glibc's per-thread cache. */
    handle_header *header = malloc(size);
    if (header == NULL)
        return NULL;
    *header = (handle_header){HANDLE_SEAL(type->kind), 0, 1, type};
    memset(header + 1, 0, size - sizeof *header);
    ledger_add(type->kind, 1);
    return header;
}

static bool is_immortal(const handle_header *header)
{
    return atomic_load_explicit(&header->references, memory_order_relaxed) == HANDLE_IMMORTAL;
}

void *handle_retain(const void *handle)
{
    handle_header *header = (handle_header *)handle;
    if (header != NULL && !is_immortal(header))
        atomic_fetch_add_explicit(&header->references, 1, memory_order_relaxed);
    return header;
}

bool handle_release(const void *handle)
{
    handle_header *header = (handle_header *)handle;
    if (header == NULL)
        return false;
    /* A sole owner has nobody to race with, and skips the locked instruction. */
    int64_t references = atomic_load_explicit(&header->references, memory_order_acquire);
    if (references == HANDLE_IMMORTAL)
        return false;
    if (references != 1 &&
        atomic_fetch_sub_explicit(&header->references, 1, memory_order_acq_rel) != 1)
        return false;

    if (header->type->finalize != NULL)
        header->type->finalize(header);
    ledger_add(header->type->kind, -1);
    /* Volatile, or the compiler drops a store that free() follows. */
    *(volatile uint32_t *)&header->seal = 0;
    free(header);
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
    if (!is_immortal(header))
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
    return is_immortal(header);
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
    return is_immortal(header) ? 1 : atomic_load(&header->references);
}

const char *tch_handle_kind(const void *handle)
{
    return handle_kind_name(handle_kind_of(handle));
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
