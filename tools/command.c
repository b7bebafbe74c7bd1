#include "command.h"

#include <limits.h>
#include <stdarg.h>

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

const char *printable(tch_scope *s, const char *text)
{
    const char *quoted = tch_value_str(s, tch_value_from_string(s, text));
    if (quoted == NULL)
        return "";
    return strlen(quoted) == strlen(text) + strlen("''") ? text : quoted;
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
    if (key == 'd')
        tch_scope_set_device(s, text);
    else if (key == 't')
        tch_scope_set_threads(s, parse_count(state, s, "--threads", text, INT_MAX));
    else if (key == 'l')
        tch_load_library(s, text);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp_option options[] = {
    {"device", 'd', "NAME", 0, "Load onto this device, such as cuda (default: cpu)", 0},
    {"threads", 't', "COUNT", 0, "Use this many threads (default: libtorch's choice)", 0},
    {"library", 'l', "FILE", 0, "Load extension operators first; may be repeated", 0},
    {0},
};
static const struct argp parser = {.options = options, .parser = parse_option};
const struct argp_child model_options[] = {{.argp = &parser}, {0}};
