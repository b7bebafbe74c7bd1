/* What a checkpoint needs of the gradient scaler. */
#ifndef OPTIM_SCALER_H
#define OPTIM_SCALER_H

#include <torchc/scaler.h>

#include "runtime/archive.h"

archive_visitor scaler_visit;

/* How far the scaler has got with an optimizer since its last update. It follows scaler_visit, and
 * returns whether the optimizer's gradients are unscaled. */
bool scaler_visit_unscaled(const archive *a, tch_scaler *scaler, tch_optimizer *o);
size_t scaler_unscaled_count(const tch_scaler *scaler);

#endif
