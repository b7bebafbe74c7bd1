#include "graph/schema.h"

static const tch_dtype dtypes[] = {
    [1] = TCH_UINT8,
    [2] = TCH_INT8,
    [3] = TCH_INT16,
    [4] = TCH_INT32,
    [5] = TCH_INT64,
    [6] = TCH_FLOAT16,
    [7] = TCH_FLOAT32,
    [8] = TCH_FLOAT64,
    [9] = TCH_COMPLEX32,
    [10] = TCH_COMPLEX64,
    [11] = TCH_COMPLEX128,
    [12] = TCH_BOOL,
    [13] = TCH_BFLOAT16,
    [28] = TCH_UINT16,
    [29] = TCH_FLOAT8_E4M3FN,
    [30] = TCH_FLOAT8_E5M2,
    [31] = TCH_FLOAT8_E4M3FNUZ,
    [32] = TCH_FLOAT8_E5M2FNUZ,
    [33] = TCH_FLOAT8_E8M0FNU,
    [34] = TCH_UINT32,
    [35] = TCH_UINT64,
};

static const tch_layout layouts[] = {
    [1] = TCH_LAYOUT_SPARSE_COO,           [2] = TCH_LAYOUT_SPARSE_CSR, [3] = TCH_LAYOUT_SPARSE_CSC,
    [4] = TCH_LAYOUT_SPARSE_BSR,           [5] = TCH_LAYOUT_SPARSE_BSC, [6] = TCH_LAYOUT_MKLDNN,
    [SCHEMA_STRIDED] = TCH_LAYOUT_STRIDED,
};

static const tch_memory_format formats[] = {
    [1] = TCH_FORMAT_CONTIGUOUS,
    [2] = TCH_FORMAT_CHANNELS_LAST,
    [3] = TCH_FORMAT_CHANNELS_LAST_3D,
    [4] = TCH_FORMAT_PRESERVE,
};

#define LOOK_UP(table, number) \
    (table)[(size_t)json_integer_value(number) < COUNT_OF(table) ? json_integer_value(number) : 0]

tch_dtype schema_dtype(const json_t *number)
{
    return LOOK_UP(dtypes, number);
}

tch_layout schema_layout(const json_t *number)
{
    return LOOK_UP(layouts, number);
}

tch_memory_format schema_memory_format(const json_t *number)
{
    return LOOK_UP(formats, number);
}

int schema_dtype_number(tch_dtype dtype)
{
    int number = COUNT_OF(dtypes) - 1;
    while (number > 0 && dtypes[number] != dtype)
        number--;
    return number;
}

json_t *schema_union(const json_t *json, const char **tag)
{
    void *member = json_object_size(json) == 1 ? json_object_iter((json_t *)json) : NULL;
    *tag = member != NULL ? json_object_iter_key(member) : "";
    return json_object_iter_value(member);
}

int64_t schema_size(const json_t *size)
{
    const json_t *number = json_object_get(size, "as_int");
    return json_is_integer(number) ? max_int(json_integer_value(number), -1) : -1;
}

int64_t schema_example_size(const json_t *size)
{
    const json_t *hint = json_object_get(json_object_get(size, "as_expr"), "hint");
    return schema_size(hint != NULL ? hint : size);
}

json_t *schema_device(const char *name)
{
    size_t length = strcspn(name, ":");
    return json_pack("{ss% so}", "type", name, length, "index",
                     name[length] != '\0' ? json_integer(strtol(name + length + 1, NULL, 10))
                                          : json_null());
}

json_t *schema_new_size(int64_t size)
{
    return json_pack("{sI}", "as_int", (json_int_t)size);
}

json_t *schema_sizes(tch_ints sizes)
{
    json_t *array = json_array();
    for (size_t i = 0; i < sizes.count; i++) {
        if (json_array_append_new(array, schema_new_size(sizes.data[i])) != 0) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}
