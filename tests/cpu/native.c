#include "support.h"

int main(void)
{
    return run_cases(CPU_BASELINE, cpu_chosen);
}
