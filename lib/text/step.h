/* Normalizers, pre-tokenizers and decoders, each as a list of simple steps.
 *
 * A step either rewrites a passage, or splits it into pieces that go on separately. A part of the
 * file may become several: "ByteLevel" adds a space, splits, and respells the bytes. */
#ifndef TEXT_STEP_H
#define TEXT_STEP_H

#include "text/pattern.h"

enum {
    MOST_STEPS = 32, /* in one list */
    LONGEST_MAPPING = 3
};

/* What becomes of the matches at which a step splits. The order is that of their names' list. */
typedef enum {
    SPLIT_REMOVED,
    SPLIT_ISOLATED,
    SPLIT_MERGED_WITH_PREVIOUS,
    SPLIT_MERGED_WITH_NEXT,
    SPLIT_CONTIGUOUS
} split_behavior;

/* SentencePiece's precompiled normalizer: a double-array trie of strings, and their replacements.
 */
typedef struct {
    uint8_t *data;
    size_t unit_count;
    passage replacements;
} character_map;

/* What one thread needs to run steps. All but the matcher's scope starts as zeros. */
typedef struct {
    pattern_matcher matcher;
    scratch_array scratch;
} step_workspace;

typedef struct text_step text_step;
typedef void step_rewriter(step_workspace *w, const text_step *step, passage in, text_buffer *out);

/* Returns how many characters replace `c`. One of ASCII becomes at most one, also of ASCII. */
typedef size_t character_mapping(int32_t c, int32_t out[LONGEST_MAPPING]);

/* A step uses only the members that its rewriter needs. */
struct text_step {
    step_rewriter *rewrite; /* NULL if the step splits */
    bool keeps_ascii;       /* true if text that is all ASCII can skip the step */
    bool splits_words;      /* as GPT-2 does, in place of the pattern */
    text_pattern pattern;
    passage text, other_text;
    split_behavior behavior;
    bool inverts;       /* matches and the text between them swap roles */
    int options;        /* the rewriter's own flags */
    size_t left, right; /* how many characters to strip */
    character_mapping *map;
    int16_t mapped_ascii[ASCII_COUNT]; /* -1 for one that does not become one of ASCII */
    character_map precompiled;
};

typedef struct {
    text_step *steps;
    size_t count;
} step_list;

/* Takes over what the step owns, even after failing. */
void steps_add(tch_scope *s, step_list *list, text_step step);
void steps_free(step_list *list);
void workspace_free(step_workspace *w);

/* Runs steps that all rewrite. The result is `in`, or lies in one of the buffers. */
passage steps_rewrite(step_workspace *w, const step_list *list, passage in, text_buffer buffers[2]);

/* Gives `receive` each piece, none of them empty, into which a step splits `in`. */
typedef void piece_receiver(void *context, size_t depth, passage piece);
void step_split(step_workspace *w, const text_step *step, passage in, piece_receiver *receive,
                void *context, size_t depth);

/* Each family reads into a step_list. */
extern const part_family normalizers, pre_tokenizers, decoders;

/* ---- Shared by the families ---- */

enum {
    PREPEND_IF_MISSING = 1,
    PREPEND_IF_FIRST = 2 /* only to the piece that starts the user's text, so it needs origins */
};

enum {
    WORD_BLOCK = 64
};
/* For `splits_words`: finds the ends of one or more words from `start` on, and returns their count.
 */
size_t byte_level_word_ends(passage text, size_t start, size_t ends[WORD_BLOCK]);

step_rewriter rewrite_prepend, rewrite_replace, rewrite_bytes;

/* The first half of the "ByteLevel" decoder, and its work on one token. Its output is not a list.
 */
step_rewriter decode_spelled_bytes;
void append_spelled_bytes(text_buffer *bytes, passage token);

/* Appends the characters from `start` on that `mapped_ascii` has, and returns where they end. */
size_t step_map_ascii(const text_step *step, passage in, size_t start, text_buffer *out);

enum {
    FORM_COMPOSED = 1,
    FORM_COMPATIBLE = 2
};
step_rewriter rewrite_normal_form;

void precompiled_read(tch_scope *s, void *list, const json_t *part, int variant);

typedef enum {
    METASPACE_ALWAYS,
    METASPACE_FIRST,
    METASPACE_NEVER
} metaspace_scheme;
metaspace_scheme metaspace_read_scheme(tch_scope *s, const json_t *part);

/* Decoders rewrite a list of tokens: one passage, in which this byte ends each. UTF-8 lacks it. */
#define TOKEN_END '\xff'

#endif
