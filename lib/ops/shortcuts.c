#include "ops/shortcuts.h"

static bridge_tensor *detach(tch_scope *s, const void *rule, const bridge_op *op,
                             const bridge_arg *placed)
{
    (void)rule, (void)op;
    return placed[0].kind == BRIDGE_ARG_TENSOR && !bridge_is_watched()
               ? bridge_plain_detach(&s->context, placed[0].tensor)
               : NULL;
}

static op_shortcut detach_shortcut_for(const char *name, const bridge_op *op)
{
    return (op_shortcut){strcmp(name, "detach") == 0 && op->param_count == 1 ? detach : NULL, NULL};
}

op_shortcut op_shortcut_for(const char *name, const bridge_op *op)
{
    static op_shortcut (*const kinds[])(const char *, const bridge_op *) = {
        arithmetic_shortcut_for, comparison_shortcut_for, detach_shortcut_for,
        filling_shortcut_for,    joining_shortcut_for,    matvec_shortcut_for};
    const char prefix[] = "aten::";
    op_shortcut found = {0};
    if (strncmp(name, prefix, strlen(prefix)) != 0 || op->script_only || op->result_count != 1 ||
        op->param_count == 0)
        return found;
    for (size_t i = 0; i < COUNT_OF(kinds) && found.run == NULL; i++)
        found = kinds[i](name + strlen(prefix), op);
    return found;
}
