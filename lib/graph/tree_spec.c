#include "graph/tree_spec.h"

#include "file/identify.h"
#include "file/json.h"

typedef struct {
    tch_scope *scope;
    arena *memory;
    const char *label;
    const json_t *named_tuples;
    size_t leaf_count;
} spec_reader;

static bool check(const spec_reader *r, bool condition)
{
    return scope_require(r->scope, condition, TCH_ERR_FORMAT,
                         "%s is damaged: it does not say how its arguments and results nest",
                         r->label);
}

static json_t *parse(tch_scope *s, const char *text)
{
    json_error_t ignored;
    return text != NULL ? json_parse(s, text, strlen(text), &ignored) : NULL;
}

/* A dict's context lists its keys. A dataclass's is a pair of such lists, and a defaultdict's holds
 * one. */
static const json_t *keys_in(const json_t *context)
{
    const json_t *first = json_array_get(context, 0);
    return json_is_object(context) ? json_object_get(context, "dict_context")
           : json_is_array(first)  ? first
                                   : context;
}

static bool read_key(spec_reader *r, const json_t *key, tree_spec *child)
{
    if (json_is_integer(key))
        child->index = json_integer_value(key);
    else if (json_is_string(key))
        child->name = arena_copy_text(r->scope, r->memory, json_string_value(key));
    return scope_require(r->scope, key == NULL || json_is_integer(key) || json_is_string(key),
                         TCH_ERR_UNSUPPORTED,
                         "%s takes or returns a dict whose keys are not strings or integers",
                         r->label) &&
           scope_ok(r->scope);
}

static bool read_spec(spec_reader *r, const json_t *json, int depth, tree_spec *spec)
{
    const char *type = json_string_value(json_object_get(json, "type"));
    const char *context_text = json_string_value(json_object_get(json, "context"));
    const json_t *children = json_object_get(json, "children_spec");
    spec->first_leaf = r->leaf_count;
    spec->count = json_array_size(children);
    if (!check(r, json_is_array(children) && (type != NULL || spec->count == 0)) ||
        !scope_require(r->scope, depth <= TREE_MAX_DEPTH, TCH_ERR_FORMAT,
                       "%s nests its arguments or results more than %d deep, the limit", r->label,
                       TREE_MAX_DEPTH))
        return false;
    r->leaf_count += type == NULL;

    json_t *context = parse(r->scope, context_text);
    const json_t *keys = keys_in(context);
    spec->kind = type == NULL                                                  ? TREE_LEAF
                 : json_is_array(keys) && json_array_size(keys) == spec->count ? TREE_DICT
                 : strstr(type, "list") != NULL                                ? TREE_LIST
                                                                               : TREE_TUPLE;
    if (spec->kind != TREE_DICT)
        keys = json_object_get(json_object_get(r->named_tuples, context_text), "field_names");
    spec->children = arena_take(r->scope, r->memory, spec->count * sizeof *spec);
    for (size_t i = 0; i < spec->count && scope_ok(r->scope); i++) {
        spec->children[i].index = (int64_t)i;
        if (read_key(r, json_array_get(keys, i), &spec->children[i]))
            read_spec(r, json_array_get(children, i), depth + 1, &spec->children[i]);
    }
    json_decref(context);
    spec->leaf_count = r->leaf_count - spec->first_leaf;
    return scope_ok(r->scope);
}

bool tree_spec_read(tch_scope *s, arena *memory, const char *label, const char *text,
                    const json_t *named_tuples, tree_spec *spec)
{
    spec_reader r = {s, memory, label, named_tuples, 0};
    json_t *versioned = parse(s, text);
    *spec = (tree_spec){0};
    bool is_read = read_spec(&r, json_array_get(versioned, 1), 0, spec);
    json_decref(versioned);
    return is_read;
}

bool tree_spec_read_parameters(tch_scope *s, arena *memory, const char *label, const char *text,
                               const json_t *named_tuples, const json_t *names, tree_spec *spec)
{
    const spec_reader r = {s, memory, label, NULL, 0};
    if (!tree_spec_read(s, memory, label, text, named_tuples, spec) ||
        !check(&r, spec->count == 2 && spec->children[0].kind == TREE_TUPLE &&
                       spec->children[1].kind == TREE_DICT))
        return false;
    const tree_spec positional = spec->children[0], keywords = spec->children[1];
    spec->kind = TREE_DICT;
    spec->count = positional.count + keywords.count;
    spec->children = arena_take(s, memory, spec->count * sizeof *spec);
    for (size_t i = 0; i < spec->count && scope_ok(s); i++) {
        tree_spec *parameter = &spec->children[i];
        if (i < positional.count) {
            const char *name = json_string_value(json_array_get(names, i));
            *parameter = positional.children[i];
            parameter->name =
                arena_copy_text(s, memory, name != NULL ? name : scope_printf(s, "input%zu", i));
        } else {
            *parameter = keywords.children[i - positional.count];
        }
        check(&r, parameter->name != NULL && text_is_printable(parameter->name));
    }
    return scope_ok(s);
}

const tree_spec *tree_spec_child(const tree_spec *spec, const char *name, size_t length,
                                 int64_t index)
{
    if (name == NULL && spec->kind != TREE_DICT)
        return (uint64_t)index < spec->count ? &spec->children[index] : NULL;
    for (size_t i = 0; i < spec->count; i++) {
        const char *key = spec->children[i].name;
        if (name == NULL ? key == NULL && spec->children[i].index == index
                         : key != NULL && strncmp(key, name, length) == 0 && key[length] == '\0')
            return &spec->children[i];
    }
    return NULL;
}

const char *tree_spec_path(tch_scope *s, const tree_spec *parameters, size_t leaf)
{
    const char *path = NULL;
    for (const tree_spec *spec = parameters, *child; spec->kind != TREE_LEAF; spec = child) {
        for (child = spec->children; leaf >= child->first_leaf + child->leaf_count;)
            child++;
        path = spec == parameters ? child->name
               : spec->kind == TREE_DICT && child->name != NULL
                   ? scope_printf(s, "%s[%s]", path, file_quote(s, child->name))
                   : scope_printf(s, "%s[%" PRId64 "]", path, child->index);
        if (path == NULL)
            return "?";
    }
    return path;
}
