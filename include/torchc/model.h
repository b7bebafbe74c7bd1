/**
 * @file
 * Programs exported from Python.
 */
#ifndef TORCHC_MODEL_H
#define TORCHC_MODEL_H

#include <torchc/dtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup model Models
 * Programs from `torch.export.save`, TorchScript models and AOTInductor's compiled packages. See
 * @ref models, @ref exported and @ref formats. A compiled package can be run, but not changed,
 * copied or saved, and shows no parameters.
 *
 * A model is code: load only those that you trust. Many threads may run one at once.
 * Calling `forward` also runs its hooks, as `model(x)` does in Python.
 * @{
 */

/**
 * Load a model onto the scope's device.
 *
 * @param s     Scope that owns the result.
 * @param path  A file from `torch.export.save`, `torch.jit.save` or
 *              `torch._inductor.aoti_compile_and_package`.
 * @return The model, with parameters that need no gradient. An exported program is in the mode that
 *         it was exported in, and any other model in eval mode.
 * @since 0.1 @lite
 */
TCH_API tch_model *tch_model_load(tch_scope *s, const char *path);

/**
 * Load a model from a file that will not change, so that a plan keeps its weights in memory once.
 *
 * An exported program's weights stay in the file, and take memory only as they are touched. A plan
 * gives that memory back once it has packed a weight. The model can still be run, changed and
 * saved, and changing it leaves the file alone, but a mapped weight cannot be resized. While its
 * weights live, the file may be deleted or replaced, but no program may write into it, as
 * `torch.export.save` does: they would change, or the process would get `SIGBUS`. Checksums are
 * verified. Other kinds of model are copied.
 *
 * @param s     Scope that owns the result.
 * @param path  What tch_model_load() takes.
 * @return The model.
 * @since 0.2 @lite
 */
TCH_API tch_model *tch_model_map(tch_scope *s, const char *path);

/**
 * Get the names of the tensors that a plan of an exported program takes, in tch_plan_run()'s order.
 *
 * Tensors that Python passes in a list or a dict are inputs of their own. Numbers and strings that
 * the export fixed are left out.
 *
 * @param s  Scope that owns the result.
 * @param m  An exported program.
 * @return The names, such as `input_ids` or `batch["mask"]`.
 * @since 0.2 @lite
 */
TCH_API tch_strings tch_model_input_names(tch_scope *s, const tch_model *m);

/**
 * Get the dtype that an input was exported with.
 *
 * @param s      Scope that receives an error.
 * @param m      An exported program.
 * @param index  The position among tch_model_input_names().
 * @return The dtype, or ::TCH_DTYPE_DEFAULT if the input was no tensor. Pass tch_tensor_none() for
 *         one that was `None`.
 * @since 0.2 @lite
 */
TCH_API tch_dtype tch_model_input_dtype(tch_scope *s, const tch_model *m, size_t index);

/**
 * Get the shape that an input was exported with.
 *
 * @param s      Scope that owns the result.
 * @param m      An exported program.
 * @param index  The position among tch_model_input_names().
 * @return The sizes, with -1 for each that may vary.
 * @since 0.2 @lite
 */
TCH_API tch_ints tch_model_input_shape(tch_scope *s, const tch_model *m, size_t index);

/**
 * Get the names of the tensors that a plan of an exported program returns, in order.
 *
 * @param s  Scope that owns the result.
 * @param m  An exported program.
 * @return The names, such as `output`, `output[1]` or `output["logits"]`.
 * @since 0.2 @lite
 */
TCH_API tch_strings tch_model_output_names(tch_scope *s, const tch_model *m);

/**
 * List the operators for which libtorchc-lite would refuse an exported program. See @ref shipping.
 *
 * @param s  Scope that owns the result.
 * @param m  An exported program.
 * @return Their names, such as "aten::fft_fft". The list is empty if libtorchc-lite loads the file.
 * @since 0.2
 */
TCH_API tch_strings tch_model_missing_in_lite(tch_scope *s, const tch_model *m);

/**
 * Run a model whose `forward` takes one tensor and returns one.
 *
 * @param s      Scope that owns the result.
 * @param m      The model.
 * @param input  The input.
 * @return The output.
 * @since 0.1
 */
TCH_API tch_tensor *tch_model_forward(tch_scope *s, tch_model *m, tch_tensor *input);

/**
 * Call any method of a model.
 *
 * @param s          Scope that owns the result.
 * @param m          The model.
 * @param method     Its name, such as "forward".
 * @param arguments  The arguments. Those with a default may be left off the end.
 * @return What the method returns.
 * @since 0.1
 */
TCH_API tch_value *tch_model_call(tch_scope *s, tch_model *m, const char *method,
                                  tch_values arguments);

/**
 * Call any method of a model, with keyword arguments.
 *
 * @param s          Scope that owns the result.
 * @param m          The model.
 * @param method     Its name.
 * @param arguments  The positional arguments, and then one for each keyword.
 * @param keywords   The names of the last arguments.
 * @return What the method returns.
 * @since 0.1
 */
TCH_API tch_value *tch_model_call_with(tch_scope *s, tch_model *m, const char *method,
                                       tch_values arguments, tch_strings keywords);

/**
 * Load a model from memory, as tch_model_load() does from a file.
 *
 * @param s      Scope that owns the result.
 * @param data   The file's content, which is not needed afterwards.
 * @param bytes  Its size.
 * @return The model.
 * @since 0.1 @lite
 */
TCH_API tch_model *tch_model_load_memory(tch_scope *s, const void *data, size_t bytes);

/**
 * Make a model from TorchScript source.
 *
 * @param s       Scope that owns the result.
 * @param source  Its methods, such as "def forward(self, x):\\n  return x + 1".
 * @return The model, in eval mode.
 * @since 0.1
 */
TCH_API tch_model *tch_model_compile(tch_scope *s, const char *source);

/**
 * Save a model and its extra files, for `torch.export.load` if it is an exported program and
 * otherwise for `torch.jit.load`. An earlier file stays whole on failure.
 *
 * @param s     Scope that receives an error.
 * @param m     A model to whose classes C has added no function.
 * @param path  The file.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_model_save(tch_scope *s, const tch_model *m, const char *path);

/**
 * Save an exported program with the weights of its linear layers, embeddings and convolutions in
 * fewer bits. The file has the same inputs and outputs, and `torch.export.load` opens it. A plan
 * runs it on kernels for that precision: see @ref quantization. The model does not change, and an
 * earlier file stays whole on failure.
 *
 * @param s          Scope that receives an error: ::TCH_ERR_UNSUPPORTED if the model is no exported
 *                   program or has no weight to narrow, and ::TCH_ERR_RANGE if a weight that is to
 *                   be quantized is not finite.
 * @param m          A model to whose classes C has added no function.
 * @param path       The file.
 * @param precision  ::TCH_BFLOAT16, ::TCH_INT8 or ::TCH_INT4.
 * @return The scope's status.
 * @since 0.2
 */
TCH_API tch_status tch_model_save_narrow(tch_scope *s, const tch_model *m, const char *path,
                                         tch_dtype precision);

/**
 * Python's `model.name`.
 *
 * @param s     Scope that owns the result.
 * @param m     The model.
 * @param name  An attribute, a property or a constant. "a.b" reaches inside `a`.
 * @return The value.
 * @since 0.1
 */
TCH_API tch_value *tch_model_get(tch_scope *s, const tch_model *m, const char *name);

/**
 * Python's `model.name = value`.
 *
 * @param s      Scope that receives an error.
 * @param m      The model.
 * @param name   An attribute, or a property with a setter. "a.b" reaches inside `a`.
 * @param value  The new value.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_model_set(tch_scope *s, tch_model *m, const char *name, tch_value *value);

/**
 * Get a model's class.
 *
 * @param s  Scope that owns the result.
 * @param m  The model.
 * @return The class.
 * @since 0.1
 */
TCH_API tch_class *tch_model_class(tch_scope *s, const tch_model *m);

/**
 * Get a model as an instance of its class.
 *
 * @param s  Scope that owns the result.
 * @param m  The model.
 * @return The same object, not a copy.
 * @since 0.1
 */
TCH_API tch_value *tch_model_to_value(tch_scope *s, const tch_model *m);

/**
 * Get an instance of a module's class as a model.
 *
 * @param s  Scope that owns the result.
 * @param v  The instance.
 * @return The same object, not a copy.
 * @since 0.1
 */
TCH_API tch_model *tch_model_from_value(tch_scope *s, const tch_value *v);

/**
 * Get the parameters of a model and of all inside it.
 *
 * @param s  Scope that owns the result.
 * @param m  The model.
 * @return The parameters themselves. One that is shared comes once.
 * @since 0.1
 */
TCH_API tch_tensors tch_model_parameters(tch_scope *s, const tch_model *m);

/**
 * Get the parameters by name, such as "layer1.weight".
 *
 * @param s  Scope that owns the result.
 * @param m  The model.
 * @return The parameters themselves.
 * @since 0.1
 */
TCH_API tch_state *tch_model_named_parameters(tch_scope *s, const tch_model *m);

/**
 * Get the buffers by name.
 *
 * @param s  Scope that owns the result.
 * @param m  The model.
 * @return The buffers themselves.
 * @since 0.1
 */
TCH_API tch_state *tch_model_named_buffers(tch_scope *s, const tch_model *m);

/**
 * Get a model's weights, like Python's `state_dict`.
 *
 * @param s  Scope that owns the result.
 * @param m  The model.
 * @return Its parameters and then its buffers, sharing their memory and needing no gradient.
 * @since 0.1
 */
TCH_API tch_state *tch_model_state(tch_scope *s, const tch_model *m);

/**
 * Copy weights into a model, as tch_module_load_state() does into a module.
 *
 * @param s      Scope that receives an error, which lists every name that does not fit.
 * @param m      The model, which is unchanged after an error.
 * @param state  The names of tch_model_state(), with the same shapes.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_model_load_state(tch_scope *s, tch_model *m, const tch_state *state);

/**
 * Get the paths of a model and of all modules inside it, such as "layer1" and "layer1.0".
 *
 * @param s  Scope that owns the result.
 * @param m  The model.
 * @return The paths, starting with "", and each parent before its children.
 * @since 0.1
 */
TCH_API tch_strings tch_model_paths(tch_scope *s, const tch_model *m);

/**
 * Get a module inside a model.
 *
 * @param s     Scope that owns the result.
 * @param m     The model.
 * @param name  One of tch_model_paths(). The path "" is the model itself.
 * @return The module itself, not a copy.
 * @since 0.1
 */
TCH_API tch_model *tch_model_child(tch_scope *s, const tch_model *m, const char *name);

/**
 * Put a model and all inside it into training mode or eval mode.
 *
 * @param s         Scope that receives an error.
 * @param m         The model. A frozen one has only eval mode. One that was exported or traced
 *                  fails, saying why, if its graph cannot be switched.
 * @param training  False is Python's `eval()`.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_model_set_training(tch_scope *s, tch_model *m, bool training);

/**
 * Tell whether a model is in training mode.
 *
 * @param s  Scope that receives an error.
 * @param m  The model.
 * @return True if it is.
 * @since 0.1
 */
TCH_API bool tch_model_training(tch_scope *s, const tch_model *m);

/**
 * Choose whether gradients are computed for a model's real and complex parameters.
 *
 * @param s         Scope that receives an error.
 * @param m         The model.
 * @param required  True to train them.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_model_set_requires_grad(tch_scope *s, tch_model *m, bool required);

/**
 * Move a model's parameters and buffers, in place. After a failure, none has moved.
 *
 * @param s       Scope that receives an error.
 * @param m       The model.
 * @param device  The device's name, or NULL for the scope's device.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_model_to_device(tch_scope *s, tch_model *m, const char *device);

/**
 * Convert a model's real parameters and buffers, in place. Integers stay as they are.
 *
 * @param s      Scope that receives an error.
 * @param m      The model.
 * @param dtype  A real type, such as ::TCH_FLOAT64.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_model_to_dtype(tch_scope *s, tch_model *m, tch_dtype dtype);

/**
 * Copy a model, with its own weights and attributes and the same class.
 *
 * @param s  Scope that owns the result.
 * @param m  The model.
 * @return The copy.
 * @since 0.1
 */
TCH_API tch_model *tch_model_clone(tch_scope *s, const tch_model *m);

/**
 * Make a copy of a TorchScript model whose weights have become constants, with the same results.
 *
 * @param s     Scope that owns the result.
 * @param m     A model in eval mode.
 * @param keep  Attributes and methods to keep, besides `forward`.
 * @return The frozen copy.
 * @since 0.1
 */
TCH_API tch_model *tch_model_freeze(tch_scope *s, const tch_model *m, tch_strings keep);

/**
 * Get the names of the extra files that were saved with a model, or set since.
 *
 * @param s  Scope that owns the result.
 * @param m  The model.
 * @return The names.
 * @since 0.1 @lite
 */
TCH_API tch_strings tch_model_extra_file_names(tch_scope *s, const tch_model *m);

/**
 * Read an extra file.
 *
 * @param s      Scope that owns the result.
 * @param m      The model.
 * @param name   The file's name.
 * @param bytes  Receives its size, unless NULL.
 * @return A copy of its content, with a NUL after it.
 * @since 0.1 @lite
 */
TCH_API const char *tch_model_extra_file(tch_scope *s, const tch_model *m, const char *name,
                                         size_t *bytes);

/**
 * Add or replace an extra file, for tch_model_save() to write.
 *
 * @param s      Scope that receives an error.
 * @param m      The model.
 * @param name   The file's name.
 * @param data   Its content, which is copied.
 * @param bytes  Its size.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_model_set_extra_file(tch_scope *s, tch_model *m, const char *name,
                                            const void *data, size_t bytes);

/** @} */

TCH_END_DECLS

#endif
