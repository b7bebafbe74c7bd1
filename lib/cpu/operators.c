#include "cpu/operators.h"

#define ROW(name, other_names, its_operands, its_dtypes, ...) \
    {#name " " other_names, its_operands, its_dtypes, .function.kind = __VA_ARGS__},
const elementwise_operator elementwise_operators[] = {ELEMENTWISE_OPERATORS(ROW)};
