#include "lines.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

char *line_read(FILE *file)
{
    char *line = NULL;
    size_t capacity = 0;
    if (getline(&line, &capacity, file) < 0) {
        free(line);
        return NULL;
    }
    line[strcspn(line, "\r\n")] = '\0';
    return line;
}

line_list lines_read(tch_scope *s, const char *path)
{
    line_list lines = {NULL, 0};
    FILE *file = fopen(path, "r");
    for (char *line; file != NULL && (line = line_read(file)) != NULL;) {
        if (*line == '\0') {
            free(line);
            continue;
        }
        lines.items = realloc(lines.items, (lines.count + 1) * sizeof *lines.items);
        if (lines.items == NULL)
            abort();
        lines.items[lines.count++] = line;
    }
    if (file == NULL || ferror(file)) {
        char message[FILENAME_MAX];
        snprintf(message, sizeof message, "cannot read \"%s\": %s", path, strerror(errno));
        tch_scope_fail(s, TCH_ERR_IO, message);
    }
    if (file != NULL)
        fclose(file);
    return lines;
}

void lines_free(line_list lines)
{
    for (size_t i = 0; i < lines.count; i++)
        free(lines.items[i]);
    free(lines.items);
}

void lines_print_best(line_list lines, float *scores, size_t count)
{
    for (size_t shown = 0; shown < count && shown < lines.count; shown++) {
        size_t best = 0;
        for (size_t i = 1; i < lines.count; i++)
            best = scores[i] > scores[best] ? i : best;
        printf("%.3f  ", scores[best]);
        print_text(lines.items[best]);
        print_text("\n");
        scores[best] = -INFINITY;
    }
}

void print_text(const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; at != NULL && *at != '\0'; at++) {
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
            at++;
        else if ((*at >= ' ' && *at != 0x7f) || *at == '\n' || *at == '\t')
            putchar(*at);
    }
    fflush(stdout);
}
