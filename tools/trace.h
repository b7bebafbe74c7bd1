/* Profiling a model's runs. */
#ifndef TOOLS_TRACE_H
#define TOOLS_TRACE_H

#include "call.h"

/* Profiles so many runs of the plan and of libtorch alone, prints the table and saves the trace. */
void trace_runs(const model_call *call, int runs, const char *path);

#endif
