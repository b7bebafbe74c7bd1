#include "listed.h"

listed_test *first_test;

void list_test(listed_test *test)
{
    static listed_test **end = &first_test;
    *end = test;
    end = &test->next;
}
