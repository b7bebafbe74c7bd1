/**
 * @file
 * Calling any operator by name.
 */
#ifndef TORCHC_CALL_H
#define TORCHC_CALL_H

#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup call Operators by name
 * Python's `torch.ops`: private operators, backward kernels and those of extension libraries.
 * @{
 */

/**
 * Call an operator by name.
 *
 * Arguments are in schema order, and those with a default may be left off the end. An int serves
 * as a float, and one int as a list of fixed length. A dtype, layout or memory format is an int
 * that holds torchc's enumerator, in results too. A device is a device or a string.
 *
 * @param s          Scope that owns the result.
 * @param name       "aten::add.Tensor"; "aten::" may be left out. Without an overload name, the
 *                   first overload that fits the arguments runs; ".default" is the unnamed one.
 *                   An operator that libtorch lacks is ::TCH_ERR_UNSUPPORTED.
 * @param arguments  The arguments.
 * @return The result; None if there is none, and a tuple if there are several.
 * @since 0.1
 */
TCH_API tch_value *tch_call(tch_scope *s, const char *name, tch_values arguments);

/**
 * Call an operator by name, with keyword arguments.
 *
 * @param s          Scope that owns the result.
 * @param name       As for tch_call().
 * @param arguments  The positional arguments, and then one for each keyword.
 * @param keywords   The names of the last arguments.
 * @return As for tch_call().
 * @since 0.1
 */
TCH_API tch_value *tch_call_with(tch_scope *s, const char *name, tch_values arguments,
                                 tch_strings keywords);

/**
 * Get the schemas of an operator, as the libtorch in use has them.
 *
 * @param s     Scope that owns the result.
 * @param name  As for tch_call().
 * @return One schema for each overload; none, and no error, if there is no such operator.
 * @since 0.1
 */
TCH_API tch_strings tch_operator_schemas(tch_scope *s, const char *name);

/**
 * Load a library of extension operators, like Python's `torch.ops.load_library`.
 *
 * The library must be built for the libtorch in use, and stays loaded until the process ends.
 * Load it before other threads call operators.
 *
 * @param s     Scope that receives an error.
 * @param path  The shared library's file. It is code, and must be trusted.
 * @return The scope's status: ::TCH_ERR_IO, with the loader's reason, if it cannot be loaded.
 * @since 0.1
 */
TCH_API tch_status tch_load_library(tch_scope *s, const char *path);

/** @} */

TCH_END_DECLS

#endif
