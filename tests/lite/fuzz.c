/* Loads and runs changed copies of exported programs. None may crash, hang or leak.
 *     fuzz [COPIES [FILE.pt2...]]
 * Run it in a build with sanitizers. FUZZ_SEED chooses other changes, and FUZZ_KEEP names a file
 * that gets each copy before it is loaded. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <zip.h>

#include <torchc/torchc.h>

#include "mutate.h"

enum {
    MEMORY_BUDGET = 32 << 20,
    MOST_INPUTS = 16,
    MOST_RANK = 8,
    MOST_ELEMENTS = 1 << 16,
    LOOP_LIMIT = 20,
    USUAL_COPIES = 150
};

static json_t *read_member(zip_t *zip, zip_uint64_t index)
{
    zip_stat_t status;
    zip_file_t *file =
        zip_stat_index(zip, index, 0, &status) == 0 ? zip_fopen_index(zip, index, 0) : NULL;
    char *text = file != NULL ? malloc(status.size) : NULL;
    if (text == NULL || zip_fread(file, text, status.size) < 0)
        abort();
    json_t *json = json_loadb(text, status.size, 0, NULL);
    zip_fclose(file);
    free(text);
    return json;
}

static void add_member(zip_t *zip, const char *name, zip_source_t *content)
{
    zip_int64_t index = zip_file_add(zip, name, content, 0);
    if (index < 0 || zip_set_file_compression(zip, (zip_uint64_t)index, ZIP_CM_STORE, 0) != 0)
        abort();
}

/* A weight takes the shape that the graph now gives it, so that changes to shapes get through. */
static void follow_shapes(json_t *index, const json_t *program)
{
    const json_t *module = json_object_get(program, "graph_module");
    const json_t *values = json_object_get(json_object_get(module, "graph"), "tensor_values");
    size_t i = 0;
    json_t *spec = NULL;
    json_array_foreach(json_object_get(json_object_get(module, "signature"), "input_specs"), i,
                       spec) {
        const char *value = NULL, *path = NULL;
        json_t *meta = NULL;
        if (json_unpack(spec, "{s{s{ss}ss}}", "parameter", "arg", "name", &value, "parameter_name",
                        &path) == 0 &&
            json_unpack(index, "{s{s{so}}}", "config", path, "tensor_meta", &meta) == 0)
            json_object_update(meta, json_object_get(values, value));
    }
}

static zip_source_t *changed_member(zip_t *copy, zip_t *original, zip_uint64_t index,
                                    const json_t *program)
{
    const char *name = zip_get_name(original, index, 0);
    bool is_program = strstr(name, "/models/") != NULL;
    if (!is_program && strstr(name, "weights_config.json") == NULL) {
        zip_stat_t status;
        zip_file_t *file = zip_fopen_index(original, index, 0);
        void *data =
            zip_stat_index(original, index, 0, &status) == 0 ? malloc(status.size + 1) : NULL;
        if (data == NULL || zip_fread(file, data, status.size) < 0)
            abort();
        zip_fclose(file);
        return zip_source_buffer(copy, data, status.size, true);
    }
    json_t *weights = is_program ? NULL : read_member(original, index);
    follow_shapes(weights, program);
    char *text = json_dumps(is_program ? program : weights, JSON_COMPACT);
    json_decref(weights);
    return zip_source_buffer(copy, text, strlen(text), true);
}

static tch_model *load_with(tch_scope *s, zip_t *original, const json_t *program)
{
    zip_source_t *bytes = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_source_keep(bytes);
    zip_t *copy = zip_open_from_source(bytes, ZIP_TRUNCATE, NULL);
    for (zip_uint64_t i = 0; i < (zip_uint64_t)zip_get_num_entries(original, 0); i++)
        add_member(copy, zip_get_name(original, i, 0), changed_member(copy, original, i, program));
    zip_stat_t status;
    char *data =
        zip_close(copy) == 0 && zip_source_stat(bytes, &status) == 0 ? malloc(status.size) : NULL;
    if (data == NULL || zip_source_open(bytes) != 0 ||
        zip_source_read(bytes, data, status.size) < 0)
        abort();
    FILE *kept = getenv("FUZZ_KEEP") != NULL ? fopen(getenv("FUZZ_KEEP"), "w") : NULL;
    if (kept != NULL && (fwrite(data, status.size, 1, kept) != 1 || fclose(kept) != 0))
        abort();
    tch_model *m = tch_model_load_memory(s, data, status.size);
    zip_source_close(bytes);
    zip_source_free(bytes);
    free(data);
    return m;
}

static tch_tensor *make_input(tch_scope *s, const tch_model *m, size_t index, int64_t free_size)
{
    static int8_t elements[MOST_ELEMENTS];
    tch_ints wanted = tch_model_input_shape(s, m, index);
    int64_t shape[MOST_RANK], count = 1;
    for (size_t d = 0; d < wanted.count && d < MOST_RANK && count <= MOST_ELEMENTS; d++) {
        shape[d] = wanted.data[d] < 0 ? free_size : wanted.data[d];
        count *= shape[d] <= MOST_ELEMENTS ? shape[d] : MOST_ELEMENTS + 1;
    }
    tch_dtype dtype = tch_model_input_dtype(s, m, index);
    if (dtype == TCH_DTYPE_DEFAULT || wanted.count > MOST_RANK || count > MOST_ELEMENTS)
        return tch_tensor_none();
    for (int64_t i = 0; i < count; i++)
        elements[i] = (int8_t)((i + 1) % 3);
    return tch_tensor_to_dtype(
        s,
        tch_tensor_from_data(s, elements, (size_t)count, TCH_INT8, (tch_ints){shape, wanted.count}),
        dtype);
}

/* Returns whether the copy ran. */
static bool try_copy(zip_t *original, const json_t *program, unsigned *seed)
{
    static const tch_dtype precisions[] = {TCH_FLOAT32, TCH_FLOAT32, TCH_BFLOAT16, TCH_INT8,
                                           TCH_INT4};
    int64_t handles = tch_memory_total_count(), bytes = tch_memory_total_bytes();
    tch_scope *s = tch_scope_open(NULL);
    tch_scope_set_threads(s, 1);
    tch_scope_set_loop_limit(s, LOOP_LIMIT);
    tch_model *m = load_with(s, original, program);
    tch_tensor *inputs[MOST_INPUTS];
    size_t count = 0;
    int64_t free_size = rand_r(seed) % 8 == 0 ? rand_r(seed) % 3 : 6 + rand_r(seed) % 4;
    for (; count < tch_model_input_names(s, m).count && count < MOST_INPUTS; count++)
        inputs[count] = make_input(s, m, count, free_size);
    tch_plan_options options = TCH_PLAN_OPTIONS_INIT;
    options.precision = precisions[(size_t)rand_r(seed) % (sizeof precisions / sizeof *precisions)];
    tch_plan *plan = tch_plan_from_model(s, m, TCH_ABSENT(tch_tensors), &options);
    tch_plan_run(s, plan, (tch_tensors){inputs, count});
    bool has_run = tch_scope_status(s) == TCH_OK;
    tch_scope_clear_error(s);
    tch_scope_close(s);
    if (tch_memory_total_count() != handles || tch_memory_total_bytes() != bytes)
        abort();
    return has_run;
}

/* Returns how many of the copies ran. */
static int try_copies(const char *path, int copies, unsigned seed)
{
    zip_t *original = zip_open(path, ZIP_RDONLY, NULL);
    zip_int64_t index =
        original != NULL ? zip_name_locate(original, "model.json", ZIP_FL_NODIR) : -1;
    json_t *program = index >= 0 ? read_member(original, (zip_uint64_t)index) : NULL;
    int ran = 0;
    for (int i = 0; program != NULL && i < copies; i++) {
        json_t *changed = json_deep_copy(program);
        do
            mutate(json_object_get(json_object_get(changed, "graph_module"), "graph"), &seed);
        while (rand_r(&seed) % 3 == 0);
        ran += try_copy(original, changed, &seed);
        json_decref(changed);
    }
    json_decref(program);
    if (original != NULL)
        zip_discard(original);
    return ran;
}

int main(int argc, char **argv)
{
    const char *top = getenv("top_srcdir"), *seed = getenv("FUZZ_SEED");
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/tests/data/lite/*.pt2", top != NULL ? top : ".");
    glob_t found = {0};
    if (argc <= 2 && glob(pattern, 0, NULL, &found) != 0) {
        puts("Bail out! There are no samples.");
        return 1;
    }
    int copies = argc > 1 ? (int)strtol(argv[1], NULL, 10) : USUAL_COPIES, ran = 0;
    size_t count = argc > 2 ? (size_t)argc - 2 : found.gl_pathc;
    tch_memory_set_max_bytes(MEMORY_BUDGET);
    printf("1..%zu\n", count + 1);
    for (size_t i = 0; i < count; i++) {
        const char *path = argc > 2 ? argv[i + 2] : found.gl_pathv[i];
        int own = try_copies(path, copies, seed != NULL ? (unsigned)strtoul(seed, NULL, 10) : 0);
        printf("ok %zu - %s: %d of %d copies ran\n", i + 1, basename(path), own, copies);
        fflush(stdout);
        ran += own;
    }
    printf("%sok %zu - some changes get as far as a run\n", ran > copies ? "" : "not ", count + 1);
    globfree(&found);
    return 0;
}
