/* From the archive of torch.export.save to a model. */
#include "backend/model.h"
#include "exported/exported.h"
#include "io/exported.h"

static void finalize(void *object)
{
    exported *e = object;
    interpreter_free(&e->interpreter);
    program_free(&e->program);
}

static const handle_class exported_class = {.kind = HANDLE_CLOSURE, .finalize = finalize};

/* A batch norm's count of batches is written only in training mode, like its statistics. */
static void find_state(tch_scope *local, exported *e)
{
    program *p = &e->program;
    e->state = arena_take(local, &p->memory, p->weight_count * sizeof *e->state);
    for (size_t i = 0; e->state != NULL && i < p->weight_count; i++) {
        if (interpreter_writes(&e->interpreter, &p->graph.inputs.data[p->weights[i].input]) &&
            strcmp(path_last_name(p->weights[i].path), "num_batches_tracked") != 0)
            e->state[e->state_count++] = i;
    }
}

exported *exported_new(tch_scope *local, const char *label, const char *json, size_t bytes)
{
    exported *e = scope_adopt(local, scope_allocate_handle(local, &exported_class, sizeof *e));
    if (e == NULL || !program_read(local, label, json, bytes, &e->program) ||
        !interpreter_bind(local, label, &e->program, backend_operators(), &e->interpreter))
        return NULL;
    program *p = &e->program;
    e->weights = arena_take(local, &p->memory, p->weight_count * sizeof *e->weights);
    find_state(local, e);
    return scope_ok(local) ? e : NULL;
}

static exported *read_program(archive *a, const exported_package *package)
{
    SCOPE_LOCAL(local, a->scope);
    size_t bytes = 0;
    const char *json = exported_package_read(local, &a->zip, package->program, &bytes);
    return json != NULL ? scope_share(a->scope, exported_new(local, a->label, json, bytes)) : NULL;
}

static package_file read_member(archive *a, const char *name, zip_member member)
{
    /* The content may lie in the archive's source, which closes once the weights have been read. */
    const void *content = zip_reader_content(a->scope, &a->zip, member);
    return (package_file){scope_copy_text(a->scope, name),
                          content != NULL ? scope_copy(a->scope, content, member.size, 1) : NULL,
                          member.size};
}

static void read_other_files(archive *a, const exported_package *package,
                             exported_contents *contents)
{
    size_t count = zip_reader_count(&a->zip);
    contents->extra_files = scope_reserve(a->scope, count, sizeof *contents->extra_files);
    for (size_t i = 0; i < count && scope_ok(a->scope); i++) {
        const char *name = text_after(zip_reader_name(&a->zip, i), package->extra_folder);
        if (name != NULL && *name != '\0' && name[strlen(name) - 1] != '/')
            contents->extra_files[contents->extra_file_count++] =
                read_member(a, name, zip_reader_member(&a->zip, i));
    }
    zip_member samples;
    if (scope_ok(a->scope) && backend_saves_programs() &&
        zip_reader_find(&a->zip, package->sample_inputs, &samples))
        contents->sample_inputs = read_member(a, "", samples);
}

typedef struct {
    size_t weight;
    bridge_tensor_info info;
    bridge_storage_info storage;
} placed_weight;

static int compare_ints(tch_ints a, tch_ints b)
{
    return a.count != b.count ? (a.count > b.count) - (a.count < b.count)
           : a.count > 0      ? memcmp(a.data, b.data, a.count * sizeof *a.data)
                              : 0;
}

static int compare_places(const placed_weight *a, const placed_weight *b)
{
    int64_t first[] = {(intptr_t)a->storage.identity, a->storage.offset, a->info.dtype};
    int64_t second[] = {(intptr_t)b->storage.identity, b->storage.offset, b->info.dtype};
    int order = memcmp(first, second, sizeof first);
    order = order != 0 ? order : compare_ints(a->info.shape, b->info.shape);
    return order != 0 ? order : compare_ints(a->info.strides, b->info.strides);
}

static int compare_weights(const void *first, const void *second)
{
    const placed_weight *a = first, *b = second;
    int order = compare_places(a, b);
    return order != 0 ? order : (a->weight > b->weight) - (a->weight < b->weight);
}

bool exported_tie_weights(tch_scope *local, exported *e, tch_tensor **tensors)
{
    placed_weight *all = scope_reserve(local, e->program.weight_count, sizeof *all);
    size_t count = 0;
    for (size_t i = 0; i < e->program.weight_count && scope_ok(local); i++) {
        placed_weight *next = &all[count];
        next->weight = e->weights[i].tied_to = i;
        count += tensor_describe(local, tensors[i], "weight", &next->info) &&
                 next->info.layout == TCH_LAYOUT_STRIDED && next->info.numel > 0 &&
                 bridge_storage_describe(&local->context, tensors[i]->impl, &next->storage);
    }
    if (!scope_ok(local))
        return false;
    qsort(all, count, sizeof *all, compare_weights);
    for (size_t i = 1; i < count; i++) {
        if (compare_places(&all[i - 1], &all[i]) == 0)
            e->weights[all[i].weight].tied_to = e->weights[all[i - 1].weight].tied_to;
    }
    for (size_t i = 0; i < e->program.weight_count; i++)
        tensors[i] = tensors[e->weights[i].tied_to];
    return true;
}

static bool refuse_weight(archive *a, const char *path)
{
    const char *reason = NULL;
    for (size_t i = 0; i < a->state->skipped_count && reason == NULL; i++)
        reason = strstr(a->state->skipped[i], path) != NULL ? a->state->skipped[i] : NULL;
    return reason != NULL
               ? archive_fail(a, "has a weight that torchc cannot read: %s",
                              file_quote(a->scope, reason))
               : archive_fail(a, "is damaged: it lacks the weight %s", file_quote(a->scope, path));
}

static tch_tensor **take_weights(archive *a, exported *e)
{
    tch_scope *local = a->scope;
    const program *p = &e->program;
    tch_tensor **tensors = scope_reserve(local, p->weight_count, sizeof(void *));
    for (size_t i = 0; i < p->weight_count && scope_ok(local); i++) {
        tensors[i] = state_find(a->state, p->weights[i].path);
        if (tensors[i] == NULL) {
            refuse_weight(a, p->weights[i].path);
            return NULL;
        }
    }
    return scope_ok(local) && exported_tie_weights(local, e, tensors) ? tensors : NULL;
}

tch_model *exported_load(tch_scope *local, file_source *from, const char *label, const char *folder)
{
    archive *a = archive_new(local, label, READ_AT_ONCE);
    if (a == NULL)
        return NULL;
    a->source = *from;
    *from = source_of_memory(NULL, 0);
    exported_package package;
    if (!zip_reader_open(local, &a->zip, &a->source, a->label) ||
        !exported_package_find(local, &a->zip, folder, &package))
        return NULL;
    exported *e = read_program(a, &package);
    if (e == NULL)
        return NULL;

    exported_contents contents = {0};
    read_other_files(a, &package, &contents);
    bool has_tensors = scope_ok(local) && exported_tensors_read(a, &package.weights) &&
                       exported_tensors_read(a, &package.constants) && archive_finish(a);
    /* Fetching a tensor leaves the archive with a scope that has closed. */
    has_tensors = has_tensors && state_check(local, a->state, "state");
    a->scope = local;
    contents.weights = has_tensors ? take_weights(a, e) : NULL;
    return contents.weights != NULL ? backend_exported_model(local, e, &contents) : NULL;
}
