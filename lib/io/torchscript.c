/* The weights of a TorchScript file, without compiling its code. The pickle has every attribute of
 * every module, and only the code says which of them are weights:
 *
 *     class Linear(Module):
 *       __parameters__ = ["weight", "bias", ]
 *       __buffers__ = []
 */
#include <jansson.h>
#include <stdio.h>

#include "io/torch_file.h"

enum {
    MAX_CODE_MIB = 256
};

typedef enum {
    ROLE_MODULE,
    ROLE_PARAMETER,
    ROLE_BUFFER,
    ROLE_NONE
} role;

typedef struct {
    const char *start, *end;
} span;

static bool take(span *line, const char *token)
{
    size_t length = strlen(token);
    bool is_there =
        (size_t)(line->end - line->start) >= length && memcmp(line->start, token, length) == 0;
    line->start += is_there ? length : 0;
    return is_there;
}

/* Takes the text up to a delimiter, and the delimiter, and puts the text after `prefix` in `name`.
 */
static bool take_name(span *line, char delimiter, const char *prefix, char name[MAX_NAME_BYTES])
{
    const char *end = memchr(line->start, delimiter, (size_t)(line->end - line->start));
    if (end == NULL)
        return false;
    int length =
        snprintf(name, MAX_NAME_BYTES, "%s%.*s", prefix, (int)(end - line->start), line->start);
    line->start = end + 1;
    return length < MAX_NAME_BYTES;
}

static bool put(archive *a, json_t *table, const char *name, json_t *item)
{
    return scope_require(a->scope, json_object_set_new_nocheck(table, name, item) == 0,
                         TCH_ERR_MEMORY, "out of memory");
}

static void read_weights(archive *a, span *line, json_t *class, role of_each)
{
    char name[MAX_NAME_BYTES];
    while (take(line, "\"") && take_name(line, '"', "", name) &&
           put(a, class, name, json_integer(of_each)))
        take(line, ", ");
}

/* Gives each module's class, by its full name, a table of the roles of its attributes. */
static void read_classes(archive *a, json_t *classes, const char *package, span code)
{
    json_t *class = NULL;
    char name[MAX_NAME_BYTES];
    for (span line; code.start < code.end && scope_ok(a->scope); code.start = line.end + 1) {
        line = (span){code.start, memchr(code.start, '\n', (size_t)(code.end - code.start))};
        if (line.end == NULL)
            return;
        if (take(&line, "class ")) {
            bool is_module = take_name(&line, '(', package, name) && take(&line, "Module)") &&
                             put(a, classes, name, json_object());
            class = is_module ? json_object_get(classes, name) : NULL;
        } else if (class != NULL && take(&line, "  __parameters__ = [")) {
            read_weights(a, &line, class, ROLE_PARAMETER);
        } else if (class != NULL && take(&line, "  __buffers__ = [")) {
            read_weights(a, &line, class, ROLE_BUFFER);
        }
    }
}

/* The member code/a/b.py has the classes of the package a.b. */
static void read_code(archive *a, json_t *classes, const char *folder)
{
    size_t total = 0;
    for (size_t i = 0; i < zip_reader_count(&a->zip) && scope_ok(a->scope); i++) {
        const char *name = zip_reader_name(&a->zip, i);
        span path = {name, name + strlen(name)};
        char package[MAX_NAME_BYTES];
        if (!take(&path, folder) || !take(&path, "code/") || !take_name(&path, '.', "", package) ||
            strcmp(path.start, "py") != 0 || strlen(package) + 1 >= sizeof package)
            continue;
        for (char *slash = strchr(package, '/'); slash != NULL; slash = strchr(slash, '/'))
            *slash = '.';
        stpcpy(package + strlen(package), ".");
        zip_member member = zip_reader_member(&a->zip, i);
        total += member.size;
        const char *code = archive_require(a, total >> 20 < MAX_CODE_MIB,
                                           "has over %d MiB of code, the limit", MAX_CODE_MIB)
                               ? zip_reader_content(a->scope, &a->zip, member)
                               : NULL;
        if (code != NULL)
            read_classes(a, classes, package, (span){code, code + member.size});
    }
}

static role role_of(const torch_reader *r, const json_t *class, const pickle_node *key,
                    const pickle_node *value)
{
    char name[MAX_NAME_BYTES];
    if (value->kind == NODE_NONE || key->kind != NODE_STRING || key->count >= sizeof name)
        return ROLE_NONE;
    *(char *)mempcpy(name, key->text, key->count) = '\0';
    const json_t *listed = json_object_get(class, name);
    return listed != NULL ? (role)json_integer_value(listed)
           : json_object_get(r->classes, node_name(value)) != NULL ? ROLE_MODULE
                                                                   : ROLE_NONE;
}

static bool walk_scripted(torch_reader *r, pickle_node *object)
{
    static const role order[] = {ROLE_PARAMETER, ROLE_BUFFER, ROLE_MODULE};
    const json_t *class = json_object_get(r->classes, node_name(object));
    const pickle_node *attributes = node_dict(node_part(object, PART_STATE));
    for (size_t k = 0; class != NULL && attributes != NULL && k < COUNT_OF(order); k++) {
        for (size_t i = 0; i < attributes->count && torch_spend(r, 1 + attributes->items[i]->count);
             i += 2) {
            if (role_of(r, class, attributes->items[i], attributes->items[i + 1]) == order[k])
                torch_walk_entry(r, attributes->items[i], attributes->items[i + 1]);
        }
    }
    return class != NULL && attributes != NULL;
}

bool torchscript_read(archive *a, const char *folder)
{
    json_t *classes = json_object();
    if (!scope_check_memory(a->scope, classes))
        return false;
    read_code(a, classes, folder);
    torch_reader r = {.file = a, .walk_scripted = walk_scripted, .classes = classes};
    /* Freezing turns a model's weights into constants, and their names are lost. */
    if (scope_ok(a->scope) && torch_read_pickle(&r, folder, "data", "") && a->state->count == 0)
        torch_read_pickle(&(torch_reader){.file = a}, folder, "constants", "constants");
    json_decref(classes);
    return scope_ok(a->scope);
}
