/* torchc convert */
#include "command.h"

typedef struct {
    tch_scope *scope;
    const char *paths[2], *prefix;
    tch_dtype dtype;
} request;

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    request *wanted = state->input;
    if (key == 'p')
        wanted->prefix = text;
    else if (key == 'y')
        wanted->dtype = tch_dtype_parse(wanted->scope, text);
    else if (key == ARGP_KEY_ARG && state->arg_num < 2)
        wanted->paths[state->arg_num] = text;
    else if (key == ARGP_KEY_END && state->arg_num < 2)
        argp_error(state, "it needs a file to read and a file to write");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static void convert_reals(tch_scope *s, tch_state *state, tch_strings names, tch_dtype dtype)
{
    for (size_t i = 0; i < names.count; i++) {
        tch_tensor *t = tch_state_get(s, state, names.data[i]);
        if (tch_is_floating_point(s, t))
            tch_state_set(s, state, names.data[i], tch_tensor_to_dtype(s, t, dtype));
    }
}

void convert_main(tch_scope *s, int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"prefix", 'p', "TEXT", 0, "Keep only the names that start with this, and take it off", 0},
        {"dtype", 'y', "NAME", 0, "Convert real tensors to this type, such as float32", 0},
        {0},
    };
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "IN OUT",
        .doc =
            "Write a file of tensors in the format that the ending of OUT chooses: .safetensors; "
            ".pt, .pth, .bin or .ckpt; .npz; or .npy."};
    request wanted = {.scope = s, .prefix = ""};
    argp_parse(&parser, argc, argv, 0, NULL, &wanted);

    tch_state *whole = tch_state_load(s, wanted.paths[0]);
    tch_strings skipped = tch_state_skipped(s, whole);
    for (size_t i = 0; i < skipped.count; i++) {
        if (strncmp(skipped.data[i], wanted.prefix, strlen(wanted.prefix)) == 0)
            fprintf(stderr, "torchc: skipped %s\n", printable(s, skipped.data[i]));
    }
    tch_state *state = tch_state_select(s, whole, wanted.prefix);
    tch_strings names = tch_state_names(s, state);
    if (names.count == 0 && *wanted.prefix != '\0')
        fail(s, TCH_ERR_ARGUMENT, "no tensor's name starts with %s", printable(s, wanted.prefix));
    if (wanted.dtype != TCH_DTYPE_DEFAULT)
        convert_reals(s, state, names, wanted.dtype);
    /* A tensor that had no name stays without one, where the format allows. */
    if (names.count == 1 && strcmp(names.data[0], "tensor") == 0 &&
        tch_state_metadata_names(s, state).count == 0)
        tch_tensor_save(s, tch_state_get(s, state, names.data[0]), wanted.paths[1]);
    else
        tch_state_save(s, state, wanted.paths[1]);
}
