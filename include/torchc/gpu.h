/**
 * @file
 * What GPUs there are, their memory, and the switches of libtorch's backends.
 */
#ifndef TORCHC_GPU_H
#define TORCHC_GPU_H

#include <torchc/types.h>

TCH_BEGIN_DECLS

/**
 * @defgroup gpu GPUs
 * Each of these is about the scope's device. See @ref gpus.
 *
 * Where that is not a GPU, they do nothing and give 0 or an empty name. So a program that uses them
 * also runs without one.
 * @{
 */

/**
 * Count the GPUs that can be used. They are named "cuda:0" and so on.
 *
 * @param s  Scope that receives an error.
 * @return The count. If it is 0, the error of tch_scope_set_device() says why.
 * @since 0.1
 */
TCH_API int tch_gpu_count(tch_scope *s);

/**
 * Get a GPU's name.
 *
 * @param s  Scope that owns the result.
 * @return A name such as "NVIDIA H100 PCIe".
 * @since 0.1
 */
TCH_API const char *tch_gpu_name(tch_scope *s);

/** What tch_gpu_property() tells. */
typedef enum {
    TCH_GPU_CAPABILITY_MAJOR = 0, /**< The 8 of compute capability 8.6. */
    TCH_GPU_CAPABILITY_MINOR = 1, /**< Its 6. */
    TCH_GPU_MULTIPROCESSORS = 2,  /**< The count of streaming multiprocessors. */
    TCH_GPU_TOTAL_BYTES = 3       /**< The size of its memory. */
} tch_gpu_property_kind;

/**
 * Get a property of a GPU.
 *
 * @param s         Scope that receives an error.
 * @param property  Which.
 * @return Its value.
 * @since 0.1
 */
TCH_API int64_t tch_gpu_property(tch_scope *s, tch_gpu_property_kind property);

/** What tch_gpu_memory() counts. */
typedef enum {
    TCH_GPU_ALLOCATED = 0,      /**< What this process's tensors take. */
    TCH_GPU_RESERVED = 1,       /**< That, and what libtorch has cached for reuse. */
    TCH_GPU_PEAK_ALLOCATED = 2, /**< The most that was allocated since tch_gpu_reset_peaks(). */
    TCH_GPU_PEAK_RESERVED = 3,  /**< The most that was reserved since then. */
    TCH_GPU_FREE = 4            /**< What no process has reserved. */
} tch_gpu_memory_kind;

/**
 * Measure a GPU's memory. tch_memory_total_bytes() and the budgets leave it out.
 *
 * @param s        Scope that receives an error.
 * @param counter  Which part.
 * @return Bytes.
 * @since 0.1
 */
TCH_API int64_t tch_gpu_memory(tch_scope *s, tch_gpu_memory_kind counter);

/**
 * Lower a GPU's peaks to what is allocated and reserved now.
 *
 * @param s  Scope that receives an error.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_gpu_reset_peaks(tch_scope *s);

/**
 * Give the cached memory of all GPUs back to the driver, for other libraries and processes.
 *
 * libtorch does this by itself before it reports that memory has run out.
 *
 * @param s  Scope that receives an error.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_gpu_empty_cache(tch_scope *s);

/** @} */

/**
 * @defgroup backend Backend switches
 * Trade the speed of libtorch's kernels against their precision and repeatability.
 *
 * Unlike a scope's modes, a switch holds for the whole process. Set it while no other thread
 * computes. It can be set and read without a GPU. @ref gpu_switches has the details.
 * @{
 */

/** What tch_backend_set() sets. */
typedef enum {
    /** A GPU may multiply float32 matrices in TensorFloat-32 (TF32). Off by default. */
    TCH_BACKEND_TF32_MATMUL = 0,
    /** cuDNN may compute float32 convolutions and recurrent layers in TF32. On by default. */
    TCH_BACKEND_TF32_CONVOLUTION = 1,
    /** Operators use deterministic algorithms, and fail if they have none. Off by default. */
    TCH_BACKEND_DETERMINISTIC = 2,
    /** cuDNN times its algorithms for each new shape, and keeps the fastest. Off by default. */
    TCH_BACKEND_CUDNN_BENCHMARK = 3
} tch_backend_switch;

/**
 * Turn a backend switch on or off. Plans and trainers on a GPU then capture their graphs again.
 *
 * @param s      Scope that receives an error.
 * @param which  The switch.
 * @param on     Its new setting.
 * @return The scope's status.
 * @since 0.2
 */
TCH_API tch_status tch_backend_set(tch_scope *s, tch_backend_switch which, bool on);

/**
 * Tell whether a backend switch is on.
 *
 * @param s      Scope that receives an error.
 * @param which  The switch.
 * @return True if it is on.
 * @since 0.2
 */
TCH_API bool tch_backend_get(tch_scope *s, tch_backend_switch which);

/** @} */

TCH_END_DECLS

#endif
