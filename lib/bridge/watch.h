/* Noticing that a tensor, or an attribute of a TorchScript object, has changed. */
#ifndef BRIDGE_WATCH_H
#define BRIDGE_WATCH_H

#include "bridge/context.h"

TCH_BEGIN_DECLS

/* Notices changes to tensors and objects. It keeps all that it watches alive. */
typedef struct bridge_watch bridge_watch;

typedef enum {
    BRIDGE_WATCH_PLACE,  /* where its elements lie */
    BRIDGE_WATCH_WRITES, /* its place, and the writes to its storage */
    BRIDGE_WATCH_PRIVACY /* those, and that its storage is not shared */
} bridge_watch_kind;

bridge_watch *bridge_watch_new(bridge_context *context);
void bridge_watch_free(bridge_watch *watch);

bool bridge_watch_tensor(bridge_context *context, bridge_watch *watch, bridge_tensor *tensor,
                         bridge_watch_kind kind);

/* Watches all attributes of an object, as far down as they lead. */
bool bridge_watch_object(bridge_context *context, bridge_watch *watch, const bridge_value *object);

/* Call once all has been added, and nothing temporary is held. */
bool bridge_watch_finish(bridge_context *context, bridge_watch *watch);

/* Whether all is as it was. This takes no lock and allocates nothing. */
bool bridge_watch_holds(const bridge_watch *watch);

/* A storage is shared if it can be written in ways that no watch sees, as through a pointer. */
bool bridge_tensor_is_shared(bridge_tensor *tensor);

TCH_END_DECLS

#endif
