/* Models that AOTInductor compiled. */
#ifndef BRIDGE_COMPILED_H
#define BRIDGE_COMPILED_H

#include "bridge/context.h"

TCH_BEGIN_DECLS

typedef struct bridge_compiled bridge_compiled;

typedef struct {
    const char *device; /* such as "cpu" */
    /* How the tensors nest in the arguments and in the result, as JSON. */
    const char *inputs, *outputs;
} bridge_compiled_info;

/* Whether `path` may be a folder into which the package has been unpacked. If libtorch unpacks it,
 * it leaves the files behind when loading fails, or the process ends while the model lives. */
bool bridge_compiled_takes_folders(void);

/* Loads the model `name` of a package. The info's text lives as long as the context's results. */
bridge_compiled *bridge_compiled_load(bridge_context *context, const char *path, const char *label,
                                      const char *name, bridge_compiled_info *info);
void bridge_compiled_free(bridge_compiled *model);

/* The compiled code checks nothing about its inputs. The array of outputs lives as long as the
 * context's results, and each is the caller's. */
bridge_tensor **bridge_compiled_run(bridge_context *context, bridge_compiled *model,
                                    bridge_tensor *const *inputs, size_t count,
                                    size_t *output_count);

TCH_END_DECLS

#endif
