#include "file/mapping.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include "file/output.h"

enum {
    SMALLEST_DISCARDED = 64 << 10, /* Linux maps this much around any page that is touched */
    PAGES_AT_ONCE = 512
};

/* The bits of an entry of /proc/self/pagemap for a page that is resident and is the file's own. A
 * write replaces such a page by a private copy, which lacks the second bit. */
#define UNCHANGED_PAGE (UINT64_C(1) << 63 | UINT64_C(1) << 61)

struct file_mapping {
    _Atomic size_t owners;
    void *data;
    size_t size;
    LIST_ENTRY(file_mapping) link;
};

static LIST_HEAD(, file_mapping) mappings = LIST_HEAD_INITIALIZER(mappings);
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

file_mapping *mapping_new(tch_scope *s, const char *path, int descriptor, size_t size,
                          const uint8_t **data)
{
    /* Without MAP_NORESERVE, a file that is larger than memory and swap would be refused. */
    void *start =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
    if (start == MAP_FAILED) {
        file_fail(s, "map", path);
        return NULL;
    }
    file_mapping *mapping = malloc(sizeof *mapping);
    if (!scope_check_memory(s, mapping)) {
        munmap(start, size);
        return NULL;
    }
    *mapping = (file_mapping){1, start, .size = size};
    pthread_mutex_lock(&mutex);
    LIST_INSERT_HEAD(&mappings, mapping, link);
    pthread_mutex_unlock(&mutex);
    *data = start;
    return mapping;
}

file_mapping *mapping_retain(file_mapping *mapping)
{
    mapping->owners++;
    return mapping;
}

void mapping_release(void *mapping)
{
    file_mapping *released = mapping;
    if (released == NULL || --released->owners > 0)
        return;
    pthread_mutex_lock(&mutex);
    LIST_REMOVE(released, link);
    pthread_mutex_unlock(&mutex);
    munmap(released->data, released->size);
    free(released);
}

static bool is_in_a_mapping(const void *start, size_t bytes)
{
    bool is_inside = false;
    pthread_mutex_lock(&mutex);
    for (const file_mapping *m = LIST_FIRST(&mappings); m != NULL; m = LIST_NEXT(m, link)) {
        size_t offset = (uintptr_t)start - (uintptr_t)m->data;
        is_inside |= offset < m->size && bytes <= m->size - offset;
    }
    pthread_mutex_unlock(&mutex);
    return is_inside;
}

typedef struct {
    char *start;
    size_t count, size;
} pages;

/* The rest of a page at either end may belong to another tensor, which may be written at any time.
 */
static pages whole_pages(const void *start, size_t bytes)
{
    size_t size = (size_t)sysconf(_SC_PAGESIZE), skipped = -(uintptr_t)start % size;
    return bytes > skipped ? (pages){(char *)start + skipped, (bytes - skipped) / size, size}
                           : (pages){0};
}

void mapping_discard(const void *start, size_t bytes)
{
    pages whole = whole_pages(start, bytes);
    if (whole.count > 0)
        (void)madvise(whole.start, whole.count * whole.size, MADV_DONTNEED);
}

/* A page whose entry cannot be read stays. */
static void discard_by_pagemap(int pagemap, pages some)
{
    uint64_t entries[PAGES_AT_ONCE + 1] = {0};
    if (pread(pagemap, entries, some.count * sizeof *entries,
              (off_t)((uintptr_t)some.start / some.size * sizeof *entries)) < 0)
        return;
    for (size_t first = 0, i = 0; i <= some.count; i++) {
        if ((entries[i] & UNCHANGED_PAGE) == UNCHANGED_PAGE)
            continue;
        if (i > first)
            mapping_discard(some.start + first * some.size, (i - first) * some.size);
        first = i + 1;
    }
}

/* MADV_PAGEOUT would need no pagemap, but it also empties the page cache, so that the next process
 * has to read the disk. */
void mapping_discard_unchanged(const void *start, size_t bytes)
{
    int pagemap = bytes >= SMALLEST_DISCARDED && is_in_a_mapping(start, bytes)
                      ? open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)
                      : -1;
    if (pagemap < 0)
        return;
    pages all = whole_pages(start, bytes);
    for (size_t done = 0; done < all.count; done += PAGES_AT_ONCE) {
        size_t count = all.count - done < PAGES_AT_ONCE ? all.count - done : PAGES_AT_ONCE;
        discard_by_pagemap(pagemap, (pages){all.start + done * all.size, count, all.size});
    }
    close(pagemap);
}
