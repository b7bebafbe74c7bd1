/* What every runner of this suite shares. Its arguments are a count of threads, and then folders
 * that export.py wrote. ONNX Runtime's runner is free of libtorch, so torchc does not read them. */
#ifndef BENCH_PLAN_NETWORK_H
#define BENCH_PLAN_NETWORK_H

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../timing.h"

/* The largest error that rounding explains, as a share of the largest output. */
#define FLOAT32_TOLERANCE 1e-4

enum {
    MOST_DIMENSIONS = 5
};

typedef struct {
    int64_t shape[MOST_DIMENSIONS];
    size_t rank, count;
    size_t bytes;
    int holds_ids; /* int64, and otherwise float32 */
    void *data;
} array;

typedef struct {
    const char *folder;
    int threads;
    char title[100];
    array input, output; /* the output is PyTorch's, in eager mode */
} network;

static inline void require(int holds, const char *subject, const char *complaint)
{
    if (!holds) {
        fprintf(stderr, "%s: %s\n", subject, complaint);
        exit(EXIT_FAILURE);
    }
}

static inline const char *network_file(const network *n, const char *name)
{
    static char path[FILENAME_MAX];
    snprintf(path, sizeof path, "%s/%s", n->folder, name);
    return path;
}

/* The header of a .npy file is one line that ends with the shape, after ten bytes. */
static inline array read_array(const char *path)
{
    char header[256];
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 10, SEEK_SET) == 0 && fgets(header, sizeof header, file), path,
            "cannot be read");
    array a = {{0}, 0, 1, 0, strstr(header, "<i8") != NULL, NULL};
    for (char *next = strchr(header, '('); next && *next != ')' && a.rank < MOST_DIMENSIONS;)
        a.count *= (size_t)(a.shape[a.rank++] = strtol(next + 1, &next, 10));
    a.bytes = a.count * (a.holds_ids ? sizeof(int64_t) : sizeof(float));
    a.data = malloc(a.bytes);
    require(a.data && fread(a.data, 1, a.bytes, file) == a.bytes, path, "is cut short");
    fclose(file);
    return a;
}

/* Passes over a network that the PyTorch in use could not write as the file `needed`. */
static inline void for_each_network(int argc, char **argv, const char *needed,
                                    void (*time_network)(const network *))
{
    for (int i = 2; i < argc; i++) {
        network n;
        n.folder = argv[i];
        n.threads = (int)strtol(argv[1], NULL, 10);
        FILE *file = fopen(network_file(&n, "title"), "r");
        require(file && fgets(n.title, sizeof n.title / 2, file), n.folder, "has no title");
        fclose(file);
        if (access(network_file(&n, needed), F_OK) != 0) {
            printf("%s: there is no %s\n", n.title, needed);
            continue;
        }
        if (n.threads > 1)
            sprintf(strchr(n.title, '\0'), ", %d threads", n.threads);
        n.input = read_array(network_file(&n, "input.npy"));
        n.output = read_array(network_file(&n, "output.npy"));
        time_network(&n);
        free(n.input.data);
        free(n.output.data);
    }
}

/* Ends the program if a result is wrong, and otherwise returns its error. */
static inline double check_output(const network *n, const float *found, double tolerance)
{
    const float *expected = (const float *)n->output.data;
    double largest = 0;
    for (size_t i = 0; i < n->output.count; i++)
        largest = fmax(largest, fabsf(expected[i]));
    double worst = 0;
    for (size_t i = 0; i < n->output.count; i++) {
        double error = fabsf(found[i] - expected[i]) / largest;
        require(error <= tolerance, n->title, "the output is not PyTorch's");
        worst = fmax(worst, error);
    }
    return worst;
}

/* The seconds that a run takes, in the fastest of many batches of at least a millisecond. */
static inline double time_runs(void (*run)(void *context), void *context)
{
    /* TorchScript optimizes a graph in its second and third run. */
    for (int i = 0; i < 3; i++)
        run(context);
    const double end = seconds_now() + 0.15;
    double best = INFINITY;
    for (int runs = 1, batches = 0; batches < 4 || seconds_now() < end; batches++) {
        double start = seconds_now();
        for (int i = 0; i < runs; i++)
            run(context);
        double took = seconds_now() - start;
        best = fmin(best, took / runs);
        runs *= took < 1e-3 ? 2 : 1;
    }
    return best;
}

/* ---- A stream of sentences, each of another length, for a network that has the file "stream" ----
 */

enum {
    SHORTEST_SENTENCE = 4,
    SENTENCES = 100
};

static inline int has_stream(const network *n)
{
    return access(network_file(n, "stream"), F_OK) == 0;
}

/* `run` gets the ids and the mask, of shape [2, 1, length]. Returns the seconds of the second pass.
 */
static inline double time_stream(void (*run)(void *context, int64_t *input, int64_t length),
                                 void *context)
{
    int64_t input[2 * (SHORTEST_SENTENCE + SENTENCES)];
    double start = 0;
    for (int pass = 0; pass < 2; pass++) {
        start = seconds_now();
        for (int i = 0; i < SENTENCES; i++) {
            int64_t length = SHORTEST_SENTENCE + i * 37 % SENTENCES;
            for (int64_t k = 0; k < 2 * length; k++)
                input[k] = k < length ? 1000 + 7 * k : 1;
            run(context, input, length);
        }
    }
    return seconds_now() - start;
}

static inline void report_stream(const network *n, const char *who, double seconds)
{
    printf("%.*s, %d sentences of new lengths, %d thread%s\t%s\t%g\n", (int)strcspn(n->title, ","),
           n->title, SENTENCES, n->threads, n->threads > 1 ? "s" : "", who, seconds);
}

#endif
