#include "overwrite.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

/* "" for a pipe, which may be read only once, and for a file in no known format. */
static const char *format_or_nothing(tch_scope *s, const char *path)
{
    tch_scope *attempt = tch_scope_open_isolated(s);
    const char *format = tch_file_format(attempt, path);
    tch_scope_clear_error(attempt);
    tch_scope_close(attempt);
    return format != NULL ? format : "";
}

static bool is_checkpoint(tch_scope *s, const char *path)
{
    tch_scope *attempt = tch_scope_open_isolated(s);
    bool has_version =
        tch_state_has_metadata(attempt, tch_state_load(attempt, path), "torchc_checkpoint");
    tch_scope_clear_error(attempt);
    tch_scope_close(attempt);
    return has_version;
}

void refuse_to_overwrite_model(tch_scope *s, const char *path)
{
    const char *format = format_or_nothing(s, path);
    bool is_model = is_model_format(format);
    if (is_model || (strcmp(format, "safetensors") == 0 && is_checkpoint(s, path)))
        fail(s, TCH_ERR_ARGUMENT, "%s is a %s, which would be lost: write to another file",
             printable(s, path), is_model ? "model with its code" : "checkpoint of a training run");
}

static bool leads_to(int folder, const char *name, const struct stat *file)
{
    struct stat found;
    return fstatat(folder, name, &found, 0) == 0 && found.st_dev == file->st_dev &&
           found.st_ino == file->st_ino;
}

/* Looks `depth` levels further down too. Takes over the descriptor, which may be -1. */
static bool folder_has(int descriptor, const struct stat *file, int depth)
{
    DIR *folder = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    if (folder == NULL)
        return false;
    bool is_found = false;
    for (const struct dirent *entry = NULL; !is_found && (entry = readdir(folder)) != NULL;)
        is_found = leads_to(descriptor, entry->d_name, file) ||
                   (depth > 0 && entry->d_name[0] != '.' &&
                    folder_has(openat(descriptor, entry->d_name, O_DIRECTORY), file, depth - 1));
    closedir(folder);
    return is_found;
}

bool is_part_of_input(tch_scope *s, const char *file, const char *input)
{
    struct stat status;
    if (stat(file, &status) != 0)
        return false;
    const char *format = format_or_nothing(s, input);
    int folder = open(input, O_DIRECTORY);
    if (folder < 0 && strcmp(format, "index") == 0) {
        char copy[PATH_MAX];
        snprintf(copy, sizeof copy, "%s", input);
        folder = open(dirname(copy), O_DIRECTORY);
    }
    return folder_has(folder, &status, strcmp(format, "diffusers") == 0) ||
           leads_to(AT_FDCWD, input, &status);
}
