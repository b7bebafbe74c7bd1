#include "tensor/notation.h"

#include <math.h>
#include <stdio.h>

int notation_format(notation_style style, wide_number n, char text[NOTATION_MAX_LENGTH])
{
    if (style == NOTATION_BOOL)
        return snprintf(text, NOTATION_MAX_LENGTH, "%s", n.integer != 0 ? "True" : "False");
    if (style == NOTATION_SIGNED)
        return snprintf(text, NOTATION_MAX_LENGTH, "%" PRId64, n.integer);
    if (style == NOTATION_UNSIGNED)
        return snprintf(text, NOTATION_MAX_LENGTH, "%" PRIu64, (uint64_t)n.integer);
    if (isnan(n.real)) /* printf would show its sign */
        return snprintf(text, NOTATION_MAX_LENGTH, "nan");
    if (style == NOTATION_SCIENTIFIC)
        return snprintf(text, NOTATION_MAX_LENGTH, "%.4e", n.real);
    return snprintf(text, NOTATION_MAX_LENGTH, "%#.*f", style == NOTATION_FIXED ? 4 : 0, n.real);
}

static void widen(notation *chosen, wide_number n)
{
    char text[NOTATION_MAX_LENGTH];
    chosen->width = (int)max_int(chosen->width, notation_format(chosen->style, n, text));
}

notation notation_for_integers(notation_style style, const wide_number *numbers, size_t count)
{
    notation chosen = {style, 1};
    for (size_t i = 0; i < count; i++)
        widen(&chosen, numbers[i]);
    return chosen;
}

static bool has_a_say(double x)
{
    return isfinite(x) && x != 0;
}

notation notation_for_reals(const wide_number *numbers, size_t count, size_t step)
{
    notation chosen = {NOTATION_WHOLE, 1};
    double smallest = INFINITY;
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        double x = fabs(numbers[i * step].real);
        if (!has_a_say(x))
            continue;
        smallest = fmin(smallest, x);
        largest = fmax(largest, x);
        if (x != trunc(x))
            chosen.style = NOTATION_FIXED;
    }
    if (largest > 1e8 || smallest < 1e-4 || largest / smallest > 1e3)
        chosen.style = NOTATION_SCIENTIFIC;
    for (size_t i = 0; i < count; i++) {
        if (has_a_say(numbers[i * step].real))
            widen(&chosen, numbers[i * step]);
    }
    return chosen;
}
