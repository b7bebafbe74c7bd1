/* Even the fastest CRC takes half as long as copying from the page cache. So a large read is shared
 * among the scope's threads, and each sums its bytes while they are still in its cache. */
#include "file/checksum.h"

#include <errno.h>

#include <libdeflate.h>
#include <zlib.h>

enum {
    STEP_BYTES = 256 << 10,
    SMALLEST_SHARE = 512 << 10,
    MOST_SHARES = 8 /* more threads would wait for memory */
};

_Static_assert((int)STEP_BYTES > (int)LARGEST_BUFFERED_READ, "threads may not share the buffer");

typedef struct {
    const file_source *from;
    size_t offset, bytes;
    char *out;
    uint32_t crc;
    int error;
} share;

uint32_t checksum_extend(uint32_t crc, const void *data, size_t bytes)
{
    /* libdeflate takes a null pointer as a request to start again. */
    return bytes > 0 ? libdeflate_crc32(crc, data, bytes) : crc;
}

static void read_share(share *own)
{
    for (size_t done = 0, step = 0; done < own->bytes && own->error == 0; done += step) {
        step = own->bytes - done < 2 * (size_t)STEP_BYTES ? own->bytes - done : STEP_BYTES;
        if (source_read(own->from, own->offset + done, own->out + done, step))
            own->crc = checksum_extend(own->crc, own->out + done, step);
        else
            own->error = errno;
    }
}

static void read_shares(int64_t begin, int64_t end, void *shares)
{
    for (int64_t i = begin; i < end; i++)
        read_share((share *)shares + i);
}

bool checksum_read(tch_scope *s, const file_source *from, const char *label, size_t offset,
                   void *out, size_t bytes, uint32_t *crc)
{
    int64_t most = min_int((int64_t)(bytes / SMALLEST_SHARE), MOST_SHARES);
    size_t count =
        most > 1 ? (size_t)max_int(min_int(most, bridge_thread_count(&s->context)), 1) : 1;
    share shares[MOST_SHARES];
    for (size_t i = 0; i < count; i++) {
        size_t start = bytes / count * i;
        shares[i] = (share){from, offset + start, i + 1 < count ? bytes / count : bytes - start,
                            (char *)out + start, .crc = i == 0 ? *crc : 0};
    }
    if (count == 1)
        read_share(shares);
    else if (!bridge_parallel_for(&s->context, (int64_t)count, 1, read_shares, shares))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (shares[i].error != 0)
            return source_fail(s, label, shares[i].error);
        *crc = i == 0 ? shares[i].crc
                      : (uint32_t)crc32_combine(*crc, shares[i].crc, (z_off_t)shares[i].bytes);
    }
    return true;
}
