/* The tensors in a file from torch.export.save. */
#ifndef IO_EXPORTED_H
#define IO_EXPORTED_H

#include "graph/package.h"
#include "io/archive.h"

/* Adds the state dict, or the constants, to the archive's state. Its zip must be open. */
bool exported_tensors_read(archive *a, const exported_tensors *tensors);

#endif
