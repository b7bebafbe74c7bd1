#include "io/distributed.h"

#include <endian.h>
#include <errno.h>

enum {
    CLASS_NAME_REACH = 64, /* the pickle of .metadata starts with its class */
    /* The last three records of an archive from torch.save, counted back from its end. */
    END_RECORD = 22,
    ZIP64_LOCATOR = END_RECORD + 20,
    ZIP64_END_RECORD = ZIP64_LOCATOR + 56,
    OFFSET_IN_LOCATOR = 8
};

const char distributed_advice[] =
    "a checkpoint from torch.distributed.checkpoint, which keeps tensors in pieces: join them with "
    "`python -m torch.distributed.checkpoint.format_utils dcp_to_torch FOLDER FILE.pt`";

static bool is_metadata(const file_source *from)
{
    static const char package[] = "torch.distributed.";
    return file_is_pickle(from->data, from->size) &&
           memmem(from->data, (size_t)min_int((int64_t)from->size, CLASS_NAME_REACH), package,
                  strlen(package)) != NULL;
}

/* An archive states where its end record lies. The last of several counts from its own start. */
static bool is_several_archives(archive *a)
{
    const file_source *from = &a->source;
    uint8_t end[ZIP64_END_RECORD];
    if (!zip_recognizes(from) || from->size < sizeof end)
        return false;
    if (!source_read(from, from->size - sizeof end, end, sizeof end))
        return source_fail(a->scope, a->label, errno);
    const uint8_t *locator = end + sizeof end - ZIP64_LOCATOR;
    uint64_t stated = 0;
    memcpy(&stated, locator + OFFSET_IN_LOCATOR, sizeof stated);
    return memcmp(end, "PK\6\6", 4) == 0 && memcmp(locator, "PK\6\7", 4) == 0 &&
           le64toh(stated) < from->size - sizeof end;
}

bool distributed_refuse(archive *a, const char *path)
{
    /* A shard of one piece differs from any other torch.save file only in its name. */
    const char *ending = path != NULL ? strrchr(path, '.') : NULL;
    bool is_named_so = ending != NULL && strcmp(ending, DISTRIBUTED_ENDING) == 0;
    return archive_require(a, !is_named_so && !is_metadata(&a->source), "is part of %s",
                           distributed_advice) &&
           archive_require(a, !is_several_archives(a),
                           "is several zip archives in a row, as is a shard of %s",
                           distributed_advice) &&
           scope_ok(a->scope);
}
