/* auto_functionalized and its second version. They call an operator that writes to its arguments on
 * copies of them, and return its results and then the copies. */
#include "backend/tensor.h"
#include "base/names.h"
#include "interpreter/step.h"
#include "io/geometry.h"

typedef struct {
    node_run *run;
    tch_tensor **copies;
    size_t count;
} copied_tensors;

/* A copy with the same strides and offset, to which the views in the second version refer. */
static tch_tensor *copy_of(node_run *run, const program_argument *argument)
{
    tch_scope *s = run->scope;
    tch_tensor *t = run_evaluate(run, argument).tensor;
    bridge_storage_info storage;
    if (t == NULL || !bridge_storage_describe(&s->context, t->impl, &storage))
        return NULL;
    tch_ints shape = tch_tensor_shape(s, t), strides = tch_tensor_strides(s, t);
    int64_t span = 0;
    geometry_span(shape, strides, &span);
    tch_tensor *flat = tch_as_strided_with(s, t, TCH_INTS(span > 0 ? storage.offset + span : 0),
                                           TCH_INTS(1), TCH_INT(0));
    return tch_as_strided_with(s, tch_clone(s, flat), shape, strides, TCH_INT(storage.offset));
}

/* Copies a tensor, None or each of a list. Returns how many that was. */
static size_t add_copies(copied_tensors *all, const program_argument *argument)
{
    bool is_list = argument != NULL && argument->kind == ARGUMENT_LIST;
    size_t count = is_list ? argument->items.count : 1;
    for (size_t i = 0; i < count; i++) {
        if (!scope_require(all->run->scope,
                           array_make_room(&all->copies, all->count, sizeof(void *)),
                           TCH_ERR_MEMORY, "out of memory"))
            return 0;
        all->copies[all->count++] =
            copy_of(all->run, is_list ? &argument->items.data[i] : argument);
    }
    return count;
}

static const char *field(const node_run *run, const char *prefix, const char *name)
{
    const char *joined = scope_printf(run->scope, "_%s_%s", prefix, name);
    return joined != NULL ? joined : "?";
}

/* The inputs whose names start with `prefix` describe a view of one of the copies. */
static tch_tensor *view_of_base(const copied_tensors *bases, const char *prefix)
{
    const node_run *run = bases->run;
    tch_scope *s = run->scope;
    tch_scalar index = run_number(run, field(run, prefix, "base_index"), TCH_NONE);
    if (index.kind == TCH_SCALAR_NONE ||
        !scope_require(s, (uint64_t)index.integer < bases->count, TCH_ERR_FORMAT,
                       "the graph writes to a tensor that it does not pass"))
        return NULL;
    tch_tensor *base = bases->copies[index.integer];
    tch_scalar offset = run_number(run, field(run, prefix, "storage_offset"), TCH_NONE);
    tch_scalar dim = run_number(run, field(run, prefix, "slice_dim"), TCH_NONE);
    if (offset.kind != TCH_SCALAR_NONE)
        return tch_as_strided_with(s, base, run_ints(run, field(run, prefix, "size")),
                                   run_ints(run, field(run, prefix, "stride")), offset);
    if (dim.kind != TCH_SCALAR_NONE)
        return tch_slice_with(s, base, dim.integer,
                              run_number(run, field(run, prefix, "slice_start"), TCH_NONE),
                              run_number(run, field(run, prefix, "slice_end"), TCH_NONE), 1);
    return base;
}

/* The tensors to pass for one parameter that is written, of which there are `*count`. */
static tch_tensor **views_for(const copied_tensors *bases, const bridge_param *param, size_t *count)
{
    const node_run *run = bases->run;
    bool is_list = param->slot != BRIDGE_SLOT_TENSOR;
    int64_t length =
        is_list ? run_number(run, field(run, param->name, "length"), TCH_INT(0)).integer : 1;
    *count = (size_t)min_int(max_int(length, 0), (int64_t)run->node->inputs.count);
    tch_tensor **views = scope_reserve(run->scope, *count, sizeof(void *));
    for (size_t i = 0; views != NULL && i < *count; i++) {
        const char *prefix =
            is_list ? scope_printf(run->scope, "%s_%zu", param->name, i) : param->name;
        views[i] = prefix != NULL ? view_of_base(bases, prefix) : NULL;
    }
    return views;
}

static bridge_arg argument_of(tch_scope *s, const bridge_param *param, tch_tensor *const *tensors,
                              size_t count)
{
    bridge_tensor **impls = scope_reserve(s, count, sizeof(void *));
    for (size_t i = 0; scope_ok(s) && i < count; i++)
        impls[i] = tensors[i] != NULL ? tensors[i]->impl : NULL;
    if (!scope_ok(s) || (count == 1 && impls[0] == NULL))
        return (bridge_arg){.kind = BRIDGE_ARG_NONE};
    return param->slot == BRIDGE_SLOT_TENSOR && count == 1
               ? (bridge_arg){BRIDGE_ARG_TENSOR, .tensor = impls[0]}
               : (bridge_arg){BRIDGE_ARG_MAYBE_TENSORS, .list = {impls, count}};
}

void run_functionalized(node_run *run)
{
    const bridge_op *op = run->step->op;
    const program_argument *bases = node_input(run->node, "_all_bases");
    copied_tensors all = {run, NULL, 0};
    if (bases != NULL)
        add_copies(&all, bases);
    bridge_arg written[OP_MAX_PARAMS];
    for (size_t i = 0; i < op->param_count && scope_ok(run->scope); i++) {
        if (!op->params[i].is_written)
            continue;
        size_t count = bases != NULL ? 0 : add_copies(&all, run->step->arguments[i]);
        tch_tensor **tensors = bases != NULL ? views_for(&all, &op->params[i], &count)
                               : count > 0   ? all.copies + all.count - count
                                             : NULL;
        written[i] = argument_of(run->scope, &op->params[i], tensors, count);
    }
    if (scope_ok(run->scope))
        operator_call(run, written);
    if (op->result_count == 0)
        run_yield(run, (run_value){0});
    for (size_t i = 0; i < all.count; i++)
        run_yield_tensor(run, all.copies[i]);
    free(all.copies);
}
