/* What instances and models share. Each function checks all but the object. */
#ifndef CLASSTYPE_OBJECT_H
#define CLASSTYPE_OBJECT_H

#include <torchc/object.h>

#include "value/value.h"

tch_value *object_get(tch_scope *s, const bridge_value *object, const char *name);
void object_set(tch_scope *s, const bridge_value *object, const char *name, const tch_value *value);

#endif
