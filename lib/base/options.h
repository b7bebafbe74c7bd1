/* Option structs, which start with their size. libtorchc-mpi links this code too. */
#ifndef BASE_OPTIONS_H
#define BASE_OPTIONS_H

#include <torchc/types.h>

enum {
    OPTIONS_REASON_SIZE = 128
};

/* Copies a user's struct, which may be NULL, older or newer, over the defaults in `out`. */
tch_status options_read(void *out, const void *given, char reason[OPTIONS_REASON_SIZE]);

/* The body of each tch_..._options_init. */
void options_init(void *options, size_t size, const void *defaults);

#endif
