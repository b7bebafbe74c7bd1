/* Five things from JavaCPP's PyTorch binding, in C. */
#include <stdio.h>
#include <stdlib.h>

#include <torchc/torchc.h>

static void show(const char *text)
{
    puts(text != NULL ? text : "(failed)");
}

static void conv1d_gain(tch_scope *s)
{
    /* [kConv1D] */
    tch_variant *nonlinearity = tch_variant_from_tag(s, TCH_VARIANT_NONLINEARITY, TCH_TAG_CONV1D);
    show(tch_variant_str(s, nonlinearity)); /* Nonlinearity(kConv1D) */
    double gain = tch_init_calculate_gain(s, tch_variant_get_tag(s, nonlinearity), TCH_NONE);
    printf("%g\n", gain); /* 1 */
    /* [kConv1D] */
}

static void nearest_exact(tch_scope *s)
{
    /* [kNearestExact] */
    tch_tag mode = tch_tag_parse(s, "nearest-exact"); /* TCH_TAG_NEAREST_EXACT */
    tch_tensor *signal = tch_reshape(s, tch_arange(s, TCH_FLOAT(5)), TCH_INTS(1, 1, 5));
    tch_tensor *shorter = tch_interpolate(s, signal, TCH_INTS(3), mode);
    show(tch_tensor_str(s, shorter)); /* tensor([[[0., 2., 4.]]]) */
    /* [kNearestExact] */
}

static void conv3d_padding(tch_scope *s)
{
    /* [Conv3dPadding] */
    tch_variant *padding = tch_variant_new(s, TCH_VARIANT_CONV3D_PADDING);
    tch_variant_put_ints(s, padding, TCH_INTS(1, 0, 2));
    show(tch_variant_str(s, padding)); /* Conv3dPadding(1, 0, 2) */
    tch_variant_put_tag(s, padding, TCH_TAG_SAME);

    tch_nn_conv_options options = TCH_NN_CONV_OPTIONS_INIT;
    options.padding = padding;
    tch_module *conv = tch_nn_conv3d(s, 1, 4, TCH_INTS(3), &options);
    tch_tensor *output = tch_module_forward(s, conv, tch_randn(s, TCH_INTS(1, 1, 8, 8, 8)));
    tch_value *shape = tch_value_from_ints(s, tch_tensor_shape(s, output));
    show(tch_value_str(s, shape)); /* [1, 4, 8, 8, 8] */
    /* [Conv3dPadding] */
}

/* [Property] */
static bool get_area(tch_scope *s, tch_value *self, tch_values arguments, tch_value **result,
                     void *context)
{
    (void)arguments, (void)context;
    double side = tch_value_to_float(s, tch_object_get(s, self, "side"));
    *result = tch_value_from_float(s, side * side);
    return true;
}

static void property(tch_scope *s)
{
    tch_class *square = tch_class_new(s, "Square", false);
    tch_class_add_attribute(s, square, "side", tch_type_float(), TCH_ATTRIBUTE_PLAIN);
    tch_function *getter = tch_function_new(s, "area(Any self) -> float", get_area, NULL, NULL);
    tch_class_add_property(s, square, tch_property_new(s, "area", getter, NULL));

    tch_value *instance = tch_object_new(s, square, TCH_VALUES(tch_value_from_float(s, 3)));
    show(tch_value_str(s, tch_object_get(s, instance, "area"))); /* 9.0 */
    tch_pointer *all = tch_class_properties(s, square);
    show(tch_property_name(tch_property_at(s, all, 0))); /* area */
}
/* [Property] */

static void capsule(tch_scope *s)
{
    /* [CapsuleTypePtr] */
    tch_value *carried = tch_value_from_capsule(s, calloc(100, 1), free);
    tch_function *pass_on = tch_function_compile(s, "def pass_on(x: Any):\n  return x", "pass_on");
    tch_value *returned = tch_function_call(s, pass_on, TCH_VALUES(carried));
    if (tch_type_of(s, returned) == tch_type_capsule() && tch_value_to_capsule(s, returned) != NULL)
        show(tch_type_str(s, tch_type_capsule())); /* Capsule */
    /* [CapsuleTypePtr] */
}

int main(void)
{
    tch_scope *s = tch_scope_open(NULL);
    conv1d_gain(s);
    nearest_exact(s);
    conv3d_padding(s);
    property(s);
    capsule(s);
    return tch_scope_close(s) != TCH_OK;
}
