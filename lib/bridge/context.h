/* What every bridge function shares: the modes going in, and the way back for errors.
 *
 * A function that takes a context never throws. It reports a failure through the `fail` hook and
 * returns false or NULL. Arguments are borrowed and already checked; results are the caller's. */
#ifndef BRIDGE_CONTEXT_H
#define BRIDGE_CONTEXT_H

#include <torchc/dtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/* One counted reference to a c10::TensorImpl. NULL is an undefined tensor. */
typedef struct bridge_tensor bridge_tensor;

/* Room for a c10::IValue. All zeros is None, and it may be moved with memcpy. */
typedef struct {
    uint64_t opaque[2];
} bridge_value;

/* A c10::Device, in libtorch's numbers. */
typedef struct {
    int8_t type, index;
} bridge_device;

enum {
    BRIDGE_CPU = 0,
    BRIDGE_ANY_INDEX = -1
};

#define BRIDGE_HOST ((bridge_device){BRIDGE_CPU, BRIDGE_ANY_INDEX})

/* The modes of a call. */
typedef struct {
    bool grad, inference;
    bridge_device device;
    tch_dtype autocast;
    int threads;                   /* 0 leaves libtorch's count */
    const bridge_value *generator; /* NULL leaves libtorch's generator */
    const bridge_value *stream;    /* NULL leaves the thread's stream */
} bridge_context;

/* How the bridge reaches the layers above it. */
typedef struct {
    void (*fail)(bridge_context *context, tch_status status, const char *message);
    void (*warn)(const char *message);
    /* Memory that lives as long as the context's results; NULL after reporting a failure. */
    void *(*reserve)(bridge_context *context, size_t bytes);
    /* Storage for CPU tensors, aligned to 64 bytes; NULL after writing why into `reason`. */
    void *(*allocate)(size_t bytes, char *reason, size_t reason_size);
    /* False if `data` is not from `allocate`, and is left alone. */
    bool (*deallocate)(void *data);
} bridge_hooks;

/* Call once, before anything that takes a context. Returns NULL, or the version of the libtorch
 * that is loaded if it is not the one that the bridge was built for. */
const char *bridge_start(const bridge_hooks *hooks);

const char *bridge_libtorch_version(void);
bool bridge_has_dtype(tch_dtype dtype);

/* The innermost call into libtorch on this thread, or NULL on one of libtorch's own threads. */
bridge_context *bridge_current_context(void);

/* Overwrites the grad, inference and autocast modes with those that libtorch has on this thread. */
void bridge_read_modes(bridge_context *context);

/* Fails unless libtorch can apply all of the context's modes. */
bool bridge_try_modes(bridge_context *context);

int bridge_thread_count(bridge_context *context);

/* Splits 0..count among the context's threads, in pieces of at least `grain`. */
bool bridge_parallel_for(bridge_context *context, int64_t count, int64_t grain,
                         void (*body)(int64_t begin, int64_t end, void *data), void *data);

TCH_END_DECLS

#endif
