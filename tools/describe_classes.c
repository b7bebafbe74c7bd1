/* A model's modules as JSON, each with the members of its class. */
#include "describe.h"
#include "program.h"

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

void describe_contents(tch_scope *s, tch_model *m, json_t *description)
{
    json_t *modules = json_array();
    tch_strings names = tch_model_paths(s, m);
    for (size_t i = 0; i < names.count; i++)
        append(s, modules, describe_module(s, m, names.data[i]));
    json_int_t elements = 0;
    tch_tensors parameters = tch_model_parameters(s, m);
    for (size_t i = 0; i < parameters.count; i++)
        elements += tch_tensor_numel(s, parameters.data[i]);
    json_object_set_new(description, "parameter_count", json_integer(elements));
    json_object_set_new(description, "modules", modules);
    if (json_object_get(description, "inputs") != NULL)
        json_object_set_new(description, "missing_in_lite",
                            describe_names(s, tch_model_missing_in_lite(s, m)));
}
