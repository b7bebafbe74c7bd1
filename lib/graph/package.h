/* Where the parts of an exported program lie in its zip archive. PyTorch has had three layouts. */
#ifndef GRAPH_PACKAGE_H
#define GRAPH_PACKAGE_H

#include "file/zip_reader.h"

/* The newest layout, from PyTorch 2.9, in which each part is named after the model. */
#define EXPORT_PROGRAM "models/%s.json"
#define EXPORT_SAMPLE_INPUTS "data/sample_inputs/%s.pt"
#define EXPORT_TENSORS "data/%s/"
#define EXPORT_INDEX EXPORT_TENSORS "%s_%s_config.json"
#define EXPORT_EXTRA "extra/"

/* The state dict, or the constants and unsaved buffers. */
typedef struct {
    const char *pickled;        /* a torch.save file of them all, before PyTorch 2.9; else NULL */
    const char *index, *folder; /* JSON that describes raw members, and where those are */
    const char *root;           /* the folder of the whole package */
} exported_tensors;

/* The names of members. All but the program may be missing from the archive. */
typedef struct {
    const char *program, *sample_inputs, *extra_folder;
    exported_tensors weights, constants;
} exported_package;

/* `folder` is from package_identify. The names lie in the scope. */
bool exported_package_find(tch_scope *s, const zip_reader *zip, const char *folder,
                           exported_package *package);

/* All of a member that has to be there, or NULL after failing. */
const void *exported_package_read(tch_scope *s, zip_reader *zip, const char *name, size_t *bytes);

#endif
