/* The Transformer family. */
#include <torchc/init.h>
#include <torchc/nn.h>
#include <torchc/nn_dropout.h>
#include <torchc/nn_norm.h>

#include "nn/layers/layer.h"
#include "nn/layers/multihead.h"
#include "ops/kernels/kernels.h"
#include "variant/variant.h"

DEFINE_OPTIONS(transformer_layer, TCH_NN_TRANSFORMER_LAYER_OPTIONS_INIT)
DEFINE_OPTIONS(transformer, TCH_NN_TRANSFORMER_OPTIONS_INIT)

/* ---- One layer: an attention block for each source, then a feed-forward block ---- */

enum {
    ENCODER_SOURCES = 1, /* its own input */
    DECODER_SOURCES = 2  /* its own input, and the encoder's memory */
};

/* The members are an attention for each source, these, and then a norm and a dropout for each
 * block. The inputs are the sources, a mask for each, and a padding mask for each. */
enum {
    ACTIVATION,
    LINEAR1,
    INNER_DROPOUT,
    LINEAR2,
    FEED_FORWARD_MEMBERS
};

typedef struct {
    size_t sources;
    bool norm_first;
} layer_settings;

static tch_tensor *activate(tch_scope *local, const tch_module *m, const tch_variant *activation,
                            tch_tensor *input)
{
    const closure *c = activation->callback;
    if (c == NULL || !scope_ok(local))
        return activation->alternative == TCH_TAG_GELU ? tch_gelu(local, input)
                                                       : tch_relu(local, input);
    tch_tensor *output = NULL;
    tch_scope *temporary = callback_begin(tch_scope_open(local));
    bool returned = scope_ok(temporary) && ((tch_activation_callback)c->function)(
                                               temporary, activation, input, &output, c->context);
    module_end_callback(local, temporary, returned, m, &output, 1);
    return scope_ok(local) ? output : NULL;
}

/* Both linear layers and a ReLU as one step of autograd. NULL if anything else lies between. */
static tch_tensor *feed_forward_fused(tch_scope *local, const tch_module *m, size_t first,
                                      tch_tensor *x)
{
    const tch_variant *activation = module_at(m, first + ACTIVATION);
    if (activation->callback != NULL || activation->alternative == TCH_TAG_GELU ||
        !module_is_plain(m, first + LINEAR1, "Linear") ||
        !module_is_plain(m, first + LINEAR2, "Linear") ||
        !module_is_plain(m, first + INNER_DROPOUT, "Dropout") ||
        !dropout_is_idle(module_at(m, first + INNER_DROPOUT)))
        return NULL;
    const tch_module *inner = module_at(m, first + LINEAR1);
    const tch_module *outer = module_at(m, first + LINEAR2);
    return kernel_perceptron(local,
                             TCH_TENSORS(x, module_at(inner, WEIGHT), module_at(inner, BIAS),
                                         module_at(outer, WEIGHT), module_at(outer, BIAS)),
                             false);
}

static tch_tensor *run_block(tch_scope *local, const tch_module *m, size_t block, tch_tensor *x,
                             tch_tensor *const *inputs)
{
    size_t sources = SETTINGS_OF(layer_settings, m)->sources;
    if (block < sources) {
        tch_tensor *source = block == 0 ? x : inputs[block];
        return module_combine(
            local, module_at(m, block),
            TCH_TENSORS(x, source, source, inputs[2 * sources + block], inputs[sources + block]));
    }
    tch_tensor *fused = feed_forward_fused(local, m, sources, x);
    if (fused != NULL)
        return fused;
    x = module_apply(local, module_at(m, sources + LINEAR1), x);
    x = activate(local, m, module_at(m, sources + ACTIVATION), x);
    x = module_apply(local, module_at(m, sources + INNER_DROPOUT), x);
    return module_apply(local, module_at(m, sources + LINEAR2), x);
}

static tch_tensor *layer_forward(tch_scope *local, const tch_module *m, tch_tensor *const *inputs)
{
    const layer_settings *c = SETTINGS_OF(layer_settings, m);
    size_t blocks = c->sources + 1;
    tch_tensor *x = inputs[0];
    for (size_t block = 0; block < blocks; block++) {
        size_t norm = c->sources + FEED_FORWARD_MEMBERS + block;
        tch_tensor *y = c->norm_first ? module_apply(local, module_at(m, norm), x) : x;
        y = run_block(local, m, block, y, inputs);
        x = tch_add(local, x, module_apply(local, module_at(m, norm + blocks), y));
        if (!c->norm_first)
            x = module_apply(local, module_at(m, norm), x);
    }
    return x;
}

static tch_module *new_norm(tch_scope *local, int64_t d_model,
                            const tch_nn_transformer_layer_options *o)
{
    tch_nn_layer_norm_options norm = TCH_NN_LAYER_NORM_OPTIONS_INIT;
    norm.eps = o->layer_norm_eps;
    norm.dtype = o->dtype;
    norm.bias = o->bias;
    return tch_nn_layer_norm(local, TCH_INTS(d_model), &norm);
}

static void add_attentions(tch_scope *local, tch_module *m, size_t sources, int64_t d_model,
                           int64_t heads, const tch_nn_transformer_layer_options *o)
{
    tch_nn_multihead_attention_options chosen = TCH_NN_MULTIHEAD_ATTENTION_OPTIONS_INIT;
    chosen.dropout = o->dropout;
    chosen.dtype = o->dtype;
    chosen.bias = o->bias;
    chosen.batch_first = o->batch_first;
    chosen.need_weights = false;
    for (size_t i = 0; i < sources; i++) {
        chosen.is_causal = o->is_causal && i == 0;
        module_add(local, m, MEMBER_CHILD, i == 0 ? "self_attn" : "multihead_attn",
                   multihead_new(local, d_model, heads, &chosen, o->dropout > 0));
    }
}

static tch_module *new_layer(tch_scope *s, size_t sources, int64_t d_model, int64_t heads,
                             const tch_nn_transformer_layer_options *options)
{
    tch_nn_transformer_layer_options o = transformer_layer_defaults;
    if (!scope_ok(s) || !scope_read_options(s, &o, options) ||
        !size_check(s, d_model, 1, "d_model") ||
        !size_check(s, o.dim_feedforward, 1, "dim_feedforward") ||
        !nonnegative_check(s, o.layer_norm_eps, "layer_norm_eps") ||
        (o.activation != NULL &&
         !variant_check(s, o.activation, TCH_VARIANT_TRANSFORMER_ACTIVATION, "activation")))
        return NULL;
    SCOPE_LOCAL(local, s);
    layer_class layer = {sources == ENCODER_SOURCES ? "TransformerEncoderLayer"
                                                    : "TransformerDecoderLayer",
                         .combine = layer_forward, .required_inputs = sources, 2 * sources};
    layer_settings c = {sources, o.norm_first};
    tch_module *m = module_new(local, layer, &c, sizeof c);
    add_attentions(local, m, sources, d_model, heads, &o);
    module_add(local, m, MEMBER_PRIVATE, NULL,
               o.activation != NULL ? tch_variant_clone(local, o.activation)
                                    : tch_variant_new(local, TCH_VARIANT_TRANSFORMER_ACTIVATION));
    module_add(local, m, MEMBER_CHILD, "linear1",
               layer_new_linear(local, d_model, o.dim_feedforward, o.bias, o.dtype));
    module_add(local, m, MEMBER_CHILD, "dropout", tch_nn_dropout(local, o.dropout));
    module_add(local, m, MEMBER_CHILD, "linear2",
               layer_new_linear(local, o.dim_feedforward, d_model, o.bias, o.dtype));
    for (size_t block = 1; block <= sources + 1; block++)
        module_add(local, m, MEMBER_CHILD, scope_printf(local, "norm%zu", block),
                   new_norm(local, d_model, &o));
    for (size_t block = 1; block <= sources + 1; block++)
        module_add(local, m, MEMBER_CHILD, scope_printf(local, "dropout%zu", block),
                   tch_nn_dropout(local, o.dropout));
    return module_finish(s, local, m);
}

tch_module *tch_nn_transformer_encoder_layer(tch_scope *s, int64_t d_model, int64_t heads,
                                             const tch_nn_transformer_layer_options *options)
{
    return scope_enter(s) ? new_layer(s, ENCODER_SOURCES, d_model, heads, options) : NULL;
}

tch_module *tch_nn_transformer_decoder_layer(tch_scope *s, int64_t d_model, int64_t heads,
                                             const tch_nn_transformer_layer_options *options)
{
    return scope_enter(s) ? new_layer(s, DECODER_SOURCES, d_model, heads, options) : NULL;
}

/* ---- A stack of layers ---- */

/* The inputs without the absent masks at their end, which a user's layer need not take. */
static tch_tensors trimmed(tch_tensor *const *inputs, size_t count)
{
    while (count > 1 && !is_given(inputs[count - 1]))
        count--;
    return (tch_tensors){inputs, count};
}

static tch_tensor *stack_forward(tch_scope *local, const tch_module *m, tch_tensor *const *inputs)
{
    tch_tensor *passed[3 * DECODER_SOURCES];
    size_t count = 3 * m->layer.required_inputs;
    memcpy(passed, inputs, count * sizeof(void *));
    tch_modules layers = tch_module_children(local, module_at(m, 0));
    /* Holds only the latest output, so that memory does not grow with the number of layers. */
    handle_retain(passed[0]);
    for (size_t i = 0; i < layers.count && scope_ok(local); i++) {
        SCOPE_LOCAL(step, local);
        handle_assign(&passed[0], module_combine(step, layers.data[i], trimmed(passed, count)));
    }
    tch_tensor *output = scope_adopt(local, passed[0]);
    const module_member *norm = module_find(m, "norm", strlen("norm"));
    return norm != NULL && norm->kind == MEMBER_CHILD ? module_apply(local, norm->handle, output)
                                                      : output;
}

static tch_module *new_stack(tch_scope *s, size_t sources, tch_module *layer, int64_t count,
                             tch_module *norm)
{
    if (!scope_ok(s) || !scope_check_handle(s, layer, HANDLE_MODULE, "layer") ||
        !layer_count_check(s, count, 0, "count") ||
        (norm != NULL && !scope_check_handle(s, norm, HANDLE_MODULE, "norm")))
        return NULL;
    SCOPE_LOCAL(local, s);
    layer_class stack = {sources == ENCODER_SOURCES ? "TransformerEncoder" : "TransformerDecoder",
                         .combine = stack_forward, .required_inputs = sources, 2 * sources};
    tch_module *m = module_new(local, stack, NULL, 0);
    tch_module *layers = tch_nn_module_list(local, TCH_EMPTY(tch_modules));
    for (int64_t i = 0; i < count; i++)
        tch_nn_append(local, layers, tch_module_clone(local, layer));
    module_add(local, m, MEMBER_CHILD, "layers", layers);
    if (norm != NULL)
        module_add(local, m, MEMBER_CHILD, "norm", norm);
    return module_finish(s, local, m);
}

tch_module *tch_nn_transformer_encoder(tch_scope *s, tch_module *layer, int64_t count,
                                       tch_module *norm)
{
    return scope_enter(s) ? new_stack(s, ENCODER_SOURCES, layer, count, norm) : NULL;
}

tch_module *tch_nn_transformer_decoder(tch_scope *s, tch_module *layer, int64_t count,
                                       tch_module *norm)
{
    return scope_enter(s) ? new_stack(s, DECODER_SOURCES, layer, count, norm) : NULL;
}

/* ---- An encoder and a decoder ---- */

enum {
    SRC,
    TGT,
    SRC_MASK,
    TGT_MASK,
    MEMORY_MASK,
    SRC_PADDING,
    TGT_PADDING,
    MEMORY_PADDING,
    INPUT_COUNT
};

static tch_tensor *transformer_forward(tch_scope *local, const tch_module *m,
                                       tch_tensor *const *inputs)
{
    tch_tensor *encoded[] = {inputs[SRC], inputs[SRC_MASK], inputs[SRC_PADDING]};
    tch_tensor *memory =
        module_combine(local, module_at(m, 0), trimmed(encoded, COUNT_OF(encoded)));
    tch_tensor *decoded[] = {inputs[TGT],         memory,
                             inputs[TGT_MASK],    inputs[MEMORY_MASK],
                             inputs[TGT_PADDING], inputs[MEMORY_PADDING]};
    return module_combine(local, module_at(m, 1), trimmed(decoded, COUNT_OF(decoded)));
}

static void add_half(tch_scope *local, tch_module *m, size_t sources, int64_t d_model,
                     int64_t heads, const tch_nn_transformer_options *o)
{
    bool is_encoder = sources == ENCODER_SOURCES;
    tch_module *half = is_encoder ? o->custom_encoder : o->custom_decoder;
    if (half == NULL) {
        tch_nn_transformer_layer_options each = {
            sizeof each,    o->dim_feedforward,
            o->dropout,     o->layer_norm_eps,
            o->activation,  o->dtype,
            o->batch_first, o->norm_first,
            o->bias,        .is_causal = !is_encoder && o->tgt_is_causal};
        tch_module *layer = new_layer(local, sources, d_model, heads, &each);
        half = new_stack(local, sources, layer,
                         is_encoder ? o->num_encoder_layers : o->num_decoder_layers,
                         new_norm(local, d_model, &each));
    }
    if (scope_ok(local) && scope_check_handle(local, half, HANDLE_MODULE,
                                              is_encoder ? "custom_encoder" : "custom_decoder"))
        module_add(local, m, MEMBER_CHILD, is_encoder ? "encoder" : "decoder", half);
}

tch_module *tch_nn_transformer(tch_scope *s, int64_t d_model, int64_t heads,
                               const tch_nn_transformer_options *options)
{
    static const layer_class layer = {"Transformer", .combine = transformer_forward,
                                      .required_inputs = 2, INPUT_COUNT - 2};
    tch_nn_transformer_options o = transformer_defaults;
    if (!scope_enter(s) || !scope_read_options(s, &o, options) ||
        !layer_count_check(s, o.num_encoder_layers, 0, "num_encoder_layers") ||
        !layer_count_check(s, o.num_decoder_layers, 0, "num_decoder_layers"))
        return NULL;
    SCOPE_LOCAL(local, s);
    tch_module *m = module_new(local, layer, NULL, 0);
    add_half(local, m, ENCODER_SOURCES, d_model, heads, &o);
    add_half(local, m, DECODER_SOURCES, d_model, heads, &o);
    tch_tensors parameters = tch_module_parameters(local, m);
    for (size_t i = 0; i < parameters.count; i++) {
        if (tch_tensor_dim(local, parameters.data[i]) > 1)
            tch_init_xavier_uniform_(local, parameters.data[i], 1);
    }
    return module_finish(s, local, m);
}
