/* Ownership, errors, modes, operators and models, a few lines each. The manual quotes these. */
#include <stdio.h>

#include <torchc/torchc.h>

static void show(const char *text)
{
    puts(text != NULL ? text : "(failed)");
}

static void ownership(tch_scope *s)
{
    /* [loop] */
    tch_tensor *total = tch_zeros(s, TCH_INTS(2));
    for (int i = 0; i < 1000; i++) {
        TCH_SCOPE(step, s); /* closes at the end of each pass */
        total = tch_replace(s, total, tch_add(step, total, tch_ones(step, TCH_INTS(2))));
    }
    show(tch_tensor_str(s, total)); /* tensor([1000., 1000.]) */
    /* [loop] */
}

static void errors(tch_scope *s)
{
    /* [errors] */
    tch_tensor *x = tch_ones(s, TCH_INTS(2, 3));
    double sum = tch_tensor_item(s, tch_sum(s, tch_relu(s, tch_matmul(s, x, x))));
    printf("%g\n", sum);                        /* nan */
    show(tch_status_name(tch_scope_status(s))); /* TCH_ERR_TORCH */
    show(tch_scope_function(s));                /* tch_matmul */
    tch_scope_clear_error(s);
    /* [errors] */
}

static void operators(tch_scope *s)
{
    /* [operators] */
    tch_tensor *x = tch_arange(s, TCH_INT(4));
    show(tch_tensor_str(s, tch_add(s, x, x)));                  /* tensor([0, 2, 4, 6]) */
    show(tch_tensor_str(s, tch_add_with(s, x, x, TCH_INT(2)))); /* tensor([0, 3, 6, 9]) */
    tch_clamp_with_(s, x, TCH_INT(1), TCH_NONE);
    show(tch_tensor_str(s, x)); /* tensor([1, 1, 2, 3]) */
    tch_tensors top = tch_topk(s, x, 2);
    show(tch_tensor_str(s, top.data[1])); /* tensor([3, 2]) */
    /* [operators] */

    /* [by name] */
    tch_value *found = tch_call(s, "aten::_unique2", TCH_VALUES(tch_value_from_tensor(s, x)));
    show(tch_value_str(s, tch_value_item(s, found, 0))); /* tensor([1, 2, 3]) */
    /* [by name] */
}

static void models(tch_scope *s)
{
    /* [call] */
    tch_model *model =
        tch_model_compile(s, "def score(self, batch: Dict[str, Tensor], by: float = 1.):\n"
                             "  return batch['x'].sum() * by, len(batch)");
    tch_value *x = tch_value_from_tensor(s, tch_ones(s, TCH_INTS(3)));
    tch_value *batch = tch_value_dict(s, TCH_VALUES(tch_value_from_string(s, "x")), TCH_VALUES(x));
    tch_value *result = tch_model_call_with(
        s, model, "score", TCH_VALUES(batch, tch_value_from_float(s, 2)), TCH_STRINGS("by"));
    show(tch_value_str(s, result)); /* (tensor(6.), 1) */
    /* [call] */
}

static void pointers(tch_scope *s)
{
    /* [pointer] */
    tch_pointer *samples = tch_pointer_alloc(s, tch_element_float(), 4);
    tch_tensor *tail = tch_pointer_to_tensor(s, tch_pointer_at(s, samples, 2), TCH_INTS(2));
    tch_fill_scalar_(s, tail, TCH_FLOAT(0.5));
    size_t count = 0;
    float *data = tch_pointer_span(s, samples, tch_element_float(), &count);
    if (count == 4)
        printf("%g %g\n", data[1], data[2]); /* 0 0.5 */
    /* [pointer] */
}

int main(void)
{
    tch_scope *s = tch_scope_open(NULL);
    ownership(s);
    errors(s);
    operators(s);
    models(s);
    pointers(s);
    return tch_scope_close(s) != TCH_OK;
}
