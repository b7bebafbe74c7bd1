/* The torchc program: picks a command. */
#include <errno.h>

#include "command.h"

static const struct {
    const char *name;
    command_main *run;
} commands[] = {{"bench", bench_main},
                {"convert", convert_main},
                {"info", info_main},
                {"inspect", inspect_main},
                {"run", run_main}};

static const char help[] =
    "Look into PyTorch's files, convert them and run models, without Python.\v"
    "Commands:\n"
    "  bench      Describe a model's plan, and time it\n"
    "  convert    Write a file of tensors in another format\n"
    "  info       Show versions, devices, threads and memory\n"
    "  inspect    List a file's tensors, or a model's classes and their members\n"
    "  run        Run a model on tensors from files\n"
    "\n"
    "\"torchc COMMAND --help\" describes each. The exit status is 0 on "
    "success, 1 on failure and 2 for a mistake in the arguments.";

enum {
    EXIT_USAGE = 2
};

static void print_version(FILE *stream, struct argp_state *state)
{
    (void)state;
    fprintf(stream, "torchc %s (libtorch %s)\n", tch_version(), tch_libtorch_version());
}

/* Gives the command its name and all that follows. */
static void run_command(struct argp_state *state, const char *name)
{
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (strcmp(commands[i].name, name) != 0)
            continue;
        static char program[32];
        snprintf(program, sizeof program, "torchc %s", name);
        char **arguments = state->argv + state->next - 1;
        arguments[0] = program;
        commands[i].run(state->input, state->argc - state->next + 1, arguments);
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
    static const struct argp parser = {
        .parser = parse_option, .args_doc = "COMMAND [ARGUMENT...]", .doc = help};
    argp_program_version_hook = print_version;
    argp_err_exit_status = EXIT_USAGE;

    tch_scope *s = tch_scope_open(NULL);
    argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, s);
    if (fflush(stdout) != 0 || ferror(stdout))
        fail(s, TCH_ERR_IO, "cannot write the output: %s", strerror(errno));
    /* Closing prints the error. */
    return tch_scope_close(s) == TCH_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
