/* Lines of text, from files and to the terminal. */
#ifndef EXAMPLES_LINES_H
#define EXAMPLES_LINES_H

#include <stdio.h>

#include <torchc/torchc.h>

typedef struct {
    char **items;
    size_t count;
} line_list;

/* The next line without its end, for the caller to free. NULL at the end of the file. */
char *line_read(FILE *file);

/* All of a file's lines that are not empty. lines_free must follow. */
line_list lines_read(tch_scope *s, const char *path);
void lines_free(line_list lines);

/* Prints the lines with the highest scores, each after its score, and overwrites those scores. */
void lines_print_best(line_list lines, float *scores, size_t count);

/* Prints at once, without the control characters that a terminal would obey. Takes NULL. */
void print_text(const char *text);

#endif
