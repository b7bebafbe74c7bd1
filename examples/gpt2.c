/* Continues a text with GPT-2, always taking the likeliest token. It computes straight from the
 * named weights, and keeps each layer's keys and values from one token to the next.
 *
 *     hf download distilbert/distilgpt2 model.safetensors merges.txt --local-dir distilgpt2
 *     cc -D_GNU_SOURCE gpt2.c support/tokenizer.c $(pkg-config --cflags --libs torchc)
 *     ./a.out distilgpt2 "The meaning of life is"
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <torchc/torchc.h>

#include "support/tokenizer.h"

enum {
    HEAD_WIDTH = 64, /* in every size of GPT-2 */
    LONGEST_PROMPT = 1 << 14,
    NAME_BYTES = 64
};

typedef struct {
    tch_state *weights;
    int64_t layers, heads, room;
    tch_tensor *cache; /* [layer, keys or values, head, position, HEAD_WIDTH] */
    int64_t position;  /* how many tokens the cache has */
} gpt2;

static tch_tensor *weight(tch_scope *s, const gpt2 *m, int64_t layer, const char *part,
                          const char *kind)
{
    char name[NAME_BYTES];
    if (layer < m->layers)
        snprintf(name, sizeof name, "h.%d.%s.%s", (int)layer, part, kind);
    else
        snprintf(name, sizeof name, "%s.%s", part, kind);
    return tch_state_get(s, m->weights, name);
}

/* GPT-2 keeps its matrices the other way round from a linear layer. */
static tch_tensor *project(tch_scope *s, const gpt2 *m, int64_t layer, const char *part,
                           tch_tensor *x)
{
    return tch_addmm(s, weight(s, m, layer, part, "bias"), x, weight(s, m, layer, part, "weight"));
}

static tch_tensor *normalize(tch_scope *s, const gpt2 *m, int64_t layer, const char *part,
                             tch_tensor *x)
{
    return tch_layer_norm_with(s, x, TCH_INTS(m->heads * HEAD_WIDTH),
                               weight(s, m, layer, part, "weight"),
                               weight(s, m, layer, part, "bias"), 1e-5, false);
}

/* `x` is the whole prompt, or one more token, which may look at all before it. */
static tch_tensor *attend(tch_scope *s, const gpt2 *m, int64_t layer, tch_tensor *x)
{
    int64_t count = tch_tensor_size(s, x, 0);
    tch_tensor *fresh = project(s, m, layer, "attn.c_attn", x);
    fresh = tch_view(s, fresh, TCH_INTS(count, 3, m->heads, HEAD_WIDTH));
    fresh = tch_permute(s, fresh, TCH_INTS(1, 2, 0, 3));
    tch_tensor *cache = tch_select(s, m->cache, 0, layer);
    tch_copy_(s, tch_narrow(s, cache, 2, m->position, count), tch_narrow(s, fresh, 0, 1, 2));
    cache = tch_narrow(s, cache, 2, 0, m->position + count);

    tch_tensor *y = tch_functional_scaled_dot_product_attention(
        s, tch_narrow(s, fresh, 0, 0, 1), tch_narrow(s, cache, 0, 0, 1),
        tch_narrow(s, cache, 0, 1, 1), tch_tensor_none(), 0, count > 1, TCH_NONE);
    y = tch_reshape(s, tch_transpose(s, y, 1, 2), TCH_INTS(count, -1));
    return project(s, m, layer, "attn.c_proj", y);
}

/* Adds tokens to the cache, and returns the logits of the next. */
static tch_tensor *predict(tch_scope *outer, gpt2 *m, const int64_t *tokens, int64_t count)
{
    TCH_SCOPE(s, outer);
    tch_tensor *words = weight(s, m, m->layers, "wte", "weight");
    tch_tensor *places = weight(s, m, m->layers, "wpe", "weight");
    tch_tensor *ids =
        tch_tensor_from_data(s, tokens, (size_t)count * sizeof *tokens, TCH_INT64, TCH_INTS(count));
    tch_tensor *x =
        tch_add(s, tch_embedding(s, words, ids), tch_narrow(s, places, 0, m->position, count));
    for (int64_t i = 0; i < m->layers; i++) {
        tch_add_(s, x, attend(s, m, i, normalize(s, m, i, "ln_1", x)));
        tch_tensor *wide = project(s, m, i, "mlp.c_fc", normalize(s, m, i, "ln_2", x));
        tch_add_(s, x, project(s, m, i, "mlp.c_proj", tch_gelu_with(s, wide, "tanh")));
    }
    m->position += count;
    x = normalize(s, m, m->layers, "ln_f", tch_narrow(s, x, 0, count - 1, 1));
    return tch_keep(outer, tch_linear(s, x, words));
}

static gpt2 open_model(tch_scope *s, const char *folder)
{
    gpt2 m = {.weights = tch_state_load(s, folder)};
    if (tch_state_has(s, m.weights, "transformer.wte.weight"))
        m.weights = tch_state_select(s, m.weights, "transformer.");
    for (char name[NAME_BYTES];; m.layers++) {
        snprintf(name, sizeof name, "h.%d.ln_1.weight", (int)m.layers);
        if (!tch_state_has(s, m.weights, name))
            break;
    }
    tch_tensor *places = tch_state_get(s, m.weights, "wpe.weight");
    m.room = tch_tensor_size(s, places, 0);
    m.heads = tch_tensor_size(s, places, 1) / HEAD_WIDTH;
    m.cache = tch_new_empty(s, places, TCH_INTS(m.layers, 2, m.heads, m.room, HEAD_WIDTH));
    return m;
}

static void generate(tch_scope *s, const char *folder, const tokenizer *t, const char *prompt,
                     int64_t wanted, tch_state *trace)
{
    static int64_t tokens[LONGEST_PROMPT];
    gpt2 m = open_model(s, folder);
    const char *text = *prompt != '\0' ? prompt : END_OF_TEXT;
    int64_t count =
        strlen(text) < LONGEST_PROMPT ? (int64_t)tokenizer_encode(t, text, tokens) : INT64_MAX;
    if (count > m.room) {
        tch_scope_fail(s, TCH_ERR_RANGE, "the prompt is longer than the model can take");
        return;
    }
    if (tch_state_shape(s, m.weights, "wte.weight").data[0] != tokenizer_end(t) + 1) {
        tch_scope_fail(s, TCH_ERR_FORMAT, "merges.txt is cut short, or is for another model");
        return;
    }
    tch_state_set(s, trace, "prompt",
                  tch_tensor_from_data(s, tokens, (size_t)count * sizeof *tokens, TCH_INT64,
                                       TCH_INTS(count)));
    fputs(prompt, stdout);
    for (int64_t i = 0; i < wanted && m.position + count <= m.room; i++, count = 1) {
        TCH_SCOPE(step, s);
        tch_tensor *logits = predict(step, &m, tokens, count);
        tokens[0] = tch_tensor_item_int(step, tch_argmax(step, logits));
        char name[NAME_BYTES];
        snprintf(name, sizeof name, "logits.%d", (int)i);
        if (tch_state_set(step, trace, name, logits) != TCH_OK || tokens[0] == tokenizer_end(t))
            break;
        tokenizer_print(t, tokens[0], stdout);
        fflush(stdout);
    }
    putchar('\n');
}

int main(int argc, char **argv)
{
    const char *count = "50";
    const char *trace_path = NULL;
    int option = 0;
    while ((option = getopt(argc, argv, "n:t:")) == 'n' || option == 't')
        *(option == 'n' ? &count : &trace_path) = optarg;
    char *end = NULL;
    long wanted = strtol(count, &end, 10);
    if (option != -1 || argc - optind != 2 || end == count || *end != '\0' || wanted < 0) {
        fprintf(
            stderr,
            "usage: %s [-n COUNT] [-t TRACE] FOLDER PROMPT\n"
            "  FOLDER    has the weights and merges.txt of distilbert/distilgpt2, or of a GPT-2\n"
            "  -n COUNT  the most tokens to add (50)\n"
            "  -t TRACE  a file, such as trace.npz, to save the prompt's tokens and the logits "
            "in\n",
            argv[0]);
        return 2;
    }
    char merges[FILENAME_MAX];
    snprintf(merges, sizeof merges, "%s/merges.txt", argv[optind]);
    tokenizer *t = tokenizer_open(merges);
    if (t == NULL) {
        fprintf(stderr, "%s: %s\n", merges,
                errno == EBADMSG ? "not a list of merges" : strerror(errno));
        return 1;
    }

    tch_scope *s = tch_scope_open(NULL);
    tch_scope_set_inference(s, true);
    tch_state *trace = tch_state_new(s);
    generate(s, argv[optind], t, argv[optind + 1], wanted, trace);
    if (trace_path != NULL)
        tch_state_save(s, trace, trace_path);
    tokenizer_close(t);
    return tch_scope_close(s) != TCH_OK; /* prints the first error, if there was one */
}
