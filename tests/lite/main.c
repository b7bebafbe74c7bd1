/* Runs the tests of libtorchc-lite. Usage: lite [PART-OF-A-NAME] */
#include <math.h>
#include <stdlib.h>

#include "support.h"

enum {
    MOST_TENSORS = 32
};

tch_scope *s;
static _Atomic bool has_failed;

void expect_at(const char *file, int line, bool holds, const char *what)
{
    if (holds)
        return;
    printf("# %s:%d: expected %s\n", file, line, what);
    has_failed = true;
}

bool failed_with(tch_status status, const char *text)
{
    bool is_so = tch_scope_status(s) == status && strstr(tch_scope_message(s), text) != NULL;
    if (!is_so)
        printf("# %s: %s\n", tch_status_name(tch_scope_status(s)), tch_scope_message(s));
    tch_scope_clear_error(s);
    return is_so;
}

static void *allocate(tch_scope *scope, const tch_element *element, size_t count)
{
    return tch_pointer_data(tch_pointer_alloc(scope, element, count));
}

const char *sample_path(tch_scope *scope, const char *name, const char *ending)
{
    const size_t room = 4096;
    const char *top = getenv("top_srcdir");
    char *path = allocate(scope, tch_element_byte(), room);
    if (path != NULL)
        snprintf(path, room, "%s/tests/data/lite/%s.%s", top != NULL ? top : ".", name, ending);
    return path;
}

tch_plan *sample_plan(tch_scope *scope, const char *name, const tch_plan_options *options)
{
    return tch_plan_from_model(scope, tch_model_map(scope, sample_path(scope, name, "pt2")),
                               TCH_ABSENT(tch_tensors), options);
}

tch_tensors sample_tensors(tch_scope *scope, const char *name, int call, const char *part)
{
    const tch_state *file = tch_state_load(scope, sample_path(scope, name, "npz"));
    tch_tensor **tensors = allocate(scope, tch_element_address(), MOST_TENSORS);
    size_t count = 0;
    for (char key[32]; tensors != NULL && count < MOST_TENSORS; count++) {
        snprintf(key, sizeof key, "%d.%s.%zu", call, part, count);
        if (!tch_state_has(scope, file, key))
            break;
        tensors[count] = tch_state_get(scope, file, key);
    }
    return (tch_tensors){tensors, count};
}

static const double *elements_of(tch_scope *scope, tch_tensor *t, size_t count)
{
    double *elements = allocate(scope, tch_element_double(), count + 1);
    return tch_tensor_read(scope, t, TCH_FLOAT64, elements, count * sizeof *elements) == TCH_OK
               ? elements
               : NULL;
}

static bool are_close(tch_scope *scope, tch_tensor *actual, tch_tensor *expected, double tolerance)
{
    size_t count = (size_t)tch_tensor_numel(scope, expected);
    const double *x = elements_of(scope, actual, count), *y = elements_of(scope, expected, count);
    tch_ints shape = tch_tensor_shape(scope, actual), wanted = tch_tensor_shape(scope, expected);
    bool is_close = x != NULL && y != NULL && shape.count == wanted.count &&
                    memcmp(shape.data, wanted.data, shape.count * sizeof *shape.data) == 0 &&
                    tch_tensor_dtype(scope, actual) == tch_tensor_dtype(scope, expected);
    double largest = 0;
    for (size_t i = 0; is_close && i < count; i++)
        largest = fmax(largest, fabs(y[i]));
    for (size_t i = 0; is_close && i < count; i++)
        is_close = fabs(x[i] - y[i]) <= tolerance * largest;
    return is_close;
}

bool call_matches(tch_scope *scope, tch_plan *plan, const char *name, int call, double tolerance)
{
    TCH_SCOPE(inner, scope);
    tch_tensors expected = sample_tensors(inner, name, call, "output");
    tch_tensors actual = tch_plan_run(inner, plan, sample_tensors(inner, name, call, "input"));
    bool matches = expected.count > 0 && actual.count == expected.count;
    for (size_t i = 0; matches && i < actual.count; i++)
        matches = are_close(inner, actual.data[i], expected.data[i], tolerance);
    return matches;
}

bool all_calls_match(tch_scope *scope, tch_plan *plan, const char *name)
{
    const double rounding = 2e-5;
    bool matches = call_matches(scope, plan, name, 0, rounding);
    for (int call = 1; matches && sample_tensors(scope, name, call, "output").count > 0; call++)
        matches = call_matches(scope, plan, name, call, rounding);
    return matches && tch_scope_status(scope) == TCH_OK;
}

static bool passes(void (*test)(void))
{
    int64_t handles = tch_memory_total_count(), bytes = tch_memory_total_bytes();
    has_failed = false;
    s = tch_scope_open(NULL);
    test();
    expect(tch_scope_close(s) == TCH_OK);
    expect(tch_memory_total_count() == handles && tch_memory_total_bytes() == bytes);
    return !has_failed;
}

int main(int argc, char **argv)
{
    const char *wanted = argc > 1 ? argv[1] : getenv("LITE_TESTS");
    int count = 0;
    for (const listed_test *test = first_test; test != NULL; test = test->next) {
        if (wanted != NULL && strstr(test->name, wanted) == NULL)
            continue;
        bool has_passed = passes(test->run);
        printf("%sok %d - %s\n", has_passed ? "" : "not ", ++count, test->name);
        fflush(stdout);
    }
    printf("1..%d\n", count);
    return 0;
}
