#include "base/code_changes.h"

_Atomic uint64_t code_change_count;
