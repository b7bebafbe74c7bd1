#include "fixtures.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include <torchc/torchc.h>

#include "script.h"

tch_element_member fixture_member = {"a", 0};
_Atomic int fixture_debts;

static const struct {
    const char *name, *script;
} scripts[] = {
    {"tensor", "f32[4, 4]"},
    {"image", "f32[2, 4, 6, 6]"},
    {"volume", "f32[1, 4, 4, 4, 4]"},
    {"coo", "to_sparse(tensor)"},
    {"csr", "to_sparse_csr(tensor)"},
    {"quantized", "quantize_per_tensor(tensor, 0.1, 2, TCH_QUINT8)"},
    {"leaf", "t = f32[4, 4]; tensor_set_requires_grad(t, true); t"},
    {"trained", "t = leaf; tensor_set_grad(t, f32[4, 4]); t"},
    {"generator", "generator_new(1)"},
    {"stream", "stream_new()"},
    {"element", "element_float()"},
    {"pointer", "pointer_alloc(element_float(), 16)"},
    {"type", "type_list(type_int())"},
    {"value", "value_from_tensor(tensor)"},
    {"dictionary", "value_dict([value_from_string('a')], [value])"},
    {"enumeration", "type_enum('Color', ['a'], [value_from_int(1)])"},
    {"variant", "variant_from_tag(TCH_VARIANT_CONV2D_PADDING, TCH_TAG_VALID)"},
    {"function", "function_new('f(Any self) -> Any', callback, NULL, callback)"},
    {"setter", "function_new('g(Any self, Any x) -> ()', callback, NULL, callback)"},
    {"property", "property_new('p', function, setter)"},
    {"class", "c = class_new('Shape', true);"
              "class_add_attribute(c, 'a', type_tensor(), TCH_ATTRIBUTE_PARAMETER);"
              "class_add_constant(c, 'k', value_from_int(4));"
              "class_add_method(c, function_new('m(Any self, Tensor x) -> Any', callback, NULL, "
              "callback));"
              "class_add_property(c, property_new('q', function, setter)); c"},
    {"object", "object_new(class, [value])"},
    {"outer_class", "oc = class_new('Outer', true);"
                    "class_add_attribute(oc, 'inner', type_any(), TCH_ATTRIBUTE_PLAIN); oc"},
    {"state", "st = state_new(); state_set(st, 'a', tensor); state_set_number(st, 'n', 2);"
              "state_set_string(st, 'text', 'words'); st"},
    {"model", "mo = model_compile('def forward(self, x):\n  return x + 1');"
              "model_set(mo, 'training', value_from_bool(false)); mo"},
    {"module", "mu = nn_sequential([nn_linear(4, 4, NULL), nn_relu()]);"
               "module_register_parameter(mu, 'a', tensor);"
               "module_register_buffer(mu, 'b', tensor, true); mu"},
    {"autograd_function", "autograd_function_new('f', 1, callback, callback, NULL, callback)"},
    {"autograd_context", "NULL"}, /* lives only inside a callback */
    {"grad_hook", "tensor_register_hook(leaf, callback, NULL, callback)"},
    {"optimizer", "optim_sgd([trained], 0.1, {momentum=0.9})"},
    {"scheduler", "lr_exponential(optimizer, 0.5)"},
    {"mpi_comm", "mpi_world(NULL)"},
    {"mpi_replica", "mpi_replicate_module(mpi_comm, module, NULL)"},
    {"trainer", "tm = module; trainer_new(tm, optim_adam(module_parameters(tm), 0.1, NULL), 0, "
                "callback, NULL, callback)"},
    {"plan", "plan_from_module(module, [tensor], NULL)"},
    {"profiler", "pr = profiler_new(NULL); profiler_start(pr); neg(tensor); sum(tensor); pr"},
    {"graph", "model_graph(model_load('corpus/exported/good-scanned'))"},
    {"scaler", "scaler_new(NULL)"},
    {"tokenizer", "tokenizer_load('corpus/tokenizer/good-bytes')"},
    {"dataset", "dataset_from_tensors([f32[8, 4], i64[8]])"},
    {"sampler", "sampler_random(0, false)"},
    {"loader", "loader_new(dataset, 4, NULL)"},
    {"checkpoint", "ck = checkpoint_new(); checkpoint_add(ck, 'net', module); ck"},
};

const char *fixture_script(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        if (strcmp(name, scripts[i].name) == 0)
            return scripts[i].script;
    }
    return NULL;
}

static tch_dtype dtype_named(const char *name)
{
    static const char *const names[] = {
        [TCH_FLOAT16] = "f16",   [TCH_FLOAT32] = "f32", [TCH_FLOAT64] = "f64",
        [TCH_COMPLEX64] = "c64", [TCH_INT8] = "i8",     [TCH_INT32] = "i32",
        [TCH_INT64] = "i64",     [TCH_UINT8] = "u8",    [TCH_BOOL] = "bool"};
    for (size_t dtype = 0; dtype < COUNT_OF(names); dtype++) {
        if (names[dtype] != NULL && strcmp(name, names[dtype]) == 0)
            return (tch_dtype)dtype;
    }
    give_up("there is no dtype %s", name);
}

tch_tensor *fixture_tensor(tch_scope *s, const char *dtype, tch_ints shape, tch_scalars elements)
{
    size_t count = 1;
    for (size_t i = 0; i < shape.count; i++)
        count *= (size_t)shape.data[i];
    bool is_real = *dtype == 'f' || *dtype == 'c';
    size_t bytes = count * (is_real ? sizeof(float) : sizeof(int64_t));
    void *data = script_allocate(bytes);
    for (size_t i = 0; i < count; i++) {
        tch_scalar number = elements.count > 0 ? elements.data[i % elements.count]
                            : is_real          ? TCH_FLOAT((double)(i * i * i % 89 + 1) / 91)
                                               : TCH_INT(i % 2);
        if (is_real)
            ((float *)data)[i] = (float)(number.real + (double)number.integer);
        else
            ((int64_t *)data)[i] = number.integer;
    }
    tch_dtype made = is_real ? TCH_FLOAT32 : TCH_INT64;
    tch_tensor *t = tch_tensor_from_data(s, data, bytes, made, shape);
    return dtype_named(dtype) == made ? t : tch_tensor_to_dtype(s, t, dtype_named(dtype));
}

void *fixture_file(const char *path, size_t *bytes)
{
    FILE *file = fopen(path, "rb");
    struct stat status;
    void *contents = NULL;
    if (file != NULL && fstat(fileno(file), &status) == 0) {
        contents = script_allocate((size_t)status.st_size);
        *bytes = fread(contents, 1, (size_t)status.st_size, file);
    }
    if (file != NULL)
        fclose(file);
    return contents;
}

static void destroy(void *context)
{
    (void)context;
    fixture_debts--;
}

static void deallocate(void *data, void *context)
{
    (void)data;
    destroy(context);
}

static bool one_to_one(tch_scope *s, void *self, tch_tensor *input, tch_tensor **output,
                       void *context)
{
    (void)self, (void)context;
    *output = tch_neg(s, input);
    return true;
}

static bool many_to_one(tch_scope *s, void *self, tch_tensors inputs, tch_tensor **output,
                        void *context)
{
    return inputs.count > 0 && one_to_one(s, self, inputs.data[0], output, context);
}

static bool compute(tch_scope *s, tch_tensors inputs, tch_tensor **output, void *context)
{
    return many_to_one(s, NULL, inputs, output, context);
}

static bool last_argument(tch_scope *s, tch_value *self, tch_values arguments, tch_value **result,
                          void *context)
{
    (void)self, (void)context;
    *result = arguments.count > 0 ? arguments.data[arguments.count - 1] : tch_value_from_int(s, 1);
    return true;
}

static bool make_example(tch_scope *s, const tch_dataset *self, int64_t index, tch_tensor **example,
                         void *context)
{
    (void)self, (void)context;
    *example = index < 8 ? tch_full(s, TCH_INTS(4), TCH_INT(index)) : NULL;
    return true;
}

static bool collate(tch_scope *s, const tch_loader *self, const tch_tensors *columns, size_t count,
                    tch_tensor **batch, void *context)
{
    (void)self, (void)count, (void)context;
    *batch = tch_stack(s, columns[0]);
    return true;
}

static bool compute_loss(tch_scope *s, tch_optimizer *self, tch_tensor **loss, void *context)
{
    (void)context;
    tch_optimizer_zero_grad(s, self);
    *loss = tch_sum(s, tch_cosh(s, tch_optimizer_parameters(s, self, 0).data[0]));
    return tch_backward(s, *loss) == TCH_OK;
}

static bool learn(tch_scope *s, tch_module *m, tch_tensors inputs, tch_tensor **outputs,
                  void *context)
{
    (void)outputs, (void)context;
    return inputs.count > 0 &&
           tch_backward(s, tch_sum(s, tch_module_forward(s, m, inputs.data[0]))) == TCH_OK;
}

static bool halve(tch_scope *s, const tch_scheduler *self, int64_t step, size_t group,
                  double *factor, void *context)
{
    (void)s, (void)self, (void)step, (void)group, (void)context;
    *factor = 0.5;
    return true;
}

/* It reads no argument, so it can be called with any. */
static bool do_nothing(void)
{
    return true;
}

any_callback fixture_callback(const char *type)
{
    static const struct {
        const char *type;
        any_callback callback;
    } callbacks[] = {
        {"destructor", (any_callback)destroy},
        {"deallocator", (any_callback)deallocate},
        {"forward_callback", (any_callback)one_to_one},
        {"activation_callback", (any_callback)one_to_one},
        {"grad_callback", (any_callback)one_to_one},
        {"forward_many_callback", (any_callback)many_to_one},
        {"autograd_callback", (any_callback)many_to_one},
        {"function_callback", (any_callback)last_argument},
        {"example_callback", (any_callback)make_example},
        {"collate_callback", (any_callback)collate},
        {"lr_callback", (any_callback)halve},
        {"trainer_callback", (any_callback)learn},
        {"plan_callback", (any_callback)compute},
        {"compute_callback", (any_callback)compute},
        {"loss_callback", (any_callback)compute_loss},
    };
    fixture_debts += strcmp(type, "destructor") == 0 || strcmp(type, "deallocator") == 0;
    for (size_t i = 0; i < COUNT_OF(callbacks); i++) {
        if (strcmp(type, callbacks[i].type) == 0)
            return callbacks[i].callback;
    }
    return (any_callback)do_nothing;
}
