/* A scope's threads, and borrowed room, for one call of a kernel in lib/cpu. */
#ifndef OPS_CREW_H
#define OPS_CREW_H

#include "cpu/crew.h"
#include "scope/scope.h"

typedef struct {
    cpu_crew crew;
    tch_scope *scope; /* fails if the threads cannot run */
    void *block;
    size_t block_bytes;
} scope_crew;

scope_crew crew_of(tch_scope *s, int workers);

/* For about `cost` simple operations. Little work gets one worker, with no call into libtorch. */
scope_crew crew_for(tch_scope *s, int64_t cost);

/* False after failing. Give the room back either way. */
bool crew_take_room(scope_crew *crew, size_t bytes);
void crew_give_room(scope_crew *crew);

#endif
