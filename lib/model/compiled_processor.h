/* Whether this processor has the vector instructions that a model was compiled for. */
#ifndef MODEL_COMPILED_PROCESSOR_H
#define MODEL_COMPILED_PROCESSOR_H

#include "scope/scope.h"

/* `features` is the package's AOTI_CPU_ISA, such as "AVX512 AMX_TILE", or NULL. An older package
 * has none, but its `source` ends with the compiler's command. */
bool compiled_processor_check(tch_scope *s, const char *features, const char *source,
                              const char *label);

#endif
