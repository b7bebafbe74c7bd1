#include "eager/operators.h"

#include "eager/schemas.h"
#include "plan/schedule/scheduler.h"
#include "scope/text.h"

static void list_tensors(const node_run *run, program_arguments arguments, FILE *out)
{
    for (size_t i = 0; i < arguments.count; i++) {
        tch_tensor *t = run_evaluate(run, &arguments.data[i]).tensor;
        bridge_tensor_info info;
        if (arguments.data[i].kind == ARGUMENT_LIST)
            list_tensors(run, arguments.data[i].items, out);
        else if (t != NULL && tensor_describe(run->scope, t, "input", &info))
            fprintf(out, " %s%s", tch_dtype_name(info.dtype), text_of_ints(run->scope, info.shape));
    }
}

static void refuse_arguments(const node_run *run)
{
    tch_scope *s = run->scope;
    const char *function = s->function;
    tch_scope_clear_error(s);
    s->function = function;
    text_builder text;
    FILE *out = text_begin(s, &text);
    if (out == NULL)
        return;
    list_tensors(run, run->node->inputs, out);
    const char *tensors = text_end(s, &text);
    if (tensors != NULL)
        scope_fail(s, TCH_ERR_UNSUPPORTED,
                   "the arguments do not fit the operator, or only libtorchc has a kernel for "
                   "them%s%s%s",
                   s->context.autocast != TCH_DTYPE_DEFAULT ? " under autocast" : "",
                   *tensors != '\0' ? ":" : "", tensors);
}

/* A schedule need not copy for `contiguous`, but here a later write could tell. */
static bool copy_if_scattered(node_run *run)
{
    tch_tensor *t = run_tensor(run, "self");
    bridge_tensor_info info;
    if (!tensor_describe(run->scope, t, "self", &info) || info.data != NULL)
        return false;
    run_yield_tensor(run, backend_clone(run->scope, t));
    return true;
}

static void run_on_kernels(node_run *run)
{
    node_facts facts = facts_of(run->scope, run->node, run->step);
    if ((strcmp(facts.name, "contiguous") == 0 && copy_if_scattered(run)) || run_masking(run) ||
        !scope_ok(run->scope))
        return;
    if (!evaluate_node(run, &facts) && run->scope->status == TCH_ERR_UNSUPPORTED)
        refuse_arguments(run);
}

/* The modes in which the program was exported. */
static program_settings exported_settings(tch_scope *s, const program *p, const program_node *node)
{
    bool *training = scope_reserve(s, node->module + 1, sizeof *training);
    if (training != NULL)
        training[node->module] = p->modules[node->module].was_training;
    return (program_settings){.training = training};
}

/* The engine's results are row-major, so strides that an export has built in would be wrong. */
static bool bind_node(tch_scope *s, interpreter *bound, const program_node *node, bound_step *into,
                      missing_operator *missing)
{
    SCOPE_LOCAL(local, s);
    if (bind_served(served_find(value_operators, text_after(node->target, "aten::")), node, into))
        return true;
    if (!bind_operator(local, bound, node, node->target, into, &missing->argument) ||
        strstr(node->target, "::as_strided") != NULL)
        return false;
    node_facts facts = facts_of(local, node, into);
    program_settings settings = exported_settings(local, bound->program, node);
    if (!scope_ok(local) || !can_evaluate(&facts, into))
        return false;
    const char *obstacle = obstacle_to_repeating(bound->program, &settings, node, into);
    missing->argument = obstacle != NULL && *obstacle != '\0' ? obstacle : NULL;
    return obstacle == NULL;
}

static const char *advice_for(const char *target)
{
    (void)target;
    return "libtorchc-lite has only kernels for inference. Export the model in eval mode, and try "
           "it "
           "both with and without run_decompositions(); or link the program with libtorchc.";
}

static operator_overload find(tch_scope *s, const char *name, size_t index)
{
    const char *aten = text_after(name, "aten::");
    return (operator_overload){.op = aten != NULL ? schema_find(s, aten, index) : NULL};
}

/* The CPU stands for every device, since it is the only one. */
static bool read_device(const node_run *run, const char *name, bridge_device *device)
{
    (void)run, (void)name;
    *device = BRIDGE_HOST;
    return true;
}

const operator_set kernel_operators = {.bind = bind_node,
                                       .advice = advice_for,
                                       .find = find,
                                       .run = run_on_kernels,
                                       .read_device = read_device};
