/* NumPy's .npy: a magic string, a version, the header's length, the header and the elements. An
 * .npz is a zip archive of such files. */
#include <endian.h>
#include <iconv.h>

#include "file/json.h"
#include "io/formats.h"
#include "io/npy_header.h"

enum {
    MAX_HEADER_BYTES = 1 << 20,
    MAX_STRING_CHARACTERS = 1 << 24
};

static const char ending[] = ".npy";

bool npy_recognizes(const uint8_t magic[MAGIC_BYTES])
{
    return memcmp(magic, NPY_MAGIC, MAGIC_BYTES) == 0;
}

static bool read_header(input *in, npy_header *header)
{
    archive *a = in->file;
    struct {
        char magic_end[2];
        uint8_t major, minor;
    } start;
    uint32_t length = 0;
    if (!input_read(in, &start, sizeof start) ||
        !archive_require(a, memcmp(start.magic_end, &NPY_MAGIC[MAGIC_BYTES], 2) == 0,
                         "is not a .npy file") ||
        !archive_require(a, start.major >= 1 && start.major <= 3,
                         "is in version %d of .npy, and only 1 to 3 are known", start.major) ||
        !input_read(in, &length, start.major == 1 ? 2 : 4))
        return false;
    length = le32toh(length);
    if (!archive_require(a, length <= MAX_HEADER_BYTES,
                         "has a header of %" PRIu32 " bytes, and the limit is %d", length,
                         MAX_HEADER_BYTES))
        return false;
    char *text = calloc(length + 1, 1);
    bool is_read = scope_check_memory(a->scope, text) && input_read(in, text, length) &&
                   npy_header_parse(a, text, header);
    free(text);
    return is_read;
}

/* Converts in a new buffer, and updates `bytes`. NULL if the text is not valid, and after failing.
 */
static const char *utf8_of_utf32(tch_scope *s, char *wide, size_t *bytes, bool is_big_endian)
{
    size_t left = *bytes;
    size_t room = left;
    char *text = scope_reserve(s, room, 1);
    char *end = text;
    iconv_t converter = iconv_open("UTF-8", is_big_endian ? "UCS-4BE" : "UCS-4LE");
    if ((intptr_t)converter == -1)
        return NULL;
    bool is_valid = text != NULL && iconv(converter, &wide, &left, &end, &room) != (size_t)-1;
    iconv_close(converter);
    *bytes -= room;
    return is_valid ? text : NULL;
}

/* A lone string of UTF-32, or of bytes, in which SciPy names a sparse matrix's format. */
static bool read_string(input *in, const char *name, const npy_header *header, size_t bytes)
{
    archive *a = in->file;
    char *stored = scope_reserve(a->scope, bytes, 1);
    if (stored == NULL || !input_read(in, stored, bytes) || !input_check_end(in))
        return false;
    const char *text = header->code[0] == 'U'
                           ? utf8_of_utf32(a->scope, stored, &bytes, header->is_big_endian)
                           : stored;
    while (text != NULL && bytes > 0 && text[bytes - 1] == '\0') /* NumPy's padding */
        bytes--;
    return text != NULL && is_utf8(a->scope, text, bytes)
               ? archive_add_string(a, name, text, bytes)
               : archive_skip(a, name, "a string that is not valid Unicode");
}

static bool read_other(input *in, const char *name, const npy_header *header)
{
    archive *a = in->file;
    if (!archive_require(a, in->where.kind == PLACE_ZIP_MEMBER,
                         "holds NumPy's type %s, which a tensor cannot",
                         file_quote(a->scope, header->code)))
        return false;
    size_t width = header->code[0] == 'U' ? 4 : header->code[0] == 'S' ? 1 : 0;
    size_t characters = width > 0 ? strtoul(header->code + 1, NULL, 10) : SIZE_MAX;
    if (header->rank == 0 && characters <= MAX_STRING_CHARACTERS &&
        width * characters <= in->where.member.size)
        return read_string(in, name, header, width * characters);
    return archive_skip(a, name, scope_printf(a->scope, "NumPy array of type %s", header->code));
}

bool npy_read(input *in, const char *name)
{
    npy_header header;
    if (!read_header(in, &header))
        return false;
    if (header.dtype == TCH_DTYPE_DEFAULT)
        return read_other(in, name, &header);
    storage *elements = input_rest_as_storage(in, name, (tch_ints){header.shape, header.rank},
                                              header.dtype, header.is_big_endian);
    int64_t strides[FILE_MAX_RANK];
    stored_tensor t = npy_header_tensor(&header, elements, strides);
    return archive_add_tensor(in->file, name, archive_describe(in->file, name, t));
}

/* The length of a member's name without ".npy", or -1 if it ends otherwise. */
static int stem_length(const char *name)
{
    int length = (int)strlen(name) - (int)strlen(ending);
    return length >= 0 && strcmp(name + length, ending) == 0 ? length : -1;
}

static void read_member(archive *a, uint64_t index)
{
    /* Without ZIP_FL_ENC_RAW, libzip would take a name with a control character for one from
     * MS-DOS. */
    const char *path = zip_get_name(a->zip.zip, index, ZIP_FL_ENC_RAW);
    if (!scope_check_memory(a->scope, path))
        return;
    int length = stem_length(path);
    const char *name = scope_printf(a->scope, "%.*s", length, path);
    input in;
    uint8_t magic[MAGIC_BYTES] = {0};
    place where = {PLACE_ZIP_MEMBER, .member = zip_reader_member(&a->zip, index)};
    if (input_open(a, where, &in) && name != NULL) {
        input_read_some(&in, magic, sizeof magic);
        if (npy_recognizes(magic))
            npy_read(&in, name);
        else if (archive_require(a, length < 0 || strncmp(path, "__MACOSX/", 9) == 0,
                                 "is damaged: its member %s is not a .npy file",
                                 file_quote(a->scope, path)))
            archive_skip(a, path, "not an array");
    }
    input_close(&in);
}

bool npz_read(archive *a)
{
    for (size_t i = 0; i < zip_reader_count(&a->zip) && scope_ok(a->scope); i++)
        read_member(a, i);
    return scope_ok(a->scope);
}
