/* A tensor as text, laid out as Python lays it out. */
#include "scope/text.h"
#include "tensor/notation.h"
#include "tensor/tensor.h"

enum {
    LINE_WIDTH = 80,
    SHORTEN_ABOVE = 1000,
    EDGE_ITEMS = 3,
    MAX_RANK = 64,
    INDENT = sizeof "tensor(" - 1
};

typedef struct {
    FILE *out;
    long line_start;
    tch_ints shape;
    bool is_shortened, is_complex;
    notation real, imaginary;
    const wide_number *next; /* the elements that are shown, in order */
} printer;

static bool has_gap(const printer *p, size_t dim)
{
    return p->is_shortened && p->shape.data[dim] > 2 * (int64_t)EDGE_ITEMS;
}

static int64_t shown_size(const printer *p, size_t dim)
{
    return has_gap(p, dim) ? 2 * (int64_t)EDGE_ITEMS : p->shape.data[dim];
}

static bool read_shown(tch_scope *local, printer *p, tch_tensor *t, tch_dtype dtype)
{
    dtype_family family = dtype_family_of(dtype);
    bool is_integer = family == DTYPE_INTEGER || family == DTYPE_BOOLEAN;
    p->is_complex = family == DTYPE_COMPLEX;
    tch_dtype wide = p->is_complex ? TCH_COMPLEX128 : TCH_FLOAT64;
    size_t step = p->is_complex ? 2 : 1;

    tch_tensor *shown = p->is_shortened ? backend_corners(local, t, EDGE_ITEMS) : t;
    size_t count = (size_t)tch_tensor_numel(local, shown);
    wide_number *numbers = scope_reserve(local, count, step * sizeof *numbers);
    if (tch_tensor_read(local, shown, is_integer ? TCH_INT64 : wide, numbers,
                        count * step * sizeof *numbers) != TCH_OK)
        return false;
    p->next = numbers;
    notation_style style = dtype == TCH_UINT64 ? NOTATION_UNSIGNED : NOTATION_SIGNED;
    p->real = is_integer
                  ? notation_for_integers(dtype == TCH_BOOL ? NOTATION_BOOL : style, numbers, count)
                  : notation_for_reals(numbers, count, step);
    if (p->is_complex)
        p->imaginary = notation_for_reals(numbers + 1, count, step);
    return true;
}

static void start_line(printer *p, size_t blank_lines, size_t indent)
{
    putc(',', p->out);
    for (size_t i = 0; i <= blank_lines; i++)
        putc('\n', p->out);
    p->line_start = ftell(p->out);
    fprintf(p->out, "%*s", (int)indent, "");
}

static void print_element(printer *p)
{
    char text[NOTATION_MAX_LENGTH];
    notation_format(p->real.style, *p->next++, text);
    fprintf(p->out, "%*s", p->real.width, text);
    if (p->is_complex) {
        notation_format(p->imaginary.style, *p->next++, text);
        fprintf(p->out, "%s%sj", text[0] == '-' ? "" : "+", text);
    }
}

static void print_separator(printer *p, size_t dim, int64_t position)
{
    size_t dims_inside = p->shape.count - dim - 1;
    int64_t item_width = p->real.width + 2 + (p->is_complex ? p->imaginary.width + 1 : 0);
    int64_t per_line = max_int(1, (LINE_WIDTH - INDENT - (int64_t)dim) / item_width);
    if (dims_inside == 0 && position % per_line != 0)
        fputs(", ", p->out);
    else
        start_line(p, dims_inside > 0 ? dims_inside - 1 : 0, INDENT + dim + 1);
}

static void print_from(printer *p, size_t dim)
{
    if (dim == p->shape.count) {
        print_element(p);
        return;
    }
    putc('[', p->out);
    for (int64_t position = 0; position < shown_size(p, dim) + has_gap(p, dim); position++) {
        if (position > 0)
            print_separator(p, dim, position);
        if (has_gap(p, dim) && position == EDGE_ITEMS)
            fputs(dim + 1 == p->shape.count ? " ..." : "...", p->out);
        else
            print_from(p, dim + 1);
    }
    putc(']', p->out);
}

static void print_note(printer *p, const char *note)
{
    if (note == NULL)
        return;
    /* Python counts two columns too many until a note has started a line. */
    if (ftell(p->out) - p->line_start + (long)strlen(note) + 4 > LINE_WIDTH) {
        start_line(p, 0, INDENT);
        p->line_start += 2;
    } else {
        fputs(", ", p->out);
    }
    fputs(note, p->out);
}

static void print_notes(tch_scope *local, printer *p, tch_tensor *t, const bridge_tensor_info *info,
                        const char *device)
{
    static const char *const layouts[] = {
        [TCH_LAYOUT_SPARSE_COO] = "sparse_coo", [TCH_LAYOUT_SPARSE_CSR] = "sparse_csr",
        [TCH_LAYOUT_SPARSE_CSC] = "sparse_csc", [TCH_LAYOUT_SPARSE_BSR] = "sparse_bsr",
        [TCH_LAYOUT_SPARSE_BSC] = "sparse_bsc", [TCH_LAYOUT_MKLDNN] = "_mkldnn",
        [TCH_LAYOUT_JAGGED] = "jagged",
    };
    bool shows_elements = p->next != NULL;
    bool is_plain_dtype =
        info->dtype == TCH_INT64 || info->dtype == TCH_BOOL || info->dtype == TCH_COMPLEX64;
    if (info->device.type != BRIDGE_CPU)
        print_note(p, scope_printf(local, "device='%s'", device));
    if (!shows_elements && !(info->numel == 0 && info->shape.count == 1))
        print_note(p, scope_printf(local, "size=%s", text_of_tuple(local, info->shape)));
    if (info->dtype != TCH_FLOAT32 && !(shows_elements && is_plain_dtype))
        print_note(p, scope_printf(local, "dtype=torch.%s", tch_dtype_name(info->dtype)));
    if (info->layout != TCH_LAYOUT_STRIDED)
        print_note(p, scope_printf(local, "layout=torch.%s", layouts[info->layout]));
    const char *maker = info->requires_grad ? backend_gradient_step(local, t) : NULL;
    if (maker != NULL) {
        const char *qualifier = strrchr(maker, ':');
        print_note(p, *maker == '\0' ? "requires_grad=True"
                                     : scope_printf(local, "grad_fn=<%s>",
                                                    qualifier != NULL ? qualifier + 1 : maker));
    }
}

const char *tch_tensor_str(tch_scope *s, tch_tensor *t)
{
    bridge_tensor_info info;
    if (!scope_enter(s) || !tensor_describe(s, t, "t", &info))
        return NULL;
    text_builder text;
    printer p = {.out = text_begin(s, &text),
                 .shape = info.shape,
                 .is_shortened = info.numel > SHORTEN_ABOVE};
    if (p.out == NULL)
        return NULL;
    {
        SCOPE_LOCAL(local, s);
        local->context.device = info.device;
        local->context.grad = false;
        const char *device = bridge_device_name(&local->context, info.device);
        bool has_numbers = device != NULL && strcmp(device, "meta") != 0 &&
                           dtype_family_of(info.dtype) != DTYPE_RAW &&
                           info.shape.count <= MAX_RANK &&
                           (info.layout == TCH_LAYOUT_STRIDED || !p.is_shortened);
        fputs("tensor(", p.out);
        if (has_numbers && info.numel > 0 && read_shown(local, &p, t, info.dtype))
            print_from(&p, 0);
        else
            fputs(info.numel == 0 ? "[]" : "...", p.out);
        print_notes(local, &p, t, &info, device);
        putc(')', p.out);
    }
    return text_end(s, &text);
}
