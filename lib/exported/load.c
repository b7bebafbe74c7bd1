/* Loading a model, or saying what a file is instead. */
#include <sys/stat.h>

#include <torchc/model.h>

#include "backend/model.h"
#include "exported/exported.h"
#include "file/identify.h"
#include "file/package.h"

static const char weights_advice[] =
    "holds weights but no code: open it with tch_state_load, or save a model in Python with "
    "torch.export.save";
static const char no_model[] = "is not a model from torch.export, TorchScript or AOTInductor";

static tch_model *load(tch_scope *local, file_source *from, const char *label)
{
    scope_make_lasting(local);
    if (label == NULL ||
        !scope_require(local,
                       !file_is_safetensors(from->data, from->size) &&
                           !file_is_pickle(from->data, from->size),
                       TCH_ERR_FORMAT, "%s %s", label, weights_advice) ||
        !scope_require(local, zip_recognizes(from), TCH_ERR_FORMAT, "%s %s%s", label, no_model,
                       file_identify(from->data, from->size)))
        return NULL;
    zip_reader zip;
    const char *folder = NULL;
    package_kind kind = zip_reader_open(local, &zip, from, label)
                            ? package_identify(local, &zip, &folder)
                            : PACKAGE_OTHER;
    tch_model *m = NULL;
    if (kind == PACKAGE_TORCHSCRIPT || kind == PACKAGE_COMPILED)
        m = backend_load_code(local, &zip, kind == PACKAGE_COMPILED, folder);
    else if (kind == PACKAGE_OTHER)
        scope_fail(local, TCH_ERR_FORMAT, "%s %s: it is another zip archive", label, no_model);
    else if (kind != PACKAGE_EXPORTED)
        scope_fail(local, TCH_ERR_FORMAT, "%s %s", label, weights_advice);
    zip_reader_close(&zip);
    return kind == PACKAGE_EXPORTED ? exported_load(local, from, label, folder) : m;
}

tch_model *tch_model_load_memory(tch_scope *s, const void *data, size_t bytes)
{
    if (!scope_enter(s) || !scope_check_items(s, data, bytes, "data"))
        return NULL;
    SCOPE_LOCAL(local, s);
    file_source from = source_of_memory(data, bytes);
    return scope_share(s, load(local, &from, "the data"));
}

static bool check_not_folder(tch_scope *s, const char *path)
{
    struct stat status;
    return scope_require(s, stat(path, &status) != 0 || !S_ISDIR(status.st_mode), TCH_ERR_IO,
                         "\"%s\" is a folder, and a model is one file. One from Hugging Face %s",
                         path, weights_advice);
}

static tch_model *load_path(tch_scope *s, const char *path, bool may_map)
{
    if (!scope_check_pointer(s, path, "path") || !check_not_folder(s, path))
        return NULL;
    SCOPE_LOCAL(local, s);
    file_source from;
    tch_model *m = source_open(local, path, may_map, &from)
                       ? load(local, &from, scope_printf(local, "\"%s\"", path))
                       : NULL;
    source_close(&from);
    return scope_share(s, m);
}

tch_model *tch_model_load(tch_scope *s, const char *path)
{
    return scope_enter(s) ? load_path(s, path, false) : NULL;
}

tch_model *tch_model_map(tch_scope *s, const char *path)
{
    return scope_enter(s) ? load_path(s, path, true) : NULL;
}
