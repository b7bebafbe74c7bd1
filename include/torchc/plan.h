/**
 * @file
 * Plans: the fastest way to run a network that is not being trained.
 */
#ifndef TORCHC_PLAN_H
#define TORCHC_PLAN_H

#include <torchc/dtype.h>
#include <torchc/handle.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup plan Plans
 * A plan records a network's operator calls once, rewrites them, and replays them.
 *
 * It gives what the network gives, up to rounding, and follows changes to the network and its
 * weights. Any number of threads may run one plan that has no state. @ref plans has the rules.
 * @{
 */

/** Options of a plan. */
typedef struct {
    size_t size;        /**< Set by #TCH_PLAN_OPTIONS_INIT. */
    const char *method; /**< The method of a model to run; NULL is "forward". */
    /** ::TCH_BFLOAT16 lets linear, convolution and recurrent layers round their operands.
     * ::TCH_INT8 and ::TCH_INT4 (since 0.2) quantize weights as they are packed, and activations
     * as they come. */
    tch_dtype precision;
    int32_t max_shapes; /**< How many sets of input shapes stay planned: 1 to 1024. Default: 64. */
    /** Declares that the module's own callbacks and hooks depend on their tensors alone. */
    bool pure_callbacks;
    /** Packs weights whose memory is borrowed or was handed out. Call tch_plan_forget() after
     * writing to one. */
    bool pack_shared_weights;
    bool reserved[6]; /**< Leave false. */
} tch_plan_options;

/** The default options. */
#define TCH_PLAN_OPTIONS_INIT                                                \
    {                                                                        \
        sizeof(tch_plan_options), NULL, TCH_DTYPE_DEFAULT, 64, false, false, \
        {                                                                    \
            false                                                            \
        }                                                                    \
    }

/**
 * The function twin of #TCH_PLAN_OPTIONS_INIT.
 *
 * @param options  The struct to fill in.
 * @param size     Its size, as the caller knows it.
 * @since 0.1 @lite
 */
TCH_API void tch_plan_options_init(tch_plan_options *options, size_t size);

/**
 * Plan a method of a model.
 *
 * Planning changes neither the model, the examples nor any random generator.
 *
 * @param s         Scope that owns the result. The plan is ready for its modes.
 * @param m         The model, which the plan keeps alive.
 * @param examples  Inputs like those to come, or `TCH_ABSENT(tch_tensors)` to plan at the first
 * run.
 * @param options   May be NULL.
 * @return The plan. Its outputs are the tensors in the method's result, in order, however they are
 *         nested in tuples, lists and dicts.
 * @since 0.1 @lite
 */
TCH_API tch_plan *tch_plan_from_model(tch_scope *s, tch_model *m, tch_tensors examples,
                                      const tch_plan_options *options);

/**
 * Plan the forward pass of a module, in whichever of training and eval mode it is at each run.
 *
 * A module that holds a callback or a hook runs eagerly, unless `pure_callbacks` is set.
 *
 * @param s         Scope that owns the result. The plan is ready for its modes.
 * @param m         The module, which the plan keeps alive.
 * @param examples  As for tch_plan_from_model().
 * @param options   May be NULL.
 * @return The plan.
 * @since 0.1
 */
TCH_API tch_plan *tch_plan_from_module(tch_scope *s, tch_module *m, tch_tensors examples,
                                       const tch_plan_options *options);

/**
 * Computes tensors from tensors. It must do the same whenever the shapes are the same, for it is
 * not called at every run. Reading a value that depends on an input is an error.
 *
 * @param s        A temporary scope with the caller's modes, but no gradients.
 * @param inputs   The inputs.
 * @param outputs  Receives each output, which @p s may own.
 * @param context  What was given with the callback.
 * @return True for success. Give the reason for a failure with tch_scope_fail().
 */
typedef bool (*tch_plan_callback)(tch_scope *s, tch_tensors inputs, tch_tensor **outputs,
                                  void *context);

/**
 * Plan a function written in C.
 *
 * @param s             Scope that owns the result. The plan is ready for its modes.
 * @param examples      As for tch_plan_from_model().
 * @param output_count  How many outputs it has.
 * @param options       May be NULL.
 * @param callback      The function.
 * @param context       Passed to the callback.
 * @param destructor    Called once with @p context when nothing needs it, even if this call fails;
 *                      may be NULL.
 * @return The plan.
 * @since 0.1
 */
TCH_API tch_plan *tch_plan_from_callback(tch_scope *s, tch_tensors examples, size_t output_count,
                                         const tch_plan_options *options,
                                         tch_plan_callback callback, void *context,
                                         tch_destructor destructor);

/**
 * Run a plan.
 *
 * @param s       Scope that owns the results.
 * @param p       The plan.
 * @param inputs  Of any shapes that the network takes. None may need a gradient. An exported
 *                program takes those of tch_model_input_names().
 * @return The outputs. No later run changes them, and they have no gradient.
 * @since 0.1 @lite
 */
TCH_API tch_tensors tch_plan_run(tch_scope *s, tch_plan *p, tch_tensors inputs);

/**
 * Run a plan that has one input and one output.
 *
 * @param s      Scope that owns the result.
 * @param p      The plan.
 * @param input  The input.
 * @return The output.
 * @since 0.1 @lite
 */
TCH_API tch_tensor *tch_plan_forward(tch_scope *s, tch_plan *p, tch_tensor *input);

/**
 * Run a plan, and write its outputs into the caller's tensors.
 *
 * Where the shapes are planned, nothing falls back and the tensors are contiguous, this takes no
 * lock and allocates nothing on one thread.
 *
 * @param s        Scope that receives an error.
 * @param p        The plan.
 * @param inputs   The inputs.
 * @param outputs  One for each output, of its shape, dtype and device. One may be an input too.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_plan_run_into(tch_scope *s, tch_plan *p, tch_tensors inputs,
                                     tch_tensors outputs);

/**
 * Run a model's plan on any arguments, as tch_model_call() does.
 *
 * @param s          Scope that owns the result.
 * @param p          A plan of a model.
 * @param arguments  Tensors may lie in tuples, lists and dicts. All else in them counts as part of
 *                   the shapes.
 * @return The method's result.
 * @since 0.1
 */
TCH_API tch_value *tch_plan_call(tch_scope *s, tch_plan *p, tch_values arguments);

/**
 * Make a plan that shares another's weights and schedules, and has its own copy of the state: the
 * buffers that the model writes, such as a key-value cache.
 *
 * Each fork serves one stream or conversation. Forks may run at the same time, and fork again.
 * Unless the network is an exported program, a fork never runs eagerly: it records each new shape
 * at once, and a run that cannot be replayed is an error.
 *
 * @param s  Scope that owns the result.
 * @param p  A plan of an exported program, or one that has been recorded; or a fork.
 * @return The fork, whose state starts as that of @p p is now.
 * @since 0.2 @lite
 */
TCH_API tch_plan *tch_plan_fork(tch_scope *s, tch_plan *p);

/**
 * Put a plan's state back to what it was when the plan was made, or was first recorded.
 *
 * After an error that left the state half written, the plan refuses to run until this is called.
 *
 * @param s  Scope that receives an error.
 * @param p  As for tch_plan_fork(). Unless it is a fork, its state is the network's own.
 * @return The scope's status.
 * @since 0.2 @lite
 */
TCH_API tch_status tch_plan_reset_state(tch_scope *s, tch_plan *p);

/**
 * Get a plan's state, to read, save or overwrite between runs.
 *
 * @param s  Scope that owns the result.
 * @param p  As for tch_plan_fork().
 * @return The tensors themselves, under their names in the network. Those that are no buffer or
 *         parameter, as a callback's, are named "0", "1" and so on.
 * @since 0.2 @lite
 */
TCH_API tch_state *tch_plan_state(tch_scope *s, tch_plan *p);

/**
 * Drop all that a plan has recorded and packed.
 *
 * @param s  Scope that receives an error.
 * @param p  The plan. It records again at its next run.
 * @return The scope's status.
 * @since 0.1 @lite
 */
TCH_API tch_status tch_plan_forget(tch_scope *s, tch_plan *p);

/**
 * Describe how a plan runs some inputs: each step, its kernel and its time, the total and the
 * rate of each kernel, and what falls back to libtorch. If it runs them eagerly, this says why.
 *
 * @param s       Scope that owns the result.
 * @param p       The plan.
 * @param inputs  The inputs. Timing them changes neither them nor the network.
 * @return Lines of text for people to read. Their form may change.
 * @since 0.1 @lite
 */
TCH_API const char *tch_plan_describe(tch_scope *s, tch_plan *p, tch_tensors inputs);

/**
 * The same as tch_plan_describe(), for the arguments of tch_plan_call().
 *
 * @param s          Scope that owns the result.
 * @param p          A plan of a model.
 * @param arguments  The arguments.
 * @return Lines of text for people to read.
 * @since 0.1
 */
TCH_API const char *tch_plan_describe_call(tch_scope *s, tch_plan *p, tch_values arguments);

/** What tch_plan_count() counts. */
typedef enum {
    TCH_PLAN_STEPS = 0,       /**< Steps of the latest recording; 0 if it runs eagerly. */
    TCH_PLAN_FALLBACKS = 1,   /**< Those of them that libtorch runs; 1 if it runs eagerly. */
    TCH_PLAN_SHAPES = 2,      /**< Schedules and recordings that it holds. */
    TCH_PLAN_RECORDINGS = 3,  /**< Those that it has ever made. */
    TCH_PLAN_EAGER_RUNS = 4,  /**< Runs that were not replays. */
    TCH_PLAN_PACKED_BYTES = 5 /**< Memory that its packed weights take. */
} tch_plan_counter;

/**
 * Read one of a plan's counters.
 *
 * @param s        Scope that receives an error.
 * @param p        The plan.
 * @param counter  Which.
 * @return The count.
 * @since 0.1 @lite
 */
TCH_API int64_t tch_plan_count(tch_scope *s, tch_plan *p, tch_plan_counter counter);

/** @} */

TCH_END_DECLS

#endif
