/* Changes to an exported program's JSON that keep it JSON, and mostly a program. */
#ifndef TESTS_LITE_MUTATE_H
#define TESTS_LITE_MUTATE_H

#include <jansson.h>

/* Changes a number, an argument, an operator or the length of a list, somewhere in the graph. */
void mutate(json_t *graph, unsigned *seed);

#endif
