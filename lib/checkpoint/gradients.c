/* The gradients that have added up so far, so that a run can stop in the middle of a step.
 *
 * Each is saved once: under an optimizer if one has the parameter, and else under its module, model
 * or tensor. So a program that loads only the weights does not get the gradients of an old step. */
#include <torchc/autograd.h>
#include <torchc/model.h>
#include <torchc/module.h>
#include <torchc/ops.h>

#include "checkpoint/parts.h"
#include "optim/optimizer.h"
#include "optim/scaler.h"
#include "torchfile/sparse.h"

/* A sparse gradient stays as it is, since adding up its repeats early would round differently. */
static tch_tensor *visit_sparse(const archive *a, tch_tensor *parameter, tch_tensor *grad)
{
    tch_scope *s = a->s;
    bool is_saving = a->pass == ARCHIVE_SAVE;
    tch_tensor *indices = archive_tensor(
        a, "indices", is_saving ? sparse_coo_indices(s, grad) : NULL, TCH_ABSENT(tch_ints));
    tch_tensor *values = archive_tensor(a, "values", is_saving ? sparse_coo_values(s, grad) : NULL,
                                        TCH_ABSENT(tch_ints));
    bool is_coalesced = archive_flag(a, "is_coalesced", is_saving && tch_is_coalesced(s, grad));
    if (is_saving ||
        !archive_require(a, tch_tensor_dtype(s, indices) == TCH_INT64, "indices", "int64"))
        return NULL;
    values = tch_tensor_to_dtype(s, values, tch_tensor_dtype(s, parameter));
    grad = sparse_coo_checked(s, tch_clone(s, tch_tensor_to_device(s, indices, NULL)),
                              tch_clone(s, tch_tensor_to_device(s, values, NULL)),
                              tch_tensor_shape(s, parameter), is_coalesced);
    return tch_tensor_to_device(s, grad, tch_tensor_device(s, parameter));
}

static tch_tensor *visit_dense(const archive *a, tch_tensor *parameter, tch_tensor *grad)
{
    tch_tensor *saved = archive_tensor(a, "value", grad, tch_tensor_shape(a->s, parameter));
    return archive_restores(a) ? tch_copy_(a->s, tch_empty_like(a->s, parameter), saved) : NULL;
}

static void save_gradient(const archive *a, tch_tensor *parameter)
{
    tch_tensor *grad = tch_tensor_grad(a->s, parameter);
    if (grad != tch_tensor_none())
        (tch_tensor_layout(a->s, grad) == TCH_LAYOUT_SPARSE_COO ? visit_sparse : visit_dense)(
            a, parameter, tch_detach(a->s, grad));
}

static void load_gradient(const archive *a, tch_tensor *parameter)
{
    tch_tensor *grad = archive_has(a, "value")    ? visit_dense(a, parameter, NULL)
                       : archive_has(a, "values") ? visit_sparse(a, parameter, NULL)
                                                  : tch_tensor_none();
    if (archive_restores(a))
        tch_tensor_set_grad(a->s, parameter, grad);
}

/* `visited` has the impls of the parameters so far, and does not own them. */
static void visit_parameter(const archive *a, hold_set *visited, const char *name,
                            tch_tensor *parameter)
{
    hold *visits = scope_ok(a->s) ? hold_set_insert(visited, parameter->impl) : NULL;
    if (!scope_check_memory(a->s, visits) || visits->count++ > 0 || !tch_is_leaf(a->s, parameter))
        return;
    SCOPE_LOCAL(local, a->s);
    archive own = archive_part(&(archive){local, a->state, a->pass, a->prefix}, "%s", name);
    (a->pass == ARCHIVE_SAVE ? save_gradient : load_gradient)(&own, parameter);
}

static void visit_optimizer(const archive *a, hold_set *visited, const named_part *part)
{
    const tch_optimizer *o = part->handle;
    for (size_t i = 0; i < o->slot_count && scope_ok(a->s); i++)
        visit_parameter(a, visited, scope_printf(a->s, "%s.%zu", part->name, i),
                        o->slots[i].parameter);
}

static void visit_network(const archive *a, hold_set *visited, const named_part *part)
{
    tch_state *parameters = handle_is(part->handle, HANDLE_MODEL)
                                ? tch_model_named_parameters(a->s, part->handle)
                                : tch_module_named_parameters(a->s, part->handle);
    for (size_t i = 0; parameters != NULL && i < parameters->count; i++)
        visit_parameter(a, visited, scope_printf(a->s, "%s.%s", part->name, parameters->names[i]),
                        parameters->tensors[i]);
}

static void visit_scaler(const archive *a, const named_part *scaler, const named_part *parts,
                         size_t count)
{
    size_t unscaled = 0;
    for (size_t i = 0; i < count; i++) {
        if (!handle_is(parts[i].handle, HANDLE_OPTIMIZER))
            continue;
        archive pair = archive_part(a, "%s.%s", scaler->name, parts[i].name);
        unscaled += scaler_visit_unscaled(&pair, scaler->handle, parts[i].handle);
    }
    (void)scope_require(
        a->s, a->pass != ARCHIVE_SAVE || unscaled >= scaler_unscaled_count(scaler->handle),
        TCH_ERR_ARGUMENT,
        "the scaler '%s' is in the middle of a step of an optimizer that is no part "
        "of the checkpoint: add that, or save after tch_scaler_update",
        scaler->name);
}

void visit_gradients(const archive *a, const named_part *parts, size_t count)
{
    hold_set visited = {0};
    for (size_t i = 0; i < count; i++) {
        if (handle_is(parts[i].handle, HANDLE_OPTIMIZER))
            visit_optimizer(a, &visited, &parts[i]);
    }
    for (size_t i = 0; i < count; i++) {
        handle_kind kind = handle_kind_of(parts[i].handle);
        if (kind == HANDLE_MODULE || kind == HANDLE_MODEL)
            visit_network(a, &visited, &parts[i]);
        else if (kind == HANDLE_TENSOR)
            visit_parameter(a, &visited, parts[i].name, parts[i].handle);
        else if (kind == HANDLE_SCALER)
            visit_scaler(a, &parts[i], parts, count);
    }
    free(visited.slots);
}
