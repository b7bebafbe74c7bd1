/* Tags and variants. tests/oracle/test_enumtype.py holds the tables against libtorch's. */
#include "support.h"

TEST(a_tag_is_parsed_from_any_spelling)
{
    for (tch_tag tag = TCH_TAG_LINEAR; tag <= TCH_TAG_SAME; tag++) {
        ck_assert_int_eq(tch_tag_parse(s, tch_tag_name(tag)), tag);
        ck_assert_int_eq(tch_tag_parse(s, tch_tag_name(tag) + 1), tag);
    }
    ck_assert(tch_tag_parse(s, "nearest-exact") == TCH_TAG_NEAREST_EXACT &&
              tch_tag_parse(s, "NEAREST_EXACT") == TCH_TAG_NEAREST_EXACT);
    ck_assert(tch_tag_parse(s, "conv_transpose1d") == TCH_TAG_CONV_TRANSPOSE1D &&
              tch_tag_parse(s, "batchmean") == TCH_TAG_BATCH_MEAN);
    ck_assert_str_eq(tch_tag_name((tch_tag)41), "unknown");
    tch_tag_parse(s, "nearest-ish");
    assert_fails(s, TCH_ERR_ARGUMENT, "nearest-ish");
}
END_TEST

static int index_of(tch_variant_kind kind, tch_tag tag)
{
    for (int i = 0; i < tch_variant_alternative_count(kind); i++) {
        if (tch_variant_alternative(kind, i) == tag)
            return i;
    }
    return -1;
}

TEST(every_variant_takes_just_its_own_tags)
{
    for (tch_variant_kind kind = TCH_VARIANT_NONLINEARITY;
         kind <= TCH_VARIANT_GRID_SAMPLE_PADDING_MODE; kind++) {
        tch_variant *v = tch_variant_new(s, kind);
        ck_assert_int_eq(tch_variant_kind_of(v), kind);
        for (tch_tag tag = TCH_TAG_LINEAR; tag <= TCH_TAG_SAME; tag++) {
            tch_variant *before = tch_variant_clone(s, v);
            tch_variant_put_tag(s, v, tag);
            if (index_of(kind, tag) < 0)
                assert_fails(s, TCH_ERR_ARGUMENT, tch_tag_name(tag));
            else
                ck_assert(tch_variant_index(v) == index_of(kind, tag) &&
                          tch_variant_get_tag(s, v) == tag);
            ck_assert(tch_variant_equals(v, before) ==
                      (tch_variant_index(v) == tch_variant_index(before)));
        }
    }
    ck_assert_str_eq(tch_variant_str(s, tch_variant_new(s, TCH_VARIANT_KL_DIV_LOSS_REDUCTION)),
                     "KLDivLossReduction(kMean)");
    tch_variant_new(s, (tch_variant_kind)18);
    assert_fails(s, TCH_ERR_ARGUMENT, "18");
}
END_TEST

TEST(padding_holds_integers_or_a_tag)
{
    tch_variant *v = tch_variant_new(s, TCH_VARIANT_CONV3D_PADDING);
    ck_assert_str_eq(tch_variant_str(s, v), "Conv3dPadding(0, 0, 0)");
    tch_variant_put_ints(s, v, TCH_INTS(2));
    ck_assert(tch_variant_equals(
        v, tch_variant_from_ints(s, TCH_VARIANT_CONV3D_PADDING, TCH_INTS(2, 2, 2))));
    ck_assert(
        !tch_variant_equals(v, tch_variant_from_ints(s, TCH_VARIANT_CONV2D_PADDING, TCH_INTS(2))));
    tch_variant_put_ints(s, v, TCH_INTS(1, 2));
    assert_fails(s, TCH_ERR_RANGE, "2");
    tch_variant_get_tag(s, v);
    assert_fails(s, TCH_ERR_TYPE, "Conv3dPadding");
    ck_assert(tch_variant_get_ints(s, v).count == 3 && tch_variant_get_ints(s, v).data[2] == 2);
    tch_variant_put_tag(s, v, TCH_TAG_SAME);
    tch_variant_get_ints(s, v);
    assert_fails(s, TCH_ERR_TYPE, "kSame");
}
END_TEST

static bool negate(tch_scope *scope, const tch_variant *self, tch_tensor *input,
                   tch_tensor **output, void *context)
{
    (void)self, (void)context;
    *output = tch_neg(scope, input);
    return true;
}

TEST(a_callback_is_shared_by_copies_and_destroyed_once)
{
    int destroyed = 0;
    tch_variant *v = tch_variant_new(s, TCH_VARIANT_TRANSFORMER_ACTIVATION);
    tch_variant_put_callback(s, v, negate, &destroyed, count_destruction);
    tch_variant *copy = tch_variant_clone(s, v);
    ck_assert(tch_variant_equals(v, copy) && tch_variant_index(copy) == 2);
    tch_variant_put_tag(s, v, TCH_TAG_GELU);
    void *context = NULL;
    ck_assert(tch_variant_get_callback(s, copy, &context) == negate && context == &destroyed &&
              destroyed == 0);
    tch_drop(s, copy);
    ck_assert_int_eq(destroyed, 1);
    tch_variant_put_callback(s, tch_variant_new(s, TCH_VARIANT_FAN_MODE), negate, &destroyed,
                             count_destruction);
    assert_fails(s, TCH_ERR_ARGUMENT, "callback");
    ck_assert_int_eq(destroyed, 2);
}
END_TEST
