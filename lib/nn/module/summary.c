/* A module as a table. */
#include <torchc/autograd.h>

#include "nn/module/tree.h"
#include "scope/text.h"

enum {
    COUNT_WIDTH = 13,
    INDENT = 2
};

static const char *with_commas(tch_scope *local, int64_t count)
{
    const char *text = count < 1000 ? scope_printf(local, "%" PRId64, count)
                                    : scope_printf(local, "%s,%03" PRId64,
                                                   with_commas(local, count / 1000), count % 1000);
    return text != NULL ? text : "?";
}

static const char *label_of(tch_scope *local, const tree_entry *entry)
{
    const char *name = module_name(entry->handle);
    const char *label = entry->owner == NULL
                            ? name
                            : scope_printf(local, "%*s%s: %s", INDENT * entry->depth, "",
                                           entry_member(entry)->name, name);
    return label != NULL ? label : "?";
}

/* Counts the parameters that are inside the module that `from` stands for, and were not counted
 * before. */
static int64_t count_parameters(tch_scope *local, const tree_entry *from, const tree_entry *end,
                                bool only_trainable)
{
    int64_t count = 0;
    for (const tree_entry *entry = from + 1; entry < end && entry->depth > from->depth; entry++) {
        if (entry_is_first(entry, MEMBER_PARAMETER) &&
            (!only_trainable || tch_tensor_requires_grad(local, entry->handle)))
            count += tch_tensor_numel(local, entry->handle);
    }
    return count;
}

/* A module's own parameters are the entries right after it. */
static void write_row(tch_scope *local, FILE *out, const tree_entry *row, const tree_entry *end,
                      int width)
{
    fprintf(out, "%-*s %*s", width, label_of(local, row), COUNT_WIDTH,
            with_commas(local, count_parameters(local, row, end, false)));
    for (const tree_entry *entry = row + 1; entry < end && entry->kind == MEMBER_PARAMETER; entry++)
        fprintf(out, "%s%s %s%s%s", entry == row + 1 ? "  " : ", ", entry_member(entry)->name,
                text_of_ints(local, tch_tensor_shape(local, entry->handle)),
                entry->first != entry ? " shared" : "",
                tch_tensor_requires_grad(local, entry->handle) ? "" : " frozen");
    fputc('\n', out);
}

const char *tch_module_summary(tch_scope *s, const tch_module *m)
{
    if (!scope_enter(s))
        return NULL;
    SCOPE_LOCAL(local, s);
    module_tree tree = tree_of(local, m);
    text_builder text;
    FILE *out = scope_ok(local) ? text_begin(local, &text) : NULL;
    if (out == NULL)
        return NULL;
    int width = (int)strlen("Trainable");
    for (tree_entry *entry = tree.begin; entry != tree.end; entry++) {
        if (entry->kind == MEMBER_CHILD)
            width = (int)max_int(width, (int64_t)strlen(label_of(local, entry)));
    }
    fprintf(out, "%-*s %*s\n", width, "Module", COUNT_WIDTH, "Parameters");
    for (tree_entry *entry = tree.begin; entry != tree.end; entry++) {
        if (entry->kind == MEMBER_CHILD)
            write_row(local, out, entry, tree.end, width);
    }
    fprintf(out, "%-*s %*s\n", width, "Trainable", COUNT_WIDTH,
            with_commas(local, count_parameters(local, tree.begin, tree.end, true)));
    const char *table = text_end(local, &text);
    return table != NULL ? scope_copy_text(s, table) : NULL;
}
