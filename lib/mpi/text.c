#include "mpi/text.h"

#include <stdarg.h>

bool text_begin(const mpi_call *call, text_writer *w)
{
    *w = (text_writer){0};
    w->out = open_memstream(&w->data, &w->bytes);
    return call_require(call, w->out != NULL, TCH_ERR_MEMORY, "out of memory");
}

void text_add(text_writer *w, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(w->out, format, arguments);
    va_end(arguments);
    fputc('\0', w->out);
}

static void free_data(void *data, void *context)
{
    (void)context;
    free(data);
}

tch_tensor *text_finish(const mpi_call *call, text_writer *w)
{
    bool is_whole = fputc('\0', w->out) != EOF && !ferror(w->out);
    if (fclose(w->out) != 0 || !is_whole)
        call_fail(call, TCH_ERR_MEMORY, "out of memory");
    return tch_tensor_borrow(call->s, w->data, w->bytes, TCH_UINT8, TCH_INTS((int64_t)w->bytes),
                             TCH_ABSENT(tch_ints), free_data, NULL);
}

const char *text_first(tch_scope *s, tch_tensor *list)
{
    const char *first = tch_pointer_data(tch_pointer_from_tensor(s, list));
    return first != NULL ? first : "";
}
