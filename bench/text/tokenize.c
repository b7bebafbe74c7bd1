/* Usage: tokenize NAME FOLDER TEXT. Times a tokenizer on a text's lines, and on all of it. */
#include <stdlib.h>
#include <string.h>

#include <torchc/torchc.h>

#include "../timing.h"

enum {
    MOST_BYTES = 1 << 22,
    MOST_LINES = 1 << 16
};

static const char *title(const char *name, const char *work)
{
    static char text[256];
    snprintf(text, sizeof text, "%s: %s", name, work);
    return text;
}

int main(int argc, char **argv)
{
    static char document[MOST_BYTES], copy[MOST_BYTES];
    static const char *lines[MOST_LINES];
    FILE *file = argc == 4 ? fopen(argv[3], "r") : NULL;
    if (file == NULL)
        return 2;
    memcpy(copy, document, fread(document, 1, sizeof document - 1, file));
    fclose(file);
    size_t count = 0;
    for (char *line = strtok(copy, "\n"); line != NULL && count < MOST_LINES;
         line = strtok(NULL, "\n"))
        lines[count++] = line;

    const char *name = argv[1];
    tch_scope *s = tch_scope_open(NULL);
    TIME_EACH(title(name, "load"), "torchc", 1, TCH_SCOPE(step, s);
              tch_tokenizer_load(step, argv[2]));
    tch_tokenizer *t = tch_tokenizer_load(s, argv[2]);
    TIME_EACH(title(name, "encode a sentence"), "torchc", (int)count, TCH_SCOPE(step, s);
              tch_tokenizer_encode(step, t, lines[run_]));
    TIME_EACH(title(name, "encode a document"), "torchc", 1, TCH_SCOPE(step, s);
              tch_tokenizer_encode(step, t, document));
    tch_ints ids = tch_tokenizer_encode(s, t, document);
    TIME_EACH(title(name, "decode a document"), "torchc", 1, TCH_SCOPE(step, s);
              tch_tokenizer_decode(step, t, ids));
    return tch_scope_close(s) != TCH_OK;
}
