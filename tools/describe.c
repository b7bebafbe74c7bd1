#include "describe.h"

#include "program.h"

void append(tch_scope *s, json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) != 0)
        fail(s, TCH_ERR_FORMAT, "the file holds a name or a text that is not UTF-8");
}

void add_tensor_facts(tch_scope *s, json_t *entry, tch_dtype dtype, tch_ints shape)
{
    json_t *sizes = json_array();
    for (size_t i = 0; i < shape.count; i++)
        append(s, sizes, json_integer(shape.data[i]));
    json_object_set_new(entry, "dtype", json_string(tch_dtype_name(dtype)));
    json_object_set_new(entry, "shape", sizes);
}

json_t *describe_names(tch_scope *s, tch_strings names)
{
    json_t *list = json_array();
    for (size_t i = 0; i < names.count; i++)
        append(s, list, json_string(names.data[i]));
    return list;
}

static json_t *describe_inputs(tch_scope *s, const tch_model *m)
{
    json_t *inputs = json_array();
    tch_strings names = tch_model_input_names(s, m);
    for (size_t i = 0; i < names.count; i++) {
        json_t *entry = json_pack("{ss}", "name", names.data[i]);
        tch_dtype dtype = tch_model_input_dtype(s, m, i);
        if (dtype != TCH_DTYPE_DEFAULT)
            add_tensor_facts(s, entry, dtype, tch_model_input_shape(s, m, i));
        append(s, inputs, entry);
    }
    return inputs;
}

json_t *describe_model(tch_scope *s, const char *path, const char *format)
{
    tch_model *m = tch_model_load(s, path);
    json_t *files = json_array();
    tch_strings names = tch_model_extra_file_names(s, m);
    for (size_t i = 0; i < names.count; i++) {
        size_t bytes = 0;
        tch_model_extra_file(s, m, names.data[i], &bytes);
        append(s, files, json_pack("{ss sI}", "name", names.data[i], "bytes", (json_int_t)bytes));
    }
    json_t *description = json_pack("{ss so}", "format", format, "extra_files", files);
    if (strcmp(format, "torch.export") == 0) {
        json_object_set_new(description, "inputs", describe_inputs(s, m));
        json_object_set_new(description, "outputs",
                            describe_names(s, tch_model_output_names(s, m)));
    }
    describe_contents(s, m, description);
    return description;
}

json_t *describe_state(tch_scope *s, const tch_state *state, const char *format)
{
    json_t *tensors = json_array();
    double elements = 0;
    tch_strings names = tch_state_names(s, state);
    for (size_t i = 0; i < names.count; i++) {
        tch_ints shape = tch_state_shape(s, state, names.data[i]);
        json_t *entry = json_pack("{ss}", "name", names.data[i]);
        add_tensor_facts(s, entry, tch_state_dtype(s, state, names.data[i]), shape);
        append(s, tensors, entry);
        double count = 1;
        for (size_t k = 0; k < shape.count; k++)
            count *= (double)shape.data[k];
        elements += count;
    }

    json_t *metadata = json_array();
    names = tch_state_metadata_names(s, state);
    for (size_t i = 0; i < names.count; i++)
        append(s, metadata,
               json_pack("{ss ss}", "name", names.data[i], "value",
                         tch_state_get_string(s, state, names.data[i])));

    return json_pack("{ss sI so so so}", "format", format, "element_count",
                     elements < 0x1p63 ? (json_int_t)elements : INT64_MAX, "tensors", tensors,
                     "metadata", metadata, "skipped",
                     describe_names(s, tch_state_skipped(s, state)));
}
