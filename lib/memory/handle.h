/* The header that every object starts with. */
#ifndef MEMORY_HANDLE_H
#define MEMORY_HANDLE_H

#include <stdatomic.h>

#include <torchc/handle.h>

#include "base/base.h"

#define HANDLE_KINDS(X)                       \
    X(SCOPE, "scope")                         \
    X(CLOSURE, "callback")                    \
    X(CUSTOM, "custom handle")                \
    X(POINTER, "pointer")                     \
    X(ELEMENT, "element")                     \
    X(TYPE, "type")                           \
    X(CLASS, "class")                         \
    X(PROPERTY, "property")                   \
    X(FUNCTION, "function")                   \
    X(VARIANT, "variant")                     \
    X(TENSOR, "tensor")                       \
    X(GENERATOR, "generator")                 \
    X(STREAM, "stream")                       \
    X(EVENT, "event")                         \
    X(VALUE, "value")                         \
    X(STATE, "state")                         \
    X(MODEL, "model")                         \
    X(PLAN, "plan")                           \
    X(MODULE, "module")                       \
    X(AUTOGRAD_FUNCTION, "autograd function") \
    X(AUTOGRAD_CONTEXT, "autograd context")   \
    X(GRAD_HOOK, "gradient hook")             \
    X(OPTIMIZER, "optimizer")                 \
    X(SCHEDULER, "scheduler")                 \
    X(SCALER, "scaler")                       \
    X(TRAINER, "trainer")                     \
    X(CHECKPOINT, "checkpoint")               \
    X(SAMPLER, "sampler")                     \
    X(DATASET, "dataset")                     \
    X(LOADER, "loader")                       \
    X(PROFILER, "profiler")                   \
    X(GRAPH, "graph")                         \
    X(TOKENIZER, "tokenizer")

typedef enum {
#define ENUMERATOR(name, text) HANDLE_##name,
    HANDLE_KINDS(ENUMERATOR)
#undef ENUMERATOR
    HANDLE_KIND_COUNT
} handle_kind;

typedef struct {
    handle_kind kind;
    /* Releases what the object holds, but not the object. It must cope with members that are
     * still zero, so that a constructor can give up at any point. */
    void (*finalize)(void *object);
    /* NULL compares and hashes by address. */
    bool (*equals)(const void *a, const void *b);
    uint64_t (*hash)(const void *object);
    /* NULL describes by kind and address. */
    const char *(*describe)(tch_scope *s, const void *object);
    /* Takes the finalized object's memory. NULL frees it. */
    void (*dispose)(void *object);
    /* NULL gives the name of `kind`. */
    const char *(*kind_name)(const void *object);
} handle_class;

typedef struct {
    uint32_t seal;              /* tells a handle from other memory, and gives its kind */
    _Atomic uint32_t retains;   /* the references that tch_release may give up */
    _Atomic int64_t references; /* all owners, or HANDLE_IMMORTAL */
    const handle_class *type;
} handle_header;

#define HANDLE_SEAL(kind) (UINT32_C(0x7c4c0000) + (uint32_t)(kind))
#define HANDLE_IMMORTAL (-1)
#define HANDLE_STATIC(kind, handle_class)                   \
    {                                                       \
        HANDLE_SEAL(kind), 0, HANDLE_IMMORTAL, handle_class \
    }

/* A zeroed object with one reference, or NULL. */
void *handle_new(const handle_class *type, size_t size);

/* As handle_new, with only the header filled in. */
void *handle_new_unzeroed(const handle_class *type, size_t size);

static inline bool handle_is_immortal(const handle_header *header)
{
    return atomic_load_explicit(&header->references, memory_order_relaxed) == HANDLE_IMMORTAL;
}

/* Takes NULL. */
static inline void *handle_retain(const void *handle)
{
    handle_header *header = (handle_header *)handle;
    if (header != NULL && !handle_is_immortal(header))
        atomic_fetch_add_explicit(&header->references, 1, memory_order_relaxed);
    return header;
}

bool handle_release_mortal(const void *handle);

/* Takes NULL. True if it freed the object. */
static inline bool handle_release(const void *handle)
{
    return handle != NULL && !handle_is_immortal(handle) && handle_release_mortal(handle);
}

/* Makes `*place`, which holds a reference or NULL, hold one to `handle` instead. */
void handle_assign(void *place, const void *handle);

/* Makes one of the caller's references one that tch_release may give up. */
void handle_give_to_user(void *handle);
bool handle_take_from_user(void *handle);

const char *handle_kind_name(handle_kind kind);

static inline bool handle_is(const void *handle, handle_kind kind)
{
    return handle != NULL && ((const handle_header *)handle)->seal == HANDLE_SEAL(kind);
}

/* HANDLE_KIND_COUNT for what is not a handle. */
static inline handle_kind handle_kind_of(const void *handle)
{
    uint32_t kind =
        handle != NULL ? ((const handle_header *)handle)->seal - HANDLE_SEAL(0) : UINT32_MAX;
    return kind < HANDLE_KIND_COUNT ? (handle_kind)kind : HANDLE_KIND_COUNT;
}

/* Whether users may own it. A scope has a header too, but only tch_scope_close ends it. */
static inline bool handle_is_ownable(const void *handle)
{
    handle_kind kind = handle_kind_of(handle);
    return kind != HANDLE_KIND_COUNT && kind != HANDLE_SCOPE;
}

#endif
