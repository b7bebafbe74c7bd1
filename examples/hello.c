#include <stdio.h>

#include <torchc/torchc.h>

int main(void)
{
    tch_scope *s = tch_scope_open(NULL); /* owns every result below */

    float data[] = {1, 2, 3, 4};
    tch_tensor *x = tch_tensor_from_data(s, data, sizeof data, TCH_FLOAT32, TCH_INTS(2, 2));
    tch_tensor_set_requires_grad(s, x, true);
    tch_backward(s, tch_sum(s, tch_matmul(s, x, x)));
    const char *text = tch_tensor_str(s, tch_tensor_grad(s, x));

    if (tch_scope_status(s) == TCH_OK) /* one check is enough */
        puts(text);
    else
        fprintf(stderr, "%s\n", tch_scope_message(s));
    return tch_scope_close(s) != TCH_OK;
}
