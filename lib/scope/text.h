/* Builds a string for a scope with stdio, whatever the process's locale. */
#ifndef SCOPE_TEXT_H
#define SCOPE_TEXT_H

#include <locale.h>
#include <stdio.h>

#include "scope/scope.h"

typedef struct {
    FILE *stream;
    char *buffer;
    size_t length, capacity;
    locale_t c_locale, locale_before;
} text_builder;

/* The stream to write to, or NULL after failing. The thread is in the C locale until text_end. */
FILE *text_begin(tch_scope *s, text_builder *text);

/* The text, which the scope owns, or NULL if the scope has failed. */
const char *text_end(tch_scope *s, text_builder *text);

/* A list as text, such as "[2, 3]". It is for messages, so it is "?" rather than NULL after
 * failing. */
const char *text_of_ints(tch_scope *s, tch_ints ints);

/* As text_of_ints, in the form of a Python tuple, such as "(2,)". */
const char *text_of_tuple(tch_scope *s, tch_ints ints);

#endif
