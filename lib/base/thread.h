/* Threads of the library's own. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>

/* As pthread_create, with a mask that leaves the program's signals to its own threads. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *context);

#endif
