/* torchc convert */
#include <strings.h>

#include "narrow.h"
#include "overwrite.h"
#include "retype.h"

#define LONE_NAME "tensor"

typedef struct {
    tch_scope *scope;
    const char *paths[2], *prefix;
    tch_dtype dtype, precision;
    bool is_lossy;
    model_call sample;
} request;

static void check_request(struct argp_state *state, const request *wanted)
{
    bool narrows = wanted->precision != TCH_DTYPE_DEFAULT;
    if (state->arg_num < 2)
        argp_error(state, "it needs a file to read and a file to write");
    if (!narrows && state->arg_num > 2)
        argp_error(state, "too many arguments: sample inputs are only for --precision");
    if (narrows &&
        (*wanted->prefix != '\0' || wanted->dtype != TCH_DTYPE_DEFAULT || wanted->is_lossy))
        argp_error(state, "--precision cannot be combined with --prefix, --dtype or --lossy");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    request *wanted = state->input;
    if (key == 'p')
        wanted->prefix = text;
    else if (key == 'y')
        wanted->dtype = tch_dtype_parse(wanted->scope, text);
    else if (key == 'P')
        wanted->precision = parse_precision(state, wanted->scope, text);
    else if (key == 'L')
        wanted->is_lossy = true;
    else if (key == ARGP_KEY_ARG && state->arg_num < 2)
        wanted->paths[state->arg_num] = text;
    else if (key == ARGP_KEY_ARG)
        wanted->sample.input_paths.paths[wanted->sample.input_paths.count++] = text;
    else if (key == ARGP_KEY_END)
        check_request(state, wanted);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

/* What the prefix chooses. If it names a module, as "model" does, it stands for "model." and so
 * leaves out "model_ema.weight". If it names a tensor, it chooses only that. */
static tch_state *select_part(tch_scope *s, const tch_state *whole, const char *prefix)
{
    if (*prefix == '\0')
        return tch_state_select(s, whole, "");
    tch_state *rest = tch_state_select(s, whole, prefix);
    tch_state *inside = tch_state_select(s, rest, ".");
    if (tch_state_names(s, inside).count > 0)
        return inside;
    if (tch_state_has(s, rest, "")) {
        tch_state *lone = tch_state_new(s);
        tch_state_set(s, lone, LONE_NAME, tch_state_get(s, rest, ""));
        return lone;
    }
    if (tch_state_names(s, rest).count == 0)
        fail(s, TCH_ERR_ARGUMENT, "no tensor's name starts with %s", printable(s, prefix));
    return rest;
}

static void report_skipped(tch_scope *s, const tch_state *whole, const char *prefix)
{
    tch_strings skipped = tch_state_skipped(s, whole);
    for (size_t i = 0; i < skipped.count; i++) {
        if (strncmp(skipped.data[i], prefix, strlen(prefix)) == 0)
            fprintf(stderr, "torchc: skipped %s\n", printable(s, skipped.data[i]));
    }
}

/* Only a flat format can be written again as it was: torch.save's nesting and classes cannot. */
static void check_output(tch_scope *s, const request *wanted, const tch_state *whole)
{
    const char *in = wanted->paths[0], *out = wanted->paths[1];
    refuse_to_overwrite_model(s, out);
    if (!is_part_of_input(s, out, in))
        return;
    const char *format = tch_file_format(s, in);
    bool is_flat = format != NULL && (strcmp(format, "safetensors") == 0 ||
                                      strcmp(format, "npz") == 0 || strcmp(format, "npy") == 0);
    if (!is_flat || *wanted->prefix != '\0' || tch_state_skipped(s, whole).count > 0)
        fail(s, TCH_ERR_ARGUMENT,
             "%s is, or lies in, the input, and may hold more than would be written: write to "
             "another file",
             printable(s, out));
}

static void save(tch_scope *s, const tch_state *state, const char *path)
{
    tch_strings names = tch_state_names(s, state);
    tch_strings metadata = tch_state_metadata_names(s, state);
    const char *ending = strrchr(path, '.');
    bool is_npy = ending != NULL && strcasecmp(ending, ".npy") == 0;
    /* A tensor that had no name stays without one, where the format allows. */
    if (names.count != 1 ||
        (!is_npy && (metadata.count > 0 || strcmp(names.data[0], LONE_NAME) != 0))) {
        tch_state_save(s, state, path);
        return;
    }
    for (size_t i = 0; i < metadata.count; i++)
        fprintf(stderr, "torchc: skipped %s: metadata, which .npy cannot hold\n",
                printable(s, metadata.data[i]));
    tch_tensor_save(s, tch_state_get(s, state, names.data[0]), path);
}

void convert_main(tch_scope *s, int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"prefix", 'p', "TEXT", 0, "Keep only what lies under this name, and take it off", 0},
        {"dtype", 'y', "NAME", 0, "Convert real tensors to this type, such as float32", 0},
        {"lossy", 'L', NULL, 0, "Convert even values that the type cannot hold", 0},
        {"precision", 'P', "NAME", 0,
         "Write an exported program with its layers' weights in bfloat16, int8 or int4", 0},
        {0},
    };
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "IN OUT\n--precision=NAME IN.pt2 OUT.pt2 [INPUT.npy...]",
        .doc =
            "Write a file of tensors in the format that the ending of OUT chooses: .safetensors; "
            ".pt, .pth, .bin or .ckpt; .npz; or .npy. With --precision, write a smaller model, and "
            "report "
            "the error that this causes on the inputs."};
    request wanted = {.scope = s, .prefix = "", .sample = call_new(s, argc)};
    if (has_failed(s))
        return;
    argp_parse(&parser, argc, argv, 0, NULL, &wanted);
    if (wanted.precision != TCH_DTYPE_DEFAULT) {
        wanted.sample.model_path = wanted.paths[0];
        write_narrow_model(wanted.sample, wanted.paths[1], wanted.precision);
        return;
    }

    tch_state *whole = tch_state_load(s, wanted.paths[0]);
    check_output(s, &wanted, whole);
    report_skipped(s, whole, wanted.prefix);
    tch_state *state = select_part(s, whole, wanted.prefix);
    if (wanted.dtype != TCH_DTYPE_DEFAULT)
        retype_reals(s, state, wanted.dtype, wanted.is_lossy);
    save(s, state, wanted.paths[1]);
}
