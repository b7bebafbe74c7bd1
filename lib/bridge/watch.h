/* Noticing that a tensor, or an attribute of a TorchScript object, has changed. */
#ifndef BRIDGE_WATCH_H
#define BRIDGE_WATCH_H

#include "bridge/context.h"

TCH_BEGIN_DECLS

/* It keeps all that it watches alive. */
typedef struct bridge_watch bridge_watch;

typedef enum {
    BRIDGE_WATCH_PLACE,   /* where its elements lie */
    BRIDGE_WATCH_VERSION, /* that, and the writes that libtorch counts */
    BRIDGE_WATCH_PRIVACY, /* those, and that it stays private */
    BRIDGE_WATCH_BYTES    /* where they lie, and the elements of a contiguous CPU tensor */
} bridge_watch_kind;

bridge_watch *bridge_watch_new(bridge_context *context);
void bridge_watch_free(bridge_watch *watch);

bool bridge_watch_tensor(bridge_context *context, bridge_watch *watch, bridge_tensor *tensor,
                         bridge_watch_kind kind);

/* Call once all has been added, and nothing temporary is held. */
bool bridge_watch_finish(bridge_context *context, bridge_watch *watch);

/* Whether all is as it was. This takes no lock and allocates nothing. */
bool bridge_watch_holds(const bridge_watch *watch);

/* Whether the tensor's version counter sees every write to its elements. */
bool bridge_watch_is_private(const bridge_watch *watch, bridge_tensor *tensor);

/* Says that a tensor's storage can be written behind libtorch's back, or no longer can. Sharing
 * ends a trace. */
bool bridge_tensor_set_shared(bridge_context *context, bridge_tensor *tensor, bool is_shared);

TCH_END_DECLS

#endif
