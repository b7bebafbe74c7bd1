/* The tree of modules. The graph is flat, but the file still names the modules that made it. */
#include "graph/reader.h"

static size_t depth_of(const char *path, size_t length)
{
    size_t depth = 0;
    for (size_t i = 0; i < length; i++)
        depth += path[i] == '.';
    return depth;
}

static size_t find_module(program_reader *r, const char *path, size_t length)
{
    char *copy = strndup(path, length);
    size_t index = scope_check_memory(r->scope, copy) ? name_find(&r->by_path, r->paths, copy)
                                                      : NAME_NOT_FOUND;
    free(copy);
    return index;
}

size_t reader_add_module(program_reader *r, const char *path, size_t length)
{
    program *p = r->program;
    size_t index = find_module(r, path, length);
    if (index != NAME_NOT_FOUND)
        return index;
    const char *dot = memrchr(path, '.', length);
    if (!reader_check_limit(r, depth_of(path, length) + 1, PROGRAM_MAX_MODULE_DEPTH,
                            "levels of modules") ||
        !reader_require(r, dot != path && (length == 0 || path[length - 1] != '.'),
                        "it has a module with no name in %s", file_quote(r->scope, path)))
        return 0;
    size_t parent =
        length > 0 ? reader_add_module(r, path, dot != NULL ? (size_t)(dot - path) : 0) : NO_INDEX;
    char *kept = reader_take(r, length + 1, 1);
    if (!scope_ok(r->scope) ||
        !reader_check_limit(r, p->module_count + 1, PROGRAM_MAX_MODULES, "modules") ||
        !scope_require(
            r->scope,
            array_make_room(&p->modules, p->module_count, sizeof *p->modules) &&
                name_append(&r->by_path, &r->paths, p->module_count, memcpy(kept, path, length)),
            TCH_ERR_MEMORY, "out of memory"))
        return 0;
    p->modules[p->module_count] = (program_module){kept, .parent = parent};
    return p->module_count++;
}

/* The stack is "key,path,class;key,path,class", from the outermost module to the innermost. */
size_t reader_module_of(program_reader *r, const json_t *node)
{
    const char *entry = json_text(json_object_get(node, "metadata"), "nn_module_stack");
    size_t innermost = 0;
    while (entry != NULL && *entry != '\0') {
        size_t length = strcspn(entry, ";");
        const char *first = memchr(entry, ',', length), *last = memrchr(entry, ',', length);
        size_t index =
            first != last ? find_module(r, first + 1, (size_t)(last - first - 1)) : NAME_NOT_FOUND;
        if (index != NAME_NOT_FOUND) {
            innermost = index;
            program_module *module = &r->program->modules[index];
            size_t class_length = (size_t)(entry + length - last - 1);
            char *name = module->class_name == NULL ? reader_take(r, class_length + 1, 1) : NULL;
            if (name != NULL)
                module->class_name = memcpy(name, last + 1, class_length);
        }
        entry += length + (entry[length] == ';');
    }
    return innermost;
}
