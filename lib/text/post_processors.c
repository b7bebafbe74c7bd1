/* Each post-processor becomes two templates, and perhaps a rule that trims offsets. */
#include "base/names.h"
#include "text/tokenizer.h"

enum {
    LONGEST_TEMPLATE = 256
};

static void add_item(tch_scope *s, text_template *template, int32_t id, int32_t type)
{
    if (scope_require(s, template->count < LONGEST_TEMPLATE, TCH_ERR_FORMAT,
                      "the tokenizer's template has more than %d tokens, the limit",
                      LONGEST_TEMPLATE) &&
        scope_require(s, array_make_room(&template->items, template->count, sizeof(template_item)),
                      TCH_ERR_MEMORY, "out of memory"))
        template->items[template->count++] = (template_item){id, type};
}

static void add_items(tch_scope *s, text_template *template, const template_item *items,
                      size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_item(s, template, items[i].id, items[i].type);
}

static void expect_no_template(tch_scope *s, const post_processor *p)
{
    if (p->single.count > 0 || p->pair.count > 0)
        field_refuse_type(s, "sequence of several templates in a", "post_processor");
}

static void read_template(tch_scope *s, text_template *template, const json_t *part,
                          const char *name, const char *const *text_names)
{
    const json_t *items = field_array(s, part, name);
    for (size_t i = 0; i < json_array_size(items) && scope_ok(s); i++) {
        const json_t *text = json_object_get(json_array_get(items, i), "Sequence");
        const json_t *token = json_object_get(json_array_get(items, i), "SpecialToken");
        int32_t type = field_count(s, text != NULL ? text : token, "type_id", 0);
        if (text != NULL) {
            bool is_first = field_choice(s, text, "id", NULL, text_names) == 0;
            add_item(s, template, is_first ? FIRST_TEXT : SECOND_TEXT, type);
            continue;
        }
        const json_t *special = json_object_get(json_object_get(part, "special_tokens"),
                                                field_text(s, token, "id", NULL).bytes);
        const json_t *ids = field_array(s, special, "ids");
        for (size_t j = 0; j < json_array_size(ids) && scope_ok(s); j++)
            add_item(s, template, read_count(s, json_array_get(ids, j), "ids"), type);
    }
}

static void read_templates(tch_scope *s, void *into, const json_t *part, int variant)
{
    (void)variant;
    post_processor *p = into;
    expect_no_template(s, p);
    read_template(s, &p->single, part, "single", (const char *const[]){"A", NULL});
    read_template(s, &p->pair, part, "pair", (const char *const[]){"A", "B", NULL});
}

static void read_trimming(tch_scope *s, void *into, const json_t *part, int variant)
{
    (void)variant;
    post_processor *p = into;
    if (field_flag(s, part, "trim_offsets", true)) {
        p->trims_offsets = true;
        p->keeps_first_space = field_flag(s, part, "add_prefix_space", true);
    }
}

enum {
    LIKE_BERT,
    LIKE_ROBERTA
};

static void read_separators(tch_scope *s, void *into, const json_t *part, int variant)
{
    post_processor *p = into;
    expect_no_template(s, p);
    int32_t first = read_count(s, json_array_get(field_array(s, part, "cls"), 1), "cls");
    int32_t separator = read_count(s, json_array_get(field_array(s, part, "sep"), 1), "sep");
    const template_item single[] = {{first, 0}, {FIRST_TEXT, 0}, {separator, 0}};
    add_items(s, &p->single, single, COUNT_OF(single));
    add_items(s, &p->pair, single, COUNT_OF(single));
    if (variant == LIKE_ROBERTA) {
        add_item(s, &p->pair, separator, 0);
        read_trimming(s, p, part, 0);
    }
    int32_t type = variant == LIKE_BERT;
    add_items(s, &p->pair, (template_item[]){{SECOND_TEXT, type}, {separator, type}}, 2);
}

bool post_processor_read(tch_scope *s, post_processor *p, const json_t *part)
{
    static const part_reader readers[] = {
        {"BertProcessing", read_separators, LIKE_BERT},
        {"ByteLevel", read_trimming, 0},
        {"RobertaProcessing", read_separators, LIKE_ROBERTA},
        {"TemplateProcessing", read_templates, 0},
        {NULL, NULL, 0},
    };
    static const part_family family = {"post_processor", "processors", readers};
    static const template_item bare[] = {{FIRST_TEXT, 0}, {SECOND_TEXT, 1}};
    if (part_read(s, &family, part, p) && p->single.count == 0 && p->pair.count == 0) {
        add_items(s, &p->single, bare, 1);
        add_items(s, &p->pair, bare, 2);
    }
    return scope_ok(s);
}
