/* Speech recognition: turns a sound file of any rate and length into text, with Whisper in int8.
 *
 *     python export/transcribe.py whisper
 *     cc transcribe.c support/{lines,sound}.c -lm -o transcribe \
 *         $(pkg-config --cflags --libs torchc sndfile)    # or torchc-lite
 *     ./transcribe whisper talk.flac
 */
#include <stdio.h>
#include <string.h>

#include <torchc/torchc.h>

#include "support/lines.h"
#include "support/sound.h"

enum {
    RATE = 16000,
    WINDOW = 30 * RATE, /* what the encoder hears at once */
    CAPACITY = 448,     /* tokens in the decoder's cache */
    MOST_INPUTS = 66    /* the token, its position, and keys and values for 32 layers */
};

static tch_plan *load(tch_scope *s, const char *folder, const char *name, tch_dtype precision)
{
    char path[FILENAME_MAX];
    snprintf(path, sizeof path, "%s/%s.pt2", folder, name);
    tch_plan_options options = TCH_PLAN_OPTIONS_INIT;
    options.precision = precision;
    return tch_plan_from_model(s, tch_model_map(s, path), TCH_ABSENT(tch_tensors), &options);
}

/* Greedy decoding. The cache needs no reset, since each token attends only to those before it. */
static const char *decode(tch_scope *s, tch_plan *decoder, const tch_tokenizer *t,
                          tch_tensors heard)
{
    int64_t ids[CAPACITY] = {tch_tokenizer_id(s, t, "<|startoftranscript|>")}, last = 0;
    int64_t end = tch_tokenizer_id(s, t, "<|endoftext|>");
    tch_tensor *inputs[MOST_INPUTS];
    size_t count = 2;
    for (; count < MOST_INPUTS && count - 2 < heard.count; count++)
        inputs[count] = heard.data[count - 2];
    for (; last + 1 < CAPACITY && ids[last] != end && tch_scope_status(s) == TCH_OK; last++) {
        TCH_SCOPE(step, s);
        inputs[0] = tch_tensor_from_data(step, &ids[last], sizeof *ids, TCH_INT64, TCH_INTS(1));
        inputs[1] = tch_tensor_from_data(step, &last, sizeof last, TCH_INT64, TCH_INTS(1));
        tch_tensor *logits = tch_plan_run(step, decoder, (tch_tensors){inputs, count}).data[0];
        ids[last + 1] = tch_sample_token(step, logits, 0, 0, 1, NULL);
    }
    return tch_tokenizer_decode(s, t, (tch_ints){ids, (size_t)last + 1});
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s FOLDER SOUND\n", argv[0]);
        return 2;
    }
    tch_scope *s = tch_scope_open(NULL);
    tch_tensor *sound = sound_read(s, argv[2], RATE);
    tch_tokenizer *t = tch_tokenizer_load(s, argv[1]);
    tch_plan *spectrogram = load(s, argv[1], "spectrogram", TCH_DTYPE_DEFAULT);
    tch_plan *encoder = load(s, argv[1], "encoder", TCH_INT8);
    tch_plan *decoder = load(s, argv[1], "decoder", TCH_INT8);

    const float *samples = tch_tensor_data(s, sound);
    size_t left = (size_t)tch_tensor_numel(s, sound);
    while (left > 0 && tch_scope_status(s) == TCH_OK) {
        TCH_SCOPE(part, s);
        /* A long sound is cut in a pause, so that no word is cut in two. */
        size_t count =
            left > WINDOW ? sound_find_pause(samples, WINDOW * 3 / 4, WINDOW, RATE) : left;
        static float window[WINDOW];
        memset(window, 0, sizeof window);
        memcpy(window, samples, count * sizeof *samples);
        tch_tensor *input =
            tch_tensor_from_data(part, window, sizeof window, TCH_FLOAT32, TCH_INTS(WINDOW));
        tch_tensor *mel = tch_plan_forward(part, spectrogram, input);
        const char *text = decode(part, decoder, t, tch_plan_run(part, encoder, TCH_TENSORS(mel)));
        if (text != NULL) {
            print_text(text + (*text == ' '));
            print_text("\n");
        }
        samples += count;
        left -= count;
    }
    return tch_scope_close(s) != TCH_OK; /* prints the first error, if there was one */
}
