#include "text/step.h"

static void add_split(tch_scope *s, step_list *list, text_pattern pattern, split_behavior behavior)
{
    steps_add(s, list, (text_step){.pattern = pattern, .behavior = behavior});
}

static split_behavior read_behavior(tch_scope *s, const json_t *part, const char *fallback)
{
    static const char *const names[] = {"Removed",        "Isolated",   "MergedWithPrevious",
                                        "MergedWithNext", "Contiguous", NULL};
    return (split_behavior)field_choice(s, part, "behavior", fallback, names);
}

enum {
    THEN_NOTHING,
    THEN_PUNCTUATION,
    THEN_WORDS
};

static void read_white_space(tch_scope *s, void *list, const json_t *part, int then)
{
    (void)part;
    add_split(s, list, pattern_of_class(unicode_is_space), SPLIT_REMOVED);
    if (then == THEN_PUNCTUATION)
        add_split(s, list, pattern_of_class(unicode_is_punctuation), SPLIT_ISOLATED);
    if (then == THEN_WORDS)
        add_split(s, list, pattern_of_class(unicode_is_word), SPLIT_CONTIGUOUS);
}

static void read_punctuation(tch_scope *s, void *list, const json_t *part, int variant)
{
    (void)variant;
    add_split(s, list, pattern_of_class(unicode_is_punctuation),
              read_behavior(s, part, "Isolated"));
}

static void read_digits(tch_scope *s, void *list, const json_t *part, int variant)
{
    (void)variant;
    add_split(s, list, pattern_of_class(unicode_is_number),
              field_flag(s, part, "individual_digits", false) ? SPLIT_ISOLATED : SPLIT_CONTIGUOUS);
}

static void read_delimiter(tch_scope *s, void *list, const json_t *part, int variant)
{
    (void)variant;
    add_split(s, list, (text_pattern){.literal = field_character(s, part, "delimiter")},
              SPLIT_REMOVED);
}

static void read_split(tch_scope *s, void *list, const json_t *part, int variant)
{
    (void)variant;
    steps_add(s, list,
              (text_step){.pattern = pattern_read(s, part),
                          .behavior = read_behavior(s, part, NULL),
                          .inverts = field_flag(s, part, "invert", false)});
}

static void read_byte_level(tch_scope *s, void *list, const json_t *part, int variant)
{
    (void)variant;
    if (field_flag(s, part, "add_prefix_space", true))
        steps_add(s, list,
                  (text_step){.rewrite = rewrite_prepend,
                              .text = passage_of(" "),
                              .options = PREPEND_IF_MISSING});
    if (field_flag(s, part, "use_regex", true))
        steps_add(s, list, (text_step){.splits_words = true});
    steps_add(s, list, (text_step){.rewrite = rewrite_bytes});
}

metaspace_scheme metaspace_read_scheme(tch_scope *s, const json_t *part)
{
    static const char *const names[] = {"always", "first", "never", NULL};
    /* Older files have only this flag. */
    if (!field_flag(s, part, "add_prefix_space", true))
        return METASPACE_NEVER;
    return (metaspace_scheme)field_choice(s, part, "prepend_scheme", "always", names);
}

static void read_metaspace(tch_scope *s, void *list, const json_t *part, int variant)
{
    (void)variant;
    passage mark = field_character(s, part, "replacement");
    metaspace_scheme scheme = metaspace_read_scheme(s, part);
    steps_add(
        s, list,
        (text_step){.rewrite = rewrite_replace, .pattern.literal = passage_of(" "), .text = mark});
    if (scheme != METASPACE_NEVER)
        steps_add(s, list,
                  (text_step){.rewrite = rewrite_prepend,
                              .text = mark,
                              .options = PREPEND_IF_MISSING |
                                         (scheme == METASPACE_FIRST ? PREPEND_IF_FIRST : 0)});
    if (field_flag(s, part, "split", true))
        add_split(s, list, (text_pattern){.literal = mark}, SPLIT_MERGED_WITH_NEXT);
}

static const part_reader readers[] = {
    {"BertPreTokenizer", read_white_space, THEN_PUNCTUATION},
    {"ByteLevel", read_byte_level, 0},
    {"CharDelimiterSplit", read_delimiter, 0},
    {"Digits", read_digits, 0},
    {"Metaspace", read_metaspace, 0},
    {"Punctuation", read_punctuation, 0},
    {"Split", read_split, 0},
    {"Whitespace", read_white_space, THEN_WORDS},
    {"WhitespaceSplit", read_white_space, THEN_NOTHING},
    {NULL, NULL, 0},
};

const part_family pre_tokenizers = {"pre_tokenizer", "pretokenizers", readers};
