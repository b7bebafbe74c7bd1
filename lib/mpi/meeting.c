#include "mpi/meeting.h"

#include <stdarg.h>
#include <stdio.h>

#include "mpi/exchange.h"

enum {
    NUMBER_WIDTH = sizeof "-9223372036854775808, "
};

intent intent_new(const char *purpose, ...)
{
    intent made = {0};
    va_list arguments;
    va_start(arguments, purpose);
    vsnprintf(made.purpose, sizeof made.purpose, purpose, arguments);
    va_end(arguments);
    return made;
}

bool intent_describe(const mpi_call *call, intent *ours, tch_tensor *t)
{
    if (!call_check_handle(call, t, "tensor", "t") ||
        !call_require(call, t != tch_tensor_none(), TCH_ERR_ARGUMENT,
                      "argument 't' cannot be absent"))
        return false;
    tch_dtype dtype = tch_tensor_dtype(call->s, t);
    tch_ints shape = tch_tensor_shape(call->s, t);
    if (!call_require(call, tch_tensor_layout(call->s, t) == TCH_LAYOUT_STRIDED, TCH_ERR_TYPE,
                      "only a dense tensor can go between ranks: use tch_to_dense") ||
        !call_require(call, dtype < TCH_QINT8 || dtype > TCH_QUINT2X4, TCH_ERR_TYPE,
                      "a quantized tensor cannot go between ranks: use tch_dequantize") ||
        !call_require(call, shape.count <= TCH_MPI_MAX_DIMS, TCH_ERR_RANGE,
                      "the tensor has %zu dimensions, and the limit is %d", shape.count,
                      TCH_MPI_MAX_DIMS))
        return false;
    ours->dtype = dtype;
    ours->dim = (int64_t)shape.count;
    for (size_t i = 0; i < shape.count; i++)
        ours->shape[i] = shape.data[i];
    return call_ok(call);
}

const char *describe_tensor(tch_scope *s, tch_dtype dtype, tch_ints shape)
{
    char *sizes = reserve(s, shape.count + 1, NUMBER_WIDTH);
    char *end = sizes;
    for (size_t i = 0; sizes != NULL && i < shape.count; i++)
        end += snprintf(end, NUMBER_WIDTH, "%s%" PRId64, i > 0 ? ", " : "", shape.data[i]);
    const char *text =
        sizes != NULL ? reserve_text(s, "%s [%s]", tch_dtype_name(dtype), sizes) : NULL;
    return text != NULL ? text : "";
}

/* Swaps intents with the ranks from `first` on. Ours comes after theirs in the result. */
static intent *swap(const mpi_call *call, const intent *ours, int first, int count)
{
    tch_pointer *memory = tch_pointer_malloc(call->s, ((size_t)count + 1) * sizeof(intent));
    exchange *x = exchange_new(call, TAG_MEETING);
    if (x == NULL)
        return NULL;
    intent *intents = tch_pointer_data(memory);
    intents[count] = *ours;
    region outgoing = {memory, (char *)&intents[count],
                       offsetof(intent, shape) + (size_t)ours->dim * sizeof(int64_t)};
    for (int i = 0; i < count; i++) {
        if (first + i == call->c->rank) {
            intents[i] = *ours;
            continue;
        }
        call->c->peers[first + i].meetings++;
        exchange_receive(call, x, first + i, (region){memory, (char *)&intents[i], sizeof(intent)});
        exchange_send(call, x, first + i, outgoing);
    }
    return exchange_wait(call, x, true) ? intents : NULL;
}

static const intent *refuse_purposes(const mpi_call *call, int one, const intent *first, int other,
                                     const intent *second)
{
    call_fail_everywhere(call, TCH_ERR_ARGUMENT, "rank %d called %s, but rank %d called %s", one,
                         first->purpose, other, second->purpose);
    return NULL;
}

const intent *meet_all(const mpi_call *call, const intent *ours)
{
    const intent *all = swap(call, ours, 0, call->c->size);
    for (int rank = 1; all != NULL && rank < call->c->size; rank++) {
        if (strcmp(all[rank].purpose, all[0].purpose) != 0)
            return refuse_purposes(call, 0, &all[0], rank, &all[rank]);
    }
    return all;
}

const intent *meet_one(const mpi_call *call, int rank, const intent *ours, const intent *expected)
{
    const intent *theirs = swap(call, ours, rank, 1);
    if (theirs == NULL || strcmp(theirs->purpose, expected->purpose) == 0)
        return theirs;
    return call->c->rank < rank ? refuse_purposes(call, call->c->rank, ours, rank, theirs)
                                : refuse_purposes(call, rank, theirs, call->c->rank, ours);
}

bool meeting_check_shapes(const mpi_call *call, const intent *all, int64_t first_dim)
{
    for (int rank = 1; rank < call->c->size; rank++) {
        const intent *other = &all[rank];
        bool is_same = other->dtype == all->dtype && other->dim == all->dim;
        for (int64_t i = first_dim; is_same && i < all->dim; i++)
            is_same = other->shape[i] == all->shape[i];
        if (!is_same)
            return call_fail_everywhere(
                call, TCH_ERR_ARGUMENT, "rank 0 has %s, but rank %d has %s",
                describe_tensor(call->s, all->dtype, intent_shape(all)), rank,
                describe_tensor(call->s, other->dtype, intent_shape(other)));
    }
    return true;
}
