/* Tables that describe option structs, so that checking, naming and saving are written once. */
#ifndef OPTIM_OPTION_H
#define OPTIM_OPTION_H

#include "scope/scope.h"

/* What an option accepts. A flag is stored as a bool, a count as an int64_t and the others as a
 * double. */
typedef enum {
    OPTION_FLAG,
    OPTION_COUNT,
    OPTION_POSITIVE_COUNT,
    OPTION_NOT_NEGATIVE,
    OPTION_POSITIVE,
    OPTION_ABOVE_ONE,
    OPTION_ZERO_TO_ONE,
    OPTION_ZERO_TO_BELOW_ONE,
    OPTION_ABOVE_ZERO_TO_ONE,
    OPTION_BETWEEN_ZERO_AND_ONE
} option_range;

/* A table ends with a NULL name. */
typedef struct {
    const char *name;
    size_t offset;
    option_range range;
} option_field;

#define OPTION(type, member, range)                     \
    {                                                   \
#member, offsetof(type, member), OPTION_##range \
    }

bool option_check(tch_scope *s, const char *name, double value, option_range range);
bool option_check_all(tch_scope *s, const option_field *table, const void *options);

/* NULL if there is none. */
const option_field *option_find(const option_field *table, const char *name);

double option_get(const option_field *field, const void *options);

/* The value has been checked. */
void option_set(const option_field *field, void *options, double value);

#endif
