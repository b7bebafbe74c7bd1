/* The checkpoints of all ranks in one file.
 *
 * The file is rank 0's checkpoint, with more entries. Their names start with a dot, as those of no
 * part can: ".ranks" is the count of ranks, and each part in which rank N differs has the metadata
 * ".N.PART" and its entries under ".N.PART.". All the gradients count as one part, ".grad", so that
 * ranks which differ only in those share their weights. */
#include "mpi/collectives.h"
#include "mpi/meeting.h"
#include "mpi/text.h"
#include "mpi/transfer.h"

#define RANKS_NAME ".ranks"
#define GRADIENTS_PART ".grad"

enum {
    TO_ALL = -1,
    TENSOR_MARK = 't',
    METADATA_MARK = 'm'
};

/* Plans must distrust weights whose address has been taken, so it is taken of a copy. */
static tch_tensor *copy_on_cpu(tch_scope *s, tch_tensor *t)
{
    return tch_clone(s, tch_tensor_to_device(s, t, "cpu"));
}

/* ---- Moving a state ---- */

static tch_tensor *move_tensor(const mpi_call *call, tch_tensor *t, int from, int to)
{
    if (to == TO_ALL)
        return broadcast(call, t, from, "cpu");
    if (from == call->c->rank)
        return send_to(call, t, to) ? t : NULL;
    return receive_from(call, from, "cpu");
}

static tch_tensor *list_entries(const mpi_call *call, const tch_state *state)
{
    text_writer w;
    if (!text_begin(call, &w))
        return NULL;
    tch_strings names = tch_state_names(call->s, state);
    for (size_t i = 0; i < names.count; i++)
        text_add(&w, "%c%s", TENSOR_MARK, names.data[i]);
    names = tch_state_metadata_names(call->s, state);
    for (size_t i = 0; i < names.count; i++) {
        const char *value = tch_state_get_string(call->s, state, names.data[i]);
        text_add(&w, "%c%s", METADATA_MARK, names.data[i]);
        text_add(&w, "%s", value != NULL ? value : "");
    }
    return text_finish(call, &w);
}

/* Returns the state on the ranks that receive it, and an empty one on the sender. */
static tch_state *move_state(const mpi_call *call, const tch_state *state, int from, int to)
{
    bool is_sender = from == call->c->rank;
    tch_state *moved = tch_state_new(call->s);
    tch_tensor *list = move_tensor(call, is_sender ? list_entries(call, state) : NULL, from, to);
    for (const char *entry = text_first(call->s, list); entry[0] != '\0' && call_ok(call);
         entry = text_next(entry)) {
        MPI_STEP(step, call);
        const char *name = entry + 1;
        if (entry[0] == METADATA_MARK) {
            entry = text_next(entry);
            if (!is_sender)
                tch_state_set_string(step->s, moved, name, entry);
        } else if (is_sender) {
            move_tensor(step, copy_on_cpu(step->s, tch_state_get(step->s, state, name)), from, to);
        } else {
            tch_state_set(step->s, moved, name, move_tensor(step, NULL, from, to));
        }
    }
    return moved;
}

/* ---- Parts ---- */

/* The name up to its first dot. Empty for an entry that is ours, or belongs to no part. */
static const char *part_of(tch_scope *s, const char *name)
{
    if (text_after(name, GRADIENTS_PART ".") != NULL)
        return GRADIENTS_PART;
    const char *dot = strchr(name, '.');
    return reserve_text(s, "%.*s", dot != NULL ? (int)(dot - name) : 0, name);
}

static bool has_same_bytes(tch_scope *outer, tch_tensor *a, tch_tensor *b)
{
    TCH_SCOPE(s, outer);
    a = flatten_plainly(s, copy_on_cpu(s, a));
    b = flatten_plainly(s, b);
    size_t bytes = (size_t)tch_tensor_numel(s, a) * tch_dtype_size(tch_tensor_dtype(s, a));
    tch_pointer *first = tch_pointer_from_tensor(s, a);
    tch_pointer *second = tch_pointer_from_tensor(s, b);
    return second != NULL &&
           (bytes == 0 || memcmp(tch_pointer_data(first), tch_pointer_data(second), bytes) == 0);
}

static bool is_same_tensor(tch_scope *s, tch_tensor *a, tch_tensor *b)
{
    return strcmp(describe_tensor(s, tch_tensor_dtype(s, a), tch_tensor_shape(s, a)),
                  describe_tensor(s, tch_tensor_dtype(s, b), tch_tensor_shape(s, b))) == 0 &&
           has_same_bytes(s, a, b);
}

static bool is_same_metadata(tch_scope *s, const tch_state *a, const tch_state *b, const char *name)
{
    const char *ours = tch_state_get_string(s, a, name);
    const char *theirs =
        tch_state_has_metadata(s, b, name) ? tch_state_get_string(s, b, name) : NULL;
    return ours != NULL && theirs != NULL && strcmp(ours, theirs) == 0;
}

static void mark_part(tch_scope *s, tch_state *marks, const char *name)
{
    const char *part = part_of(s, name);
    if (part != NULL && part[0] != '\0')
        tch_state_set_string(s, marks, part, "own");
}

/* Marks each part with an entry in `a` that `b` lacks or, if asked, has another value for. */
static void mark_differences(tch_scope *outer, tch_state *marks, const tch_state *a,
                             const tch_state *b, bool compares_tensors)
{
    tch_strings names = tch_state_names(outer, a);
    for (size_t i = 0; i < names.count; i++) {
        TCH_SCOPE(s, outer);
        const char *name = names.data[i];
        if (!tch_state_has(s, b, name) ||
            (compares_tensors &&
             !is_same_tensor(s, tch_state_get(s, a, name), tch_state_get(s, b, name))))
            mark_part(s, marks, name);
    }
    names = tch_state_metadata_names(outer, a);
    for (size_t i = 0; i < names.count; i++) {
        if (!is_same_metadata(outer, a, b, names.data[i]))
            mark_part(outer, marks, names.data[i]);
    }
}

/* Copies the entries whose parts are marked, or the others. Ours are left out. */
static void copy_entries(tch_scope *s, tch_state *to, const tch_state *from, const tch_state *marks,
                         bool marked)
{
    for (int is_metadata = 0; is_metadata < 2; is_metadata++) {
        tch_strings names = (is_metadata ? tch_state_metadata_names : tch_state_names)(s, from);
        for (size_t i = 0; i < names.count; i++) {
            const char *name = names.data[i];
            const char *part = part_of(s, name);
            if (part == NULL || (name[0] == '.' && part[0] == '\0') ||
                tch_state_has_metadata(s, marks, part) != marked)
                continue;
            if (is_metadata)
                tch_state_set_string(s, to, name, tch_state_get_string(s, from, name));
            else
                tch_state_set(s, to, name, tch_state_get(s, from, name));
        }
    }
}

/* ---- Saving and loading ---- */

static bool check_arguments(const mpi_call *call, const tch_mpi_comm *comm, const tch_checkpoint *c,
                            const char *path)
{
    return call_check_comm(call, comm) && call_check_handle(call, c, "checkpoint", "c") &&
           call_require(call, path != NULL || call->c->rank != 0, TCH_ERR_ARGUMENT,
                        "argument 'path' is NULL");
}

static bool check_ending(const mpi_call *call, const char *path)
{
    const char *ending = strrchr(path, '.');
    return call_require(call, ending != NULL && strcmp(ending, ".safetensors") == 0,
                        TCH_ERR_ARGUMENT, "a checkpoint must be named *.safetensors, not %s", path);
}

tch_status tch_mpi_checkpoint_save(tch_scope *s, tch_mpi_comm *comm, tch_checkpoint *c,
                                   const char *path)
{
    MPI_CALL(call, s, communicator_of(comm));
    if (!check_arguments(call, comm, c, path) || (call->c->rank == 0 && !check_ending(call, path)))
        return call_outcome(call);
    tch_scope *local = call->s;
    tch_state *own = tch_checkpoint_state(local, c);
    tch_state *first = move_state(call, own, 0, TO_ALL);
    if (call->c->rank == 0) {
        tch_state_set_number(local, own, RANKS_NAME, TCH_INT(call->c->size));
        for (int rank = 1; rank < call->c->size; rank++)
            tch_state_merge(local, own, reserve_text(local, ".%d.", rank),
                            move_state(call, NULL, rank, 0));
        tch_state_save(local, own, path);
    } else {
        tch_state *differing = tch_state_new(local);
        mark_differences(local, differing, own, first, true);
        mark_differences(local, differing, first, own, false);
        copy_entries(local, differing, own, differing, true);
        move_state(call, differing, call->c->rank, 0);
    }
    wait_for_all(call);
    return call_outcome(call);
}

/* On rank 0: sends the others their entries, and returns its own. */
static tch_state *read_and_deal(const mpi_call *call, const char *path)
{
    tch_scope *s = call->s;
    tch_scope *on_cpu = tch_scope_open(s);
    tch_scope_set_device(on_cpu, "cpu");
    tch_state *file = tch_keep(s, tch_state_load(on_cpu, path));
    tch_scope_close(on_cpu);
    int64_t ranks =
        tch_state_has_metadata(s, file, RANKS_NAME) ? tch_state_get_int(s, file, RANKS_NAME) : 1;
    if (ranks != call->c->size)
        call_fail_everywhere(call, TCH_ERR_ARGUMENT,
                             "the count of ranks is %d, but %s was saved by %" PRId64
                             ": to go on from its shared parts, use tch_checkpoint_load",
                             call->c->size, path, ranks);
    tch_state *first = tch_state_new(s);
    copy_entries(s, first, file, tch_state_new(s), false);
    move_state(call, first, 0, TO_ALL);
    for (int rank = 1; rank < call->c->size; rank++)
        move_state(call, tch_state_select(s, file, reserve_text(s, ".%d.", rank)), 0, rank);
    return first;
}

tch_status tch_mpi_checkpoint_load(tch_scope *s, tch_mpi_comm *comm, tch_checkpoint *c,
                                   const char *path)
{
    MPI_CALL(call, s, communicator_of(comm));
    if (!check_arguments(call, comm, c, path))
        return call_outcome(call);
    tch_state *own = NULL;
    if (call->c->rank == 0) {
        own = read_and_deal(call, path);
    } else {
        tch_state *first = move_state(call, NULL, 0, TO_ALL);
        own = move_state(call, NULL, 0, call->c->rank);
        copy_entries(call->s, own, first, own, false);
    }
    tch_checkpoint_load_state(call->s, c, own);
    wait_for_all(call);
    return call_outcome(call);
}
