/* Capturing the work that some code queues on a GPU, and replaying it with one launch.
 *
 * The "meta" device has graphs too. Its work is to do nothing, and so is a replay. */
#ifndef BRIDGE_CUDA_GRAPH_H
#define BRIDGE_CUDA_GRAPH_H

#include "bridge/autograd.h"

TCH_BEGIN_DECLS

typedef struct bridge_rehearsal bridge_rehearsal;
typedef struct bridge_graph bridge_graph;

/* Why the device has no graphs, or NULL if it has. */
const char *bridge_graph_obstacle(bridge_device device);

/* Runs `body` for real, and watches the operators that it calls, in backward passes too. */
bridge_rehearsal *bridge_rehearse(bridge_context *context, bridge_device device,
                                  void (*body)(void *data), void *data);

/* What it did that a replay could not, such as "reads a value on the CPU"; or NULL. */
const char *bridge_rehearsal_objection(const bridge_rehearsal *rehearsal);

void bridge_rehearsal_free(bridge_rehearsal *rehearsal);

typedef struct {
    bridge_device device;
    bridge_tensors examples; /* strided, and on the device */
    size_t output_count;
    /* Gets stand-ins for the inputs, and fills `outputs` with references. It calls libtorch through
     * the capture's context or a copy of it, whose stream is meanwhile the graph's. On failure it
     * reports to that context, and returns false. */
    bool (*body)(void *data, bridge_tensors inputs, bridge_tensor **outputs);
    void *data;
    /* The graph holds the addresses of the other tensors that the body uses. With a rehearsal, it
     * watches them. With NULL, the caller keeps them alive and in place. */
    const bridge_rehearsal *rehearsal;
    /* More tensors to watch, which the body writes in place. The graph does not keep them alive,
     * but no other tensor gets the address of one while the graph lasts. */
    bridge_tensors state;
} bridge_capture;

/* Nothing that the body queues is run. This thread must have run the same code before, since
 * cuBLAS and cuDNN cannot set themselves up during a capture. Reading a value back or copying from
 * the CPU fails, and some versions of libtorch do not recover from that: rule it out first. */
bridge_graph *bridge_graph_capture(bridge_context *context, const bridge_capture *capture);

/* False once a watched tensor has gone, moved or changed whether it requires gradients. */
bool bridge_graph_is_current(const bridge_graph *graph);

/* Queues a replay on the context's stream. Any number of threads and streams may share a graph.
 * The inputs have the examples' shapes, dtypes and device. Each output is copied into its item of
 * `outputs`; an item that is NULL receives a reference to a new tensor, unless this fails. */
bool bridge_graph_replay(bridge_context *context, bridge_graph *graph, bridge_tensor *const *inputs,
                         bridge_tensor **outputs);

/* Waits for its replays. Takes NULL. */
void bridge_graph_free(bridge_graph *graph);

TCH_END_DECLS

#endif
