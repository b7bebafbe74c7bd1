#include "scenarios.h"

#define MIXED_STATE(elements)                                                               \
    "st = state; state_set(st, 'a name that is longer than a small buffer', t(f64[3, 5]));" \
    "state_set(st, 'flags', bool[7]); state_set(st, 'large', ones([" elements "]))"
#define SAVES(file)                                                       \
    {                                                                     \
        "save " file, MIXED_STATE("70000"), "state_save(st, '" file "')", \
            "state_load('" file "')", file                                \
    }
/* A file of over 1 MiB is read in parts. */
#define LOADS(file)                                                                          \
    {                                                                                        \
        "load " file, MIXED_STATE("270000") "; state_save(st, '" file "')",                  \
            "a = state_load('" file "'); b = state_load_copy('" file "'); state_tensors(a);" \
            "state_merge(a, 'copy.', b)",                                                    \
            "a", NULL                                                                        \
    }
#define READS(file)                                                                                \
    {                                                                                              \
        "load corpus/" file, "0", "a = state_load('corpus/" file "'); state_tensors(a)", "a", NULL \
    }
#define RUNS_EXPORTED(file, input)                                                              \
    {                                                                                           \
        "run exported/" file, "x = value_from_tensor(" input ")",                               \
            "y = model_call(model_load('corpus/exported/good-" file "'), 'forward', [x])", "y", \
            NULL                                                                                \
    }
#define TRAINS(name, network, input)                                                               \
    {                                                                                              \
        "train " name, "net = " network "; x = " input,                                            \
            "backward(sum(sin(module_forward(net, x))))", "tensor_grad(module_parameters(net).0)", \
            NULL                                                                                   \
    }
#define PLANS(name, network, input)                                                               \
    {                                                                                             \
        "plan " name, "net = " network "; module_set_training(net, false); x = " input,           \
            "p = plan_from_module(net, [x], NULL); plan_run(p, [x]); y = plan_run(p, [narrow(x, " \
            "0, 0, 1)]).0",                                                                       \
            "round_decimals(y, 2)", NULL                                                          \
    }
#define OPTIMIZES(name, options, weights)                                                          \
    {                                                                                              \
        "step " name " on " weights,                                                               \
            "w = " weights "; tensor_set_requires_grad(w, true); o = optim_" name                  \
            "([w], 0.1, " options ")",                                                             \
            "optimizer_step_with(o, callback, NULL); optimizer_load_state(o, optimizer_state(o));" \
            "optimizer_step_with(o, callback, NULL)",                                              \
            "w", NULL                                                                              \
    }
#define SERVES(name, data, options)                                                            \
    {                                                                                          \
        "serve " name, "d = " data "; batch = memory",                                         \
            "l = loader_new(d, 3, " options "); loader_next(l, batch); loader_next(l, batch)", \
            "value_from_int(loader_position(l))", NULL                                         \
    }
#define RUN                                                                                    \
    "net = module; o = optim_adam(module_parameters(net), 0.1, NULL); c = checkpoint_new();"   \
    "backward(sum(module_forward(net, tensor))); optimizer_step(o); checkpoint_add(c, 'net', " \
    "net);"                                                                                    \
    "checkpoint_add(c, 'adam', o); checkpoint_add(c, 'rate', lr_cosine(o, 9, 0));"             \
    "checkpoint_add(c, 'data', loader); checkpoint_add(c, 'scaler', scaler);"                  \
    "checkpoint_add(c, 'noise', generator)"

const scenario scenarios[] = {
    SAVES("mixed.pt"),
    SAVES("mixed.safetensors"),
    SAVES("mixed.npz"),
    {"save mixed.npy", "x = t(f32[3, 5])", "tensor_save(x, 'mixed.npy')",
     "tensor_load('mixed.npy')", "mixed.npy"},
    {"save a model", "m = model; model_set_extra_file(m, 'notes', memory, 9)",
     "model_save(m, 'mixed.pt')", "model_forward(model_load('mixed.pt'), tensor)", "mixed.pt"},
    {"save a checkpoint", RUN, "checkpoint_save(c, 'mixed.safetensors')",
     "state_load('mixed.safetensors')", "mixed.safetensors"},
    {"load a checkpoint", RUN "; checkpoint_save(c, 'mixed.safetensors'); optimizer_step(o)",
     "checkpoint_load(c, 'mixed.safetensors')", "checkpoint_state(c)", NULL},
    LOADS("mixed.pt"),
    LOADS("mixed.safetensors"),
    LOADS("mixed.npz"),
    {"map mixed.pt", MIXED_STATE("270000") "; state_save(st, 'mixed.pt')",
     "a = state_map('mixed.pt'); state_tensors(a)", "a", NULL},
    READS("idx/good-gzipped"),
    READS("npy/good-f"),
    READS("pickle/good-numpy"),
    READS("pickle/good-quantized"),
    READS("pickle/good-sparse"),
    READS("pickle/good-views"),
    READS("safetensors/good-three"),
    READS("zip/good-module"),
    READS("zip/good-savez_compressed"),
    READS("zip/good-sparse"),
    READS("zip/good-torchscript"),
    READS("exported/good-constants"),
    RUNS_EXPORTED("tied-2.6", "i64[4]"),
    RUNS_EXPORTED("constants", "f32[3, 4]"),
    RUNS_EXPORTED("scanned", "f32[3, 4]"),
    {"schedule an exported program", "m = model_load('corpus/exported/good-constants')",
     "p = plan_from_model(m, [f32[2, 4]], NULL); y = plan_forward(p, f32[3, 4])",
     "round_decimals(y, 2)", NULL},
    {"schedule a mapped program",
     "m = model_load('corpus/exported/good-tied-2.8');"
     "w = value_from_tensor(ones([70000, 4])); model_set(m, '0.weight', w);"
     "model_set(m, '2.weight', w);"
     "model_set(m, '2.bias', value_from_tensor(ones([70000]))); model_save(m, 'mixed.pt2');"
     "m = model_map('mixed.pt2')",
     "y = plan_forward(plan_from_model(m, [i64[4]], NULL), i64[4])", "round_decimals(y, 2)", NULL},
    {"fork a plan with state", "m = model_load('corpus/exported/good-writes')",
     "p = plan_fork(plan_from_model(m, [f32[2, 4], f32[2, 4]], NULL)); plan_reset_state(p);"
     "y = plan_run(p, [f32[2, 4], f32[2, 4]]).0; plan_state(p)",
     "round_decimals(y, 2)", NULL},
    {"fork a recorded plan with state", "m = nn_batch_norm1d(4, NULL)",
     "p = plan_fork(plan_from_module(m, [f32[2, 4]], NULL)); plan_reset_state(p);"
     "y = plan_forward(p, f32[3, 4]); plan_state(p)",
     "round_decimals(y, 2)", NULL},
    {"save an exported program", "m = model_load('corpus/exported/good-constants')",
     "model_save(m, 'mixed.pt2')", "model_forward(model_load('mixed.pt2'), f32[3, 4])",
     "mixed.pt2"},
    {"save with narrow weights", "m = model_load('corpus/exported/good-wide')",
     "model_save_narrow(m, 'narrow.pt2', TCH_INT4)",
     "model_forward(model_load('narrow.pt2'), f32[3, 64])", "narrow.pt2"},
    {"schedule a program from torchao", "x = f32[3, 64]",
     "y = plan_forward(plan_from_model(model_load('corpus/exported/good-torchao'), [x], NULL), x)",
     "round_decimals(y, 2)", NULL},
    {"run a model", "0", "y = model_forward(model_clone(model_load('model.pt')), tensor)", "y",
     NULL},

    TRAINS("a perceptron", PERCEPTRON, "f32[64, 32]"),
    TRAINS("a checkpointed module", "module; module_set_checkpointing(net, true)", "tensor"),
    TRAINS("a parametrized layer", "nn_linear(4, 4, NULL); nn_weight_norm(net, 'weight', 0)",
           "tensor"),
    TRAINS("a convolution", CONVOLUTIONS, "image"),
    TRAINS("an LSTM", "nn_lstm(4, 16, {num_layers=2})", "f32[3, 2, 4]"),
    TRAINS("a transformer",
           "nn_sequential([nn_embedding(4, 32, NULL), nn_transformer_encoder_layer(32, 2, "
           "{dim_feedforward=8, dropout=0})])",
           "i64[4, 2]"),
    TRAINS("an LSTM on its kernel", "nn_lstm(4, 16, {num_layers=2})", "f32[4, 8, 4]"),
    {"train with typed operators", "x = f32[2, 2, 8, 4]; tensor_set_requires_grad(x, true)",
     "q = transpose(linear(transpose(x, 0, 1), f32[4, 4]), 0, 1);"
     "y = functional_scaled_dot_product_attention(q, x, x, tensor_none(), 0, true, 0.5);"
     "backward(cross_entropy_loss(reshape(max_pool2d(y, [2]), [4, 8]), i64[4]))",
     "tensor_grad(x)", NULL},
    {"profile", "x = tensor",
     "p = profiler_new(NULL); profiler_start(p); profiler_begin_range('r'); y = cumsum(neg(x), 0);"
     "profiler_stop(p); profiler_table(p, 0); profiler_save_trace(p, 'trace.json')",
     "value_from_ints(profiler_values(p, TCH_PROFILER_CALLS))", "trace.json"},
    {"classify", "x = leaf", "backward(cross_entropy(x, i64[4]))", "tensor_grad(x)", NULL},
    {"custom gradients", "x = leaf",
     "tensor_register_hook(x, callback, NULL, NULL);"
     "f = autograd_function_new('f', 1, callback, callback, NULL, NULL); "
     "backward(sum(autograd_apply(f, [x]).0))",
     "tensor_grad(x)", NULL},
    {"custom module",
     "m = module_new('m', callback, NULL, callback); module_register_module(m, 'inner', module);"
     "module_register_forward_hook(m, callback, NULL, callback)",
     "y = module_forward(module_clone(m), tensor)", "y", NULL},
    PLANS("a perceptron", PERCEPTRON, "f32[8, 32]"),
    PLANS("a convolution", CONVOLUTIONS, "image"),
    PLANS("an LSTM", "nn_lstm(4, 16, NULL)", "f32[3, 2, 4]"),
    PLANS("attention", "nn_transformer_encoder_layer(4, 2, {dim_feedforward=8})", "f32[3, 2, 4]"),
    OPTIMIZES("sgd", "{momentum=0.9}", "tensor"),
    OPTIMIZES("adam", "{amsgrad=true}", "tensor"),
    OPTIMIZES("adamw", "NULL", "f64[4]"),
    OPTIMIZES("adagrad", "NULL", "tensor"),
    OPTIMIZES("rmsprop", "{centered=true}", "f64[4]"),
    OPTIMIZES("lbfgs", "{strong_wolfe=true, max_iter=2}", "tensor"),
    SERVES("tensors", "dataset", "{shuffle=true}"),
    SERVES("on threads", "dataset_from_callback(8, 1, callback, NULL, callback)", "{workers=2}"),
    SERVES("a stream", "dataset_from_stream(1, callback, NULL, callback)", "NULL"),

    {"print at length", "x = f64[30, 30]",
     "v = value_from_string(value_str(value_list([value_from_tensor(x), value_from_tensor(x), "
     "value_from_tensor(x), dictionary])))",
     "v", NULL},
    {"keep many", "x = tensor",
     "parts = chunk(flatten(repeat(x, [4, 1])), 64); keep(x); y = replace(x, cat(parts))", "y",
     NULL},
    {"use a class", "c = class; class_define(c, 'def twice(self):\n  return self.m(self.a)')",
     "v = value_clone(object_call(object_new(c, [value]), 'twice', []))", "v", NULL},
};

const size_t scenario_count = sizeof scenarios / sizeof *scenarios;
