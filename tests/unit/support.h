/* What the unit tests share. Each runs in a process of its own, with an open scope `s`, and fails
 * if that scope ends with an error or if a handle or a byte is left when it has closed. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <check.h>
#include <torchc/torchc.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

extern tch_scope *s;

/* How many handles a test expects to last until the process ends. */
extern int64_t lasting_handles;

/* Set by a test whose last references may be dropped by one of libtorch's threads, which does so
 * after it has woken the caller. */
extern bool releases_late;

void add_test(const char *file, const TTest *test);

/* Defines a test, and adds it to the suite that is named after the file. With "thread" or "worker"
 * in its name, it is also one of `make check-threads`. */
#define TEST(name) TEST_IF(true, name)

/* The same for a test that only some versions of libtorch can run. The others do not count it. */
#define TEST_IF(condition, name)                              \
    static const TTest *name;                                 \
    __attribute__((constructor)) static void add_##name(void) \
    {                                                         \
        if (condition)                                        \
            add_test(__FILE__, name);                         \
    }                                                         \
    START_TEST(name)

/* Checks the scope's error, and clears it. */
#define assert_fails(scope, status, text) assert_fails_at(__LINE__, scope, status, text)
void assert_fails_at(int line, tch_scope *scope, tch_status status, const char *text);

/* Checks all of a tensor's elements. */
#define assert_elements(t, ...) assert_elements_at(__LINE__, t, TCH_FLOATS(__VA_ARGS__))
void assert_elements_at(int line, tch_tensor *t, tch_floats expected);

/* A float32 vector in `s`. */
#define vector(...) make_vector(TCH_FLOATS(__VA_ARGS__))
tch_tensor *make_vector(tch_floats elements);

/* All that has been logged, each message on a line. */
const char *logged(void);

/* In a folder that is removed after the test. */
const char *temporary_path(const char *name);
const char *write_file(const char *name, const void *data, size_t bytes);

/* Whether this libtorch is new enough for CUDA graphs, which the "meta" device then has too. */
bool has_graphs(void);

/* Seeded, so that a failure can be repeated. From 0 up to `limit`. */
size_t random_below(size_t limit);

/* Each adds 1 to the int that `counter` points to. */
void count_deallocation(void *data, void *counter);
void count_destruction(void *counter);

#endif
