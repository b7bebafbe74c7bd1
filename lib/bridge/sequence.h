/* Reading a whole list or tuple of numbers at once. */
#ifndef BRIDGE_SEQUENCE_H
#define BRIDGE_SEQUENCE_H

#include "bridge/context.h"

TCH_BEGIN_DECLS

/* Each stops at the first item of another kind, and returns how many it has read. An int will do
 * for a float. */
size_t bridge_sequence_read_ints(const bridge_value *sequence, int64_t *out);
size_t bridge_sequence_read_floats(const bridge_value *sequence, double *out);

TCH_END_DECLS

#endif
