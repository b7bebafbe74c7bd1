/**
 * @file
 * Walking the graph of an exported program.
 */
#ifndef TORCHC_GRAPH_H
#define TORCHC_GRAPH_H

#include <torchc/dtype.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup graph Graphs
 * The nodes of an exported program, and the values that they take and make.
 *
 * Nodes and values are numbered from 0 within their graph, and nodes in running order. Each
 * argument of a node is a value, even a constant, a list or a nested graph. A number that is out of
 * range is ::TCH_ERR_RANGE. A graph never changes, so many threads may read one. See @ref exported.
 *
 * @code
 * tch_graph *g = tch_model_graph(s, model);
 * for (int64_t node = 0; node < tch_graph_node_count(s, g); node++) {
 *     tch_ints outputs = tch_graph_node_outputs(s, g, node);
 *     for (size_t i = 0; i < outputs.count; i++)
 *         printf("%s makes %s\n", tch_graph_node_operator(s, g, node),
 *                tch_graph_value_str(s, g, outputs.data[i]));
 * }
 * @endcode
 * @{
 */

/**
 * Get the graph of an exported program, as it was loaded.
 *
 * Later changes to the model's weights, dtype, device and mode do not show in it.
 *
 * @param s  Scope that owns the result.
 * @param m  The whole of a program from `torch.export`. Any other is ::TCH_ERR_UNSUPPORTED.
 * @return The graph, which may outlive the model. Each call builds it anew.
 * @since 0.2
 */
TCH_API tch_graph *tch_model_graph(tch_scope *s, const tch_model *m);

/**
 * Get the inputs of a graph. Those of a whole program are its weights and its arguments.
 *
 * @param s  Scope that owns the result.
 * @param g  The graph.
 * @return The numbers of the values.
 * @since 0.2
 */
TCH_API tch_ints tch_graph_inputs(tch_scope *s, const tch_graph *g);

/**
 * Get the outputs of a graph.
 *
 * After `run_decompositions()`, the new contents of written buffers and inputs come first.
 *
 * @param s  Scope that owns the result.
 * @param g  The graph.
 * @return The numbers of the values.
 * @since 0.2
 */
TCH_API tch_ints tch_graph_outputs(tch_scope *s, const tch_graph *g);

/**
 * Count the nodes of a graph, without those of nested graphs.
 *
 * @param s  Scope that receives an error.
 * @param g  The graph.
 * @return The count.
 * @since 0.2
 */
TCH_API int64_t tch_graph_node_count(tch_scope *s, const tch_graph *g);

/**
 * Get the operator that a node calls.
 *
 * @param s     Scope that owns the result.
 * @param g     The graph.
 * @param node  The node's number.
 * @return A name such as "aten::add.Tensor", as tch_call() takes it; "higher_order::cond" and its
 *         like for nested graphs; or Python's name for arithmetic on sizes, such as
 * "_operator.mul".
 * @since 0.2
 */
TCH_API const char *tch_graph_node_operator(tch_scope *s, const tch_graph *g, int64_t node);

/**
 * Get the innermost module that a node came from.
 *
 * @param s     Scope that owns the result.
 * @param g     The graph.
 * @param node  The node's number.
 * @return One of tch_model_paths(). It is "" for the model itself, and if the file does not say.
 * @since 0.2
 */
TCH_API const char *tch_graph_node_module(tch_scope *s, const tch_graph *g, int64_t node);

/**
 * Get the arguments of a node. The export leaves out some that have their defaults.
 *
 * As in Python, a number may stand for a tensor, such as the second one of "aten::add.Tensor". For
 * tch_call() to take that, leave out the overload's name.
 *
 * @param s     Scope that owns the result.
 * @param g     The graph.
 * @param node  The node's number.
 * @return The numbers of the values.
 * @since 0.2
 */
TCH_API tch_ints tch_graph_node_inputs(tch_scope *s, const tch_graph *g, int64_t node);

/**
 * Get the names of the parameters that a node's arguments are for.
 *
 * @param s     Scope that owns the result.
 * @param g     The graph.
 * @param node  The node's number.
 * @return A name for each of tch_graph_node_inputs(); "" where the operator has none.
 * @since 0.2
 */
TCH_API tch_strings tch_graph_node_input_names(tch_scope *s, const tch_graph *g, int64_t node);

/**
 * Get the results of a node. A list among them comes item by item.
 *
 * @param s     Scope that owns the result.
 * @param g     The graph.
 * @param node  The node's number.
 * @return The numbers of the values.
 * @since 0.2
 */
TCH_API tch_ints tch_graph_node_outputs(tch_scope *s, const tch_graph *g, int64_t node);

/**
 * Count the values of a graph.
 *
 * @param s  Scope that receives an error.
 * @param g  The graph.
 * @return The count.
 * @since 0.2
 */
TCH_API int64_t tch_graph_value_count(tch_scope *s, const tch_graph *g);

/** What a value of a graph is. A function that is for other kinds fails with ::TCH_ERR_TYPE. */
typedef enum {
    TCH_GRAPH_CONSTANT = 0, /**< None, a number, a string, a device, a dtype or the like. */
    TCH_GRAPH_TENSOR = 1,   /**< A tensor that the graph takes or computes. */
    TCH_GRAPH_NUMBER = 2,   /**< A number that the graph takes or computes, such as a size. */
    TCH_GRAPH_LIST = 3,     /**< A list of other values. */
    TCH_GRAPH_SUBGRAPH = 4  /**< A nested graph, such as a branch or the body of a loop. */
} tch_graph_kind;

/**
 * Tell what a value is.
 *
 * @param s      Scope that receives an error.
 * @param g      The graph.
 * @param value  The value's number.
 * @return Its kind.
 * @since 0.2
 */
TCH_API tch_graph_kind tch_graph_value_kind(tch_scope *s, const tch_graph *g, int64_t value);

/**
 * Get the name that the export gave to a value, such as "linear_1".
 *
 * @param s      Scope that owns the result.
 * @param g      The graph.
 * @param value  The value's number.
 * @return The name, or "" for a constant or a list.
 * @since 0.2
 */
TCH_API const char *tch_graph_value_name(tch_scope *s, const tch_graph *g, int64_t value);

/**
 * Get the path of the weight that a value is, such as "fc.bias".
 *
 * @param s      Scope that owns the result.
 * @param g      The graph.
 * @param value  The value's number.
 * @return A path for tch_model_get(), or "" unless the value is a weight of the outermost graph.
 * @since 0.2
 */
TCH_API const char *tch_graph_value_weight(tch_scope *s, const tch_graph *g, int64_t value);

/**
 * Get the node that makes a value.
 *
 * @param s      Scope that receives an error.
 * @param g      The graph.
 * @param value  The value's number.
 * @return The node's number, or -1 if the value is no node's result.
 * @since 0.2
 */
TCH_API int64_t tch_graph_value_producer(tch_scope *s, const tch_graph *g, int64_t value);

/**
 * Get the nodes that take a value, alone or in a list.
 *
 * @param s      Scope that owns the result.
 * @param g      The graph.
 * @param value  The value's number.
 * @return The numbers of the nodes, each once and in running order.
 * @since 0.2
 */
TCH_API tch_ints tch_graph_value_users(tch_scope *s, const tch_graph *g, int64_t value);

/**
 * Get the dtype of a tensor.
 *
 * @param s      Scope that receives an error.
 * @param g      The graph.
 * @param value  The tensor's number.
 * @return The dtype, or ::TCH_DTYPE_DEFAULT if the file does not say.
 * @since 0.2
 */
TCH_API tch_dtype tch_graph_value_dtype(tch_scope *s, const tch_graph *g, int64_t value);

/**
 * Get the shape of a tensor.
 *
 * @param s      Scope that owns the result.
 * @param g      The graph.
 * @param value  The tensor's number.
 * @return The sizes, with -1 for each that varies.
 * @since 0.2
 */
TCH_API tch_ints tch_graph_value_shape(tch_scope *s, const tch_graph *g, int64_t value);

/**
 * Get the shape of a tensor as formulas, which show how the sizes that vary are related.
 *
 * @param s      Scope that owns the result.
 * @param g      The graph.
 * @param value  The tensor's number.
 * @return A formula in Python's notation for each size, such as "64", "s0" or "2*s0 - 1".
 * @since 0.2
 */
TCH_API tch_strings tch_graph_value_formulas(tch_scope *s, const tch_graph *g, int64_t value);

/**
 * Get a constant, or a list of constants, in the form in which tch_call() takes it.
 *
 * @param s      Scope that owns the result.
 * @param g      The graph.
 * @param value  The value's number.
 * @return The constant. A dtype, layout or memory format is an int that holds torchc's enumerator,
 *         and a device or an operator is its name.
 * @since 0.2
 */
TCH_API tch_value *tch_graph_value_constant(tch_scope *s, const tch_graph *g, int64_t value);

/**
 * Get the items of a list.
 *
 * @param s      Scope that owns the result.
 * @param g      The graph.
 * @param value  The list's number.
 * @return The numbers of the values.
 * @since 0.2
 */
TCH_API tch_ints tch_graph_value_items(tch_scope *s, const tch_graph *g, int64_t value);

/**
 * Get a nested graph. It has values of its own, and gets all that it needs as inputs.
 *
 * @param s      Scope that owns the result.
 * @param g      The graph around it.
 * @param value  The number of a ::TCH_GRAPH_SUBGRAPH.
 * @return The nested graph.
 * @since 0.2
 */
TCH_API tch_graph *tch_graph_value_subgraph(tch_scope *s, const tch_graph *g, int64_t value);

/**
 * Write a value as text, such as "relu: float32[s0, 64]", "[x, y]" or "0.5".
 *
 * @param s      Scope that owns the result.
 * @param g      The graph.
 * @param value  The value's number.
 * @return Text for people to read. Its form may change.
 * @since 0.2
 */
TCH_API const char *tch_graph_value_str(tch_scope *s, const tch_graph *g, int64_t value);

/** @} */

TCH_END_DECLS

#endif
