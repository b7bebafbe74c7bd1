/* The programs torchc and torchc-lite: picks a command. */
#include <errno.h>

#include "program.h"

enum {
    EXIT_USAGE = 2
};

static void print_version(FILE *stream, struct argp_state *state)
{
    (void)state;
    fprintf(stream, *tch_libtorch_version() != '\0' ? "%s %s (libtorch %s)\n" : "%s %s%s\n",
            this_program.name, tch_version(), tch_libtorch_version());
}

/* Gives the command its name and all that follows. */
static void run_command(struct argp_state *state, const char *name)
{
    for (const command *each = this_program.commands; each->name != NULL; each++) {
        if (strcmp(each->name, name) != 0)
            continue;
        static char program[32];
        snprintf(program, sizeof program, "%s %s", this_program.name, name);
        char **arguments = state->argv + state->next - 1;
        arguments[0] = program;
        each->run(state->input, state->argc - state->next + 1, arguments);
        state->next = state->argc;
        return;
    }
    argp_error(state, "there is no command '%s'", printable(state->input, name));
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    if (key == ARGP_KEY_ARG)
        run_command(state, text);
    else if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "a command is missing");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

int main(int argc, char **argv)
{
    const struct argp parser = {
        .parser = parse_option, .args_doc = "COMMAND [ARGUMENT...]", .doc = this_program.help};
    argp_program_version_hook = print_version;
    argp_err_exit_status = EXIT_USAGE;

    tch_scope *s = tch_scope_open(NULL);
    argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, s);
    if (fflush(stdout) != 0 || ferror(stdout))
        fail(s, TCH_ERR_IO, "cannot write the output: %s", strerror(errno));
    /* Closing prints the error. */
    return tch_scope_close(s) == TCH_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
