#include "support.h"

#include <ftw.h>
#include <unistd.h>

tch_scope *s;
int64_t lasting_handles;
bool releases_late;

static SRunner *runner;
static char log_text[4096];
static char folder[] = "/tmp/torchc-test-XXXXXX";

static void remember(tch_log_level level, const char *message, void *context)
{
    (void)context;
    size_t used = strlen(log_text);
    snprintf(log_text + used, sizeof log_text - used, "%s: %s\n",
             level == TCH_LOG_ERROR ? "error" : "warning", message);
}

const char *logged(void)
{
    return log_text;
}

static void set_up(void)
{
    ck_assert_ptr_nonnull(mkdtemp(folder));
    tch_log_set_handler(remember, NULL);
    s = tch_scope_open(NULL);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void tear_down(void)
{
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    ck_assert_str_eq(tch_scope_message(s), "");
    tch_scope_close(s);
    /* If they never go, the test times out. */
    while (releases_late &&
           (tch_memory_total_count() > lasting_handles || tch_memory_total_bytes() > 0))
        usleep(1000);
    ck_assert_int_eq(tch_memory_total_count(), lasting_handles);
    ck_assert_int_eq(tch_memory_total_bytes(), 0);
}

static TCase *add_case(Suite *suite, const char *name)
{
    TCase *made = tcase_create(name);
    tcase_add_checked_fixture(made, set_up, tear_down);
    tcase_set_timeout(made, 120);
    suite_add_tcase(suite, made);
    return made;
}

void add_test(const char *file, const TTest *test)
{
    static const char *current_file;
    static TCase *plain, *threaded;
    if (current_file == NULL || strcmp(file, current_file) != 0) {
        const char *slash = strrchr(file, '/');
        Suite *suite = suite_create(slash != NULL ? slash + 1 : file);
        current_file = file;
        plain = add_case(suite, "unit");
        threaded = add_case(suite, "threads");
        if (runner == NULL)
            runner = srunner_create(suite);
        else
            srunner_add_suite(runner, suite);
    }
    bool is_threaded = strstr(test->name, "thread") != NULL || strstr(test->name, "worker") != NULL;
    /* TSan has a thread of its own, and lets no forked child start one. */
    tcase_add_test(is_threaded && strstr(test->name, "fork") == NULL ? threaded : plain, test);
}

void assert_fails_at(int line, tch_scope *scope, tch_status status, const char *text)
{
    ck_assert_msg(tch_scope_status(scope) == status &&
                      strstr(tch_scope_message(scope), text) != NULL,
                  "line %d: expected %s with \"%s\", but got %s with \"%.300s\"", line,
                  tch_status_name(status), text, tch_status_name(tch_scope_status(scope)),
                  tch_scope_message(scope));
    tch_scope_clear_error(scope);
}

void assert_elements_at(int line, tch_tensor *t, tch_floats expected)
{
    double actual[64];
    ck_assert_uint_le(expected.count, COUNT_OF(actual));
    tch_tensor_read(s, t, TCH_FLOAT64, actual, expected.count * sizeof *actual);
    ck_assert_msg(tch_scope_status(s) == TCH_OK, "line %d: %s", line, tch_scope_message(s));
    for (size_t i = 0; i < expected.count; i++)
        ck_assert_msg(fabs(actual[i] - expected.data[i]) < 1e-6,
                      "line %d: element %zu is %g, not %g", line, i, actual[i], expected.data[i]);
}

tch_tensor *make_vector(tch_floats elements)
{
    tch_tensor *doubles = tch_tensor_from_data(s, elements.data, elements.count * sizeof(double),
                                               TCH_FLOAT64, TCH_INTS((int64_t)elements.count));
    return tch_tensor_to_dtype(s, doubles, TCH_FLOAT32);
}

const char *temporary_path(const char *name)
{
    static char paths[8][256];
    static size_t next;
    char *path = paths[next++ % COUNT_OF(paths)];
    snprintf(path, sizeof paths[0], "%s/%s", folder, name);
    return path;
}

const char *write_file(const char *name, const void *data, size_t bytes)
{
    const char *path = temporary_path(name);
    FILE *file = fopen(path, "wb");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(data, 1, bytes, file), bytes);
    ck_assert_int_eq(fclose(file), 0);
    return path;
}

bool has_graphs(void)
{
    char *rest = NULL;
    long major = strtol(tch_libtorch_version(), &rest, 10);
    return major > 2 || (major == 2 && strtol(rest + 1, NULL, 10) >= 4);
}

size_t random_below(size_t limit)
{
    static unsigned short state[3] = {1, 2, 3};
    return (size_t)nrand48(state) % limit;
}

void count_deallocation(void *data, void *counter)
{
    (void)data;
    count_destruction(counter);
}

void count_destruction(void *counter)
{
    ++*(int *)counter;
}

/* The parent never calls the library, so no OpenMP work precedes a fork. */
int main(void)
{
    srunner_set_tap(runner, "-");
    srunner_run_all(runner, CK_SILENT);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
