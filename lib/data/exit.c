#include "data/exit.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    /* A callback may be waiting for input that never comes. */
    LONGEST_DELAY_MS = 5000,
    NANOSECONDS_IN_MS = 1000000
};

/* The C++ runtime's. exit() calls these for its own thread before anything from atexit(). */
int __cxa_thread_atexit(void (*function)(void *), void *argument, void *library);
extern void *__dso_handle;

static atomic_bool has_begun;
static atomic_int busy;

bool exit_has_begun(void)
{
    return has_begun;
}

bool exit_delay_begin(void)
{
    busy++;
    if (!has_begun)
        return true;
    busy--;
    return false;
}

void exit_delay_end(void)
{
    busy--;
}

static void wait_for_workers(void)
{
    if (atomic_exchange(&has_begun, true))
        return;
    for (int waited = 0; busy > 0 && waited < LONGEST_DELAY_MS; waited++)
        nanosleep(&(struct timespec){0, NANOSECONDS_IN_MS}, NULL);
}

static void end_main_thread(void *unused)
{
    (void)unused;
    wait_for_workers();
}

static void forget_workers(void)
{
    busy = 0;
}

static void watch_process(void)
{
    (void)atexit(wait_for_workers);
    pthread_atfork(NULL, NULL, forget_workers);
}

void exit_watch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_process);
}

/* atexit() alone comes too late for the objects that libtorch makes after it was called. */
__attribute__((constructor)) static void watch_main_thread(void)
{
    if (syscall(SYS_gettid) == getpid())
        __cxa_thread_atexit(end_main_thread, NULL, &__dso_handle);
}
