/* Chat: streams the replies of SmolLM2, in int8. Each line of input is one turn.
 *
 *     python export/chat.py smollm2
 *     cc chat.c support/lines.c $(pkg-config --cflags --libs torchc) -o chat    # or torchc-lite
 *     ./chat smollm2 [TEMPERATURE [SEED]]
 */
#include <stdio.h>
#include <stdlib.h>

#include <torchc/torchc.h>

#include "support/lines.h"

enum {
    CAPACITY = 2048, /* tokens, as in export/chat.py */
    LONGEST_REPLY = 512
};

/* The plan's key-value cache holds the first `cached` of the ids. */
typedef struct {
    tch_plan *plan;
    tch_tokenizer *tokenizer;
    int64_t ids[CAPACITY], positions[CAPACITY];
    size_t count, cached;
    double temperature;
    uint64_t seed;
} conversation;

static void append(tch_scope *s, conversation *c, tch_ints ids)
{
    if (c->count + ids.count >= CAPACITY)
        tch_scope_fail(s, TCH_ERR_RANGE, "the conversation is longer than the model's cache");
    for (size_t i = 0; i < ids.count && tch_scope_status(s) == TCH_OK; i++, c->count++) {
        c->ids[c->count] = ids.data[i];
        c->positions[c->count] = (int64_t)c->count;
    }
}

/* Runs the model on the ids that it has not seen, and draws the next. */
static int64_t next_token(tch_scope *s, conversation *c)
{
    int64_t count = (int64_t)(c->count - c->cached);
    size_t bytes = (size_t)count * sizeof(int64_t);
    tch_tensors inputs = TCH_TENSORS(
        tch_tensor_from_data(s, c->ids + c->cached, bytes, TCH_INT64, TCH_INTS(1, count)),
        tch_tensor_from_data(s, c->positions + c->cached, bytes, TCH_INT64, TCH_INTS(count)));
    c->cached = c->count;
    tch_tensor *logits = tch_plan_run(s, c->plan, inputs).data[0];
    return tch_sample_token(s, logits, c->temperature, 50, 0.9, &c->seed);
}

static void reply(tch_scope *s, conversation *c, const char *question)
{
    //! [turn]
    /* The user's words are encoded apart, so that they cannot end the turn or start another. */
    append(s, c, tch_tokenizer_encode(s, c->tokenizer, "<|im_end|>\n<|im_start|>user\n"));
    append(s, c, tch_tokenizer_encode_plain(s, c->tokenizer, question));
    append(s, c, tch_tokenizer_encode(s, c->tokenizer, "<|im_end|>\n<|im_start|>assistant\n"));
    //! [turn]
    int64_t end = tch_tokenizer_id(s, c->tokenizer, "<|im_end|>");
    size_t shown = c->count;
    for (int i = 0; i < LONGEST_REPLY && tch_scope_status(s) == TCH_OK; i++) {
        TCH_SCOPE(step, s);
        int64_t id = next_token(step, c);
        if (id == end)
            break;
        append(step, c, TCH_INTS(id));
        print_text(
            tch_tokenizer_decode_next(step, c->tokenizer, (tch_ints){c->ids, c->count}, &shown));
    }
    print_text("\n");
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 4) {
        fprintf(stderr, "usage: %s FOLDER [TEMPERATURE [SEED]]\n", argv[0]);
        return 2;
    }
    char path[FILENAME_MAX];
    snprintf(path, sizeof path, "%s/model.pt2", argv[1]);
    tch_scope *s = tch_scope_open(NULL);
    tch_plan_options options = TCH_PLAN_OPTIONS_INIT;
    options.precision = TCH_INT8;
    conversation c = {
        .plan = tch_plan_from_model(s, tch_model_map(s, path), TCH_ABSENT(tch_tensors), &options),
        .tokenizer = tch_tokenizer_load(s, argv[1]),
        .temperature = argc > 2 ? strtod(argv[2], NULL) : 0.2,
        .seed = argc > 3 ? strtoull(argv[3], NULL, 10) : 0};
    append(
        s, &c,
        tch_tokenizer_encode(s, c.tokenizer, "<|im_start|>system\nYou are a helpful assistant."));
    for (char *line; tch_scope_status(s) == TCH_OK && (line = line_read(stdin)); free(line)) {
        TCH_SCOPE(turn, s);
        reply(turn, &c, line);
    }
    return tch_scope_close(s) != TCH_OK; /* prints the first error, if there was one */
}
