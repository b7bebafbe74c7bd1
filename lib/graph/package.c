#include "graph/package.h"

#include <fnmatch.h>

#include "file/identify.h"

static bool has_member(const zip_reader *zip, const char *name)
{
    return zip_reader_find(zip, name, &(zip_member){0});
}

/* The only model of the archive, or else the one named "model". */
static const char *find_model(tch_scope *s, const zip_reader *zip, const char *folder)
{
    if (has_member(zip, scope_printf(s, "%s" EXPORT_PROGRAM, folder, "model")))
        return "model";
    const char *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < zip_reader_count(zip); i++) {
        const char *inner = text_after(zip_reader_name(zip, i), folder);
        if (inner != NULL && fnmatch("models/*.json", inner, FNM_PATHNAME) == 0 && count++ == 0)
            found = scope_printf(s, "%.*s", (int)(strlen(inner) - strlen("models/.json")),
                                 inner + strlen("models/"));
    }
    return scope_require(s, count > 0, TCH_ERR_FORMAT,
                         "%s has no program in it: torch.export.save failed while writing it",
                         zip->label) &&
                   scope_require(s, count == 1, TCH_ERR_FORMAT,
                                 "%s holds %zu programs, none of them named \"model\": save one "
                                 "with torch.export.save",
                                 zip->label, count)
               ? found
               : NULL;
}

static exported_tensors find_tensors(tch_scope *s, const zip_reader *zip, const char *folder,
                                     const char *model, const char *kind)
{
    const char *pickled = scope_printf(s, "%s" EXPORT_TENSORS "%s.pt", folder, kind, model);
    return (exported_tensors){has_member(zip, pickled) ? pickled : NULL,
                              scope_printf(s, "%s" EXPORT_INDEX, folder, kind, model, kind),
                              scope_printf(s, "%s" EXPORT_TENSORS, folder, kind), folder};
}

bool exported_package_find(tch_scope *s, const zip_reader *zip, const char *folder,
                           exported_package *package)
{
    /* Up to PyTorch 2.7. A folder appears if the file was unzipped and zipped again. */
    *package =
        (exported_package){scope_printf(s, "%sserialized_exported_program.json", folder),
                           scope_printf(s, "%sserialized_example_inputs.pt", folder),
                           scope_printf(s, "%sextra_files/", folder),
                           {.pickled = scope_printf(s, "%sserialized_state_dict.pt", folder)},
                           {.pickled = scope_printf(s, "%sserialized_constants.pt", folder)}};
    const char *model = has_member(zip, package->program) ? NULL : find_model(s, zip, folder);
    if (model != NULL)
        *package = (exported_package){scope_printf(s, "%s" EXPORT_PROGRAM, folder, model),
                                      scope_printf(s, "%s" EXPORT_SAMPLE_INPUTS, folder, model),
                                      scope_printf(s, "%s" EXPORT_EXTRA, folder),
                                      find_tensors(s, zip, folder, model, "weights"),
                                      find_tensors(s, zip, folder, model, "constants")};
    return scope_ok(s);
}

const void *exported_package_read(tch_scope *s, zip_reader *zip, const char *name, size_t *bytes)
{
    zip_member member = {0};
    bool is_there =
        scope_require(s, zip_reader_find(zip, name, &member), TCH_ERR_FORMAT,
                      "%s is damaged: it has no member %s", zip->label, file_quote(s, name));
    *bytes = member.size;
    return is_there ? zip_reader_content(s, zip, member) : NULL;
}
