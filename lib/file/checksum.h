/* The CRC-32 of zip archives, computed while the bytes are read. */
#ifndef FILE_CHECKSUM_H
#define FILE_CHECKSUM_H

#include "file/source.h"

/* Continues `crc`, which is 0 for no bytes. */
uint32_t checksum_extend(uint32_t crc, const void *data, size_t bytes);

/* Does source_read, and continues `*crc` over what was read. Fails if reading does. */
bool checksum_read(tch_scope *s, const file_source *from, const char *label, size_t offset,
                   void *out, size_t bytes, uint32_t *crc);

/* The checksum of a range of a mapping that has not been written to. Leaves few pages resident. */
uint32_t checksum_of_mapped(const uint8_t *data, size_t bytes);

#endif
