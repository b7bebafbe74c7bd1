/* The other tests mean little unless these hold. */
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

KERNEL_TEST(stray_reads_crash)
{
    int crashes = 0;
    for (int i = 0; i < 8; i++) {
        const volatile float *numbers = guarded_floats(3);
        ck_assert(isnan(numbers[0]) && isnan(numbers[2]));
        pid_t child = fork();
        if (child == 0)
            _exit(numbers[-1] == numbers[3]);
        int status = 0;
        ck_assert_int_eq(waitpid(child, &status, 0), child);
        crashes += status != 0;
    }
    ck_assert_int_eq(crashes, 8);
}
