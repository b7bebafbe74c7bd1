/* The forms in which encoded text is returned: ids, offsets and padded tensors. */
#include "tensor/tensor.h"
#include "text/tokenizer.h"

static tch_ints encode(tch_scope *s, const tch_tokenizer *t, const char *text, const char *pair,
                       const tch_encode_options *options, bool wants_offsets)
{
    encoder e;
    size_t width = wants_offsets ? 2 : 1;
    int64_t *numbers = encoder_open(&e, s, t, options, wants_offsets) &&
                               scope_check_pointer(s, text, "text") && encoder_add(&e, text, pair)
                           ? scope_reserve(s, e.count * width, sizeof *numbers)
                           : NULL;
    const encoded_token *tokens = e.tokens.items;
    for (size_t i = 0; numbers != NULL && i < e.count; i++) {
        if (wants_offsets) {
            numbers[2 * i] = tokens[i].origin.start;
            numbers[2 * i + 1] = tokens[i].origin.end;
        } else {
            numbers[i] = tokens[i].id;
        }
    }
    encoder_close(&e);
    return LIST_OR_FAILED(tch_ints, numbers, e.count * width);
}

tch_ints tch_tokenizer_encode(tch_scope *s, const tch_tokenizer *t, const char *text)
{
    return scope_enter(s) ? encode(s, t, text, NULL, NULL, false) : FAILED_LIST(tch_ints);
}

tch_ints tch_tokenizer_encode_plain(tch_scope *s, const tch_tokenizer *t, const char *text)
{
    tch_encode_options options = TCH_ENCODE_OPTIONS_INIT;
    options.add_special_tokens = false;
    options.split_special_tokens = true;
    return scope_enter(s) ? encode(s, t, text, NULL, &options, false) : FAILED_LIST(tch_ints);
}

tch_ints tch_tokenizer_encode_with(tch_scope *s, const tch_tokenizer *t, const char *text,
                                   const char *pair, const tch_encode_options *options)
{
    return scope_enter(s) ? encode(s, t, text, pair, options, false) : FAILED_LIST(tch_ints);
}

tch_ints tch_tokenizer_offsets(tch_scope *s, const tch_tokenizer *t, const char *text,
                               const char *pair, const tch_encode_options *options)
{
    return scope_enter(s) ? encode(s, t, text, pair, options, true) : FAILED_LIST(tch_ints);
}

enum {
    IDS,
    MASK,
    TYPES,
    OUTPUT_COUNT
};

/* Row i has the encoder's tokens from starts[i] to starts[i + 1]. */
static bool pad_rows(const encoder *e, const size_t *starts, size_t rows,
                     tch_tensor *outputs[OUTPUT_COUNT])
{
    int64_t width = 0, multiple = e->options.pad_to_multiple_of;
    for (size_t row = 0; row < rows; row++)
        width = max_int(width, (int64_t)(starts[row + 1] - starts[row]));
    width = divide_up(width, multiple) * multiple;
    int64_t *data[OUTPUT_COUNT];
    for (size_t i = 0; i < OUTPUT_COUNT; i++) {
        void *elements = NULL;
        outputs[i] = tensor_allocate(e->s, TCH_INTS((int64_t)rows, width), TCH_INT64, &elements);
        if (outputs[i] == NULL)
            return false;
        data[i] = elements;
    }
    const encoded_token *tokens = e->tokens.items;
    int64_t pad_id = e->options.pad_id >= 0 ? e->options.pad_id : e->t->pad_id;
    for (size_t row = 0, at = 0; row < rows; row++) {
        int64_t length = (int64_t)(starts[row + 1] - starts[row]);
        int64_t first = e->options.pad_left ? length - width : 0;
        for (int64_t i = first; i < first + width; i++, at++) {
            bool is_token = i >= 0 && i < length;
            data[IDS][at] = is_token ? tokens[starts[row] + (size_t)i].id : pad_id;
            data[MASK][at] = is_token;
            data[TYPES][at] = is_token ? tokens[starts[row] + (size_t)i].type : e->t->pad_type;
        }
    }
    return true;
}

static bool encode_rows(encoder *e, tch_strings texts, tch_strings pairs,
                        tch_tensor *outputs[OUTPUT_COUNT])
{
    tch_scope *s = e->s;
    bool has_pairs = pairs.count != SIZE_MAX;
    if (!scope_check_strings(s, texts, "texts") ||
        (has_pairs && !scope_check_strings(s, pairs, "pairs")) ||
        !scope_require(s, !has_pairs || pairs.count == texts.count, TCH_ERR_RANGE,
                       "there are %zu texts, but %zu second ones", texts.count, pairs.count))
        return false;
    size_t *starts = scope_reserve(s, texts.count + 1, sizeof *starts);
    if (starts == NULL)
        return false;
    starts[0] = 0;
    for (size_t row = 0; row < texts.count; row++) {
        if (!encoder_add(e, texts.data[row], has_pairs ? pairs.data[row] : NULL)) {
            scope_explain(s, "in row %zu", row);
            return false;
        }
        starts[row + 1] = e->count;
    }
    return pad_rows(e, starts, texts.count, outputs);
}

tch_tensors tch_tokenizer_encode_batch(tch_scope *s, const tch_tokenizer *t, tch_strings texts,
                                       tch_strings pairs, const tch_encode_options *options)
{
    if (!scope_enter(s))
        return FAILED_LIST(tch_tensors);
    SCOPE_LOCAL(local, s);
    encoder e;
    tch_tensor *outputs[OUTPUT_COUNT];
    void *shared =
        encoder_open(&e, local, t, options, false) && encode_rows(&e, texts, pairs, outputs)
            ? scope_share_all(s, outputs, OUTPUT_COUNT)
            : NULL;
    encoder_close(&e);
    return LIST_OR_FAILED(tch_tensors, shared, OUTPUT_COUNT);
}
