#include "base/options.h"

#include <stdio.h>
#include <string.h>

static size_t size_member(const void *options)
{
    return *(const size_t *)options;
}

tch_status options_read(void *out, const void *given, char reason[OPTIONS_REASON_SIZE])
{
    if (given == NULL)
        return TCH_OK;
    size_t ours = size_member(out);
    size_t theirs = size_member(given);
    if (theirs <= sizeof(size_t) || theirs % sizeof(size_t) != 0) {
        snprintf(reason, OPTIONS_REASON_SIZE,
                 "the options have size %zu: start from their TCH_..._OPTIONS_INIT value", theirs);
        return TCH_ERR_ARGUMENT;
    }
    if (theirs > ours) {
        snprintf(reason, OPTIONS_REASON_SIZE,
                 "the options have size %zu, but this torchc knows only %zu bytes of them", theirs,
                 ours);
        return TCH_ERR_UNSUPPORTED;
    }
    memcpy((size_t *)out + 1, (const size_t *)given + 1, theirs - sizeof(size_t));
    return TCH_OK;
}

void options_init(void *options, size_t size, const void *defaults)
{
    if (options == NULL || size < sizeof(size_t) || size > PTRDIFF_MAX)
        return;
    size_t known = size < size_member(defaults) ? size : size_member(defaults);
    memset(options, 0, size);
    memcpy(options, defaults, known);
    *(size_t *)options = size;
}
