/* What the commands of the torchc program share. */
#ifndef TOOLS_COMMAND_H
#define TOOLS_COMMAND_H

#include <argp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <torchc/torchc.h>

/* Each parses its own arguments, and leaves any failure in the scope. */
typedef void command_main(tch_scope *s, int argc, char **argv);
command_main bench_main, convert_main, info_main, inspect_main, run_main;

/* The options of every command that loads a model. Its parser's input is the scope. */
extern const struct argp_child model_options[];
extern const struct argp limit_options; /* those of them that both programs have */

/* Anything but a number from 1 to `most` is a mistake in the arguments. */
int parse_count(struct argp_state *state, tch_scope *s, const char *option, const char *text,
                int most);

void fail(tch_scope *s, tch_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

bool has_failed(tch_scope *s);

/* Whether a result of tch_file_format() is one for tch_model_load(). */
bool is_model_format(const char *format);

/* The text, or a quoted form of it if it could drive a terminal. */
const char *printable(tch_scope *s, const char *text);

#endif
