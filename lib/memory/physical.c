#include "memory/physical.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include <torchc/memory.h>

#include "base/base.h"

enum {
    MAX_AGE_MS = 6 /* the coarse clock may lag by another 4 */
};

static _Atomic int64_t last_total, last_mapped, last_read_ms;

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* The bytes on a line such as "VmRSS: 12 kB", or 0. */
static int64_t kilobytes_after(const char *text, const char *label)
{
    const char *line = strstr(text, label);
    return line != NULL ? strtoll(line + strlen(label), NULL, 10) * 1024 : 0;
}

static void read_text(const char *path, char *text, size_t size)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    text[descriptor >= 0 ? max_int(read(descriptor, text, size - 1), 0) : 0] = '\0';
    if (descriptor >= 0)
        close(descriptor);
}

resident_memory physical_resident(void)
{
    char status[4096];
    read_text("/proc/self/status", status, sizeof status);
    resident_memory found = {kilobytes_after(status, "\nVmRSS:"),
                             kilobytes_after(status, "\nRssFile:")};
    last_total = found.total;
    last_mapped = found.mapped;
    last_read_ms = now_ms();
    return found;
}

resident_memory physical_resident_cached(void)
{
    return now_ms() - last_read_ms < MAX_AGE_MS ? (resident_memory){last_total, last_mapped}
                                                : physical_resident();
}

int64_t tch_memory_physical_bytes(void)
{
    return physical_resident().total;
}

int64_t tch_memory_physical_bytes_cached(void)
{
    return physical_resident_cached().total;
}

int64_t tch_memory_total_physical_bytes(void)
{
    return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

/* sysconf would leave out the file cache, which the system gives up on demand. */
int64_t tch_memory_available_physical_bytes(void)
{
    char info[512];
    read_text("/proc/meminfo", info, sizeof info);
    return kilobytes_after(info, "\nMemAvailable:");
}
