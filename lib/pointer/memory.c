/* The public counts. */
#include <torchc/memory.h>

#include <malloc.h>

#include "memory/bytes.h"
#include "memory/ledger.h"
#include "memory/reuse.h"
#include "scope/text.h"

int64_t tch_memory_total_count(void)
{
    int64_t count = 0;
    for (size_t kind = 0; kind < HANDLE_KIND_COUNT; kind++)
        count += kind != HANDLE_SCOPE ? ledger_total(kind) : 0;
    return count;
}

int64_t tch_memory_total_bytes(void)
{
    return ledger_total(LEDGER_BYTES);
}

int64_t tch_memory_trim(void)
{
    int64_t freed = reuse_flush();
    malloc_trim(0);
    return freed;
}

const char *tch_memory_report(tch_scope *s)
{
    text_builder text;
    FILE *out = scope_enter(s) ? text_begin(s, &text) : NULL;
    if (out == NULL)
        return NULL;
    for (handle_kind kind = 0; kind < HANDLE_KIND_COUNT; kind++) {
        int64_t count = ledger_total(kind);
        if (count != 0)
            fprintf(out, "%s: %" PRId64 "\n", handle_kind_name(kind), count);
    }
    fprintf(out, "bytes: %" PRId64 "\n", tch_memory_total_bytes());
    return text_end(s, &text);
}

int64_t tch_bytes_parse(tch_scope *s, const char *text, int64_t percent_of)
{
    int64_t bytes = 0;
    if (!scope_enter(s) || !scope_check_pointer(s, text, "text"))
        return 0;
    tch_status status = bytes_parse(text, percent_of, &bytes);
    if (status != TCH_OK)
        scope_fail(s, status, "\"%s\" is %s", text,
                   status == TCH_ERR_RANGE ? "out of range"
                                           : "not a size such as 512M, 1.5G or 50%");
    return bytes;
}
