/* Everything that a training run needs to go on, in one file. doc/training.md has the layout. */
#include <torchc/checkpoint.h>

#include <torchc/io.h>
#include <torchc/model.h>
#include <torchc/module.h>
#include <torchc/ops/creation.h>
#include <torchc/ops/shape.h>

#include "base/names.h"
#include "bridge/device.h"
#include "checkpoint/parts.h"
#include "data/loader.h"
#include "optim/scaler.h"
#include "optim/scheduler.h"
#include "runtime/random.h"

#define VERSION_NAME "torchc_checkpoint"
#define RANDOM_NAME "random"
#define GRADIENTS_NAME ".grad" /* a name that no part can have */

enum {
    FIRST_VERSION = 1,
    FIRST_VERSION_WITH_GRADIENTS = 2,
    FORMAT_VERSION = 2
};

struct tch_checkpoint {
    handle_header header;
    size_t count;
    named_part *parts;
};

/* ---- The parts that have no visitor of their own ---- */

static void visit_network(const archive *a, void *object)
{
    bool is_model = handle_is(object, HANDLE_MODEL);
    if (a->pass == ARCHIVE_RESTORE) {
        tch_state *saved = tch_state_select(a->s, a->state, a->prefix);
        if (is_model)
            tch_model_load_state(a->s, object, saved);
        else
            tch_module_load_state(a->s, object, saved);
        return;
    }
    tch_state *weights = is_model ? tch_model_state(a->s, object) : tch_module_state(a->s, object);
    tch_strings names = tch_state_names(a->s, weights);
    tch_tensors tensors = tch_state_tensors(a->s, weights);
    for (size_t i = 0; i < tensors.count; i++)
        archive_tensor(a, names.data[i], tensors.data[i], tch_tensor_shape(a->s, tensors.data[i]));
    if (a->pass == ARCHIVE_SAVE)
        return;
    tch_strings saved = tch_state_names(a->s, tch_state_select(a->s, a->state, a->prefix));
    for (size_t i = 0; i < saved.count && scope_ok(a->s); i++) {
        if (!tch_state_has(a->s, weights, saved.data[i]))
            scope_fail(a->s, TCH_ERR_ARGUMENT, "the %s has no place for the saved '%s%s'",
                       is_model ? "model" : "module", a->prefix,
                       archive_printable(a, saved.data[i]));
    }
}

static void visit_generator(const archive *a, void *object)
{
    tch_tensor *ours = tch_generator_state(a->s, object);
    tch_tensor *saved = archive_tensor(a, "state", ours, tch_tensor_shape(a->s, ours));
    if (a->pass == ARCHIVE_SAVE || saved == NULL)
        return;
    /* Only libtorch can tell a good state from a bad one, and only by taking it. */
    tch_generator_set_state(a->s, object, tch_clone(a->s, tch_tensor_to_device(a->s, saved, NULL)));
    if (a->pass == ARCHIVE_CHECK)
        tch_generator_set_state(a->s, object, ours);
}

static void visit_tensor(const archive *a, void *object)
{
    tch_tensor *saved =
        archive_tensor(a, "value", tch_detach(a->s, object), tch_tensor_shape(a->s, object));
    if (archive_restores(a))
        tch_copy_(a->s, object, saved);
}

static void visit_state(const archive *a, void *object)
{
    if (a->pass == ARCHIVE_SAVE)
        tch_state_merge(a->s, a->state, a->prefix, object);
    else if (a->pass == ARCHIVE_RESTORE)
        tch_state_merge(a->s, object, "", tch_state_select(a->s, a->state, a->prefix));
}

static archive_visitor *const visitors[HANDLE_KIND_COUNT + 1] = {
    [HANDLE_MODULE] = visit_network,      [HANDLE_MODEL] = visit_network,
    [HANDLE_OPTIMIZER] = optimizer_visit, [HANDLE_SCHEDULER] = scheduler_visit,
    [HANDLE_SCALER] = scaler_visit,       [HANDLE_LOADER] = loader_visit,
    [HANDLE_GENERATOR] = visit_generator, [HANDLE_TENSOR] = visit_tensor,
    [HANDLE_STATE] = visit_state,
};

/* ---- The whole ---- */

/* Returns the format's version, unless it fails. */
static int64_t visit_version(const archive *a)
{
    if (a->pass == ARCHIVE_SAVE)
        tch_state_set_number(a->s, a->state, VERSION_NAME, TCH_INT(FORMAT_VERSION));
    (void)scope_require(a->s, tch_state_has_metadata(a->s, a->state, VERSION_NAME), TCH_ERR_FORMAT,
                        "this is not a checkpoint; for weights alone, use tch_module_load_state");
    int64_t version = tch_state_get_int(a->s, a->state, VERSION_NAME);
    (void)scope_require(a->s, version >= FIRST_VERSION && version <= FORMAT_VERSION, TCH_ERR_FORMAT,
                        "the checkpoint has format %" PRId64
                        ", but this torchc reads only formats %d to %d",
                        version, FIRST_VERSION, FORMAT_VERSION);
    return version;
}

static void visit_part(const archive *a, const char *name, void *handle)
{
    /* Local, so that one part's temporaries are gone before the next. */
    SCOPE_LOCAL(local, a->s);
    archive part = archive_part(&(archive){local, a->state, a->pass, a->prefix}, "%s", name);
    archive_visitor *visitor = visitors[handle_kind_of(handle)];
    if (scope_ok(local) && visitor != NULL)
        visitor(&part, handle);
}

/* A run may go on with other GPUs than it had, or none, and versions of libtorch differ in the size
 * of a state. Such a run cannot repeat the first anyway, so what does not fit is left alone. */
static void visit_gpu_generators(const archive *a)
{
    int count = bridge_gpu_count(&a->s->context);
    for (int i = 0; i < count && scope_ok(a->s); i++) {
        tch_generator *g = generator_of_gpu(a->s, i);
        const char *name = scope_printf(a->s, RANDOM_NAME ".cuda.%d", i);
        const char *saved = scope_printf(a->s, "%s%s.state", a->prefix, name != NULL ? name : "");
        if (a->pass == ARCHIVE_SAVE ||
            (tch_state_has(a->s, a->state, saved) &&
             tch_tensor_numel(a->s, tch_state_get(a->s, a->state, saved)) ==
                 tch_tensor_numel(a->s, tch_generator_state(a->s, g))))
            visit_part(a, name != NULL ? name : "", g);
    }
}

static void visit(const archive *a, void *object)
{
    const tch_checkpoint *c = object;
    int64_t version = visit_version(a);
    if (!scope_ok(a->s))
        return;
    visit_part(a, RANDOM_NAME, tch_scope_generator(a->s));
    visit_gpu_generators(a);
    for (size_t i = 0; i < c->count; i++)
        visit_part(a, c->parts[i].name, c->parts[i].handle);
    archive gradients = archive_part(a, GRADIENTS_NAME);
    if (version >= FIRST_VERSION_WITH_GRADIENTS)
        visit_gradients(&gradients, c->parts, c->count);
}

static void finalize(void *object)
{
    tch_checkpoint *c = object;
    for (size_t i = 0; i < c->count; i++) {
        free(c->parts[i].name);
        handle_release(c->parts[i].handle);
    }
    free(c->parts);
}

static const handle_class checkpoint_class = {.kind = HANDLE_CHECKPOINT, .finalize = finalize};

tch_checkpoint *tch_checkpoint_new(tch_scope *s)
{
    return scope_enter(s)
               ? scope_adopt(s, scope_allocate_handle(s, &checkpoint_class, sizeof(tch_checkpoint)))
               : NULL;
}

#define enter_with_checkpoint(s, c) \
    (scope_enter(s) && scope_check_handle(s, c, HANDLE_CHECKPOINT, "c"))

static bool check_name(tch_scope *s, const tch_checkpoint *c, const char *name)
{
    if (!scope_check_pointer(s, name, "name"))
        return false;
    bool is_taken = strcmp(name, RANDOM_NAME) == 0;
    for (size_t i = 0; i < c->count; i++)
        is_taken = is_taken || strcmp(name, c->parts[i].name) == 0;
    return scope_require(s, name[0] != '\0' && strchr(name, '.') == NULL, TCH_ERR_ARGUMENT,
                         "a part needs a name with no dot in it, not '%s'", name) &&
           scope_require(s, !is_taken, TCH_ERR_ARGUMENT,
                         "the checkpoint already has a part named '%s'", name);
}

tch_status tch_checkpoint_add(tch_scope *s, tch_checkpoint *c, const char *name, void *part)
{
    if (!enter_with_checkpoint(s, c) || !check_name(s, c, name) ||
        !scope_check_pointer(s, part, "part") ||
        !scope_require(s, visitors[handle_kind_of(part)] != NULL, TCH_ERR_TYPE,
                       "argument 'part' must be a module, model, optimizer, scheduler, scaler, "
                       "loader, generator, tensor or state, not %s",
                       tch_handle_kind(part)))
        return scope_outcome(s);
    char *copy = array_make_room(&c->parts, c->count, sizeof *c->parts) ? strdup(name) : NULL;
    if (scope_check_memory(s, copy))
        c->parts[c->count++] = (named_part){copy, handle_retain(part)};
    return s->status;
}

tch_state *tch_checkpoint_state(tch_scope *s, const tch_checkpoint *c)
{
    return enter_with_checkpoint(s, c) ? archive_save(s, visit, c) : NULL;
}

tch_status tch_checkpoint_load_state(tch_scope *s, tch_checkpoint *c, const tch_state *state)
{
    if (enter_with_checkpoint(s, c))
        archive_load(s, visit, c, state);
    return scope_outcome(s);
}

/* tch_state_save chooses the format by the ending. */
static bool check_ending(tch_scope *s, const char *path)
{
    const char *ending = strrchr(path, '.');
    return scope_require(s, ending != NULL && strcmp(ending, ".safetensors") == 0, TCH_ERR_ARGUMENT,
                         "the name of a checkpoint must end in .safetensors, and %s does not",
                         path);
}

tch_status tch_checkpoint_save(tch_scope *s, const tch_checkpoint *c, const char *path)
{
    if (!enter_with_checkpoint(s, c) || !scope_check_pointer(s, path, "path") ||
        !check_ending(s, path))
        return scope_outcome(s);
    SCOPE_LOCAL(local, s);
    return tch_state_save(local, archive_save(local, visit, c), path);
}

tch_status tch_checkpoint_load(tch_scope *s, tch_checkpoint *c, const char *path)
{
    if (!enter_with_checkpoint(s, c))
        return scope_outcome(s);
    SCOPE_LOCAL(local, s);
    scope_make_host(local);
    archive_load(local, visit, c, tch_state_load(local, path));
    return local->status;
}
