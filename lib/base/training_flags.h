/* The arguments of operators that Python's modules set from their training mode. */
#ifndef BASE_TRAINING_FLAGS_H
#define BASE_TRAINING_FLAGS_H

#include <stdbool.h>

#include <torchc/export.h>

TCH_BEGIN_DECLS

typedef struct {
    const char *operators; /* with spaces between them */
    const char *name;
    bool needs_statistics; /* without running statistics, a norm has only one mode */
} training_flag;

/* The flag of an operator such as "aten::dropout", whose name an overload may follow. NULL if it
 * has none. */
const training_flag *training_flag_of(const char *operator_name);

TCH_END_DECLS

#endif
