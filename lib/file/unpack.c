#include "file/unpack.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>

#include <torchc/handle_custom.h>

#include "file/identify.h"
#include "file/output.h"

#define KIND "temporary folder"

enum {
    STEP_BYTES = 1 << 18,
    OPEN_FOLDERS = 8
};

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    (void)remove(path);
    return 0;
}

static void remove_folder(void *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    free(path);
}

static void *make_folder(tch_scope *s)
{
    const char *parent = secure_getenv("TMPDIR");
    parent = parent != NULL && parent[0] != '\0' ? parent : P_tmpdir;
    const char *pattern = scope_printf(s, "%s/torchc-XXXXXX", parent);
    char *path = pattern != NULL ? strdup(pattern) : NULL;
    if (!scope_check_memory(s, path))
        return NULL;
    if (mkdtemp(path) != NULL)
        return tch_handle_new(s, KIND, path, remove_folder);
    file_fail(s, "make a folder in", parent);
    free(path);
    return NULL;
}

static bool make_parents(tch_scope *s, char *path, size_t existing)
{
    for (char *slash = strchr(path + existing + 1, '/'); slash != NULL;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
            return file_fail(s, "make", path);
        *slash = '/';
    }
    return true;
}

/* Reads the member to its end, where libzip checks the checksum. */
static void copy_member(tch_scope *s, zip_reader *zip, zip_file_t *member, size_t size,
                        const char *path)
{
    char *step = scope_reserve(s, STEP_BYTES, 1);
    FILE *out = step != NULL ? fopen(path, "wbxe") : NULL;
    zip_int64_t got = 0;
    bool is_written = out != NULL;
    while (is_written && (got = zip_fread(member, step, STEP_BYTES)) > 0 &&
           scope_require(s, (size_t)got <= size, TCH_ERR_FORMAT,
                         "%s is a damaged zip archive: a member is longer than it says",
                         zip->label)) {
        is_written = fwrite(step, (size_t)got, 1, out) == 1;
        size -= (size_t)got;
    }
    if (!is_written)
        file_fail(s, "write", path);
    if (got < 0)
        zip_reader_fail(s, zip, zip_file_get_error(member));
    if (out != NULL && fclose(out) != 0)
        file_fail(s, "write", path);
}

static void unpack_member(tch_scope *s, zip_reader *zip, size_t index, const char *folder)
{
    SCOPE_LOCAL(local, s);
    const char *name = zip_reader_name(zip, index);
    char *path = (char *)scope_printf(local, "%s/%s", folder, name);
    if (path == NULL ||
        !scope_require(local, strstr(path + strlen(folder), "/../") == NULL, TCH_ERR_FORMAT,
                       "%s has a member %s that lies outside it", zip->label,
                       file_quote(local, name)) ||
        !make_parents(local, path, strlen(folder)) || path[strlen(path) - 1] == '/')
        return;
    zip_file_t *member = zip_fopen_index(zip->zip, index, 0);
    if (member == NULL) {
        zip_reader_fail(local, zip, zip_get_error(zip->zip));
        return;
    }
    copy_member(local, zip, member, zip_reader_member(zip, index).size, path);
    zip_fclose(member);
}

void *zip_unpack(tch_scope *s, zip_reader *zip)
{
    void *unpacked = make_folder(s);
    for (size_t i = 0; unpacked != NULL && i < zip_reader_count(zip) && scope_ok(s); i++)
        unpack_member(s, zip, i, unpacked_path(unpacked));
    return scope_ok(s) ? unpacked : NULL;
}

const char *unpacked_path(const void *unpacked)
{
    return tch_handle_context(unpacked, KIND);
}
