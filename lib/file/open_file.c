#include "file/open_file.h"

#include <errno.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    WINDOW_BYTES = 4 * LARGEST_BUFFERED_READ,
    NANOSECONDS = 1000000000,
    LONGEST_TICK = NANOSECONDS / 100,
    COARSEST_STAMP = 2 * NANOSECONDS /* FAT's */
};

struct open_file {
    int descriptor;
    struct stat opened;
    uint8_t *start;
    size_t fetched;
    size_t window_offset, window_bytes;
    uint8_t window[WINDOW_BYTES];
};

/* A write shows only in the file's time stamp, so the clock must first have moved on from that. */
static void wait_for_next_stamp(struct timespec stamp)
{
    int64_t step = stamp.tv_nsec == 0 ? COARSEST_STAMP : 0;
    for (;;) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME_COARSE, &now);
        double left = ((double)stamp.tv_sec - (double)now.tv_sec) * NANOSECONDS +
                      (double)(stamp.tv_nsec - now.tv_nsec + step);
        if (left < 0 || left > (double)(step + LONGEST_TICK))
            return;
        nanosleep(&(struct timespec){0, LONGEST_TICK / 10}, NULL);
    }
}

open_file *open_file_new(int descriptor, const struct stat *status)
{
    open_file *file = malloc(sizeof *file);
    /* Without MAP_NORESERVE, a file that is larger than memory and swap would be refused. */
    void *start = file != NULL ? mmap(NULL, (size_t)status->st_size, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                               : MAP_FAILED;
    if (start == MAP_FAILED) {
        free(file);
        return NULL;
    }
    (void)madvise(start, (size_t)status->st_size, MADV_NOHUGEPAGE);
    *file = (open_file){descriptor, *status, .start = start};
    wait_for_next_stamp(status->st_mtim);
    return file;
}

void open_file_close(open_file *file)
{
    if (file == NULL)
        return;
    munmap(file->start, (size_t)file->opened.st_size);
    close(file->descriptor);
    free(file);
}

bool file_is_as_it_was(int descriptor, const struct stat *then)
{
    struct stat now;
    if (fstat(descriptor, &now) != 0)
        return false;
    if (now.st_dev == then->st_dev && now.st_ino == then->st_ino && now.st_size == then->st_size &&
        now.st_mtim.tv_sec == then->st_mtim.tv_sec && now.st_mtim.tv_nsec == then->st_mtim.tv_nsec)
        return true;
    errno = ESTALE;
    return false;
}

/* The kernel stamps a file before it changes the content, so looking afterwards is enough. */
static bool read_exactly(const open_file *file, size_t offset, uint8_t *out, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t got = pread(file->descriptor, out + done, bytes - done, (off_t)(offset + done));
        if (got == 0)
            errno = ESTALE;
        if (got <= 0 && errno != EINTR)
            return false;
        done += got > 0 ? (size_t)got : 0;
    }
    return file_is_as_it_was(file->descriptor, &file->opened);
}

static size_t at_most_the_rest(const open_file *file, size_t offset, size_t bytes)
{
    size_t rest = (size_t)file->opened.st_size - offset;
    return bytes < rest ? bytes : rest;
}

bool open_file_read(open_file *file, size_t offset, void *out, size_t bytes)
{
    if (bytes > LARGEST_BUFFERED_READ)
        return read_exactly(file, offset, out, bytes);
    if (offset < file->window_offset || offset + bytes > file->window_offset + file->window_bytes) {
        size_t wanted = at_most_the_rest(file, offset, WINDOW_BYTES);
        file->window_offset = offset;
        file->window_bytes = 0;
        if (!read_exactly(file, offset, file->window, wanted))
            return false;
        file->window_bytes = wanted;
    }
    if (bytes > 0)
        memcpy(out, file->window + (offset - file->window_offset), bytes);
    return true;
}

const uint8_t *open_file_start(const open_file *file)
{
    return file->start;
}

bool open_file_fetch(open_file *file, size_t end)
{
    if (end <= file->fetched)
        return true;
    size_t bytes = at_most_the_rest(file, file->fetched, end - file->fetched + WINDOW_BYTES);
    if (!read_exactly(file, file->fetched, file->start + file->fetched, bytes))
        return false;
    file->fetched += bytes;
    return true;
}
