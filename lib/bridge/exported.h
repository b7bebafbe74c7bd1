/* The modules of an exported program, as objects, so that it is a model like any other. */
#ifndef BRIDGE_EXPORTED_H
#define BRIDGE_EXPORTED_H

#include <torchc/classtype.h>

#include "bridge/context.h"

TCH_BEGIN_DECLS

typedef struct {
    const char *name; /* any text without a dot, such as "0" */
    const bridge_value *value;
    tch_attribute_kind kind;
} bridge_slot_content;

/* An instance of a new class, with a slot for each of `slots`. The class keeps `part`, and calls
 * `release(part)` exactly once, even on failure. A plan records through the class's `forward`. */
bool bridge_exported_module_new(bridge_context *context, const char *class_name,
                                const bridge_slot_content *slots, size_t count, void *part,
                                void (*release)(void *), bridge_value *module);

/* NULL unless the object is of a class that bridge_exported_module_new made. */
void *bridge_exported_part(const bridge_value *object);

/* The value in an object's slot, which is valid until the slot is set. */
const bridge_value *bridge_object_slot(const bridge_value *object, size_t slot);

TCH_END_DECLS

#endif
