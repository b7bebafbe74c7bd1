#include "ops/bind.h"

#include "ops/argument.h"

static const bridge_op *find_overload(tch_scope *s, const op_entry *entry)
{
    SCOPE_LOCAL(local, s);
    const bridge_op *const *overloads = NULL;
    size_t count = 0;
    if (!bridge_op_find(&local->context, entry->name, entry->overload, &overloads, &count))
        return NULL;
    if (count > 0 && op_is_within_limits(overloads[0]))
        return overloads[0];
    scope_fail(local, TCH_ERR_UNSUPPORTED, "libtorch has no operator %s%s%s", entry->name,
               *entry->overload != '\0' ? "." : "", entry->overload);
    return NULL;
}

static void match(op_binding *binding, size_t ours, size_t theirs)
{
    binding->params[ours].place = (int)theirs;
    binding->unmatched_in_libtorch &= ~(UINT64_C(1) << theirs);
}

static void match_params(op_binding *binding, const op_entry *entry)
{
    const bridge_op *op = binding->callee.op;
    for (size_t theirs = 0; theirs < op->param_count; theirs++)
        binding->unmatched_in_libtorch |= UINT64_C(1) << theirs;
    for (size_t ours = 0; ours < entry->param_count; ours++) {
        binding->params[ours].place = OP_UNMATCHED;
        for (size_t theirs = 0; theirs < op->param_count; theirs++) {
            if (strcmp(entry->params[ours].name, op->params[theirs].name) == 0)
                match(binding, ours, theirs);
        }
    }
    /* What is left over on both sides at one position has only been renamed. */
    for (size_t i = 0; i < entry->param_count; i++) {
        if (binding->params[i].place == OP_UNMATCHED &&
            (binding->unmatched_in_libtorch >> i & 1) != 0)
            match(binding, i, i);
    }
}

static bridge_arg_kind direct_kind(op_type type, const bridge_param *wanted)
{
    if (type == OP_TENSOR && wanted->slot == BRIDGE_SLOT_TENSOR)
        return BRIDGE_ARG_TENSOR;
    if (type == OP_INT && wanted->slot == BRIDGE_SLOT_INT)
        return BRIDGE_ARG_NUMBER;
    bool takes_any_list = wanted->slot == BRIDGE_SLOT_INTS && wanted->length <= 1;
    return type == OP_INTS && takes_any_list ? BRIDGE_ARG_INTS : BRIDGE_ARG_NONE;
}

/* Does once what would be the same at every call. A named default device is read each time. */
static void prepare_param(tch_scope *s, const bridge_op *op, const op_param *param,
                          op_bound_param *bound)
{
    if (bound->place == OP_UNMATCHED)
        return;
    bound->direct = direct_kind(param->type, &op->params[bound->place]);
    bound->has_preset = (param->type != OP_DEVICE || param->fallback == NULL) &&
                        param->type != OP_TENSORS &&
                        op_read_argument(s, param, NULL, NULL, &bound->preset) &&
                        op_fit_typed(s, op, (size_t)bound->place, &bound->preset);
}

const op_binding *op_bind(tch_scope *s, op_entry *entry)
{
    const bridge_op *op = find_overload(s, entry);
    op_binding *binding =
        op != NULL ? calloc(1, sizeof *binding + entry->param_count * sizeof *binding->params)
                   : NULL;
    if (op == NULL || !scope_check_memory(s, binding))
        return NULL;
    binding->callee = op_callee_for(entry->name, op);
    match_params(binding, entry);
    for (size_t i = 0; i < entry->param_count; i++)
        prepare_param(s, op, &entry->params[i], &binding->params[i]);

    const op_binding *earlier = NULL;
    if (atomic_compare_exchange_strong(&entry->binding, &earlier, binding))
        return binding;
    free(binding);
    return earlier;
}
