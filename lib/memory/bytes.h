/* Sizes as people write them. */
#ifndef MEMORY_BYTES_H
#define MEMORY_BYTES_H

#include <torchc/types.h>

/* TCH_ERR_FORMAT or TCH_ERR_RANGE leaves `bytes` alone. */
tch_status bytes_parse(const char *text, int64_t percent_of, int64_t *bytes);

#endif
