/* Saving an object into named tensors, and restoring it from them.
 *
 * An object lists its fields once, in a function that serves all three passes. Restoring follows a
 * check that changes nothing, so a state that does not fit leaves every object as it was. */
#ifndef RUNTIME_ARCHIVE_H
#define RUNTIME_ARCHIVE_H

#include "tensor/state.h"

typedef enum {
    ARCHIVE_SAVE,
    ARCHIVE_CHECK,
    ARCHIVE_RESTORE
} archive_pass;

typedef struct {
    tch_scope *s; /* local; it makes lasting tensors, on the CPU */
    tch_state *state;
    archive_pass pass;
    const char *prefix; /* of each name */
} archive;

typedef void archive_visitor(const archive *a, void *object);

/* A state that `s` owns, and that shares the object's tensors. */
tch_state *archive_save(tch_scope *s, archive_visitor *visit, const void *object);
void archive_load(tch_scope *s, archive_visitor *visit, void *object, const tch_state *state);

/* The same archive, with a name and a dot added to the prefix. */
archive archive_part(const archive *a, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool archive_restores(const archive *a)
{
    return a->pass == ARCHIVE_RESTORE && scope_ok(a->s);
}

/* Fails with TCH_ERR_FORMAT unless `condition` holds for what was read under `name`. */
bool archive_require(const archive *a, bool condition, const char *name, const char *wanted);

/* Whether the state has a tensor of that name. */
bool archive_has(const archive *a, const char *name);

/* Saves `value`, or returns the state's. It tells whether fields that may be absent follow. */
bool archive_flag(const archive *a, const char *name, bool value);

/* Each returns the value that the state holds, and writes it to `field` only when restoring. */
int64_t archive_count(const archive *a, const char *name, int64_t *field);
uint64_t archive_seed(const archive *a, const char *name, uint64_t *field);
double archive_real(const archive *a, const char *name, double *field);

/* Saves `value`, or returns the state's tensor, which must have the shape unless that is absent. */
tch_tensor *archive_tensor(const archive *a, const char *name, tch_tensor *value, tch_ints shape);

/* A field that holds a reference. It is restored as a copy with the dtype, device and
 * strides of `like`. */
void archive_buffer(const archive *a, const char *name, tch_tensor **field, tch_tensor *like);

/* What is never restored, but must be the same in the object and the state. */
bool archive_match_count(const archive *a, const char *name, int64_t value);
bool archive_match_text(const archive *a, const char *name, const char *value);

/* Text from a file, made safe for a message that may go to a terminal. */
const char *archive_printable(const archive *a, const char *text);

#endif
