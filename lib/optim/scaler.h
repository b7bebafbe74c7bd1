/* What a checkpoint needs of the gradient scaler. */
#ifndef OPTIM_SCALER_H
#define OPTIM_SCALER_H

#include <torchc/scaler.h>

#include "tensor/archive.h"

archive_visitor scaler_visit;

#endif
