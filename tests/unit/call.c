/* Operators by name, and operators written in C. */
#include "support.h"

static tch_value *boxed(tch_tensor *t)
{
    return tch_value_from_tensor(s, t);
}

TEST(a_name_finds_the_overload_that_fits)
{
    tch_value *x = boxed(vector(1, 2));
    tch_value *two = tch_value_from_int(s, 2);
    assert_elements(tch_value_to_tensor(s, tch_call(s, "add", TCH_VALUES(x, x))), 2, 4);
    assert_elements(tch_value_to_tensor(s, tch_call(s, "aten::add", TCH_VALUES(x, two))), 3, 4);
    assert_elements(tch_value_to_tensor(s, tch_call_with(s, "add.Tensor", TCH_VALUES(x, x, two),
                                                         TCH_STRINGS("alpha"))),
                    3, 6);
    tch_tensors sorted =
        tch_value_to_tensors(s, tch_call(s, "_unique2", TCH_VALUES(boxed(vector(2, 1, 2)))));
    ck_assert_uint_eq(sorted.count, 3);
    assert_elements(sorted.data[0], 1, 2);
    ck_assert_int_eq(
        tch_tensor_dtype(
            s, tch_value_to_tensor(
                   s, tch_call(s, "to.dtype", TCH_VALUES(x, tch_value_from_int(s, TCH_INT16))))),
        TCH_INT16);
    ck_assert_str_eq(tch_operator_schemas(s, "relu").data[0], "aten::relu(Tensor self) -> Tensor");
}
END_TEST

TEST(a_call_that_libtorch_would_crash_on_is_refused)
{
    tch_value *x = boxed(vector(1, 2));
    tch_call(s, "add.Tensor", TCH_VALUES(x));
    assert_fails(s, TCH_ERR_ARGUMENT, "'other' is missing");
    tch_call(s, "relu.default", TCH_VALUES(x, x));
    assert_fails(s, TCH_ERR_ARGUMENT, "at most 1");
    tch_call(s, "relu", TCH_VALUES(tch_value_from_string(s, "x")));
    assert_fails(s, TCH_ERR_TYPE, "str");
    tch_call(s, "to.dtype", TCH_VALUES(x, tch_value_from_int(s, 200)));
    assert_fails(s, TCH_ERR_ARGUMENT, "200");
    tch_call_with(s, "relu.default", TCH_VALUES(x), TCH_STRINGS("input"));
    assert_fails(s, TCH_ERR_ARGUMENT, "no argument named 'input'");
    tch_call(s, "no_such_operator", TCH_VALUES(x));
    assert_fails(s, TCH_ERR_UNSUPPORTED, tch_libtorch_version());
    tch_load_library(s, temporary_path("absent.so"));
    assert_fails(s, TCH_ERR_IO, "absent.so");
}
END_TEST

static bool scale(tch_scope *scope, tch_value *self, tch_values arguments, tch_value **result,
                  void *calls)
{
    (void)self;
    ++*(int *)calls;
    double by = tch_value_to_float(scope, arguments.data[1]);
    if (by < 0)
        return tch_scope_fail(scope, TCH_ERR_RANGE, "by is negative") == TCH_OK;
    tch_tensor *scaled =
        tch_mul_scalar(scope, tch_value_to_tensor(scope, arguments.data[0]), TCH_FLOAT(by));
    *result = tch_value_tuple(scope, TCH_VALUES(tch_value_from_tensor(scope, scaled),
                                                tch_value_from_bool(scope, tch_scope_grad(scope))));
    return true;
}

TEST(a_model_calls_an_operator_written_in_c)
{
    static int calls;
    const char *schema = "mine::scale(Tensor x, float by=2.) -> (Tensor, bool)";
    tch_operator_register(s, schema, scale, &calls, NULL);
    tch_model *m = tch_model_compile(
        s, "def forward(self, x, by: float = 3.):\n  return torch.ops.mine.scale(x, by)[0] + 1");
    tch_tensor *x = vector(1, 2);
    tch_tensor_set_requires_grad(s, x, true);
    tch_tensor *y = tch_model_forward(s, m, x);
    assert_elements(y, 4, 7);
    tch_backward(s, tch_sum(s, y));
    assert_elements(tch_tensor_grad(s, x), 3, 3);

    tch_scope_set_grad(s, false);
    ck_assert_str_eq(tch_value_str(s, tch_call(s, "mine::scale", TCH_VALUES(boxed(x)))),
                     "(tensor([2., 4.]), False)");
    tch_model_call(s, m, "forward", TCH_VALUES(boxed(x), tch_value_from_int(s, -1)));
    assert_fails(s, TCH_ERR_RANGE, "by is negative");
    ck_assert_int_eq(calls, 3);

    const char *const refused[][2] = {{schema, "already registered"},
                                      {"aten::scale(Tensor x) -> Tensor", "namespace"},
                                      {"scale() -> ()", "namespace"}};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        int destroyed = 0;
        tch_operator_register(s, refused[i][0], scale, &destroyed, count_destruction);
        assert_fails(s, TCH_ERR_ARGUMENT, refused[i][1]);
        ck_assert_int_eq(destroyed, 1);
    }
    lasting_handles = 1;
}
END_TEST
