/* Pieces of work that take several calls, in the notation of sweep/script.h. */
#ifndef FAULTS_SCENARIOS_H
#define FAULTS_SCENARIOS_H

#include <stddef.h>

typedef struct {
    const char *name;
    const char *setup;   /* runs without faults */
    const char *work;    /* runs with them */
    const char *answer;  /* then gives a handle, whose contents must always be the same */
    const char *written; /* a file that the work replaces, or NULL */
} scenario;

extern const scenario scenarios[];
extern const size_t scenario_count;

#endif
