/* The backend: all that the engine needs of the library that it is built into. This folder only
 * declares it. In libtorchc, lib/bridge defines the functions named bridge_, and the rest of the
 * binding those named backend_. In libtorchc-lite, lib/lite defines them all.
 *
 * This part is the modes of a call, the way back for errors, and threads. A function that takes a
 * context never throws. It reports a failure through the `fail` hook and returns false or NULL.
 * Arguments are borrowed and already checked; results are the caller's. */
#ifndef BACKEND_CONTEXT_H
#define BACKEND_CONTEXT_H

#include <torchc/dtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/* A value that only the backend can look into, such as a random generator. */
typedef struct bridge_value bridge_value;

/* A device, in libtorch's numbers. */
typedef struct {
    int8_t type, index;
} bridge_device;

enum {
    BRIDGE_CPU = 0,
    BRIDGE_CUDA = 1,
    BRIDGE_ANY_INDEX = -1
};

#define BRIDGE_HOST ((bridge_device){BRIDGE_CPU, BRIDGE_ANY_INDEX})

/* The modes of a call. */
typedef struct {
    bool grad, inference;
    bridge_device device;
    tch_dtype autocast;
    int threads;                   /* 0 leaves libtorch's count */
    uint32_t loop_limit;           /* 0 is TCH_DEFAULT_LOOP_LIMIT */
    const bridge_value *generator; /* NULL leaves libtorch's generator */
    const bridge_value *stream;    /* NULL leaves the thread's stream */
    tch_profiler *profiler;        /* a reference, or NULL */
} bridge_context;

/* How the backend reaches the engine. */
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

int bridge_thread_count(bridge_context *context);

/* Splits 0..count among the context's threads, in pieces of at least `grain`. */
bool bridge_parallel_for(bridge_context *context, int64_t count, int64_t grain,
                         void (*body)(int64_t begin, int64_t end, void *data), void *data);

TCH_END_DECLS

#endif
