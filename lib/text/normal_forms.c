/* NFC, NFD, NFKC and NFKD. utf8proc normalizes whole strings too, but it forgets where each
 * character came from, and takes quadratic time on a long run of marks. */
#include <utf8proc.h>

#include "text/step.h"

enum {
    LONGEST_DECOMPOSITION = 18, /* of U+FDFA */
    FIRST_COMBINING = 0x300     /* no earlier character combines with the one before it */
};

typedef struct {
    int32_t c;
    int combining_class; /* 0 for a starter */
    size_t position;
    byte_range origin;
} decomposed;

/* A starter and the marks after it, held back until it is known that nothing more joins them. */
typedef struct {
    scratch_array *array;
    size_t count;
    bool composes;
    text_buffer *out;
} cluster;

static int compare_marks(const void *first, const void *second)
{
    const decomposed *a = first, *b = second;
    if (a->combining_class != b->combining_class)
        return a->combining_class - b->combining_class;
    return a->position < b->position ? -1 : 1;
}

/* Replaces `*starter` if it and `c` have a composite. */
static bool compose_pair(int32_t *starter, int32_t c)
{
    /* utf8proc takes U+11A7 for a Hangul trailing consonant, and drops it. */
    if (c < FIRST_COMBINING || c == 0x11a7)
        return false;
    int32_t pair[] = {*starter, c};
    if (utf8proc_normalize_utf32(pair, 2, UTF8PROC_COMPOSE | UTF8PROC_STABLE) != 1 ||
        !unicode_9_has(pair[0]))
        return false;
    *starter = pair[0];
    return true;
}

/* Puts the marks in canonical order, and composes those that no other blocks. */
static void settle(cluster *held, decomposed *items)
{
    if (held->count < 2)
        return;
    qsort(items, held->count, sizeof *items, compare_marks);
    if (!held->composes || items[0].combining_class != 0)
        return;
    size_t kept = 1;
    for (size_t i = 1; i < held->count; i++) {
        bool is_blocked = items[kept - 1].combining_class >= items[i].combining_class;
        if (is_blocked || !compose_pair(&items[0].c, items[i].c))
            items[kept++] = items[i];
    }
    held->count = kept;
}

static void write_out(cluster *held, const decomposed *items)
{
    for (size_t i = 0; i < held->count; i++)
        buffer_put_character(held->out, items[i].c, items[i].origin);
    held->count = 0;
}

static void flush(cluster *held)
{
    settle(held, held->array->items);
    write_out(held, held->array->items);
}

static void add(cluster *held, int32_t c, byte_range origin)
{
    decomposed *items = scratch_reserve(held->out->s, held->array, held->count + 1, sizeof *items);
    if (items == NULL)
        return;
    int combining_class = c < FIRST_COMBINING ? 0 : utf8proc_get_property(c)->combining_class;
    if (combining_class == 0 || !unicode_9_has(c)) {
        combining_class = 0;
        settle(held, items);
        if (held->composes && held->count == 1 && items[0].combining_class == 0 &&
            compose_pair(&items[0].c, c))
            return;
        write_out(held, items);
    }
    items[held->count] = (decomposed){c, combining_class, held->count, origin};
    held->count++;
}

void rewrite_normal_form(step_workspace *w, const text_step *step, passage in, text_buffer *out)
{
    cluster held = {&w->scratch, 0, step->options & FORM_COMPOSED, out};
    utf8proc_option_t options =
        UTF8PROC_DECOMPOSE | (step->options & FORM_COMPATIBLE ? UTF8PROC_COMPAT : 0);
    for (size_t at = 0; at < in.length;) {
        /* Of a run of ASCII, only the last character can combine with anything. */
        size_t run = ascii_length(in.bytes + at, in.length - at);
        if (run > 1) {
            flush(&held);
            buffer_append(out, passage_slice(in, at, at + run - 1));
            at += run - 1;
        }
        byte_range origin = passage_origin(in, at);
        int32_t c = utf8_next(in.bytes, &at), parts[LONGEST_DECOMPOSITION];
        int unused_state = 0;
        utf8proc_ssize_t count =
            c < ASCII_COUNT
                ? 0
                : utf8proc_decompose_char(c, parts, LONGEST_DECOMPOSITION, options, &unused_state);
        if (count < 1 || (parts[0] != c && !unicode_9_has(c))) {
            parts[0] = c;
            count = 1;
        }
        for (utf8proc_ssize_t i = 0; i < count; i++)
            add(&held, parts[i], origin);
    }
    flush(&held);
}
