#include "memory/bytes.h"

#include <stdio.h>

#include <torchc/memory.h>

#include "base/base.h"

static const char blanks[] = " \t\r\n";
static const char digits[] = "0123456789";
static const char units[] = "KMGT";

static bool take_letter(const char **at, char upper)
{
    bool found = **at == upper || **at == upper - 'A' + 'a';
    *at += found;
    return found;
}

static int64_t take_unit(const char **at)
{
    for (int i = 0; units[i] != '\0'; i++) {
        if (!take_letter(at, units[i]))
            continue;
        const char *after = *at;
        take_letter(&after, 'I');
        if (take_letter(&after, 'B'))
            *at = after;
        return INT64_C(1) << (10 * (i + 1));
    }
    take_letter(at, 'B');
    return 1;
}

/* (carry + digit * unit) / 10 without overflow. From the last digit to the first, this multiplies a
 * decimal fraction by `unit` exactly. */
static int64_t shift_in(int64_t carry, int digit, int64_t unit)
{
    return carry / 10 + digit * (unit / 10) + (carry % 10 + digit * (unit % 10)) / 10;
}

tch_status bytes_parse(const char *text, int64_t percent_of, int64_t *bytes)
{
    const char *whole = text + strspn(text, blanks);
    const char *point = whole + strspn(whole, digits);
    const char *fraction = point + (*point == '.');
    const char *end = fraction + strspn(fraction, digits);
    const char *rest = end + strspn(end, blanks);
    bool is_percent = *rest == '%';
    rest += is_percent;
    int64_t unit = is_percent ? percent_of : take_unit(&rest);
    if ((point == whole && end == fraction) || rest[strspn(rest, blanks)] != '\0')
        return TCH_ERR_FORMAT;
    if (unit < 0)
        return TCH_ERR_RANGE;

    int64_t part = 0;
    while (end > fraction)
        part = shift_in(part, *--end - '0', unit);
    for (int shifts = is_percent ? 2 : 0; shifts > 0; shifts--)
        part = shift_in(part, point > whole ? *--point - '0' : 0, unit);
    int64_t total = 0;
    for (; whole < point; whole++) {
        if (__builtin_mul_overflow(total, 10, &total) ||
            __builtin_add_overflow(total, *whole - '0', &total))
            return TCH_ERR_RANGE;
    }
    if (__builtin_mul_overflow(total, unit, &total) || __builtin_add_overflow(total, part, &total))
        return TCH_ERR_RANGE;
    *bytes = total;
    return TCH_OK;
}

size_t tch_bytes_format(char *buffer, size_t size, int64_t bytes)
{
    int unit = 0;
    for (; units[unit] != '\0' && bytes >= 100 * 1024; unit++)
        bytes /= 1024;
    return (size_t)snprintf(buffer, buffer != NULL ? size : 0, "%" PRId64 "%.*s", bytes, unit > 0,
                            units + max_int(unit - 1, 0));
}
