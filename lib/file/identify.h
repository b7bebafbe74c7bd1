/* Helps to word the message when a file is not what was wanted. */
#ifndef FILE_IDENTIFY_H
#define FILE_IDENTIFY_H

#include "scope/scope.h"

enum {
    FILE_IDENTIFY_BYTES = 32
};

/* From the file's first bytes: a clause such as ": it is empty", or "". */
const char *file_identify(const void *start, size_t length);

bool file_is_safetensors(const void *start, size_t length);
bool file_is_legacy_torch(const void *start, size_t length); /* torch.save before PyTorch 1.6 */
bool file_is_pickle(const void *start, size_t length);

/* Text from a file, in quotes, shortened, and with nothing in it that a terminal would obey. For
 * messages, so it is "?" rather than NULL after failing. */
const char *file_quote(tch_scope *s, const char *text);

#endif
