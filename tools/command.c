#include "command.h"

#include <limits.h>
#include <stdarg.h>

enum {
    OPTION_LOOP_LIMIT = UCHAR_MAX + 1 /* it has no letter */
};

void fail(tch_scope *s, tch_status status, const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    tch_scope_fail(s, status, message);
}

bool has_failed(tch_scope *s)
{
    return tch_scope_status(s) != TCH_OK;
}

bool is_model_format(const char *format)
{
    return strcmp(format, "TorchScript") == 0 || strcmp(format, "AOTInductor") == 0 ||
           strcmp(format, "torch.export") == 0;
}

int parse_count(struct argp_state *state, tch_scope *s, const char *option, const char *text,
                int most)
{
    char *end = NULL;
    long count = strtol(text, &end, 10);
    if (*end != '\0' || count < 1 || count > most)
        argp_error(state, "%s needs a number from 1 to %d, not %s", option, most,
                   printable(s, text));
    return (int)count;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    tch_scope *s = state->input;
    if (key == 't')
        tch_scope_set_threads(s, parse_count(state, s, "--threads", text, INT_MAX));
    else if (key == OPTION_LOOP_LIMIT)
        tch_scope_set_loop_limit(s, (uint32_t)parse_count(state, s, "--loop-limit", text, INT_MAX));
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp_option options[] = {
    {"threads", 't', "COUNT", 0, "Use this many threads (default: the library's choice)", 0},
    {"loop-limit", OPTION_LOOP_LIMIT, "COUNT", 0,
     "Let an exported program's loops make this many rounds (default: 1000000)", 0},
    {0},
};
const struct argp limit_options = {.options = options, .parser = parse_option};
