/* Reading the parts of tokenizer.json. Each function fails the scope on a field of the wrong type,
 * and then returns something harmless, so a reader checks only once, at its end. */
#ifndef TEXT_FIELDS_H
#define TEXT_FIELDS_H

#include <jansson.h>

#include "text/passage.h"

static inline bool field_is_given(const json_t *value)
{
    return value != NULL && !json_is_null(value);
}

/* Fails, saying what `name` should have been. */
bool field_refuse(tch_scope *s, const char *name, const char *expected);

/* Fails for a `role`, such as "normalizer", of a type that torchc lacks. */
bool field_refuse_type(tch_scope *s, const char *role, const char *type);

/* The text lasts as long as the JSON. A NULL `fallback` makes the field required. */
passage field_text(tch_scope *s, const json_t *part, const char *name, const char *fallback);

/* A required text of one character. */
passage field_character(tch_scope *s, const json_t *part, const char *name);

bool field_flag(tch_scope *s, const json_t *part, const char *name, bool fallback);

/* From 0 to INT32_MAX. `name` is for the message. */
int32_t read_count(tch_scope *s, const json_t *value, const char *name);
int32_t field_count(tch_scope *s, const json_t *part, const char *name, int32_t fallback);

/* A number, or one that json_quote_reals has made a string. */
double read_real(tch_scope *s, const json_t *value, const char *name);

const json_t *field_array(tch_scope *s, const json_t *part, const char *name);

/* The position of a field's text among `choices`, which NULL ends. */
size_t field_choice(tch_scope *s, const json_t *part, const char *name, const char *fallback,
                    const char *const *choices);

/* How to read a part of one type, such as the normalizer "NFC". */
typedef struct {
    const char *type;
    void (*read)(tch_scope *s, void *into, const json_t *part, int variant);
    int variant;
} part_reader;

typedef struct {
    const char *role;           /* such as "normalizer" */
    const char *members;        /* the field in which a "Sequence" has its parts */
    const part_reader *readers; /* ends with a NULL type */
} part_family;

/* Reads a part, which may be absent, or each part of a sequence. */
bool part_read(tch_scope *s, const part_family *family, const json_t *part, void *into);

#endif
