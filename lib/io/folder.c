#include "io/folder.h"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "file/identify.h"
#include "file/output.h"
#include "io/distributed.h"

#define SAFE_STEM "@(model|diffusion_pytorch_model)"
#define PICKLED_STEM "?(diffusion_)pytorch_model"
#define VARIANT ".+([!.-])" /* such as ".fp16", but not a shard's ".fp16-00001-of-00002" */

/* The most preferred first. */
static const char *const weights_patterns[] = {
    SAFE_STEM ".safetensors",
    SAFE_STEM ".safetensors.index.json",
    PICKLED_STEM ".bin",
    PICKLED_STEM ".bin.index.json",
    SAFE_STEM VARIANT ".safetensors",
    SAFE_STEM ".safetensors.index" VARIANT ".json",
    PICKLED_STEM VARIANT ".bin",
    PICKLED_STEM ".bin.index" VARIANT ".json",
};

static bool is_folder(const char *path)
{
    struct stat status;
    return path != NULL && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Sorts by bytes, since alphasort's order depends on the locale. */
static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* The names in a folder, sorted and in the scope. Empty after failing. */
static tch_strings names_in(tch_scope *s, const char *folder)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, compare_names);
    if (count < 0) {
        file_fail(s, "read", folder);
        return TCH_EMPTY(tch_strings);
    }
    const char **names = scope_reserve(s, (size_t)count, sizeof *names);
    for (int i = 0; i < count; i++) {
        if (names != NULL)
            names[i] = scope_copy_text(s, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return (tch_strings){names, names != NULL && scope_ok(s) ? (size_t)count : 0};
}

/* The position of the first match from `start` on, or the count of names. */
static size_t find_match(tch_strings names, size_t start, const char *pattern)
{
    while (start < names.count && fnmatch(pattern, names.data[start], FNM_EXTMATCH) != 0)
        start++;
    return start;
}

/* The path of the folder's own weights. NULL if it has none, and after failing. */
static const char *choose_weights(tch_scope *s, const char *folder, tch_strings names)
{
    for (size_t i = 0; i < COUNT_OF(weights_patterns); i++) {
        size_t first = find_match(names, 0, weights_patterns[i]);
        if (first >= names.count)
            continue;
        size_t second = find_match(names, first + 1, weights_patterns[i]);
        return scope_require(s, second >= names.count, TCH_ERR_IO,
                             "\"%s\" has both %s and %s: give the path of one", folder,
                             file_quote(s, names.data[first]), file_quote(s, names.data[second]))
                   ? scope_printf(s, "%s/%s", folder, names.data[first])
                   : NULL;
    }
    return NULL;
}

static weights_files pipeline_parts(tch_scope *s, const char *folder, tch_strings names)
{
    weights_files found = {.parts = scope_reserve(s, names.count, sizeof *found.parts)};
    for (size_t i = 0; found.parts != NULL && i < names.count && scope_ok(s); i++) {
        const char *part = scope_printf(s, "%s/%s", folder, names.data[i]);
        const char *path = names.data[i][0] != '.' && is_folder(part)
                               ? choose_weights(s, part, names_in(s, part))
                               : NULL;
        if (path != NULL)
            found.parts[found.part_count++] =
                (pipeline_part){scope_printf(s, "%s.", names.data[i]), path};
    }
    return found;
}

static weights_files weights_in(tch_scope *s, const char *folder)
{
    tch_strings names = names_in(s, folder);
    const char *own = choose_weights(s, folder, names);
    if (own != NULL)
        return (weights_files){.file = own};
    weights_files found = {0};
    if (find_match(names, 0, "model_index.json") < names.count)
        found = pipeline_parts(s, folder, names);
    else if (find_match(names, 0, "*" DISTRIBUTED_ENDING) < names.count)
        scope_fail(s, TCH_ERR_FORMAT, "\"%s\" is %s", folder, distributed_advice);
    (void)scope_require(s, found.part_count > 0, TCH_ERR_IO,
                        "\"%s\" is a folder with no model.safetensors, pytorch_model.bin or index "
                        "of either, and with no weights from diffusers",
                        folder);
    return found;
}

weights_files weights_at(tch_scope *s, const char *path)
{
    weights_files found = is_folder(path) ? weights_in(s, path) : (weights_files){.file = path};
    return scope_ok(s) ? found : (weights_files){0};
}
