#include "base/fork.h"

#include <pthread.h>
#include <sys/stat.h>

bool has_lost_threads;
static _Thread_local bool had_threads;

/* A daemon forks before it has any threads, and must not be held to one for that. The folder has a
 * link for each thread, and two more. */
static void before_fork(void)
{
    struct stat tasks;
    had_threads = stat("/proc/self/task", &tasks) != 0 || tasks.st_nlink != 3;
}

static void in_child(void)
{
    has_lost_threads = has_lost_threads || had_threads;
}

/* Watches from load time, not from first use, since the host's own parallel work has the same
 * thread pool. */
__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(before_fork, NULL, in_child);
}
