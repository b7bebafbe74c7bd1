/* Tests that list themselves, for programs that cannot fork for each as Check does. */
#ifndef TESTS_LISTED_H
#define TESTS_LISTED_H

#include <stdbool.h>

typedef struct listed_test {
    const char *name;
    void (*run)(void);
    struct listed_test *next;
} listed_test;

/* In the order of their definitions. */
extern listed_test *first_test;

void list_test(listed_test *test);

#define TEST(name)                                             \
    static void name(void);                                    \
    __attribute__((constructor)) static void list_##name(void) \
    {                                                          \
        static listed_test test = {#name, name, NULL};         \
        list_test(&test);                                      \
    }                                                          \
    static void name(void)

/* Notes a failure, and goes on. Each program defines the function. */
#define expect(condition) expect_at(__FILE__, __LINE__, condition, #condition)
void expect_at(const char *file, int line, bool holds, const char *what);

#endif
