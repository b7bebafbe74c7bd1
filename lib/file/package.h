/* Tells apart the zip archives that PyTorch and NumPy write, by the names of their members. */
#ifndef FILE_PACKAGE_H
#define FILE_PACKAGE_H

#include "file/zip_reader.h"

typedef enum {
    PACKAGE_OTHER,
    PACKAGE_ARRAYS,      /* by numpy.savez */
    PACKAGE_SAVED,       /* by torch.save */
    PACKAGE_TORCHSCRIPT, /* by torch.jit.save */
    PACKAGE_EXPORTED,    /* by torch.export.save */
    PACKAGE_COMPILED     /* by AOTInductor */
} package_kind;

/* `folder` receives what goes before the members' own names, such as "archive/". */
package_kind package_identify(tch_scope *s, const zip_reader *reader, const char **folder);

#endif
