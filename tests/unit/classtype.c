/* Classes, functions and properties that are made in C. */
#include "support.h"

static tch_value *real(double x)
{
    return tch_value_from_float(s, x);
}

static bool get_area(tch_scope *scope, tch_value *self, tch_values arguments, tch_value **result,
                     void *context)
{
    (void)arguments, (void)context;
    double side = tch_value_to_float(scope, tch_object_get(scope, self, "side"));
    *result = tch_value_from_float(scope, side * side);
    return true;
}

static bool set_area(tch_scope *scope, tch_value *self, tch_values arguments, tch_value **result,
                     void *context)
{
    (void)result, (void)context;
    double area = tch_value_to_float(scope, arguments.data[0]);
    return area >= 0 &&
           tch_object_set(scope, self, "side", tch_value_from_float(scope, sqrt(area))) == TCH_OK;
}

static bool first_argument(tch_scope *scope, tch_value *self, tch_values arguments,
                           tch_value **result, void *context)
{
    (void)scope, (void)self, (void)context;
    *result = arguments.data[0];
    return true;
}

static tch_function *echo(const char *schema)
{
    return tch_function_new(s, schema, first_argument, NULL, NULL);
}

static tch_class *new_square(tch_scope *scope, int *destroyed)
{
    tch_class *c = tch_class_new(scope, "shapes.Square", false);
    tch_class_add_attribute(scope, c, "side", tch_type_float(), TCH_ATTRIBUTE_PLAIN);
    tch_class_add_constant(scope, c, "corners", tch_value_from_int(scope, 4));
    tch_function *getter = tch_function_new(scope, "get(Any self) -> float", get_area, destroyed,
                                            destroyed != NULL ? count_destruction : NULL);
    tch_function *setter =
        tch_function_new(scope, "set(Any self, float area) -> ()", set_area, NULL, NULL);
    tch_class_add_property(scope, c, tch_property_new(scope, "area", getter, setter));
    return c;
}

TEST(a_function_describes_itself_and_checks_both_directions)
{
    tch_function *f = echo("first(float x, int y=2) -> float");
    ck_assert_str_eq(tch_function_name(f), "first");
    ck_assert_str_eq(tch_function_schema(s, f), "first(float x, int y=2) -> float");
    ck_assert_str_eq(tch_function_param_names(s, f).data[1], "y");
    ck_assert(tch_function_param_types(s, f).data[1] == tch_type_int() &&
              tch_function_result_type(s, f) == tch_type_float());
    ck_assert(
        tch_type_kind_of(tch_function_type(s, f)) == TCH_TYPE_FUNCTION &&
        !tch_type_equals(tch_function_type(s, f), tch_function_type(s, echo("g(int x) -> int"))));
    tch_value *three = tch_value_from_int(s, 3);
    ck_assert_str_eq(
        tch_value_str(s, tch_function_call_with(s, f, TCH_VALUES(tch_value_from_int(s, 1), three),
                                                TCH_STRINGS("y", "x"))),
        "3.0");
    tch_function_call(s, f, TCH_VALUES(tch_value_none()));
    assert_fails(s, TCH_ERR_TYPE, "argument 'x' must be float, not NoneType");
    tch_function_call(s, echo("wrong(int x) -> str"), TCH_VALUES(three));
    assert_fails(s, TCH_ERR_TYPE, "the result of 'wrong' must be str, not int");

    const char *const bad[] = {"f(", "f(intt x) -> int", "f(...) -> int"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        int destroyed = 0;
        tch_function_new(s, bad[i], first_argument, &destroyed, count_destruction);
        assert_fails(s, TCH_ERR_FORMAT, "schema is not valid");
        ck_assert_int_eq(destroyed, 1);
    }
    tch_function_compile(s, "def f(x):\n  return y", "f");
    assert_fails(s, TCH_ERR_FORMAT, "undefined value y");
    tch_function_compile(s, "def f(x):\n  return x", "g");
    assert_fails(s, TCH_ERR_ARGUMENT, "no function 'g'");
}
END_TEST

TEST(torchscript_uses_a_property_in_c_and_an_instance_keeps_it_alive)
{
    int destroyed = 0;
    tch_scope *inner = tch_scope_open(s);
    tch_class *c = new_square(inner, &destroyed);
    tch_class_define(inner, c,
                     "def grow(self, by: float):\n  self.area = self.area * by\n  return self.side "
                     "* 4");
    tch_value *square = tch_object_new(s, c, TCH_VALUES(tch_value_from_int(s, 3)));
    tch_scope_close(inner);
    ck_assert_int_eq(
        tch_value_to_int(s, tch_class_constant(s, tch_object_class(s, square), "corners")), 4);

    ck_assert_double_eq(tch_value_to_float(s, tch_object_get(s, square, "area")), 9);
    for (int i = 1; i <= 4; i++)
        ck_assert_double_eq(
            tch_value_to_float(
                s, tch_object_call_with(s, square, "grow", TCH_VALUES(real(4)), TCH_STRINGS("by"))),
            12 << i);
    tch_object_call(s, square, "grow", TCH_VALUES(real(-1)));
    assert_fails(s, TCH_ERR_TORCH, "the callback of set failed");
    tch_object_set(s, square, "corners", real(5));
    assert_fails(s, TCH_ERR_ARGUMENT, "read-only");
    tch_object_set(s, square, "side", tch_value_none());
    assert_fails(s, TCH_ERR_TYPE, "attribute 'side' must be float");
    tch_object_get(s, square, "side.x");
    assert_fails(s, TCH_ERR_TYPE, "float has no member 'x'");
    tch_object_get(s, square, "volume");
    assert_fails(s, TCH_ERR_ARGUMENT,
                 "__torch__.shapes.Square has no attribute, property or constant 'volume'");
    ck_assert_int_eq(destroyed, 0);
    tch_scope_reset(s);
    ck_assert_int_eq(destroyed, 1);
}
END_TEST

TEST(a_class_that_reuses_its_own_accessors_is_still_freed)
{
    int destroyed = 0;
    tch_class *c = new_square(s, &destroyed);
    tch_property *alias = tch_class_property(s, c, "area");
    tch_property_set_name(s, alias, "size");
    tch_property_set_setter(s, alias, NULL);
    tch_class_add_property(s, c, alias);
    tch_value *square = tch_object_new(s, c, TCH_VALUES(real(2)));
    ck_assert_double_eq(tch_value_to_float(s, tch_object_get(s, square, "size")), 4);
    tch_object_set(s, square, "size", real(1));
    assert_fails(s, TCH_ERR_ARGUMENT, "read-only");
    tch_scope_reset(s);
    ck_assert_int_eq(destroyed, 1);
}
END_TEST

TEST(a_type_keeps_the_classes_that_it_mentions_alive)
{
    int destroyed = 0;
    tch_scope *inner = tch_scope_open(s);
    tch_class *holder = tch_class_new(s, "Holder", false);
    tch_class_add_attribute(
        inner, holder, "squares",
        tch_type_list(inner, tch_class_type(inner, new_square(inner, &destroyed))),
        TCH_ATTRIBUTE_PLAIN);
    tch_scope_close(inner);
    tch_class *c = tch_class_from_type(
        s, tch_type_contained(s, tch_class_attribute_type(s, holder, "squares")).data[0]);
    ck_assert_double_eq(
        tch_value_to_float(s, tch_object_get(s, tch_object_new(s, c, TCH_VALUES(real(5))), "area")),
        25);
    tch_class_add_attribute(s, holder, "next", tch_type_optional(s, tch_class_type(s, holder)),
                            TCH_ATTRIBUTE_PLAIN);
    assert_fails(s, TCH_ERR_TYPE, "an instance of itself");
    tch_scope_reset(s);
    ck_assert_int_eq(destroyed, 1);
}
END_TEST

TEST(a_refused_change_leaves_a_class_as_it_was)
{
    tch_class *c = new_square(s, NULL);
    tch_class_add_constant(s, c, "area", real(1));
    assert_fails(s, TCH_ERR_ARGUMENT, "already has a member 'area'");
    tch_class_add_attribute(s, c, "weight", tch_type_tensor(), TCH_ATTRIBUTE_PARAMETER);
    assert_fails(s, TCH_ERR_TYPE, "only a module's tensors");
    tch_class_add_method(s, c, echo("free(int x) -> int"));
    assert_fails(s, TCH_ERR_TYPE, "cannot hold an instance");
    tch_class_define(s, c, "def good(self):\n  return 1\ndef bad(self):\n  return nothing");
    assert_fails(s, TCH_ERR_FORMAT, "undefined value nothing");
    tch_object_new(s, c, TCH_EMPTY(tch_values));
    assert_fails(s, TCH_ERR_ARGUMENT, "has 1 attributes");

    tch_value *square = tch_object_new(s, c, TCH_VALUES(real(2)));
    tch_class_add_attribute(s, c, "late", tch_type_int(), TCH_ATTRIBUTE_PLAIN);
    assert_fails(s, TCH_ERR_ARGUMENT, "before its first instance");
    tch_class_define(s, c, "def __init__(self):\n  self.late = 1");
    assert_fails(s, TCH_ERR_ARGUMENT, "before its first instance");
    ck_assert(tch_class_attribute_names(s, c).count == 1 &&
              tch_class_method_names(s, c).count == 2);
    tch_class_define(s, c,
                     "\xef\xbb\xbf"
                     "def good(self):\r\n  return 2\r\n");
    ck_assert_int_eq(tch_value_to_int(s, tch_object_call(s, square, "good", TCH_EMPTY(tch_values))),
                     2);
}
END_TEST

TEST(an_object_cannot_come_to_hold_itself)
{
    tch_class *c = tch_class_new(s, "Node", false);
    tch_class_add_attribute(s, c, "next", tch_type_any(), TCH_ATTRIBUTE_PLAIN);
    tch_value *last = tch_object_new(s, c, TCH_VALUES(tch_value_none()));
    tch_object_set(s, last, "next",
                   tch_value_list(s, TCH_VALUES(tch_object_new(s, c, TCH_VALUES(last)))));
    assert_fails(s, TCH_ERR_ARGUMENT, "cannot hold itself");
}
END_TEST

TEST(init_must_set_every_attribute)
{
    tch_class *c = tch_class_new(s, "Counter", false);
    tch_class_define(s, c, "def __init__(self, start: int = 5):\n  self.count = start");
    ck_assert_int_eq(
        tch_value_to_int(s,
                         tch_object_get(s, tch_object_new(s, c, TCH_EMPTY(tch_values)), "count")),
        5);
    c = new_square(s, NULL);
    tch_class_define(s, c, "def __init__(self):\n  pass");
    tch_object_new(s, c, TCH_EMPTY(tch_values));
    assert_fails(s, TCH_ERR_TYPE, "attribute 'side' must be float, not NoneType");
}
END_TEST

TEST(methods_decide_which_interfaces_a_class_has)
{
    tch_function *method = echo("same(Any self, int x) -> int");
    const tch_type *interface = tch_type_interface(s, "Echo", TCH_FUNCTIONS(method), false);
    ck_assert_str_eq(tch_type_names(s, interface).data[0], "same");
    tch_class *c = new_square(s, NULL);
    ck_assert(!tch_type_is_subtype(tch_class_type(s, c), interface) &&
              tch_type_is_subtype(tch_class_type(s, c), tch_type_any_class()));
    tch_class_add_method(s, c, method);
    ck_assert(tch_type_is_subtype(tch_class_type(s, c), interface));
    ck_assert_str_eq(tch_function_schema(s, tch_class_method(s, c, "same")),
                     "same(__torch__.shapes.Square self, int x) -> int");

    tch_class_add_static_method(
        s, c, tch_function_compile(s, "def twice(x: int):\n  return 2 * x", "twice"));
    ck_assert_int_eq(
        tch_value_to_int(s, tch_function_call(s, tch_class_static_method(s, c, "twice"),
                                              TCH_VALUES(tch_value_from_int(s, 4)))),
        8);
    tch_class_static_method(s, c, "same");
    assert_fails(s, TCH_ERR_ARGUMENT, "no static method 'same'");
}
END_TEST

TEST(a_module_made_in_c_has_parameters_and_hooks)
{
    tch_class *c = tch_class_new(s, "Scale", true);
    tch_class_add_attribute(s, c, "offset", tch_type_tensor(), TCH_ATTRIBUTE_BUFFER);
    tch_class_add_attribute(s, c, "weight", tch_type_tensor(), TCH_ATTRIBUTE_PARAMETER);
    tch_class_define(s, c, "def forward(self, x):\n  return x * self.weight + self.offset");
    ck_assert(tch_class_is_module(c) && tch_class_attribute_slot(s, c, "weight") == 1 &&
              tch_class_attribute_kind(s, c, "offset") == TCH_ATTRIBUTE_BUFFER);
    tch_model *m =
        tch_model_from_value(s, tch_object_new(s, c,
                                               TCH_VALUES(tch_value_from_tensor(s, vector(1)),
                                                          tch_value_from_tensor(s, vector(3)))));
    assert_elements(tch_model_parameters(s, m).data[0], 3);
    tch_model_save(s, m, temporary_path("scale.pt"));
    assert_elements(tch_model_forward(s, tch_model_load(s, temporary_path("scale.pt")), vector(2)),
                    7);

    const char *hooks = "def before(self: Any, x: Tuple[Tensor]):\n  return x[0] + 1\n"
                        "def after(self: Any, x: Tuple[Tensor], y: Tensor):\n  return y * x[0]";
    tch_class_add_forward_pre_hook(s, c, tch_function_compile(s, hooks, "before"));
    tch_class_add_forward_hook(s, c, tch_function_compile(s, hooks, "after"));
    assert_elements(tch_model_forward(s, m, vector(2)), 30);
    ck_assert_str_eq(tch_function_name(tch_class_forward_hooks(s, c).data[0]), "after");
    ck_assert_uint_eq(tch_class_forward_pre_hooks(s, c).count, 1);
    tch_model_save(s, m, temporary_path("scale.pt"));
    assert_fails(s, TCH_ERR_UNSUPPORTED, "added from C");
    assert_elements(tch_model_forward(s, tch_model_load(s, temporary_path("scale.pt")), vector(2)),
                    7);
}
END_TEST

TEST(properties_in_arrays_are_copied_and_cannot_be_filled)
{
    tch_class *c = new_square(s, NULL);
    tch_pointer *array = tch_pointer_alloc(s, tch_element_property(), 3);
    tch_property *blank = tch_property_at(s, array, 0);
    ck_assert(*tch_property_name(blank) == '\0' && tch_property_getter(s, blank) == NULL);
    tch_class_add_property(s, c, blank);
    assert_fails(s, TCH_ERR_ARGUMENT, "no getter");

    tch_pointer *all = tch_class_properties(s, c);
    ck_assert(tch_pointer_limit(all) == 1 && tch_class_property_count(c) == 1);
    tch_pointer_put(s, tch_pointer_at(s, array, 2), all);
    tch_property *copy = tch_property_at(s, array, 2);
    ck_assert(tch_handle_equals(copy, tch_class_property(s, c, "area")));
    tch_property_set_name(s, copy, "other");
    tch_property_set_getter(s, copy, echo("g(Any self) -> int"));
    ck_assert_str_eq(tch_property_name(tch_property_at(s, all, 0)), "area");
    ck_assert_str_eq(tch_function_name(tch_property_getter(s, tch_property_at(s, array, 2))), "g");
    tch_pointer_zero(s, array);
    assert_fails(s, TCH_ERR_TYPE, "cannot be treated as bytes");
    tch_property_at(s, array, 3);
    assert_fails(s, TCH_ERR_RANGE, "no property 3 among 3");
}
END_TEST
