/**
 * @file
 * Functions that TorchScript and C can both call.
 */
#ifndef TORCHC_FUNCTION_H
#define TORCHC_FUNCTION_H

#include <torchc/handle.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup function Functions
 * TorchScript functions and methods, and C callbacks that stand in for them.
 *
 * Arguments and results are converted to the schema's types, as by tch_value_convert().
 * @{
 */

/**
 * A function, a method or an operator written in C. It may run on any thread, and on several at
 * once.
 *
 * @param s          A temporary scope with the caller's modes. Its error reaches the caller's
 * scope.
 * @param self       The first argument if the schema calls it `self`; otherwise `None`.
 * @param arguments  The other arguments, with defaults filled in.
 * @param result     Receives the result, which @p s may own: a tuple if there are several. It
 * starts as `None`.
 * @param context    What was given with the callback.
 * @return True for success. Give the reason for a failure with tch_scope_fail().
 */
typedef bool (*tch_function_callback)(tch_scope *s, tch_value *self, tch_values arguments,
                                      tch_value **result, void *context);

/**
 * Make a function from a C callback.
 *
 * @param s           Scope that owns the result.
 * @param schema      Such as "scale(Tensor x, float by=2.) -> Tensor". For a method, start with
 *                    "Any self".
 * @param callback    What it does.
 * @param context     Passed to @p callback.
 * @param destructor  Called once with @p context when nothing can call the function, even if this
 *                    call fails; may be NULL.
 * @return The function.
 * @since 0.1
 */
TCH_API tch_function *tch_function_new(tch_scope *s, const char *schema,
                                       tch_function_callback callback, void *context,
                                       tch_destructor destructor);

/**
 * Compile TorchScript.
 *
 * @param s       Scope that owns the result.
 * @param source  One `def` or more. A mistake is ::TCH_ERR_FORMAT, and the message shows the line.
 * @param name    Which of them to return.
 * @return The function.
 * @since 0.1
 */
TCH_API tch_function *tch_function_compile(tch_scope *s, const char *source, const char *name);

/**
 * Get a function's name, without any qualifier.
 *
 * @param f  The function.
 * @return A text that lives as long as @p f, or NULL if that is not a function.
 * @since 0.1
 */
TCH_API const char *tch_function_name(const tch_function *f);

/**
 * Get a function's schema.
 *
 * @param s  Scope that owns the result.
 * @param f  The function.
 * @return A text such as "scale(Tensor x, float by=2.) -> Tensor".
 * @since 0.1
 */
TCH_API const char *tch_function_schema(tch_scope *s, const tch_function *f);

/**
 * Get the names of a function's parameters.
 *
 * @param s  Scope that owns the result.
 * @param f  The function.
 * @return The names, starting with `self` for a method.
 * @since 0.1
 */
TCH_API tch_strings tch_function_param_names(tch_scope *s, const tch_function *f);

/**
 * Get the types of a function's parameters.
 *
 * @param s  Scope that owns the result.
 * @param f  The function.
 * @return The types.
 * @since 0.1
 */
TCH_API tch_types tch_function_param_types(tch_scope *s, const tch_function *f);

/**
 * Get the type of a function's result.
 *
 * @param s  Scope that owns the result.
 * @param f  The function.
 * @return The type.
 * @since 0.1
 */
TCH_API const tch_type *tch_function_result_type(tch_scope *s, const tch_function *f);

/**
 * Get the type of a function itself.
 *
 * @param s  Scope that owns the result.
 * @param f  The function.
 * @return A type of kind ::TCH_TYPE_FUNCTION.
 * @since 0.1
 */
TCH_API const tch_type *tch_function_type(tch_scope *s, const tch_function *f);

/**
 * Call a function. A method takes its object first.
 *
 * @param s          Scope that owns the result.
 * @param f          The function.
 * @param arguments  The arguments. Those with a default may be left off the end.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_value *tch_function_call(tch_scope *s, tch_function *f, tch_values arguments);

/**
 * Call a function, with keyword arguments.
 *
 * @param s          Scope that owns the result.
 * @param f          The function.
 * @param arguments  The positional arguments, and then one for each keyword.
 * @param keywords   The names of the last arguments.
 * @return The result.
 * @since 0.1
 */
TCH_API tch_value *tch_function_call_with(tch_scope *s, tch_function *f, tch_values arguments,
                                          tch_strings keywords);

/**
 * Register a C callback as an operator, for models and for tch_call().
 *
 * It stays until the process ends. Register it before loading a model that uses it, and before
 * other threads call operators. Gradients flow through the operators that the callback calls.
 *
 * @param s           Scope that receives an error.
 * @param schema      With a namespace of your own, such as "mine::scale(Tensor x) -> Tensor".
 * @param callback    What it does.
 * @param context     Passed to @p callback.
 * @param destructor  Called with @p context if this call fails; may be NULL.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_operator_register(tch_scope *s, const char *schema,
                                         tch_function_callback callback, void *context,
                                         tch_destructor destructor);

/** @} */

TCH_END_DECLS

#endif
