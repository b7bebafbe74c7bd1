/**
 * @file
 * Statuses and handle types, which every module shares.
 */
#ifndef TORCHC_TYPES_H
#define TORCHC_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <torchc/export.h>

/**
 * How a call ended.
 * @ingroup scope
 */
typedef enum {
    TCH_OK = 0,              /**< Success. */
    TCH_ERR_ARGUMENT = 1,    /**< An argument is NULL or has a value that makes no sense. */
    TCH_ERR_RANGE = 2,       /**< An index, a size or a count is out of range. */
    TCH_ERR_TYPE = 3,        /**< A handle or a value is of the wrong kind. */
    TCH_ERR_MEMORY = 4,      /**< Memory ran out, or a budget would be passed. */
    TCH_ERR_IO = 5,          /**< A file, or a link to another process, failed. */
    TCH_ERR_FORMAT = 6,      /**< A file or a text is not what its format requires. */
    TCH_ERR_UNSUPPORTED = 7, /**< The libtorch in use cannot do this. */
    TCH_ERR_TORCH = 8        /**< libtorch refused, as it does when shapes do not match. */
} tch_status;

/** Owns results, keeps the first error and carries the modes. @ingroup scope */
typedef struct tch_scope tch_scope;
/** A bounds-checked native array. @ingroup pointer */
typedef struct tch_pointer tch_pointer;
/** The type of a pointer's elements. @ingroup element */
typedef struct tch_element tch_element;
/** A type of libtorch's values. @ingroup typeptr */
typedef struct tch_type tch_type;
/** A TorchScript class. @ingroup classtype */
typedef struct tch_class tch_class;
/** A name with a getter and perhaps a setter. @ingroup property */
typedef struct tch_property tch_property;
/** A TorchScript function, a method or a C callback. @ingroup function */
typedef struct tch_function tch_function;
/** One of several alternatives of an option. @ingroup variant */
typedef struct tch_variant tch_variant;
/** An n-dimensional array. @ingroup tensor */
typedef struct tch_tensor tch_tensor;
/** A source of random numbers. @ingroup random */
typedef struct tch_generator tch_generator;
/** A queue of work on a device. @ingroup stream */
typedef struct tch_stream tch_stream;
/** A point in a stream. @ingroup stream */
typedef struct tch_event tch_event;
/** Anything that an operator or a model takes or returns. @ingroup value */
typedef struct tch_value tch_value;
/** Named tensors, like Python's `state_dict`. @ingroup state */
typedef struct tch_state tch_state;
/** A program exported from Python. @ingroup model */
typedef struct tch_model tch_model;
/** The nodes and values of an exported program. @ingroup graph */
typedef struct tch_graph tch_graph;
/** A network, recorded for running fast. @ingroup plan */
typedef struct tch_plan tch_plan;
/** A layer, or a network of layers. @ingroup module */
typedef struct tch_module tch_module;
/** A function with a derivative written in C. @ingroup autograd_custom */
typedef struct tch_autograd_function tch_autograd_function;
/** What the two passes of such a function share. @ingroup autograd_custom */
typedef struct tch_autograd_context tch_autograd_context;
/** A callback on a tensor's gradient. @ingroup autograd_custom */
typedef struct tch_grad_hook tch_grad_hook;
/** Updates parameters from their gradients. @ingroup optimizer */
typedef struct tch_optimizer tch_optimizer;
/** Changes an optimizer's learning rates over time. @ingroup scheduler */
typedef struct tch_scheduler tch_scheduler;
/** Keeps gradients within the range of half precision. @ingroup scaler */
typedef struct tch_scaler tch_scaler;
/** Takes whole training steps. @ingroup trainer */
typedef struct tch_trainer tch_trainer;
/** Examples to learn from. @ingroup data */
typedef struct tch_dataset tch_dataset;
/** Chooses the order of an epoch. @ingroup sampler */
typedef struct tch_sampler tch_sampler;
/** Serves a dataset in batches. @ingroup loader */
typedef struct tch_loader tch_loader;
/** The objects that a training run saves and restores. @ingroup checkpoint */
typedef struct tch_checkpoint tch_checkpoint;
/** Records where time and memory go. @ingroup profiler */
typedef struct tch_profiler tch_profiler;

#endif
