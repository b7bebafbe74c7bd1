/* A CRC takes half as long as copying from the page cache. So a second thread helps with a large
 * read: the two take steps from opposite ends until they meet, and each sums a step while that is
 * still in its cache. OpenMP's threads would spin for each other after every tensor, which makes
 * loading many times slower on a busy machine. */
#include "file/checksum.h"

#include <errno.h>

#include <libdeflate.h>
#include <zlib.h>

#include "base/thread.h"

enum {
    STEP_BYTES = 256 << 10,
    FEWEST_SHARED_STEPS = 4,
    MAPPED_STEP_BYTES = 4 << 20
};

_Static_assert((int)STEP_BYTES > (int)LARGEST_BUFFERED_READ, "threads may not share the buffer");

typedef struct {
    const file_source *from;
    size_t offset, bytes;
    char *out;
    size_t step_count; /* the last step also has the remainder */
    _Atomic size_t steps_taken;
} reading;

/* What one thread has read, from the front or from the back. */
typedef struct {
    reading *whole;
    bool is_back;
    size_t bytes;
    uint32_t crc;
    int error;
} stretch;

uint32_t checksum_extend(uint32_t crc, const void *data, size_t bytes)
{
    /* libdeflate takes a null pointer as a request to start again. */
    return bytes > 0 ? libdeflate_crc32(crc, data, bytes) : crc;
}

uint32_t checksum_of_mapped(const uint8_t *data, size_t bytes)
{
    uint32_t crc = 0;
    for (size_t done = 0, step = 0; done < bytes; done += step) {
        /* Steps end between pages, so that each page is discarded by one of them. */
        step = MAPPED_STEP_BYTES - (uintptr_t)(data + done) % MAPPED_STEP_BYTES;
        step = step < bytes - done ? step : bytes - done;
        crc = checksum_extend(crc, data + done, step);
        mapping_discard(data + done, step);
    }
    return crc;
}

static uint32_t join_crcs(uint32_t first, uint32_t second, size_t second_bytes)
{
    return second_bytes > 0 ? (uint32_t)crc32_combine(first, second, (z_off_t)second_bytes) : first;
}

static void *read_stretch(void *context)
{
    stretch *own = context;
    reading *r = own->whole;
    for (size_t i = 0; own->error == 0 && r->steps_taken++ < r->step_count; i++) {
        size_t step = own->is_back ? r->step_count - 1 - i : i;
        size_t start = step * STEP_BYTES;
        size_t bytes = step + 1 < r->step_count ? STEP_BYTES : r->bytes - start;
        if (!source_read(r->from, r->offset + start, r->out + start, bytes))
            own->error = errno;
        else if (own->is_back)
            own->crc = join_crcs(checksum_extend(0, r->out + start, bytes), own->crc, own->bytes);
        else
            own->crc = checksum_extend(own->crc, r->out + start, bytes);
        own->bytes += bytes;
    }
    return NULL;
}

bool checksum_read(tch_scope *s, const file_source *from, const char *label, size_t offset,
                   void *out, size_t bytes, uint32_t *crc)
{
    reading whole = {from, offset, bytes, out,
                     .step_count = bytes > STEP_BYTES ? bytes / STEP_BYTES : 1};
    stretch front = {&whole, .crc = *crc};
    stretch back = {&whole, .is_back = true};
    pthread_t helper;
    bool is_shared = whole.step_count >= FEWEST_SHARED_STEPS &&
                     bridge_thread_count(&s->context) > 1 &&
                     thread_start(&helper, read_stretch, &back) == 0;
    read_stretch(&front);
    if (is_shared)
        pthread_join(helper, NULL);
    *crc = join_crcs(front.crc, back.crc, back.bytes);
    int error = front.error != 0 ? front.error : back.error;
    return error == 0 || source_fail(s, label, error);
}
