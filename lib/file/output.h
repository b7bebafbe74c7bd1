/* Replaces a file in one step: whatever happens, its name leads to the old content or the new. */
#ifndef FILE_OUTPUT_H
#define FILE_OUTPUT_H

#include "scope/scope.h"

typedef struct output {
    tch_scope *scope;
    const char *path;
    const char *target, *temporary; /* in the scope */
    int descriptor;
    bool is_named;   /* true once it is `temporary`; a nameless file leaves nothing on a kill */
    size_t position; /* of the next write, which the caller may move to anywhere up to `size` */
    size_t size;
    char *buffer; /* holds the last `buffered` bytes of the file */
    size_t buffered;
    size_t sent; /* how much is on its way to the disk */
} output;

/* If this succeeds, output_finish must follow. */
bool output_start(tch_scope *local, const char *path, output *out);

/* Does nothing in a failed scope. */
bool output_write(output *out, const void *data, size_t bytes);

/* Puts the new file in place, or removes it if the scope has failed. */
void output_finish(output *out);

/* Fails with TCH_ERR_IO and errno's reason. `action` is a verb such as "open". */
bool file_fail(tch_scope *s, const char *action, const char *path);

#endif
