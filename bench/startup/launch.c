/* Times a program from its start to its first line of output, which names the case, and notes its
 * peak memory. Usage: launch WHO PROGRAM [ARGUMENT...] */
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../timing.h"

int main(int argc, char **argv)
{
    int ends[2];
    posix_spawn_file_actions_t actions;
    if (argc < 3 || pipe(ends) != 0 || posix_spawn_file_actions_init(&actions) != 0 ||
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) != 0)
        return EXIT_FAILURE;
    pid_t child = 0;
    double start = seconds_now();
    if (posix_spawn(&child, argv[2], &actions, NULL, argv + 2, environ) != 0)
        return EXIT_FAILURE;
    close(ends[1]);
    char title[200] = "", name[256];
    ssize_t length = read(ends[0], title, sizeof title - 1);
    double seconds = seconds_now() - start;
    int status = 0;
    struct rusage usage;
    if (wait4(child, &status, 0, &usage) != child || status != 0 || length <= 0)
        return EXIT_FAILURE;
    title[strcspn(title, "\n")] = '\0';
    snprintf(name, sizeof name, "%s, start to first result", title);
    report(name, argv[1], seconds);
    printf("%s: the peak memory of %s is %ld MiB\n", title, argv[1], usage.ru_maxrss >> 10);
    return EXIT_SUCCESS;
}
