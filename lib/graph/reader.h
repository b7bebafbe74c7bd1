/* What the parts of program_read share. */
#ifndef GRAPH_READER_H
#define GRAPH_READER_H

#include "base/names.h"
#include "file/identify.h"
#include "graph/program.h"
#include "graph/schema.h"

typedef struct {
    tch_scope *scope;
    const char *label;
    program *program;
    /* The paths of the modules, in the program's order. Until the end, its `modules` is malloc'd.
     */
    char **paths;
    name_index by_path;
} program_reader;

#define reader_require(r, condition, format, ...)                                              \
    scope_require((r)->scope, condition, TCH_ERR_FORMAT, "%s is damaged: " format, (r)->label, \
                  ##__VA_ARGS__)

#define reader_check_limit(r, count, limit, what)                 \
    scope_require((r)->scope, (count) <= (limit), TCH_ERR_FORMAT, \
                  "%s has more than %d %s, the limit", (r)->label, limit, what)

/* Zeroed memory that lives as long as the program, or NULL after failing. */
static inline void *reader_take(program_reader *r, size_t count, size_t size)
{
    return arena_take(r->scope, &r->program->memory, count * size);
}

static inline const char *reader_keep(program_reader *r, const char *text)
{
    return arena_copy_text(r->scope, &r->program->memory, text);
}

/* ---- read_torchao.c ---- */

/* If the program has torchao's operators, this rewrites `root` and the JSON kept for saving. */
bool read_torchao(program_reader *r, json_t *root);

/* ---- read_graph.c ---- */

bool read_graph(program_reader *r, const json_t *json, int depth, program_graph *graph);

/* ---- read_modules.c ---- */

/* The module with the first `length` characters of `path`. It and its parents are added if new. */
size_t reader_add_module(program_reader *r, const char *path, size_t length);

/* The module that a node's metadata names, or else the whole model. Notes the modules' classes. */
size_t reader_module_of(program_reader *r, const json_t *node);

/* ---- read_signature.c ---- */

/* The path in an input's spec or in that of a write, or NULL if it is not about a weight. */
const char *spec_weight_path(const json_t *spec);

/* The weights and modules. They come first, since nodes refer to modules. */
bool read_weights(program_reader *r, const json_t *graph_module);

/* The arguments, the results and the writes. */
bool read_signature(program_reader *r, const json_t *graph_module);

/* ---- read_rules.c ---- */

bool read_input_rules(program_reader *r, const json_t *root);

/* ---- read_modes.c ---- */

/* Finds what depends on training mode, and so the mode that each module was exported in. */
bool read_modes(program_reader *r, const json_t *root);

#endif
