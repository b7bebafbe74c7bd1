/* Models that AOTInductor compiled. */
#ifndef BRIDGE_COMPILED_H
#define BRIDGE_COMPILED_H

#include "bridge/context.h"

TCH_BEGIN_DECLS

typedef struct bridge_compiled bridge_compiled;

/* One model of a package that has been unpacked. */
typedef struct {
    const char *label;       /* names the package in messages */
    const char *device_type; /* such as "cpu" */
    const char *folder;      /* holds the library, and a GPU's kernels */
    const char *library;
    const char *weights; /* NULL if they are in the library */
} bridge_compiled_files;

/* How the tensors nest in the arguments and in the result, as JSON. */
typedef struct {
    const char *inputs, *outputs;
} bridge_compiled_info;

/* Fails unless this libtorch can run packages. */
bool bridge_compiled_check_support(bridge_context *context, const char *label);

/* Loads a model onto the context's device. The info's text lives as long as the context's results.
 */
bridge_compiled *bridge_compiled_load(bridge_context *context, const bridge_compiled_files *files,
                                      bridge_compiled_info *info);
void bridge_compiled_free(bridge_compiled *model);

/* The compiled code checks nothing about its inputs. The array of outputs lives as long as the
 * context's results, and each is the caller's. */
bridge_tensor **bridge_compiled_run(bridge_context *context, bridge_compiled *model,
                                    bridge_tensor *const *inputs, size_t count,
                                    size_t *output_count);

TCH_END_DECLS

#endif
