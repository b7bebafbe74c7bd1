/* The table of variants, against which every tag in an argument or an option is checked. */
#ifndef VARIANT_TABLE_H
#define VARIANT_TABLE_H

#include <torchc/variant.h>

#include "base/base.h"

/* The alternatives that are not tags. */
enum {
    VARIANT_INTS = -1,
    VARIANT_CALLBACK = -2
};

enum {
    VARIANT_MAX_ALTERNATIVES = 11,
    VARIANT_MAX_INTS = 3
};

typedef struct {
    const char *name;
    int alternatives[VARIANT_MAX_ALTERNATIVES + 1]; /* in libtorch's order, and then 0 */
    int initial;                                    /* the index that a new variant has */
    size_t int_count;
} variant_row;

/* NULL for an unknown kind. */
const variant_row *variant_row_of(tch_variant_kind kind);

/* The index of an alternative, or -1. */
int variant_row_find(const variant_row *row, int alternative);

/* The choices in words, such as "kNone, kMean or kSum". */
const char *variant_row_list(tch_scope *s, const variant_row *row);

/* The tag's index in the variant, or -1 after failing with a message that lists the others. */
int variant_check_tag(tch_scope *s, tch_variant_kind kind, tch_tag tag, const char *name);

#endif
