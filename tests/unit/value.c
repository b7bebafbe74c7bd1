/* Values that only C can make. tests/oracle/test_models.py passes every kind through a model. */
#include "support.h"

TEST(reading_a_value_as_another_kind_says_what_it_is)
{
    tch_value *list = tch_value_list(s, TCH_VALUES(tch_value_from_int(s, 1), tch_value_none()));
    tch_value_to_int(s, list);
    assert_fails(s, TCH_ERR_TYPE, "the value is List[Optional[int]], not int");
    tch_value_to_ints(s, list);
    assert_fails(s, TCH_ERR_TYPE, "item 1 is NoneType");
    tch_value_item(s, list, -3);
    assert_fails(s, TCH_ERR_RANGE, "no item -3 among 2");
    tch_value_dict_keys(s, list);
    assert_fails(s, TCH_ERR_TYPE, "not a dict");
    tch_value_to_capsule(s, list);
    assert_fails(s, TCH_ERR_TYPE, "not a capsule");
    tch_value_convert(s, list, tch_type_parse(s, "List[float]"));
    assert_fails(s, TCH_ERR_TYPE, "must be List[float]");
    ck_assert_str_eq(
        tch_value_str(s,
                      tch_value_convert(s, list, tch_type_parse(s, "Tuple[float, Optional[str]]"))),
        "(1.0, None)");
}
END_TEST

TEST(a_dict_keeps_its_order_and_checks_its_keys)
{
    tch_value *a = tch_value_from_string(s, "a");
    tch_value *b = tch_value_from_string(s, "b");
    tch_value *one = tch_value_from_int(s, 1);
    tch_value *dict =
        tch_value_dict(s, TCH_VALUES(b, a), TCH_VALUES(one, tch_value_from_int(s, 2)));
    ck_assert_str_eq(tch_value_str(s, dict), "{'b': 1, 'a': 2}");
    ck_assert_str_eq(tch_type_str(s, tch_type_of(s, dict)), "Dict[str, int]");
    ck_assert(tch_value_count(s, dict) == 2 &&
              tch_value_to_int(s, tch_value_dict_get(s, dict, a)) == 2);
    ck_assert(tch_value_dict_has(s, dict, b) &&
              !tch_value_dict_has(s, dict, tch_value_from_string(s, "c")));
    tch_value_dict_get(s, dict, tch_value_from_string(s, "c"));
    assert_fails(s, TCH_ERR_ARGUMENT, "no key 'c'");
    tch_value_dict_has(s, dict, one);
    assert_fails(s, TCH_ERR_TYPE, "must be str, not int");
    tch_value_dict(s, TCH_VALUES(a, a), TCH_VALUES(one, one));
    assert_fails(s, TCH_ERR_ARGUMENT, "repeats");
    tch_value_dict(s, TCH_VALUES(dict), TCH_VALUES(one));
    assert_fails(s, TCH_ERR_TYPE, "keys cannot be");
    tch_value_dict(s, TCH_VALUES(a, b), TCH_VALUES(one));
    assert_fails(s, TCH_ERR_RANGE, "2 keys for 1");
}
END_TEST

TEST(a_capsule_goes_through_torchscript_and_is_destroyed_once)
{
    int destroyed = 0;
    tch_scope *inner = tch_scope_open(s);
    tch_value *capsule = tch_value_from_capsule(inner, &destroyed, count_destruction);
    ck_assert_ptr_eq(tch_type_of(s, capsule), tch_type_capsule());
    tch_value *pair =
        tch_function_call(s, tch_function_compile(s, "def pair(x: Any):\n  return x, 1", "pair"),
                          TCH_VALUES(capsule));
    tch_scope_close(inner);
    ck_assert(tch_value_to_capsule(s, tch_value_item(s, pair, 0)) == &destroyed && destroyed == 0);
    tch_value_clone(s, pair);
    assert_fails(s, TCH_ERR_UNSUPPORTED, "capsule");
    tch_scope_reset(s);
    ck_assert_int_eq(destroyed, 1);
    tch_value_from_capsule(NULL, &destroyed, count_destruction);
    ck_assert_int_eq(destroyed, 2);
}
END_TEST

TEST(an_enum_member_outlives_its_type)
{
    tch_scope *inner = tch_scope_open(s);
    const tch_type *size =
        tch_type_enum(inner, "Size", TCH_STRINGS("SMALL", "LARGE"),
                      TCH_VALUES(tch_value_from_string(s, "s"), tch_value_from_string(s, "l")));
    tch_value *large = tch_value_enum(s, size, "LARGE");
    ck_assert(tch_handle_equals(large, tch_value_enum(s, size, "LARGE")) &&
              !tch_handle_equals(large, tch_value_enum(s, size, "SMALL")));
    tch_value_enum(s, size, "HUGE");
    assert_fails(s, TCH_ERR_ARGUMENT, "Size has no member 'HUGE'");
    tch_scope_close(inner);
    ck_assert_str_eq(tch_value_str(s, large), "Size.LARGE");
    ck_assert_str_eq(tch_value_to_string(s, tch_value_enum_value(s, large)), "l");
}
END_TEST

TEST(a_copy_has_its_own_tensors_even_where_they_were_views_of_one)
{
    tch_tensor *whole = vector(1, 2);
    tch_tensor *first = tch_select(s, whole, 0, 0);
    tch_tensors copies = tch_value_to_tensors(
        s, tch_value_clone(s, tch_value_from_tensors(
                                  s, TCH_TENSORS(first, tch_select(s, whole, 0, 1), first))));
    tch_zero_(s, whole);
    assert_elements(tch_stack(s, copies), 1, 2, 1);
    ck_assert(tch_handle_equals(copies.data[0], copies.data[2]));
}
END_TEST

TEST(values_nest_only_so_deep)
{
    int depth = 0;
    for (tch_value *v = tch_value_none(); v != NULL; depth++)
        v = tch_value_tuple(s, TCH_VALUES(v));
    assert_fails(s, TCH_ERR_RANGE, "128 deep");
    ck_assert_int_eq(depth, TCH_MAX_NESTING + 1);
}
END_TEST
