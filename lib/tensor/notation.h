/* Chooses one notation and width for a set of numbers, so that they line up as in Python. */
#ifndef TENSOR_NOTATION_H
#define TENSOR_NOTATION_H

#include "base/base.h"

typedef enum {
    NOTATION_BOOL,
    NOTATION_SIGNED,
    NOTATION_UNSIGNED,
    NOTATION_WHOLE, /* 2. */
    NOTATION_FIXED, /* 2.5000 */
    NOTATION_SCIENTIFIC
} notation_style;

typedef union {
    int64_t integer;
    double real;
} wide_number;

typedef struct {
    notation_style style;
    int width;
} notation;

enum {
    NOTATION_MAX_LENGTH = 32
};

notation notation_for_integers(notation_style style, const wide_number *numbers, size_t count);

/* Looks at `count` numbers that lie `step` apart. */
notation notation_for_reals(const wide_number *numbers, size_t count, size_t step);

/* Writes the number without padding, and returns its length. */
int notation_format(notation_style style, wide_number n, char text[NOTATION_MAX_LENGTH]);

#endif
