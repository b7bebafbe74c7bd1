#include "mpi/network.h"

#include "mpi/collectives.h"
#include "mpi/meeting.h"
#include "mpi/text.h"

static bool is_model(const void *network)
{
    return strcmp(tch_handle_kind(network), "model") == 0;
}

static tch_state *named_parameters(tch_scope *s, void *network)
{
    return is_model(network) ? tch_model_named_parameters(s, network)
                             : tch_module_named_parameters(s, network);
}

static tch_state *named_buffers(tch_scope *s, void *network)
{
    return is_model(network) ? tch_model_named_buffers(s, network)
                             : tch_module_named_buffers(s, network);
}

tch_tensors network_parameters(tch_scope *s, void *network)
{
    return is_model(network) ? tch_model_parameters(s, network) : tch_module_parameters(s, network);
}

tch_tensors network_buffers(tch_scope *s, void *network)
{
    tch_tensors all = tch_state_tensors(s, named_buffers(s, network));
    tch_tensor **dense = reserve(s, all.count, sizeof(tch_tensor *));
    size_t count = 0;
    for (size_t i = 0; dense != NULL && i < all.count; i++) {
        if (tch_tensor_layout(s, all.data[i]) == TCH_LAYOUT_STRIDED)
            dense[count++] = all.data[i];
    }
    return (tch_tensors){dense, count};
}

static void describe_tensors(tch_scope *s, text_writer *w, const char *kind, const tch_state *state)
{
    tch_strings names = tch_state_names(s, state);
    tch_tensors tensors = tch_state_tensors(s, state);
    for (size_t i = 0; i < tensors.count; i++) {
        tch_tensor *t = tensors.data[i];
        text_add(w, "a %s '%s' of %s", kind, names.data[i],
                 describe_tensor(s, tch_tensor_dtype(s, t), tch_tensor_shape(s, t)));
    }
}

static void describe_layers(tch_scope *s, text_writer *w, void *network)
{
    if (is_model(network)) {
        tch_strings names = tch_model_paths(s, network);
        for (size_t i = 0; i < names.count; i++)
            text_add(w, "a module at '%s'", names.data[i]);
        return;
    }
    tch_strings paths = tch_module_paths(s, network);
    tch_modules layers = tch_module_modules(s, network);
    for (size_t i = 0; i < layers.count; i++)
        text_add(w, "a %s at '%s'", tch_module_name(s, layers.data[i]), paths.data[i]);
}

static tch_tensor *describe(const mpi_call *call, void *network)
{
    tch_scope *s = call->s;
    text_writer w;
    if (!text_begin(call, &w))
        return NULL;
    describe_tensors(s, &w, "parameter", named_parameters(s, network));
    describe_tensors(s, &w, "buffer", named_buffers(s, network));
    describe_layers(s, &w, network);
    return text_finish(call, &w);
}

static const char *or_nothing(const char *description)
{
    return description[0] != '\0' ? description : "nothing more";
}

bool network_check_same(const mpi_call *outer, void *network)
{
    MPI_STEP(call, outer);
    tch_tensor *description = describe(call, network);
    const char *theirs = text_first(call->s, broadcast(call, description, 0, "cpu"));
    const char *ours = text_first(call->s, description);
    while (ours[0] != '\0' && strcmp(ours, theirs) == 0) {
        ours = text_next(ours);
        theirs = text_next(theirs);
    }
    if (strcmp(ours, theirs) != 0)
        call_fail_everywhere(call, TCH_ERR_ARGUMENT,
                             "the networks differ: rank 0 has %s where rank %d has %s",
                             or_nothing(theirs), call->c->rank, or_nothing(ours));
    return wait_for_all(call);
}
