/* torchc convert --precision: from one exported program to a smaller one. */
#ifndef TOOLS_NARROW_H
#define TOOLS_NARROW_H

#include "call.h"

/* If the call has inputs, this prints how far the results of the new file are from the call's. */
void write_narrow_model(model_call call, const char *out, tch_dtype precision);

#endif
