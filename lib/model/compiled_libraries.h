/* The shared libraries that a compiled model needs.
 *
 * A model's library names libtorch.so, which torchc does not link. Left to itself, the dynamic
 * loader would find none, or that of another PyTorch, and two in one process crash. */
#ifndef MODEL_COMPILED_LIBRARIES_H
#define MODEL_COMPILED_LIBRARIES_H

#include "scope/scope.h"

/* Checks that the library at `path` is whole and for this architecture, and loads the parts of
 * libtorch that it needs from the libtorch in use. `label` names the package in messages. */
bool compiled_libraries_load(tch_scope *s, const char *path, const char *label);

#endif
