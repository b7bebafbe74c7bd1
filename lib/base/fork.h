/* A forked child inherits the records of thread pools but not their threads, and would wait for
 * those for ever. */
#ifndef BASE_FORK_H
#define BASE_FORK_H

#include <torchc/types.h>

TCH_BEGIN_DECLS

/* Whether this process was forked from one with several threads. Only fork() changes it. */
extern bool has_lost_threads;

TCH_END_DECLS

#endif
