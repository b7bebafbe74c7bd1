/* libFuzzer's way in. The program's own name says which target it is. */
#include <errno.h>

#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_one(program_invocation_short_name, data, size);
    return 0;
}
