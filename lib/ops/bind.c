#include "ops/bind.h"

static const bridge_op *find_overload(tch_scope *s, const op_entry *entry)
{
    SCOPE_LOCAL(local, s);
    const bridge_op *const *overloads = NULL;
    size_t count = 0;
    if (!bridge_op_find(&local->context, entry->name, &overloads, &count))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const bridge_op *op = overloads[i];
        if (strcmp(op->overload, entry->overload) == 0 && op->param_count <= OP_MAX_PARAMS &&
            op->result_count <= OP_MAX_RESULTS)
            return op;
    }
    scope_fail(local, TCH_ERR_UNSUPPORTED, "libtorch has no operator %s%s%s", entry->name,
               *entry->overload != '\0' ? "." : "", entry->overload);
    return NULL;
}

static void match(op_binding *binding, size_t ours, size_t theirs)
{
    binding->places[ours] = (int16_t)theirs;
    binding->unmatched_in_libtorch &= ~(UINT64_C(1) << theirs);
}

static void match_params(op_binding *binding, const op_entry *entry)
{
    const bridge_op *op = binding->op;
    for (size_t theirs = 0; theirs < op->param_count; theirs++)
        binding->unmatched_in_libtorch |= UINT64_C(1) << theirs;
    for (size_t ours = 0; ours < entry->param_count; ours++) {
        binding->places[ours] = OP_UNMATCHED;
        for (size_t theirs = 0; theirs < op->param_count; theirs++) {
            if (strcmp(entry->params[ours].name, op->params[theirs].name) == 0)
                match(binding, ours, theirs);
        }
    }
    /* What is left over on both sides at one position has only been renamed. */
    for (size_t i = 0; i < entry->param_count; i++) {
        if (binding->places[i] == OP_UNMATCHED && (binding->unmatched_in_libtorch >> i & 1) != 0)
            match(binding, i, i);
    }
}

const op_binding *op_bind(tch_scope *s, op_entry *entry)
{
    const bridge_op *op = find_overload(s, entry);
    op_binding *binding = op != NULL ? calloc(1, sizeof *binding) : NULL;
    if (op == NULL || !scope_check_memory(s, binding))
        return NULL;
    binding->op = op;
    binding->small = small_kernel_for(entry);
    match_params(binding, entry);

    const op_binding *earlier = NULL;
    if (atomic_compare_exchange_strong(&entry->binding, &earlier, binding))
        return binding;
    free(binding);
    return earlier;
}
