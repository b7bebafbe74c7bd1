/* What every public function of this library starts and ends with. */
#ifndef MPI_CALL_H
#define MPI_CALL_H

#include "mpi/comm.h"

typedef struct {
    const char *function;
    tch_scope *caller;
    tch_scope *s;    /* a child of the caller's, without gradients or autocast */
    communicator *c; /* NULL in a call that has none */
    bool was_failed; /* the caller's scope, before the call */
} mpi_call;

/* Declares a call, which ends with the block. If it fails, or the caller's scope has failed before,
 * it ends the communicator. */
#define MPI_CALL(name, caller, communicator)                    \
    __attribute__((cleanup(call_end))) mpi_call name##_storage; \
    mpi_call *const name = call_begin(&name##_storage, __func__, caller, communicator)

/* Declares a part of a call, whose temporaries end with the block. */
#define MPI_STEP(name, outer)                                        \
    TCH_SCOPE(name##_scope, (outer)->s);                             \
    const mpi_call *const name = &(mpi_call)                         \
    {                                                                \
        (outer)->function, (outer)->s, name##_scope, .c = (outer)->c \
    }

mpi_call *call_begin(mpi_call *storage, const char *function, tch_scope *caller, communicator *c);
void call_end(mpi_call *call);

static inline communicator *communicator_of(const tch_mpi_comm *comm)
{
    return tch_handle_context(comm, COMM_KIND);
}

static inline bool call_ok(const mpi_call *call)
{
    return tch_scope_status(call->s) == TCH_OK;
}

/* What a function that returns a status returns. */
static inline tch_status call_outcome(const mpi_call *call)
{
    return tch_scope_status(call->s);
}

/* An error of this rank, which the others report as that. All of these return false. */
bool call_fail(const mpi_call *call, tch_status status, const char *format, ...)
    PRINTF_LIKE(3, 4) COLD;

/* An error that every rank reports in the same words. */
bool call_fail_everywhere(const mpi_call *call, tch_status status, const char *format, ...)
    PRINTF_LIKE(3, 4) COLD;

/* As call_fail_everywhere, for a rank that has not answered in time, or an error in MPI. */
bool call_give_up(const mpi_call *call, const char *format, ...) PRINTF_LIKE(2, 3) COLD;

/* Reports the reason in another rank's farewell, and passes it on. */
bool call_fail_for(const mpi_call *call, const reason *why) COLD;

#define call_require(call, condition, ...) \
    (LIKELY(condition) || (call_fail(call, __VA_ARGS__), false))

/* The checks below are false too if the call has failed already. */
bool call_check_handle(const mpi_call *call, const void *handle, const char *kind,
                       const char *name);
bool call_check_mpi(const mpi_call *call, int code);
bool call_read_options(const mpi_call *call, void *out, const void *given);

#define call_check_comm(call, comm) \
    (call_check_handle(call, comm, COMM_KIND, "comm") && (call)->c != NULL)

/* Zeroed memory that lives as long as the scope's results, or NULL after failing. */
void *reserve(tch_scope *s, size_t count, size_t size);
char *reserve_text(tch_scope *s, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
