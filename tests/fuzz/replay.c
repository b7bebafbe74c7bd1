/* Runs the corpus, and a few hundred changed copies of each input, without libFuzzer. An input
 * whose name starts with "good" must load, and any other must be refused. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "target.h"

enum {
    MOST_BYTES = 1 << 16,
    CHANGED_COPIES = 300
};

static bool replay(char *path)
{
    static uint8_t data[MOST_BYTES];
    FILE *file = fopen(path, "r");
    if (file == NULL)
        return false;
    size_t size = fread(data, 1, sizeof data, file);
    fclose(file);
    char *slash = strrchr(path, '/');
    *slash = '\0';
    const char *target = strrchr(path, '/') + 1;
    bool is_right =
        (fuzz_one(target, data, size) == TCH_OK) == (strncmp(slash + 1, "good", 4) == 0);
    unsigned seed = 0;
    for (int i = 0; i < CHANGED_COPIES && size > 0; i++) {
        uint8_t *changed = &data[(size_t)rand_r(&seed) % size];
        uint8_t before = *changed;
        *changed = (uint8_t)rand_r(&seed);
        fuzz_one(target, data, size);
        *changed = before;
    }
    *slash = '/';
    return is_right;
}

int main(void)
{
    const char *top = getenv("top_srcdir");
    char *pattern = NULL;
    glob_t found;
    if (asprintf(&pattern, "%s/tests/fuzz/corpus/*/*", top != NULL ? top : ".") < 0 ||
        glob(pattern, 0, NULL, &found) != 0) {
        puts("Bail out! There is no corpus.");
        return 1;
    }
    printf("1..%zu\n", found.gl_pathc);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *path = found.gl_pathv[i];
        printf("%sok %zu - %s\n", replay(path) ? "" : "not ", i + 1, strstr(path, "corpus/"));
        fflush(stdout);
    }
    globfree(&found);
    free(pattern);
    return 0;
}
