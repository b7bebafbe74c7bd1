/* Showing C each operator that a thread calls, before autograd and before any decomposition. */
#ifndef BRIDGE_TRACE_H
#define BRIDGE_TRACE_H

#include "bridge/watch.h"

TCH_BEGIN_DECLS

typedef struct {
    const char *name, *overload;
    const bridge_value *values; /* the arguments, and after bridge_call_proceed() the results */
    size_t count;
    uint64_t written;          /* a bit for each argument that is written to */
    bool writes_only_geometry; /* true if it changes only a shape, like unsqueeze_ */
    bool shape_follows_values; /* true if the result's shape depends on data */
    bool records_gradient;
} bridge_call;

/* Nothing is traced while the bridge runs one of these. A false return ends the traced code with an
 * error. */
typedef struct bridge_tracer {
    /* Must call bridge_call_proceed() to return true. */
    bool (*intercept)(struct bridge_tracer *tracer, bridge_call *call);
    /* C is about to look at a tensor's elements. */
    bool (*read)(struct bridge_tracer *tracer, bridge_tensor *tensor);
    /* What comes next would leave no trace. `obstacle` follows "it". */
    void (*stop_tracing)(struct bridge_tracer *tracer, const char *obstacle);
    /* Called by the layers above when a module, or a user's callback, is about to run. */
    void (*enter_module)(struct bridge_tracer *tracer, const void *module);
    bool (*enter_callback)(struct bridge_tracer *tracer);
    bridge_watch *watch; /* receives the attributes that TorchScript reads */
    /* A user has got the address of a tensor. Failing that call would hand a kernel NULL. */
    bool has_exposed_memory;
    /* Set while a guard reads elements, only to check the arguments of the next call. */
    bool is_checking_arguments;
} bridge_tracer;

/* Runs `body`. The tracer's tags last until it returns. */
bool bridge_trace(bridge_context *context, bridge_tracer *tracer, void (*body)(void *data),
                  void *data);

/* The tracer of this thread, or NULL. */
bridge_tracer *bridge_current_tracer(void);

/* False if the operator failed. Its caller then gets the error. */
bool bridge_call_proceed(bridge_call *call);

/* A place for one pointer, at first NULL, that belongs to the tensor's storage and does not keep it
 * alive. It is NULL itself, with no failure, unless the tensor is strided and of plain numbers. */
void **bridge_trace_tag(bridge_context *context, bridge_tensor *tensor);

/* Visits each tag that is set and whose storage is still alive, with the count of its owners. */
void bridge_trace_visit_tags(void (*visit)(void *state, void *tag, size_t owners), void *state);

/* A tensor of bytes with a copy of the whole storage. */
bridge_tensor *bridge_storage_clone(bridge_context *context, bridge_tensor *tensor);

TCH_END_DECLS

#endif
