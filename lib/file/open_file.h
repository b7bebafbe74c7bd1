/* A file that is read piece by piece, while another program may write into it. Whatever a read
 * returns was in the file when it was opened. One thread may use it at a time, but several may
 * each read more than LARGEST_BUFFERED_READ. */
#ifndef FILE_OPEN_FILE_H
#define FILE_OPEN_FILE_H

#include <sys/stat.h>

#include "base/base.h"

enum {
    /* Headers and small tensors are not worth a system call each. */
    LARGEST_BUFFERED_READ = 4 << 10
};

typedef struct open_file open_file;

/* Takes over the descriptor, unless there is no memory. */
open_file *open_file_new(int descriptor, const struct stat *status);
void open_file_close(open_file *file);

/* Each is false with errno set, to ESTALE if the file has been written into. */
bool open_file_read(open_file *file, size_t offset, void *out, size_t bytes);
bool file_is_as_it_was(int descriptor, const struct stat *then);

/* Room for the whole file, of which only what has been fetched takes memory. */
const uint8_t *open_file_start(const open_file *file);
bool open_file_fetch(open_file *file, size_t end);

#endif
