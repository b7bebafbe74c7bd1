#include "ops/callee.h"

#include <stdio.h>

bool op_try_shortcut_profiled(tch_scope *s, const op_callee *callee, const bridge_arg *placed,
                              bridge_tensor **tensor, bridge_value *results)
{
    if (callee->view == NULL && callee->shortcut.run == NULL)
        return false;
    char name[64];
    const char *schema = callee->op->schema;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(schema, ".("), schema);
    SCOPE_SPAN(s, TCH_CATEGORY_KERNEL, name);
    bool is_done = op_try_shortcut(s, callee, placed, tensor, results);
    if (!is_done)
        the_span.name = NULL;
    return is_done;
}
