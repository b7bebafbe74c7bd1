/* Strings that go between ranks, as a tensor of bytes. */
#ifndef MPI_TEXT_H
#define MPI_TEXT_H

#include <stdio.h>

#include "mpi/call.h"

typedef struct {
    FILE *out;
    char *data;
    size_t bytes;
} text_writer;

/* If this succeeds, text_finish() must follow. */
bool text_begin(const mpi_call *call, text_writer *w);

/* Adds a string, with its final zero. */
void text_add(text_writer *w, const char *format, ...) PRINTF_LIKE(2, 3);

/* Ends the list with an empty string, and returns it as a tensor on the CPU. */
tch_tensor *text_finish(const mpi_call *call, text_writer *w);

/* The first string of such a tensor; an empty one after a failure. */
const char *text_first(tch_scope *s, tch_tensor *list);

static inline const char *text_next(const char *string)
{
    return string + strlen(string) + 1;
}

#endif
