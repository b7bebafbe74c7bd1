/* Says what a file is, for the message when it is not what was wanted. */
#ifndef FILE_IDENTIFY_H
#define FILE_IDENTIFY_H

#include <stddef.h>

enum {
    FILE_IDENTIFY_BYTES = 32
};

/* From the file's first bytes: a clause such as ": it is empty", or "". */
const char *file_identify(const void *start, size_t length);

#endif
