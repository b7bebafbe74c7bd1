#include "optim/option.h"

#include <float.h>
#include <math.h>

#define BELOW_ONE (1 - DBL_EPSILON / 2)
#define LARGEST_COUNT 0x1p53 /* the largest that a double holds exactly */

static const struct {
    double low, high;
    bool is_whole;
    const char *words;
} ranges[] = {
    [OPTION_FLAG] = {0, 1, true, "0 or 1"},
    [OPTION_COUNT] = {0, LARGEST_COUNT, true, "a whole number from 0 to 2^53"},
    [OPTION_POSITIVE_COUNT] = {1, LARGEST_COUNT, true, "a whole number from 1 to 2^53"},
    [OPTION_NOT_NEGATIVE] = {0, DBL_MAX, false, "at least 0 and finite"},
    [OPTION_POSITIVE] = {DBL_MIN, DBL_MAX, false, "above 0 and finite"},
    [OPTION_ABOVE_ONE] = {1 + DBL_EPSILON, DBL_MAX, false, "above 1 and finite"},
    [OPTION_ZERO_TO_ONE] = {0, 1, false, "from 0 to 1"},
    [OPTION_ZERO_TO_BELOW_ONE] = {0, BELOW_ONE, false, "at least 0 and below 1"},
    [OPTION_ABOVE_ZERO_TO_ONE] = {DBL_MIN, 1, false, "above 0 and at most 1"},
    [OPTION_BETWEEN_ZERO_AND_ONE] = {DBL_MIN, BELOW_ONE, false, "above 0 and below 1"},
};

bool option_check(tch_scope *s, const char *name, double value, option_range range)
{
    return scope_require(s,
                         value >= ranges[range].low && value <= ranges[range].high &&
                             (!ranges[range].is_whole || value == floor(value)),
                         TCH_ERR_RANGE, "'%s' must be %s, not %g", name, ranges[range].words,
                         value);
}

bool option_check_all(tch_scope *s, const option_field *table, const void *options)
{
    for (const option_field *field = table; field->name != NULL; field++) {
        if (!option_check(s, field->name, option_get(field, options), field->range))
            return false;
    }
    return true;
}

const option_field *option_find(const option_field *table, const char *name)
{
    for (const option_field *field = table; field->name != NULL; field++) {
        if (strcmp(field->name, name) == 0)
            return field;
    }
    return NULL;
}

double option_get(const option_field *field, const void *options)
{
    const void *place = (const char *)options + field->offset;
    if (field->range == OPTION_FLAG)
        return *(const bool *)place;
    return ranges[field->range].is_whole ? (double)*(const int64_t *)place : *(const double *)place;
}

void option_set(const option_field *field, void *options, double value)
{
    void *place = (char *)options + field->offset;
    if (field->range == OPTION_FLAG)
        *(bool *)place = value != 0;
    else if (ranges[field->range].is_whole)
        *(int64_t *)place = (int64_t)value;
    else
        *(double *)place = value;
}
