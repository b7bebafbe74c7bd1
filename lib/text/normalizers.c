#include <utf8proc.h>

#include "text/step.h"

enum {
    DOTTED_CAPITAL_I = 0x130,
    DOT_ABOVE = 0x307
};

static size_t map_to(int32_t c, int32_t out[LONGEST_MAPPING])
{
    out[0] = c;
    return 1;
}

static size_t lower_case(int32_t c, int32_t out[LONGEST_MAPPING])
{
    out[1] = DOT_ABOVE;
    return map_to(utf8proc_tolower(c), out) + (c == DOTTED_CAPITAL_I);
}

static size_t drop_mark(int32_t c, int32_t out[LONGEST_MAPPING])
{
    return unicode_is_mark(c) ? 0 : map_to(c, out);
}

static size_t drop_nonspacing_mark(int32_t c, int32_t out[LONGEST_MAPPING])
{
    return unicode_is_nonspacing_mark(c) ? 0 : map_to(c, out);
}

static size_t clean_for_bert(int32_t c, int32_t out[LONGEST_MAPPING])
{
    if (c == 0xfffd || (unicode_is_control(c) && c != '\t' && c != '\n' && c != '\r'))
        return 0;
    return map_to(unicode_is_space(c) ? ' ' : c, out);
}

static size_t isolate_ideograph(int32_t c, int32_t out[LONGEST_MAPPING])
{
    if (!unicode_is_ideograph(c))
        return map_to(c, out);
    out[0] = out[2] = ' ';
    out[1] = c;
    return 3;
}

static size_t clean_for_translation(int32_t c, int32_t out[LONGEST_MAPPING])
{
    if (c == '\t' || c == '\n' || c == '\f' || c == '\r' || c == 0x1680 ||
        (c >= 0x200b && c <= 0x200f) || c == 0x2028 || c == 0x2029 || c == 0x2581 || c == 0xfeff ||
        c == 0xfffd)
        return map_to(' ', out);
    return (c > 0 && c < ' ') || c == 0x7f || c == 0x8f || c == 0x9f ? 0 : map_to(c, out);
}

static void rewrite_characters(step_workspace *w, const text_step *step, passage in,
                               text_buffer *out)
{
    (void)w;
    for (size_t at = 0; (at = step_map_ascii(step, in, at, out)) < in.length;) {
        byte_range origin = passage_origin(in, at);
        int32_t mapped[LONGEST_MAPPING];
        for (size_t i = 0, count = step->map(utf8_next(in.bytes, &at), mapped); i < count; i++)
            buffer_put_character(out, mapped[i], origin);
    }
}

static void add_mapping(tch_scope *s, step_list *list, character_mapping *map)
{
    text_step step = {.rewrite = rewrite_characters, .keeps_ascii = true, .map = map};
    for (int32_t c = 0; c < ASCII_COUNT; c++) {
        int32_t mapped[LONGEST_MAPPING];
        step.mapped_ascii[c] = (int16_t)(map(c, mapped) > 0 ? mapped[0] : -1);
        step.keeps_ascii &= step.mapped_ascii[c] == c;
    }
    steps_add(s, list, step);
}

enum {
    MAPPING_LOWERCASE,
    MAPPING_STRIP_ACCENTS,
    MAPPING_NMT
};

static void read_mapping(tch_scope *s, void *list, const json_t *part, int variant)
{
    static character_mapping *const maps[] = {[MAPPING_LOWERCASE] = lower_case,
                                              [MAPPING_STRIP_ACCENTS] = drop_mark,
                                              [MAPPING_NMT] = clean_for_translation};
    (void)part;
    add_mapping(s, list, maps[variant]);
}

static void read_normal_form(tch_scope *s, void *list, const json_t *part, int form)
{
    (void)part;
    steps_add(s, list,
              (text_step){.rewrite = rewrite_normal_form, .keeps_ascii = true, .options = form});
}

static void read_bert(tch_scope *s, void *list, const json_t *part, int variant)
{
    (void)variant;
    bool lowers = field_flag(s, part, "lowercase", true);
    if (field_flag(s, part, "clean_text", true))
        add_mapping(s, list, clean_for_bert);
    if (field_flag(s, part, "handle_chinese_chars", true))
        add_mapping(s, list, isolate_ideograph);
    if (field_flag(s, part, "strip_accents", lowers)) {
        read_normal_form(s, list, part, 0);
        add_mapping(s, list, drop_nonspacing_mark);
    }
    if (lowers)
        add_mapping(s, list, lower_case);
}

static void rewrite_stripped(step_workspace *w, const text_step *step, passage in, text_buffer *out)
{
    (void)w;
    size_t start = step->left > 0 ? passage_skip_spaces(in, 0) : 0;
    size_t end = step->right > 0 ? passage_skip_spaces_back(in, in.length) : in.length;
    if (start < end)
        buffer_append(out, passage_slice(in, start, end));
}

static void read_strip(tch_scope *s, void *list, const json_t *part, int variant)
{
    (void)variant;
    steps_add(s, list,
              (text_step){.rewrite = rewrite_stripped,
                          .left = field_flag(s, part, "strip_left", true) ? SIZE_MAX : 0,
                          .right = field_flag(s, part, "strip_right", true) ? SIZE_MAX : 0});
}

static void read_replace(tch_scope *s, void *list, const json_t *part, int variant)
{
    (void)variant;
    steps_add(s, list,
              (text_step){.rewrite = rewrite_replace,
                          .pattern = pattern_read(s, part),
                          .text = field_text(s, part, "content", NULL)});
}

static void read_prepend(tch_scope *s, void *list, const json_t *part, int variant)
{
    (void)variant;
    steps_add(
        s, list,
        (text_step){.rewrite = rewrite_prepend, .text = field_text(s, part, "prepend", NULL)});
}

static void read_byte_level(tch_scope *s, void *list, const json_t *part, int variant)
{
    (void)part, (void)variant;
    steps_add(s, list, (text_step){.rewrite = rewrite_bytes});
}

static const part_reader readers[] = {
    {"BertNormalizer", read_bert, 0},
    {"ByteLevel", read_byte_level, 0},
    {"Lowercase", read_mapping, MAPPING_LOWERCASE},
    {"NFC", read_normal_form, FORM_COMPOSED},
    {"NFD", read_normal_form, 0},
    {"NFKC", read_normal_form, FORM_COMPATIBLE | FORM_COMPOSED},
    {"NFKD", read_normal_form, FORM_COMPATIBLE},
    {"Nmt", read_mapping, MAPPING_NMT},
    {"Precompiled", precompiled_read, 0},
    {"Prepend", read_prepend, 0},
    {"Replace", read_replace, 0},
    {"Strip", read_strip, 0},
    {"StripAccents", read_mapping, MAPPING_STRIP_ACCENTS},
    {NULL, NULL, 0},
};

const part_family normalizers = {"normalizer", "normalizers", readers};
