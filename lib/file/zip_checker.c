#include "file/zip_checker.h"

#include <errno.h>

#include "file/checksum.h"

enum {
    STEP_BYTES = 16 << 10
};

typedef struct located_member {
    size_t offset;
    zip_member member;
} located_member;

static int compare_offsets(const void *first, const void *second)
{
    const located_member *a = first;
    const located_member *b = second;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* libzip checks the checksum on reaching the end. */
static void inflate_to_end(tch_scope *s, zip_reader *zip, zip_member member)
{
    zip_file_t *file = zip_fopen_index(zip->zip, member.index, 0);
    if (file == NULL) {
        zip_reader_fail(s, zip, zip_get_error(zip->zip));
        return;
    }
    char unused[STEP_BYTES];
    zip_int64_t got = 0;
    while ((got = zip_fread(file, unused, sizeof unused)) > 0)
        continue;
    if (got < 0)
        zip_reader_fail(s, zip, zip_file_get_error(file));
    zip_fclose(file);
}

bool zip_checker_start(tch_scope *s, zip_reader *zip, zip_checker *checker)
{
    located_member *stored = scope_reserve(s, zip_reader_count(zip), sizeof *stored);
    if (stored == NULL)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < zip_reader_count(zip) && scope_ok(s); i++) {
        zip_member member = zip_reader_member(zip, i);
        if (member.checksum == 0)
            continue;
        if (member.is_compressed)
            inflate_to_end(s, zip, member);
        else if (zip_reader_locate(s, zip, member, &stored[count].offset))
            stored[count++].member = member;
    }
    qsort(stored, count, sizeof *stored, compare_offsets);
    *checker = (zip_checker){s, zip, stored, count};
    return scope_ok(s);
}

bool zip_checker_read(const zip_checker *checker, size_t offset, void *out, size_t bytes)
{
    tch_scope *s = checker->scope;
    const zip_reader *zip = checker->zip;
    const located_member *found = bsearch(&(located_member){.offset = offset}, checker->stored,
                                          checker->count, sizeof *found, compare_offsets);
    if (found == NULL || found->member.size != bytes)
        return source_read(zip->from, offset, out, bytes) || source_fail(s, zip->label, errno);
    uint32_t crc = 0;
    return checksum_read(s, zip->from, zip->label, offset, out, bytes, &crc) &&
           zip_reader_verify(s, zip, found->member, crc);
}
