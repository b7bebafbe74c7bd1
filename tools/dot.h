/* Drawing an exported program. */
#ifndef TOOLS_DOT_H
#define TOOLS_DOT_H

#include "command.h"

/* Prints the graph of the program in a file, for Graphviz. */
void print_dot(tch_scope *s, const char *path);

#endif
