#include "support.h"

int main(void)
{
    return run_cases(CPU_FIRST, cpu_chosen);
}
