/* Here the AVX-512 variants are compiled for AVX2. */
#include <stdio.h>

#include "support.h"

int main(void)
{
    if (cpu_chosen >= CPU_AVX2)
        return run_cases(CPU_AVX512, CPU_AMX);
    puts("1..0 # SKIP this CPU lacks AVX2");
    return 0;
}
