/**
 * @file
 * Many processes, on MPI. This header is not part of torchc.h, and has a library of its own.
 */
#ifndef TORCHC_MPI_H
#define TORCHC_MPI_H

#include <torchc/handle.h>
#include <torchc/list.h>

TCH_BEGIN_DECLS

/**
 * @defgroup mpi Many processes
 * Exchanging tensors between processes, and data-parallel training. See @ref distributed.
 *
 * Include `<torchc/mpi.h>`, and link with `pkg-config --libs torchc-mpi`.
 *
 * Every rank makes the same calls in the same order, but for sending and receiving. Ranks that
 * disagree get ::TCH_ERR_ARGUMENT. When a call fails, or is made in a scope that has failed, the
 * communicator ends for good, and ranks that wait for this one get ::TCH_ERR_IO with the reason.
 *
 * One thread uses a communicator, and the replicas on it, at a time.
 * @{
 */

/** A group of processes, each with a rank. */
typedef struct tch_mpi_comm tch_mpi_comm;
/** A module or a model that has a copy on every rank. */
typedef struct tch_mpi_replica tch_mpi_replica;

/** The most dimensions that a tensor may have to go between ranks. */
#define TCH_MPI_MAX_DIMS 64

/** How the tensors of all ranks become one. The result has their dtype. */
typedef enum {
    TCH_MPI_SUM = 1,     /**< The sum; for ::TCH_BOOL, whether any is true. */
    TCH_MPI_MEAN = 2,    /**< The mean, of real or complex numbers. */
    TCH_MPI_PRODUCT = 3, /**< The product; for ::TCH_BOOL, whether all are true. */
    TCH_MPI_MIN = 4,     /**< The least. Not for complex numbers. */
    TCH_MPI_MAX = 5      /**< The greatest. Not for complex numbers. */
} tch_mpi_reduction;

/** Options of tch_mpi_world() and tch_mpi_comm_from_handle(). */
typedef struct {
    size_t size;      /**< Set by #TCH_MPI_OPTIONS_INIT. */
    double timeout;   /**< Seconds to wait for another rank; may be INFINITY. Default: 1800. */
    bool use_nccl;    /**< Turn it off if ranks share a GPU. Default: true. */
    bool reserved[7]; /**< Leave false. */
} tch_mpi_options;

/** The defaults of ::tch_mpi_options. */
#define TCH_MPI_OPTIONS_INIT                 \
    {                                        \
        sizeof(tch_mpi_options), 1800, true, \
        {                                    \
            false                            \
        }                                    \
    }

/**
 * The function twin of #TCH_MPI_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_mpi_options_init(tch_mpi_options *options, size_t size);

/**
 * Get a communicator of all the processes that `mpirun` or `srun` started.
 *
 * If the program has not started MPI, this does so, and MPI then ends when the process does.
 *
 * @param s        Scope that owns the result.
 * @param options  Options, or NULL.
 * @return A new communicator. A process that was started alone is the one rank of it.
 * @since 0.1
 */
TCH_API tch_mpi_comm *tch_mpi_world(tch_scope *s, const tch_mpi_options *options);

/**
 * Get a communicator of the processes in an MPI communicator that the program has.
 *
 * It may be released before or after the program calls `MPI_Finalize`.
 *
 * @param s        Scope that owns the result.
 * @param handle   `MPI_Comm_c2f(comm)` in C, `comm%MPI_VAL` in Fortran, or `comm.py2f()` with
 *                 mpi4py. It is duplicated, so the program may go on using it, or free it.
 * @param options  Options, or NULL.
 * @return A new communicator, with the same ranks.
 * @since 0.1
 */
TCH_API tch_mpi_comm *tch_mpi_comm_from_handle(tch_scope *s, int handle,
                                               const tch_mpi_options *options);

/**
 * Get this process's rank.
 *
 * @param comm  The communicator.
 * @return A number from 0, or -1 if @p comm is not a communicator.
 * @since 0.1
 */
TCH_API int tch_mpi_rank(const tch_mpi_comm *comm);

/**
 * Count the ranks.
 *
 * @param comm  The communicator.
 * @return The count, or 0 if @p comm is not a communicator.
 * @since 0.1
 */
TCH_API int tch_mpi_size(const tch_mpi_comm *comm);

/**
 * Get this process's place among the ranks on its machine, for choosing a GPU.
 *
 * @param comm  The communicator.
 * @return A number from 0, or -1 if @p comm is not a communicator.
 * @since 0.1
 */
TCH_API int tch_mpi_local_rank(const tch_mpi_comm *comm);

/**
 * Tell whether this build can move tensors between GPUs through NCCL.
 *
 * @return False if they go through the CPU's memory.
 * @since 0.1
 */
TCH_API bool tch_mpi_has_nccl(void);

/**
 * Wait until every rank has called this.
 *
 * @param s     Scope that receives an error.
 * @param comm  The communicator.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_mpi_barrier(tch_scope *s, tch_mpi_comm *comm);

/**
 * Copy one rank's tensor to all.
 *
 * Here and in the other calls, a tensor may have any strides and any dtype that is not quantized.
 * It is left as it is, and the result has no gradient.
 *
 * @param s     Scope that owns the result.
 * @param comm  The communicator.
 * @param t     On @p root, the tensor. Elsewhere it is not read, and may be tch_tensor_none().
 * @param root  The rank that has the tensor.
 * @return A copy, which is on the scope's device where @p t is absent, and else on that of @p t.
 * @since 0.1
 */
TCH_API tch_tensor *tch_mpi_broadcast(tch_scope *s, tch_mpi_comm *comm, tch_tensor *t, int root);

/**
 * Combine the tensors of all ranks, element by element.
 *
 * @param s          Scope that owns the result.
 * @param comm       The communicator.
 * @param t          A tensor with the same shape and dtype on every rank.
 * @param reduction  How to combine them.
 * @return The result, on the device of @p t. It has the same bits on every rank.
 * @since 0.1
 */
TCH_API tch_tensor *tch_mpi_all_reduce(tch_scope *s, tch_mpi_comm *comm, tch_tensor *t,
                                       tch_mpi_reduction reduction);

/**
 * Join the tensors of all ranks along their first dimension, in the order of the ranks.
 *
 * @param s     Scope that owns the result.
 * @param comm  The communicator.
 * @param t     A tensor. Only its first size may differ between ranks. A single number counts as a
 *              vector.
 * @return The result, on the device of @p t.
 * @since 0.1
 */
TCH_API tch_tensor *tch_mpi_all_gather(tch_scope *s, tch_mpi_comm *comm, tch_tensor *t);

/**
 * Combine the tensors of all ranks, and give each rank its share of the rows.
 *
 * @param s          Scope that owns the result.
 * @param comm       The communicator.
 * @param t          A tensor of at least one dimension, with the same shape and dtype on every
 *                   rank.
 * @param reduction  How to combine them.
 * @return This rank's rows, on the device of @p t. The first ranks get one more if they do not
 *         divide evenly, as in Python's `tensor_split`.
 * @since 0.1
 */
TCH_API tch_tensor *tch_mpi_reduce_scatter(tch_scope *s, tch_mpi_comm *comm, tch_tensor *t,
                                           tch_mpi_reduction reduction);

/**
 * Send a tensor to another rank, and wait until that calls tch_mpi_receive().
 *
 * @param s     Scope that receives an error.
 * @param comm  The communicator.
 * @param t     The tensor.
 * @param to    The other rank.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_mpi_send(tch_scope *s, tch_mpi_comm *comm, tch_tensor *t, int to);

/**
 * Receive the tensor, of any shape and dtype, that another rank gives to tch_mpi_send().
 *
 * @param s     Scope that owns the result.
 * @param comm  The communicator.
 * @param from  The other rank.
 * @return The tensor, on the scope's device.
 * @since 0.1
 */
TCH_API tch_tensor *tch_mpi_receive(tch_scope *s, tch_mpi_comm *comm, int from);

/** Options of tch_mpi_replicate_module(). */
typedef struct {
    size_t size;          /**< Set by #TCH_MPI_REPLICA_OPTIONS_INIT. */
    int64_t bucket_bytes; /**< Gradients that go together. Default: 0, for 256 KiB a rank. */
    bool sync_buffers;    /**< Copy one rank's buffers to all in each step. Default: true. */
    bool reserved[7];     /**< Leave false. */
} tch_mpi_replica_options;

/** The defaults of ::tch_mpi_replica_options. */
#define TCH_MPI_REPLICA_OPTIONS_INIT              \
    {                                             \
        sizeof(tch_mpi_replica_options), 0, true, \
        {                                         \
            false                                 \
        }                                         \
    }

/**
 * The function twin of #TCH_MPI_REPLICA_OPTIONS_INIT.
 *
 * @param options  Receives the defaults.
 * @param size     The size of the caller's struct.
 * @since 0.1
 */
TCH_API void tch_mpi_replica_options_init(tch_mpi_replica_options *options, size_t size);

/**
 * Make the modules of all ranks copies of rank 0's, to be trained together.
 *
 * This is Python's `DistributedDataParallel`. Go on using the module itself, but call
 * tch_mpi_backward() in place of tch_backward().
 *
 * @param s        Scope that owns the result.
 * @param comm     The communicator.
 * @param m        Any module. Its parameters and buffers receive rank 0's values. If the ranks'
 *                 modules differ in their layers, names, shapes or dtypes, the error names the
 *                 first difference.
 * @param options  Options, or NULL.
 * @return The replica, which keeps @p comm and @p m alive.
 * @since 0.1
 */
TCH_API tch_mpi_replica *tch_mpi_replicate_module(tch_scope *s, tch_mpi_comm *comm, tch_module *m,
                                                  const tch_mpi_replica_options *options);

/**
 * The same as tch_mpi_replicate_module(), for a model.
 *
 * @param s        Scope that owns the result.
 * @param comm     The communicator.
 * @param m        The model. Its parameters are trained only after tch_model_set_requires_grad().
 * @param options  Options, or NULL.
 * @return The replica, which keeps @p comm and @p m alive.
 * @since 0.1
 */
TCH_API tch_mpi_replica *tch_mpi_replicate_model(tch_scope *s, tch_mpi_comm *comm, tch_model *m,
                                                 const tch_mpi_replica_options *options);

/**
 * Run a backward pass, and give every rank the mean of all ranks' gradients.
 *
 * The gradients are new, dense tensors, and include what earlier calls of tch_backward() have added
 * up. A parameter that no rank has a gradient for gets none. The buffers become those of the first
 * rank that has examples.
 *
 * @param s         Scope that receives an error.
 * @param replica   The replica.
 * @param loss      The mean loss of this rank's examples, or tch_tensor_none() to run no pass.
 * @param examples  How many examples this rank's gradients stand for: their weight in the mean.
 *                  With 0, they and @p loss are ignored.
 * @return The count of examples on all ranks. If that is 0, as it is on failure, there is no step
 *         to take.
 * @since 0.1
 */
TCH_API int64_t tch_mpi_backward(tch_scope *s, tch_mpi_replica *replica, tch_tensor *loss,
                                 int64_t examples);

/**
 * Make batch norms use the statistics of all ranks, like Python's `convert_sync_batchnorm`.
 *
 * Each `BatchNormNd` is replaced by a `SyncBatchNorm` that has its options, parameters and buffers,
 * but not its hooks. In training mode, every rank must then run each forward pass on at least one
 * example, and each backward pass. In eval mode the layer waits for no other rank, and nor does
 * this call.
 *
 * @param s     Scope that owns the result.
 * @param comm  The communicator, which the new layers keep alive.
 * @param m     A network, which is changed in place, or one batch norm.
 * @return @p m, or its replacement if it is a batch norm.
 * @since 0.2
 */
TCH_API tch_module *tch_mpi_sync_batch_norm(tch_scope *s, tch_mpi_comm *comm, tch_module *m);

/**
 * Get this rank's share of a dataset, with no example repeated or left out.
 *
 * It does not wait for other ranks. To deal the examples out anew in each epoch, use
 * tch_sampler_distributed() instead.
 *
 * @param s     Scope that owns the result.
 * @param comm  The communicator.
 * @param d     A dataset that is not a stream.
 * @return The examples `rank`, `rank + size` and so on. Shares may differ in size by one.
 * @since 0.1
 */
TCH_API tch_dataset *tch_mpi_shard(tch_scope *s, tch_mpi_comm *comm, tch_dataset *d);

/**
 * Save the checkpoints of all ranks in one file, which rank 0 writes.
 *
 * A part that is the same as rank 0's is saved once. tch_checkpoint_load() reads the file as rank
 * 0's checkpoint.
 *
 * @param s     Scope that receives an error.
 * @param comm  The communicator.
 * @param c     This rank's checkpoint.
 * @param path  As for tch_checkpoint_save(). Only rank 0's is used.
 * @return The scope's status. On every rank, ::TCH_OK means that the file is whole.
 * @since 0.1
 */
TCH_API tch_status tch_mpi_checkpoint_save(tch_scope *s, tch_mpi_comm *comm, tch_checkpoint *c,
                                           const char *path);

/**
 * Restore the checkpoints of all ranks from one file, which rank 0 reads.
 *
 * @param s     Scope that receives an error.
 * @param comm  The communicator.
 * @param c     This rank's checkpoint.
 * @param path  A file that tch_mpi_checkpoint_save() wrote for as many ranks. Only rank 0's is
 *              used.
 * @return The scope's status.
 * @since 0.1
 */
TCH_API tch_status tch_mpi_checkpoint_load(tch_scope *s, tch_mpi_comm *comm, tch_checkpoint *c,
                                           const char *path);

/** @} */

TCH_END_DECLS

#endif
