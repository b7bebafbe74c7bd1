#include "mpi/exchange.h"

#include "mpi/runtime.h"
#include "mpi/unfinished.h"

enum {
    LARGEST_MESSAGE = 1 << 26, /* MPI counts in an int */
    POLLS_BETWEEN_CHECKS = 32
};

typedef struct {
    MPI_Request request;
    int rank;
    bool is_incoming;
    void *owner;
} message;

struct exchange {
    communicator *c;
    int tag;
    size_t done, count, capacity; /* the first `done` are through */
    message *messages;
};

static bool is_through(message *m, int *code)
{
    int flag = 0;
    *code = MPI_Test(&m->request, &flag, MPI_STATUS_IGNORE);
    if (flag)
        tch_release(m->owner);
    return flag;
}

static void abandon(void *object)
{
    exchange *x = object;
    for (size_t i = x->done; i < x->count; i++) {
        message *m = &x->messages[i];
        int code = 0;
        if (m->is_incoming)
            MPI_Cancel(&m->request);
        if (!is_through(m, &code))
            unfinished_add(x->c, m->request, m->owner);
    }
    free(x->messages);
    free(x);
}

exchange *exchange_new(const mpi_call *call, int tag)
{
    exchange *x = calloc(1, sizeof *x);
    if (!call_require(call, x != NULL, TCH_ERR_MEMORY, "out of memory"))
        return NULL;
    x->c = call->c;
    x->tag = tag;
    return tch_handle_new(call->s, "exchange", x, abandon) != NULL ? x : NULL;
}

static message *add_message(const mpi_call *call, exchange *x)
{
    if (x->count == x->capacity) {
        size_t capacity = 2 * (x->capacity + (size_t)call->c->size);
        message *grown = reallocarray(x->messages, capacity, sizeof *grown);
        if (!call_require(call, grown != NULL, TCH_ERR_MEMORY, "out of memory"))
            return NULL;
        x->messages = grown;
        x->capacity = capacity;
    }
    return &x->messages[x->count];
}

static void post(const mpi_call *call, exchange *x, int rank, bool is_incoming, region memory)
{
    for (size_t offset = 0; offset < memory.bytes && call_ok(call); offset += LARGEST_MESSAGE) {
        message *m = add_message(call, x);
        if (m == NULL)
            return;
        char *data = memory.data + offset;
        int bytes = (int)min_int((int64_t)(memory.bytes - offset), LARGEST_MESSAGE);
        MPI_Comm mpi = call->c->mpi;
        *m = (message){MPI_REQUEST_NULL, rank, is_incoming, tch_retain(memory.owner)};
        x->count++;
        call_check_mpi(
            call, is_incoming ? MPI_Irecv(data, bytes, MPI_BYTE, rank, x->tag, mpi, &m->request)
                              : MPI_Isend(data, bytes, MPI_BYTE, rank, x->tag, mpi, &m->request));
    }
}

void exchange_send(const mpi_call *call, exchange *x, int to, region memory)
{
    post(call, x, to, false, memory);
}

void exchange_receive(const mpi_call *call, exchange *x, int from, region memory)
{
    post(call, x, from, true, memory);
}

bool exchange_poll(const mpi_call *call, exchange *x)
{
    if (!call_ok(call))
        return false;
    int code = MPI_SUCCESS;
    while (code == MPI_SUCCESS && x->done < x->count && is_through(&x->messages[x->done], &code))
        x->done++;
    if (x->done == x->count)
        x->done = x->count = 0;
    return call_check_mpi(call, code) && x->count == 0;
}

bool exchange_check_rank(const mpi_call *call, int rank, double waited)
{
    const communicator *c = call->c;
    const reason *why = &c->peers[rank].theirs.reason;
    if (comm_is_deserted_by(c, rank))
        return why->status != TCH_OK
                   ? call_fail_for(call, why)
                   : call_fail_everywhere(call, TCH_ERR_IO,
                                          "rank %d has left, but rank %d still waits for it", rank,
                                          c->rank);
    return waited <= c->options.timeout ||
           call_give_up(call, "rank %d has not answered rank %d in %g seconds", rank, c->rank,
                        c->options.timeout);
}

bool exchange_wait(const mpi_call *call, exchange *x, bool may_sleep)
{
    double since = MPI_Wtime();
    size_t done = 0;
    for (size_t polls = 1; call_ok(call) && !exchange_poll(call, x); polls++) {
        if (polls % POLLS_BETWEEN_CHECKS != 0)
            continue;
        if (x->done != done)
            since = MPI_Wtime();
        done = x->done;
        comm_listen(call->c);
        double waited = MPI_Wtime() - since;
        for (size_t i = done; i < x->count && call_ok(call); i++)
            exchange_check_rank(call, x->messages[i].rank, i == done ? waited : 0);
        runtime_pause(may_sleep ? waited : 0);
    }
    return call_ok(call);
}
