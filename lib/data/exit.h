/* exit() destroys libtorch's static objects, so no worker may be making a batch by then. */
#ifndef DATA_EXIT_H
#define DATA_EXIT_H

#include "base/base.h"

/* Before starting workers. */
void exit_watch(void);

bool exit_has_begun(void);

/* Around a worker's work. False if it may not begin; then there is no end to announce. */
bool exit_delay_begin(void);
void exit_delay_end(void);

#endif
