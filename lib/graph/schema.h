/* The numbers and small records of torch.export's JSON schema. */
#ifndef GRAPH_SCHEMA_H
#define GRAPH_SCHEMA_H

#include <jansson.h>

#include "scope/scope.h"

enum {
    SCHEMA_MAJOR_VERSION = 8, /* from PyTorch 2.6 */
    SCHEMA_STRIDED = 7
};

/* Each gives the `_DEFAULT` member for a number that it does not know. */
tch_dtype schema_dtype(const json_t *number);
tch_layout schema_layout(const json_t *number);
tch_memory_format schema_memory_format(const json_t *number);

/* 0 for a dtype that the schema lacks. */
int schema_dtype_number(tch_dtype dtype);

/* A union is an object of one member. Returns that member's value, or NULL and a tag of "". */
json_t *schema_union(const json_t *json, const char **tag);

/* A size such as {"as_int": 3}. -1 if it is an expression, or not valid. */
int64_t schema_size(const json_t *size);

/* As schema_size, but for an expression it gives the value that it had in the example. */
int64_t schema_example_size(const json_t *size);

/* The other way, for the caller to release. */
json_t *schema_new_size(int64_t size);
json_t *schema_sizes(tch_ints sizes);

/* From a name such as "cuda:0", for the caller to release. */
json_t *schema_device(const char *name);

/* The member of a graph that describes the numbers of this kind that it takes or computes. */
static inline const char *schema_symbol_table(tch_scalar_kind kind)
{
    return kind == TCH_SCALAR_INT     ? "sym_int_values"
           : kind == TCH_SCALAR_FLOAT ? "sym_float_values"
                                      : "sym_bool_values";
}

static inline const char *json_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

#endif
