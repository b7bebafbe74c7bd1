/* What becomes of the stand-in for a narrow weight: a real tensor, or a kernel's operand. */
#include "plan/schedule/narrow.h"

#include "graph/layers.h"

const handle_class narrow_class = {.kind = HANDLE_TENSOR};

static tch_tensor *widen(tch_scope *s, const narrow_weight *w)
{
    const weight_quantization *q = &w->quantization;
    tch_tensor *whole = w->stored;
    view v = w->view;
    v.dtype = w->stored_dtype;
    bridge_storage_info storage;
    if (q->scales != NULL && bridge_storage_describe(&s->context, whole->impl, &storage)) {
        void *floats = NULL;
        whole = tensor_allocate(s, TCH_INTS(w->count), v.dtype = TCH_FLOAT32, &floats);
        for (int64_t i = 0; whole != NULL && i < w->count; i++)
            ((float *)floats)[i] =
                (float)quantized_value(q, storage.start, i) * q->scales[i / q->group];
    }
    if (whole == NULL || !scope_ok(s))
        return NULL;
    return tch_tensor_to_dtype(s, tensor_adopt(s, view_over(s, &v, whole->impl, 0)), w->view.dtype);
}

static void widen_argument(node_run *run, const program_argument *argument)
{
    for (size_t i = 0; argument->kind == ARGUMENT_LIST && i < argument->items.count; i++)
        widen_argument(run, &argument->items.data[i]);
    const narrow_weight *w = as_narrow(run_evaluate(run, argument).tensor);
    if (w != NULL)
        run->values[argument->value].tensor = handle_retain(widen(run->scope, w));
}

static void widen_inputs(node_run *run, const program_argument *but)
{
    for (size_t i = 0; i < run->node->inputs.count; i++) {
        if (&run->node->inputs.data[i] != but)
            widen_argument(run, &run->node->inputs.data[i]);
    }
}

void narrow_fold(model_snapshot *model, node_run *run)
{
    if (narrow_match(model, run))
        return;
    const program_argument *weight = layer_of(run->node).weight;
    tch_tensor *before = run_evaluate(run, weight).tensor;
    widen_inputs(run, NULL);
    if (scope_ok(run->scope) && !schedule_constant(NULL, run, &model->nodes[run->node->index]))
        run->step->run(run);
    /* A layer that is applied to a constant may be applied to an input later. */
    if (as_narrow(before) != NULL) {
        handle_release(run->values[weight->value].tensor);
        run->values[weight->value].tensor = before;
    }
}

void narrow_widen_operands(node_run *run)
{
    node_layer layer = layer_of(run->node);
    const narrow_weight *w = as_narrow(run_evaluate(run, layer.weight).tensor);
    bool suits_kernel = w != NULL && dtype_family_of(w->view.dtype) == DTYPE_REAL &&
                        layer_takes_rank(layer, (size_t)w->view.rank);
    widen_inputs(run, suits_kernel ? layer.weight : NULL);
}

run_value narrow_as_symbolic(scheduler *sc, run_value folded)
{
    const narrow_weight *w = as_narrow(folded.tensor);
    if (w == NULL)
        return folded;
    view v = w->view;
    v.buffer = scheduler_view(sc, w->stored).buffer;
    symbolic_tensor *made = symbolic_over(sc, v);
    return (run_value){.tensor = made != NULL ? &made->handle : NULL};
}

void narrow_use_stored(pending_node *p)
{
    scheduler *sc = p->scheduler;
    const program_node *node = p->run->node;
    const program_argument *weight =
        sc->depth == 0 && sc->model != NULL ? layer_of(node).weight : NULL;
    const narrow_weight *w =
        weight != NULL ? as_narrow(sc->model->folded[weight->value].tensor) : NULL;
    /* Only a kernel can read the stored numbers, and none takes so many dimensions. */
    for (size_t i = 0; w != NULL && i < p->node.input_count; i++) {
        if (p->node.views[i].rank >= VIEW_MAX_RANK - 2)
            scheduler_decline(sc->graph->scope);
    }
    for (size_t i = 0; w != NULL && i < p->settings.argument_count; i++) {
        if (strcmp(p->settings.arguments[i].name, weight->name) != 0)
            continue;
        weight_quantization quantization = w->quantization;
        quantization.rounds_activations = node->rounds_activations;
        view *v = &p->node.views[p->settings.arguments[i].first];
        v->dtype = w->stored_dtype;
        /* Layers that share a weight may differ in whether they round. */
        v->buffer = scheduler_view(sc, w->stored).buffer;
        if (v->buffer != NULL && quantization.scales != NULL)
            v->buffer->quantization = graph_copy(sc->graph, &quantization, 1, sizeof quantization);
    }
}
