/* Semantic search: finds the lines of a file that are nearest in meaning to each query.
 *
 *     python export/search.py minilm
 *     cc search.c support/lines.c $(pkg-config --cflags --libs torchc) -o search    # or
 * torchc-lite echo "how do I pay?" | ./search minilm faq.txt
 */
#include <stdio.h>
#include <stdlib.h>

#include <torchc/torchc.h>

#include "support/lines.h"

enum {
    LONGEST = 256, /* tokens, as in export/search.py */
    BATCH = 16,
    SHOWN = 3
};

/* A vector of length 1 for each text. */
static tch_tensor *embed(tch_scope *s, tch_plan *plan, const tch_tokenizer *t, tch_strings texts)
{
    //! [batch]
    tch_encode_options options = TCH_ENCODE_OPTIONS_INIT;
    options.max_length = LONGEST;
    tch_tensors batch = tch_tokenizer_encode_batch(s, t, texts, TCH_ABSENT(tch_strings), &options);
    return tch_plan_run(s, plan, TCH_TENSORS(batch.data[0], batch.data[1])).data[0];
    //! [batch]
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s FOLDER FILE, with a query on each line of input\n", argv[0]);
        return 2;
    }
    char path[FILENAME_MAX];
    snprintf(path, sizeof path, "%s/model.pt2", argv[1]);
    tch_scope *s = tch_scope_open(NULL);
    tch_tokenizer *t = tch_tokenizer_load(s, argv[1]);
    tch_plan *plan = tch_plan_from_model(s, tch_model_load(s, path), TCH_ABSENT(tch_tensors), NULL);
    line_list lines = lines_read(s, argv[2]);

    size_t width = (size_t)tch_tensor_size(s, embed(s, plan, t, TCH_STRINGS("")), 1);
    float *vectors = calloc(lines.count * width + 1, sizeof *vectors);
    float *scores = calloc(lines.count + 1, sizeof *scores);
    if (vectors == NULL || scores == NULL)
        abort();
    for (size_t i = 0; i < lines.count; i += BATCH) {
        TCH_SCOPE(step, s);
        tch_strings some = {(const char **)lines.items + i,
                            lines.count - i < BATCH ? lines.count - i : BATCH};
        tch_tensor_read(step, embed(step, plan, t, some), TCH_FLOAT32, vectors + i * width,
                        some.count * width * sizeof *vectors);
    }

    for (char *query; tch_scope_status(s) == TCH_OK && (query = line_read(stdin)); free(query)) {
        TCH_SCOPE(step, s);
        const float *wanted = tch_tensor_data(step, embed(step, plan, t, TCH_STRINGS(query)));
        for (size_t i = 0; wanted != NULL && i < lines.count; i++) {
            scores[i] = 0;
            for (size_t j = 0; j < width; j++)
                scores[i] += vectors[i * width + j] * wanted[j];
        }
        if (wanted != NULL)
            lines_print_best(lines, scores, SHOWN);
    }
    free(scores);
    free(vectors);
    lines_free(lines);
    return tch_scope_close(s) != TCH_OK; /* prints the first error, if there was one */
}
