#include "mpi/replica.h"

#include "base/options.h"
#include "mpi/bucket.h"
#include "mpi/network.h"

enum {
    BUCKET_BYTES_FOR_EACH_RANK = 256 << 10
};

static const tch_mpi_replica_options default_options = TCH_MPI_REPLICA_OPTIONS_INIT;

void tch_mpi_replica_options_init(tch_mpi_replica_options *options, size_t size)
{
    options_init(options, size, &default_options);
}

/* ---- Hooks ---- */

typedef struct {
    replica_state *r;
    size_t parameter;
} hook_context;

static bool note_gradient(tch_scope *s, tch_grad_hook *self, tch_tensor *grad,
                          tch_tensor **replacement, void *context)
{
    (void)s, (void)self, (void)grad, (void)replacement;
    const hook_context *hook = context;
    replica_state *r = hook->r;
    pthread_mutex_lock(&r->lock);
    bool may_go_on = r->averaging == NULL || averaging_note(r->averaging, hook->parameter);
    pthread_mutex_unlock(&r->lock);
    return may_go_on;
}

static void remove_hooks(replica_state *r)
{
    tch_scope_clear_error(r->hook_owner);
    for (size_t i = 0; i < r->trained.count; i++)
        tch_grad_hook_remove(r->hook_owner, r->hooks[i]);
    tch_scope_reset(r->hook_owner);
    r->trained.count = 0;
}

static bool add_hooks(const mpi_call *call, replica_state *r, tch_tensors trained)
{
    tch_scope *s = r->hook_owner;
    tch_tensor **kept = reserve(s, trained.count, sizeof(tch_tensor *));
    r->hooks = reserve(s, trained.count, sizeof(tch_grad_hook *));
    hook_context *contexts = reserve(s, trained.count, sizeof *contexts);
    r->trained.data = kept;
    for (size_t i = 0; contexts != NULL && i < trained.count; i++) {
        contexts[i] = (hook_context){r, i};
        kept[i] = tch_keep(s, trained.data[i]);
        r->hooks[i] = tch_tensor_register_hook(s, kept[i], note_gradient, &contexts[i], NULL);
        r->trained.count += r->hooks[i] != NULL;
    }
    tch_status status = tch_scope_status(s);
    return call_require(call, status == TCH_OK, status, "%s", tch_scope_message(s));
}

bool replica_watch(const mpi_call *call, replica_state *r)
{
    tch_tensors all = network_parameters(call->s, r->network);
    tch_tensor **trained = reserve(call->s, all.count, sizeof(tch_tensor *));
    size_t count = 0;
    bool is_unchanged = true;
    for (size_t i = all.count; trained != NULL && i-- > 0;) {
        if (!tch_tensor_requires_grad(call->s, all.data[i]))
            continue;
        is_unchanged = is_unchanged && count < r->trained.count &&
                       tch_handle_equals(all.data[i], r->trained.data[count]);
        trained[count++] = all.data[i];
    }
    if (!call_ok(call) || (is_unchanged && count == r->trained.count))
        return call_ok(call);
    remove_hooks(r);
    return add_hooks(call, r, (tch_tensors){trained, count});
}

/* ---- The handle ---- */

static void destroy(void *object)
{
    replica_state *r = object;
    remove_hooks(r);
    tch_scope_close(r->hook_owner);
    tch_release(r->network);
    tch_release(r->comm);
    pthread_mutex_destroy(&r->lock);
    free(r);
}

static tch_mpi_replica *replicate(const mpi_call *call, tch_mpi_comm *comm, void *m,
                                  const char *kind, const tch_mpi_replica_options *options)
{
    tch_mpi_replica_options chosen = default_options;
    if (!call_check_comm(call, comm) || !call_check_handle(call, m, kind, "m") ||
        !call_read_options(call, &chosen, options) ||
        !call_require(call, chosen.bucket_bytes >= 0, TCH_ERR_RANGE,
                      "'bucket_bytes' must be at least 0, not %" PRId64, chosen.bucket_bytes) ||
        !network_check_same(call, m))
        return NULL;
    if (chosen.bucket_bytes == 0)
        chosen.bucket_bytes = (int64_t)call->c->size * BUCKET_BYTES_FOR_EACH_RANK;
    broadcast_into(call, network_parameters(call->s, m), 0);
    broadcast_into(call, network_buffers(call->s, m), 0);
    replica_state *r = call_ok(call) ? malloc(sizeof *r) : NULL;
    if (!call_require(call, r != NULL, TCH_ERR_MEMORY, "out of memory"))
        return NULL;
    *r = (replica_state){call->c,
                         tch_retain(comm),
                         tch_retain(m),
                         chosen,
                         .hook_owner = tch_scope_open(NULL),
                         .lock = PTHREAD_MUTEX_INITIALIZER};
    return tch_handle_new(call->caller, REPLICA_KIND, r, destroy);
}

tch_mpi_replica *tch_mpi_replicate_module(tch_scope *s, tch_mpi_comm *comm, tch_module *m,
                                          const tch_mpi_replica_options *options)
{
    MPI_CALL(call, s, communicator_of(comm));
    return replicate(call, comm, m, "module", options);
}

tch_mpi_replica *tch_mpi_replicate_model(tch_scope *s, tch_mpi_comm *comm, tch_model *m,
                                         const tch_mpi_replica_options *options)
{
    MPI_CALL(call, s, communicator_of(comm));
    return replicate(call, comm, m, "model", options);
}
