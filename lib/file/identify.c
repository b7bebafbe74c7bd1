#include "file/identify.h"

#include "base/ascii.h"

enum {
    MAX_QUOTED_BYTES = 200,
    PROTOCOL_MARK = 0x80 /* starts a pickle, from protocol 2 */
};

/* Safetensors has no magic number, only the length of its header and then a JSON object. */
bool file_is_safetensors(const void *start, size_t length)
{
    return length > 8 && memcmp((const char *)start + 5, "\0\0\0{", 4) == 0;
}

/* The older torch.save form starts with a pickled magic number: in decimal, or from protocol 2 in
 * bytes after a short header. */
bool file_is_legacy_torch(const void *start, size_t length)
{
    static const char decimal[] = "L119547037146038801333356L";
    static const char binary[] = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
    length = length < FILE_IDENTIFY_BYTES ? length : FILE_IDENTIFY_BYTES;
    return length >= strlen(binary) &&
           (*(const uint8_t *)start == PROTOCOL_MARK
                ? memmem(start, length, binary, strlen(binary)) != NULL
                : memmem(start, length, decimal, strlen(decimal)) == start);
}

bool file_is_pickle(const void *start, size_t length)
{
    const uint8_t *bytes = start;
    return (length >= 2 && bytes[0] == PROTOCOL_MARK && bytes[1] >= 2) ||
           file_is_legacy_torch(start, length);
}

const char *file_identify(const void *start, size_t length)
{
    static const struct {
        const char *magic, *clause;
    } kinds[] = {
        {"\x93NUMPY", ": it is a NumPy array"},
        {"\x1f\x8b", ": it is compressed with gzip, and gunzip unpacks it"},
        {"././@PaxHeader", ": it is a tar archive"},
        {"GGUF", ": it is a GGUF file, for llama.cpp"},
        {"\x89HDF", ": it is an HDF5 file, such as Keras writes"},
        {"\xff\xfe", ": it is text in UTF-16, and JSON must be in UTF-8"},
        {"\xfe\xff", ": it is text in UTF-16, and JSON must be in UTF-8"},
        {"version https://git-lfs",
         ": it is a Git LFS pointer, and `git lfs pull` fetches the file"},
        {"<!doctype html", ": it is a web page, perhaps from a download that failed"},
        {"<html", ": it is a web page, perhaps from a download that failed"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (length >= strlen(kinds[i].magic) && ascii_starts_with(start, kinds[i].magic))
            return kinds[i].clause;
    }
    return length == 0 ? ": it is empty" : "";
}

const char *file_quote(tch_scope *s, const char *text)
{
    char shown[MAX_QUOTED_BYTES + 1];
    size_t length = 0;
    for (; length < MAX_QUOTED_BYTES && text[length] != '\0'; length++)
        shown[length] = (char)(text[length] >= ' ' && text[length] <= '~' ? text[length] : '?');
    shown[length] = '\0';
    const char *quoted = scope_printf(s, "\"%s%s\"", shown, text[length] != '\0' ? "..." : "");
    return quoted != NULL ? quoted : "?";
}
