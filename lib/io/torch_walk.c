/* Flattens what a pickle holds into named tensors and metadata. */
#include <stdio.h>

#include "io/torch_file.h"

enum {
    MAX_DEPTH = 256,
    WORK_PER_PICKLE_BYTE = 256,
    LIKELY_RATIO = 16,
    FREE_WORK = 32 << 20,
    MOST_WORK = INT32_MAX
};

static void walk(torch_reader *r, pickle_node *node);

bool torch_spend(torch_reader *r, size_t work)
{
    r->budget -= (int64_t)work;
    return scope_ok(r->file->scope) &&
           archive_require(r->file, r->budget >= 0,
                           "unfolds into more names and values than the limit for its size");
}

static void skip(torch_reader *r, const char *what)
{
    if (torch_spend(r, strlen(what)))
        archive_skip(r->file, r->name, what);
}

static bool as_number(const pickle_node *node, metadata_value *value)
{
    bool is_unsigned = node->kind == NODE_UINT;
    tch_scalar number = node->kind == NODE_FLOAT                ? TCH_FLOAT(node->real)
                        : node->kind == NODE_INT || is_unsigned ? TCH_INT(node->integer)
                        : node->kind == NODE_BOOL               ? TCH_BOOL(node->integer)
                                                                : TCH_NONE;
    *value = (metadata_value){NULL, number, is_unsigned};
    return number.kind != TCH_SCALAR_NONE || node->kind == NODE_NONE;
}

static bool append(torch_reader *r, const char *text, size_t length)
{
    if (length >= sizeof r->name - r->length || memchr(text, '\0', length) != NULL)
        return false;
    *(char *)mempcpy(r->name + r->length, text, length) = '\0';
    r->length += length;
    return true;
}

static bool append_key(torch_reader *r, const pickle_node *key)
{
    metadata_value number;
    if (r->length > 0 && !append(r, ".", 1))
        return false;
    if (node_is(key, NODE_STRING))
        return append(r, key->text, key->count);
    if (key == NULL || !as_number(key, &number))
        return false;
    SCOPE_LOCAL(temporary, r->file->scope);
    const char *text = metadata_text(temporary, number);
    return text != NULL && append(r, text, strlen(text));
}

void torch_walk_entry(torch_reader *r, const pickle_node *key, pickle_node *value)
{
    size_t length = r->length;
    bool has_name = append_key(r, key);
    if (torch_spend(r, WORK_PER_ENTRY + r->length) && has_name && value != NULL)
        walk(r, value);
    r->length = length;
    r->name[length] = '\0';
    if (!has_name)
        skip(r, "an entry whose key cannot be a name");
}

static void walk_sequence(torch_reader *r, const pickle_node *sequence)
{
    for (size_t i = 0; node_is_sequence(sequence) && i < sequence->count && torch_spend(r, 0); i++)
        torch_walk_entry(r, &(pickle_node){NODE_INT, .integer = (int64_t)i}, sequence->items[i]);
}

static void walk_mapping(torch_reader *r, pickle_node *mapping)
{
    pickle_node *key = NULL;
    pickle_node *value = NULL;
    for (size_t i = 0; node_entry(mapping, i, &key, &value) && torch_spend(r, 0); i++)
        torch_walk_entry(r, key, value);
}

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names != NULL && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

/* A quantized tensor of torchao's is rebuilt from (function, class, arguments, attributes), and its
 * numbers are among the attributes. NULL for any other object. */
static pickle_node *torchao_attributes(const pickle_node *object)
{
    return strcmp(node_name(object), "torch._tensor._rebuild_from_type_v2") == 0 &&
                   text_after(node_name(node_argument(object, 1)), "torchao.") != NULL
               ? node_dict(node_argument(object, 3))
               : NULL;
}

static void walk_object(torch_reader *r, pickle_node *object)
{
    static const char *const mappings[] = {"collections.OrderedDict", "collections.defaultdict",
                                           NULL};
    static const char *const wrappers[] = {"torch.Size",
                                           "builtins.set",
                                           "__builtin__.set",
                                           "collections.Counter",
                                           "torch.jit._pickle.restore_type_tag",
                                           "torch.jit._pickle.build_tensorlist",
                                           NULL};
    const char *class = node_name(object);
    if (torch_add_tensor(r, object) || torch_add_numpy(r, object) || torch_walk_module(r, object) ||
        (r->walk_scripted != NULL && r->walk_scripted(r, object)))
        return;
    /* A subclass of dict or list shows itself by having entries. */
    if (node_dict(object) != NULL || is_one_of(class, mappings))
        walk_mapping(r, object);
    else if (node_part(object, PART_LIST) != NULL)
        walk_sequence(r, node_part(object, PART_LIST));
    else if (torchao_attributes(object) != NULL)
        walk_mapping(r, torchao_attributes(object));
    else if (is_one_of(class, wrappers) && node_argument(object, 0) != NULL)
        walk(r, node_argument(object, 0));
    else
        skip(r, *class != '\0' ? class : "an object of unknown class");
}

static void add_string(torch_reader *r, const pickle_node *node)
{
    if (torch_spend(r, node->count))
        archive_add_string(r->file, r->name, node->text, node->count);
}

static void walk_by_kind(torch_reader *r, pickle_node *node)
{
    metadata_value number;
    if (as_number(node, &number))
        archive_add_metadata(r->file, r->name, number);
    else if (node->kind == NODE_STRING)
        add_string(r, node);
    else if (node_is_sequence(node))
        walk_sequence(r, node);
    else if (node->kind == NODE_DICT)
        walk_mapping(r, node);
    else if (node->kind == NODE_OBJECT)
        walk_object(r, node);
    else if (node->kind == NODE_BYTES || node->kind == NODE_BIG_INT)
        skip(r, node->kind == NODE_BYTES ? "bytes" : "an integer of over 64 bits");
    else if (!torch_add_tensor(r, node))
        skip(r, *node_name(node) != '\0' ? node_name(node) : "a reference to something outside");
}

static void walk(torch_reader *r, pickle_node *node)
{
    if (node->is_entered) {
        skip(r, "a reference to what contains it");
    } else if (archive_require(r->file, r->depth < MAX_DEPTH, "nests more than %d deep, the limit",
                               MAX_DEPTH)) {
        node->is_entered = true;
        r->depth++;
        walk_by_kind(r, node);
        r->depth--;
        node->is_entered = false;
    }
}

bool torch_walk(torch_reader *r, pickle_node *root, const char *prefix)
{
    /* Compressing a pickle earns it no more than compressing a real one could. */
    int64_t size =
        min_int((int64_t)r->pickle.position, LIKELY_RATIO * (int64_t)r->file->source.size);
    r->budget = min_int(FREE_WORK + WORK_PER_PICKLE_BYTE * size, MOST_WORK);
    append(r, prefix, strlen(prefix));
    walk(r, root);
    return scope_ok(r->file->scope);
}
