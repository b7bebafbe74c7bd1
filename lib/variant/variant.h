/* A variant as the layers that take one see it. */
#ifndef VARIANT_VARIANT_H
#define VARIANT_VARIANT_H

#include "scope/callback.h"
#include "variant/table.h"

struct tch_variant {
    handle_header header;
    tch_variant_kind kind;
    int alternative;                /* a tag, VARIANT_INTS or VARIANT_CALLBACK */
    int64_t ints[VARIANT_MAX_INTS]; /* zeros unless it holds integers */
    closure *callback;              /* NULL unless it holds one */
};

/* Checks that an argument is a variant of one kind. */
bool variant_check(tch_scope *s, const tch_variant *v, tch_variant_kind kind, const char *name);

#endif
