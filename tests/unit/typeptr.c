/* Types. tests/oracle/test_types.py compares them with PyTorch's. */
#include "support.h"

static const tch_type *parse(const char *annotation)
{
    return tch_type_parse(s, annotation);
}

TEST(each_singleton_is_one_handle_with_its_own_kind)
{
    for (tch_type_kind kind = TCH_TYPE_ANY; kind <= TCH_TYPE_TENSOR; kind++) {
        const tch_type *type = tch_type_singleton(s, kind);
        if (kind == TCH_TYPE_SYM_BOOL && tch_libtorch_version()[0] == '1') {
            assert_fails(s, TCH_ERR_UNSUPPORTED, tch_libtorch_version());
            ck_assert_ptr_null(tch_type_sym_bool());
            continue;
        }
        ck_assert(tch_type_kind_of(type) == kind && tch_type_contained(s, type).count == 0);
        ck_assert(tch_type_equals(type, type) && tch_type_is_subtype(type, tch_type_any()));
        ck_assert(tch_type_equals(type, tch_type_capsule()) == (kind == TCH_TYPE_CAPSULE));
        /* Through libtorch and back. */
        ck_assert_ptr_eq(tch_type_contained(s, tch_type_future(s, type)).data[0], type);
    }
    ck_assert_str_eq(tch_type_str(s, tch_type_capsule()), "Capsule");
    tch_type_singleton(s, TCH_TYPE_LIST);
    assert_fails(s, TCH_ERR_ARGUMENT, "singleton");
    ck_assert(tch_type_kind_of(NULL) == TCH_TYPE_UNKNOWN && !tch_type_equals(NULL, NULL));
}
END_TEST

static const tch_type *random_type(int depth)
{
    const tch_type *leaves[] = {tch_type_int(),  tch_type_string(), tch_type_tensor(),
                                tch_type_none(), tch_type_bool(),   tch_type_device(),
                                tch_type_float()};
    if (depth == 0)
        return leaves[random_below(COUNT_OF(leaves))];
    const tch_type *parts[3];
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        parts[i] = random_type((int)random_below((size_t)depth));
    switch (random_below(6)) {
    case 0:
        return tch_type_list(s, parts[0]);
    case 1:
        return tch_type_tuple(s, (tch_types){parts, random_below(4)});
    case 2:
        return tch_type_dict(s, leaves[random_below(3)], parts[0]);
    case 3:
        return tch_type_optional(s, parts[0]);
    case 4:
        return tch_type_union(s, (tch_types){parts, 1 + random_below(3)});
    default:
        return tch_type_future(s, parts[0]);
    }
}

TEST(a_random_type_reads_back_from_its_text_and_unifies_upwards)
{
    for (int i = 0; i < 3000; i++) {
        const tch_type *a = random_type(3);
        const tch_type *b = random_type(2);
        const char *text = tch_type_str(s, a);
        ck_assert_msg(tch_type_equals(parse(text), a), "%s %s", text, tch_scope_message(s));
        const char *other = tch_type_str(s, b);
        const tch_type *both = tch_type_unify(s, a, b);
        ck_assert_msg(tch_type_is_subtype(a, both) && tch_type_is_subtype(b, both), "%s and %s: %s",
                      text, other, tch_scope_message(s));
        tch_scope_reset(s);
    }
}
END_TEST

TEST(an_annotation_may_be_written_in_any_of_pythons_ways)
{
    const char *const same[][2] = {
        {" dict[ str , list[torch.Tensor] ]\n", "Dict[str, List[Tensor]]"},
        {"int | None", "Optional[int]"},
        {"typing.Tuple[()]", "Tuple[()]"},
        {"Tuple[int,]", "Tuple[int]"},
        {"Union[int]", "int"},
        {"Optional[Optional[str]]", "Optional[str]"},
        {"torch.device", "Device"},
        {"list", "list"},
        {"Union[Tuple[int], Tuple[None]]", "Tuple[Optional[int]]"},
        {"int | float | complex", "number"},
        {"Optional[Any]", "Any"},
    };
    for (size_t i = 0; i < COUNT_OF(same); i++)
        ck_assert_str_eq(tch_type_str(s, parse(same[i][0])), same[i][1]);
    ck_assert_str_eq(tch_type_schema_str(s, parse("List[Optional[int]]")), "int?[]");
    ck_assert_int_eq(tch_type_kind_of(parse("Union[None, int]")), TCH_TYPE_OPTIONAL);
}
END_TEST

TEST(a_bad_annotation_is_refused_with_its_place)
{
    const char *const bad[][2] = {
        {"", "a type is missing at character 1"},
        {"List[intt]", "an unknown type at character 6"},
        {"List[int", "\"]\" is missing"},
        {"Dict[int]", "wrong number"},
        {"int]", "text after the type at character 4"},
        {"Optional", "\"[\" is missing"},
        {"Union[]", "wrong number"},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        ck_assert_ptr_null(parse(bad[i][0]));
        assert_fails(s, TCH_ERR_FORMAT, bad[i][1]);
    }
    parse("Dict[List[int], int]");
    assert_fails(s, TCH_ERR_TYPE, "keys cannot be List[int]");

    static char deep[5 * 10000 + 1];
    for (size_t i = 0; i + 1 < sizeof deep; i++)
        deep[i] = "List["[i % 5];
    parse(deep);
    assert_fails(s, TCH_ERR_RANGE, "128 deep");
    for (const tch_type *doubled = tch_type_int(); doubled != NULL;)
        doubled = tch_type_tuple(s, TCH_TYPES(doubled, doubled));
    assert_fails(s, TCH_ERR_RANGE, "parts");
}
END_TEST

TEST(named_types_have_names_and_members)
{
    const tch_type *point = tch_type_named_tuple(s, "geometry.Point", TCH_STRINGS("x", "y"),
                                                 TCH_TYPES(tch_type_float(), tch_type_float()));
    ck_assert_str_eq(tch_type_str(s, point), "geometry.Point");
    ck_assert_str_eq(tch_type_names(s, point).data[1], "y");
    ck_assert(tch_type_is_subtype(point, parse("Tuple[float, float]")) &&
              !tch_type_is_subtype(parse("Tuple[float, float]"), point));
    tch_type_named_tuple(s, "Point", TCH_STRINGS("x", "x"), TCH_TYPES(point, point));
    assert_fails(s, TCH_ERR_ARGUMENT, "'x' is given twice");
    tch_type_named_tuple(s, "a..b", TCH_STRINGS("x"), TCH_TYPES(point));
    assert_fails(s, TCH_ERR_ARGUMENT, "not a name");

    tch_values values = TCH_VALUES(tch_value_from_int(s, 1), tch_value_from_int(s, 2));
    const tch_type *colour = tch_type_enum(s, "Colour", TCH_STRINGS("RED", "BLUE"), values);
    ck_assert(tch_type_kind_of(colour) == TCH_TYPE_ENUM &&
              tch_type_is_subtype(colour, tch_type_any_enum()));
    ck_assert(tch_type_contained(s, colour).data[0] == tch_type_int() &&
              tch_type_names(s, colour).count == 2);
    ck_assert(!tch_type_equals(colour, tch_type_enum(s, "Colour", TCH_STRINGS("A", "B"), values)));
    tch_type_enum(s, "Colour", TCH_STRINGS("RED"), TCH_VALUES(tch_value_none()));
    assert_fails(s, TCH_ERR_TYPE, "all int");
}
END_TEST
