/* A zip archive as files in a temporary folder. */
#ifndef FILE_UNPACK_H
#define FILE_UNPACK_H

#include "file/zip_reader.h"

/* Returns a handle that the scope owns, and that removes the folder with its last owner. */
void *zip_unpack(tch_scope *s, zip_reader *zip);

const char *unpacked_path(const void *unpacked);

#endif
