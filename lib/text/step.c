#include "text/step.h"

#include "base/names.h"

static void step_free(text_step *step)
{
    pattern_free(&step->pattern);
    free(step->precompiled.data);
}

void steps_add(tch_scope *s, step_list *list, text_step step)
{
    if (scope_ok(s) &&
        scope_require(s, list->count < MOST_STEPS, TCH_ERR_FORMAT,
                      "a sequence in the tokenizer has more than %d steps, the limit",
                      MOST_STEPS) &&
        scope_require(s, array_make_room(&list->steps, list->count, sizeof step), TCH_ERR_MEMORY,
                      "out of memory"))
        list->steps[list->count++] = step;
    else
        step_free(&step);
}

void steps_free(step_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        step_free(&list->steps[i]);
    free(list->steps);
}

void workspace_free(step_workspace *w)
{
    matcher_free(&w->matcher);
    free(w->scratch.items);
}

passage steps_rewrite(step_workspace *w, const step_list *list, passage in, text_buffer buffers[2])
{
    size_t next = 0;
    for (size_t i = 0; i < list->count && in.length > 0; i++) {
        const text_step *step = &list->steps[i];
        if (step->keeps_ascii && ascii_length(in.bytes, in.length) == in.length)
            continue;
        text_buffer *out = &buffers[next++ % 2];
        out->length = 0;
        step->rewrite(w, step, in, out);
        in = scope_ok(out->s) ? buffer_passage(out) : passage_of("");
    }
    return in;
}

/* The matches and the text between them come as segments, in order. A piece is one or more. */
typedef struct {
    const text_step *step;
    passage in;
    piece_receiver *receive;
    void *context;
    size_t depth;
    size_t start, end; /* of the piece so far */
    bool was_match;    /* its last segment */
} splitter;

static inline bool joins_piece(split_behavior behavior, bool was_match, bool is_match)
{
    return (behavior == SPLIT_MERGED_WITH_PREVIOUS && is_match && !was_match) ||
           (behavior == SPLIT_MERGED_WITH_NEXT && was_match && !is_match) ||
           (behavior == SPLIT_CONTIGUOUS && was_match == is_match);
}

static inline void end_piece(splitter *p)
{
    if (p->start < p->end && !(p->step->behavior == SPLIT_REMOVED && p->was_match))
        p->receive(p->context, p->depth, passage_slice(p->in, p->start, p->end));
    p->start = p->end;
}

static inline void add_segment(splitter *p, size_t end, bool is_match)
{
    is_match ^= p->step->inverts;
    if (!joins_piece(p->step->behavior, p->was_match, is_match))
        end_piece(p);
    p->end = end;
    p->was_match = is_match;
}

void step_split(step_workspace *w, const text_step *step, passage in, piece_receiver *receive,
                void *context, size_t depth)
{
    splitter p = {step, in, receive, context, depth, 0, 0, false};
    for (pattern_match match = {0}; pattern_next(&w->matcher, &step->pattern, in, &match);) {
        if (match.start > p.end)
            add_segment(&p, match.start, false);
        add_segment(&p, match.end, true);
    }
    if (in.length > p.end)
        add_segment(&p, in.length, false);
    end_piece(&p);
}

size_t step_map_ascii(const text_step *step, passage in, size_t start, text_buffer *out)
{
    const uint8_t *from = (const uint8_t *)in.bytes + start;
    size_t count = 0, most = in.length - start;
    if (!buffer_reserve(out, most))
        return start;
    char *to = out->bytes + out->length;
    for (; count < most && from[count] < ASCII_COUNT && step->mapped_ascii[from[count]] >= 0;
         count++)
        to[count] = (char)step->mapped_ascii[from[count]];
    if (out->origins != NULL && in.origins != NULL)
        memcpy(out->origins + out->length, in.origins + start, count * sizeof *in.origins);
    out->length += count;
    return start + count;
}

void rewrite_prepend(step_workspace *w, const text_step *step, passage in, text_buffer *out)
{
    (void)w;
    byte_range first = passage_origin(in, 0);
    if (!(step->options & PREPEND_IF_MISSING && passage_starts_with(in, step->text)) &&
        !(step->options & PREPEND_IF_FIRST && first.start > 0))
        buffer_insert(out, step->text, first);
    buffer_append(out, in);
}

void rewrite_replace(step_workspace *w, const text_step *step, passage in, text_buffer *out)
{
    pattern_replace(&w->matcher, &step->pattern, in, step->text, out);
}

void rewrite_bytes(step_workspace *w, const text_step *step, passage in, text_buffer *out)
{
    (void)w, (void)step;
    for (size_t i = 0; i < in.length; i++) {
        char byte = in.bytes[i];
        if (byte >= '!' && byte <= '~')
            buffer_put_byte(out, byte, passage_origin(in, i));
        else
            buffer_put_character(out, character_of_byte((uint8_t)byte), passage_origin(in, i));
    }
}
