#include "describe.h"

#include "command.h"

/* Takes over `item`. jansson makes no item of text that is not UTF-8. */
static void append(tch_scope *s, json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) != 0)
        fail(s, TCH_ERR_FORMAT, "the file holds a name or a text that is not UTF-8");
}

static void add_tensor_facts(tch_scope *s, json_t *entry, tch_dtype dtype, tch_ints shape)
{
    json_t *sizes = json_array();
    for (size_t i = 0; i < shape.count; i++)
        append(s, sizes, json_integer(shape.data[i]));
    json_object_set_new(entry, "dtype", json_string(tch_dtype_name(dtype)));
    json_object_set_new(entry, "shape", sizes);
}

/* A container may be huge, so only its size is shown. */
static json_t *describe_value(tch_scope *s, const char *name, const tch_type *type,
                              const tch_value *v)
{
    json_t *entry = json_pack("{ss ss}", "name", name, "type", tch_type_str(s, type));
    tch_value_kind kind = tch_value_kind_of(v);
    tch_tensor *t = kind == TCH_VALUE_TENSOR ? tch_value_to_tensor(s, v) : NULL;
    if (t != NULL)
        add_tensor_facts(s, entry, tch_tensor_dtype(s, t), tch_tensor_shape(s, t));
    else if (kind == TCH_VALUE_LIST || kind == TCH_VALUE_TUPLE || kind == TCH_VALUE_DICT)
        json_object_set_new(entry, "count", json_integer((json_int_t)tch_value_count(s, v)));
    else if (kind < TCH_VALUE_TENSOR || kind == TCH_VALUE_ENUM)
        json_object_set_new(entry, "value", json_string(tch_value_str(s, v)));
    return entry;
}

typedef json_t *member_describer(tch_scope *s, const tch_class *c, tch_value *object,
                                 const char *name);

static json_t *describe_attribute(tch_scope *s, const tch_class *c, tch_value *object,
                                  const char *name)
{
    json_t *entry = describe_value(s, name, tch_class_attribute_type(s, c, name),
                                   tch_object_get(s, object, name));
    tch_attribute_kind kind = tch_class_attribute_kind(s, c, name);
    json_object_set_new(entry, "kind",
                        json_string(kind == TCH_ATTRIBUTE_PARAMETER ? "parameter"
                                    : kind == TCH_ATTRIBUTE_BUFFER  ? "buffer"
                                                                    : "attribute"));
    return entry;
}

static json_t *describe_constant(tch_scope *s, const tch_class *c, tch_value *object,
                                 const char *name)
{
    (void)object;
    tch_value *v = tch_class_constant(s, c, name);
    json_t *entry = describe_value(s, name, tch_type_of(s, v), v);
    json_object_set_new(entry, "value", json_string(tch_value_str(s, v)));
    return entry;
}

static json_t *describe_method(tch_scope *s, const tch_class *c, tch_value *object,
                               const char *name)
{
    (void)object;
    return json_pack("{ss ss}", "name", name, "schema",
                     tch_function_schema(s, tch_class_method(s, c, name)));
}

static json_t *describe_property(tch_scope *s, const tch_class *c, tch_value *object,
                                 const char *name)
{
    (void)object;
    tch_property *p = tch_class_property(s, c, name);
    return json_pack("{ss ss sb}", "name", name, "type",
                     tch_type_str(s, tch_function_result_type(s, tch_property_getter(s, p))),
                     "writable", tch_property_setter(s, p) != NULL);
}

static json_t *describe_all(tch_scope *s, tch_value *object,
                            tch_strings (*names_of)(tch_scope *, const tch_class *),
                            member_describer *describe)
{
    tch_class *c = tch_object_class(s, object);
    tch_strings names = names_of(s, c);
    json_t *entries = json_array();
    for (size_t i = 0; i < names.count; i++)
        append(s, entries, describe(s, c, object, names.data[i]));
    return entries;
}

static json_t *describe_module(tch_scope *outer, tch_model *root, const char *name)
{
    TCH_SCOPE(s, outer);
    tch_value *object = *name != '\0' ? tch_model_get(s, root, name) : tch_model_to_value(s, root);
    return json_pack(
        "{ss ss so so so so}", "name", name, "class",
        tch_class_name(s, tch_object_class(s, object)), "attributes",
        describe_all(s, object, tch_class_attribute_names, describe_attribute), "constants",
        describe_all(s, object, tch_class_constant_names, describe_constant), "methods",
        describe_all(s, object, tch_class_method_names, describe_method), "properties",
        describe_all(s, object, tch_class_property_names, describe_property));
}

json_t *describe_model(tch_scope *s, tch_model *m, const char *format)
{
    json_t *modules = json_array();
    tch_strings names = tch_model_paths(s, m);
    for (size_t i = 0; i < names.count; i++)
        append(s, modules, describe_module(s, m, names.data[i]));

    json_t *files = json_array();
    names = tch_model_extra_file_names(s, m);
    for (size_t i = 0; i < names.count; i++) {
        size_t bytes = 0;
        tch_model_extra_file(s, m, names.data[i], &bytes);
        append(s, files, json_pack("{ss sI}", "name", names.data[i], "bytes", (json_int_t)bytes));
    }

    json_int_t elements = 0;
    tch_tensors parameters = tch_model_parameters(s, m);
    for (size_t i = 0; i < parameters.count; i++)
        elements += tch_tensor_numel(s, parameters.data[i]);
    return json_pack("{ss sI so so}", "format", format, "parameter_count", elements, "modules",
                     modules, "extra_files", files);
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

    json_t *skipped = json_array();
    names = tch_state_skipped(s, state);
    for (size_t i = 0; i < names.count; i++)
        append(s, skipped, json_string(names.data[i]));
    return json_pack("{ss sI so so so}", "format", format, "element_count",
                     elements < 0x1p63 ? (json_int_t)elements : INT64_MAX, "tensors", tensors,
                     "metadata", metadata, "skipped", skipped);
}
