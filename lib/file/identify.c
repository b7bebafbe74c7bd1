#include "file/identify.h"

#include <strings.h>

#include "base/base.h"

const char *file_identify(const void *start, size_t length)
{
    static const struct {
        const char *magic, *clause;
    } kinds[] = {
        {"PK\3\4",
         ": it is a zip archive, such as torch.save, torch.jit.save and numpy.savez write"},
        {"\x93NUMPY", ": it is a NumPy array"},
        {"\x80\2", ": it is a Python pickle, such as an old torch.save writes"},
        {"\x1f\x8b", ": it is compressed with gzip"},
        {"version https://git-lfs",
         ": it is a Git LFS pointer, and `git lfs pull` fetches the file"},
        {"<!doctype html", ": it is a web page, perhaps from a download that failed"},
        {"<html", ": it is a web page, perhaps from a download that failed"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        size_t magic_length = strlen(kinds[i].magic);
        if (length >= magic_length && strncasecmp(start, kinds[i].magic, magic_length) == 0)
            return kinds[i].clause;
    }
    return length == 0 ? ": it is empty" : "";
}
