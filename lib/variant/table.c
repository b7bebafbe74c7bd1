/* The alternatives of each variant, and the check of a tag against them. */
#include "variant/table.h"

#include "scope/text.h"

static const variant_row rows[] = {
    [TCH_VARIANT_NONLINEARITY] = {.name = "Nonlinearity",
                                  {TCH_TAG_LINEAR, TCH_TAG_CONV1D, TCH_TAG_CONV2D, TCH_TAG_CONV3D,
                                   TCH_TAG_CONV_TRANSPOSE1D, TCH_TAG_CONV_TRANSPOSE2D,
                                   TCH_TAG_CONV_TRANSPOSE3D, TCH_TAG_SIGMOID, TCH_TAG_TANH,
                                   TCH_TAG_RELU, TCH_TAG_LEAKY_RELU}},
    [TCH_VARIANT_FAN_MODE] = {.name = "FanModeType", {TCH_TAG_FAN_IN, TCH_TAG_FAN_OUT}},
    [TCH_VARIANT_CONV_PADDING_MODE] = {.name = "ConvPaddingMode",
                                       {TCH_TAG_ZEROS, TCH_TAG_REFLECT, TCH_TAG_REPLICATE,
                                        TCH_TAG_CIRCULAR}},
    [TCH_VARIANT_CONV1D_PADDING] = {.name = "Conv1dPadding",
                                    {VARIANT_INTS, TCH_TAG_VALID, TCH_TAG_SAME},
                                    .int_count = 1},
    [TCH_VARIANT_CONV2D_PADDING] = {.name = "Conv2dPadding",
                                    {VARIANT_INTS, TCH_TAG_VALID, TCH_TAG_SAME},
                                    .int_count = 2},
    [TCH_VARIANT_CONV3D_PADDING] = {.name = "Conv3dPadding",
                                    {VARIANT_INTS, TCH_TAG_VALID, TCH_TAG_SAME},
                                    .int_count = 3},
    [TCH_VARIANT_EMBEDDING_BAG_MODE] = {.name = "EmbeddingBagMode",
                                        {TCH_TAG_SUM, TCH_TAG_MEAN, TCH_TAG_MAX},
                                        .initial = 1},
    [TCH_VARIANT_LOSS_REDUCTION] = {.name = "LossReduction",
                                    {TCH_TAG_NONE, TCH_TAG_MEAN, TCH_TAG_SUM},
                                    .initial = 1},
    [TCH_VARIANT_KL_DIV_LOSS_REDUCTION] = {.name = "KLDivLossReduction",
                                           {TCH_TAG_NONE, TCH_TAG_BATCH_MEAN, TCH_TAG_SUM,
                                            TCH_TAG_MEAN},
                                           .initial = 3},
    [TCH_VARIANT_PADDING_MODE] = {.name = "PaddingMode",
                                  {TCH_TAG_CONSTANT, TCH_TAG_REFLECT, TCH_TAG_REPLICATE,
                                   TCH_TAG_CIRCULAR}},
    [TCH_VARIANT_RNN_BASE_MODE] = {.name = "RNNBaseMode",
                                   {TCH_TAG_LSTM, TCH_TAG_GRU, TCH_TAG_RNN_TANH, TCH_TAG_RNN_RELU}},
    [TCH_VARIANT_RNN_NONLINEARITY] = {.name = "RNNNonlinearity", {TCH_TAG_TANH, TCH_TAG_RELU}},
    [TCH_VARIANT_TRANSFORMER_ACTIVATION] = {.name = "TransformerActivation",
                                            {TCH_TAG_RELU, TCH_TAG_GELU, VARIANT_CALLBACK}},
    [TCH_VARIANT_UPSAMPLE_MODE] = {.name = "UpsampleMode",
                                   {TCH_TAG_NEAREST, TCH_TAG_LINEAR, TCH_TAG_BILINEAR,
                                    TCH_TAG_BICUBIC, TCH_TAG_TRILINEAR}},
    [TCH_VARIANT_INTERPOLATE_MODE] = {.name = "InterpolateMode",
                                      {TCH_TAG_NEAREST, TCH_TAG_LINEAR, TCH_TAG_BILINEAR,
                                       TCH_TAG_BICUBIC, TCH_TAG_TRILINEAR, TCH_TAG_AREA,
                                       TCH_TAG_NEAREST_EXACT}},
    [TCH_VARIANT_GRID_SAMPLE_MODE] = {.name = "GridSampleMode",
                                      {TCH_TAG_BILINEAR, TCH_TAG_NEAREST, TCH_TAG_BICUBIC}},
    [TCH_VARIANT_GRID_SAMPLE_PADDING_MODE] = {.name = "GridSamplePaddingMode",
                                              {TCH_TAG_ZEROS, TCH_TAG_BORDER, TCH_TAG_REFLECTION}},
};

const variant_row *variant_row_of(tch_variant_kind kind)
{
    return kind > 0 && (size_t)kind < COUNT_OF(rows) ? &rows[kind] : NULL;
}

int variant_row_find(const variant_row *row, int alternative)
{
    for (int i = 0; row->alternatives[i] != 0; i++) {
        if (row->alternatives[i] == alternative)
            return i;
    }
    return -1;
}

const char *variant_row_list(tch_scope *s, const variant_row *row)
{
    text_builder text;
    FILE *out = text_begin(s, &text);
    if (out == NULL)
        return NULL;
    for (const int *alternative = row->alternatives; *alternative != 0; alternative++) {
        if (alternative != row->alternatives)
            fputs(alternative[1] != 0 ? ", " : " or ", out);
        if (*alternative == VARIANT_INTS)
            fprintf(out, "%zu integer%s", row->int_count, row->int_count > 1 ? "s" : "");
        else
            fputs(*alternative == VARIANT_CALLBACK ? "a callback" : tch_tag_name(*alternative),
                  out);
    }
    return text_end(s, &text);
}

int variant_check_tag(tch_scope *s, tch_variant_kind kind, tch_tag tag, const char *name)
{
    int index = (int)tag > 0 ? variant_row_find(&rows[kind], (int)tag) : -1;
    const char *accepted = index < 0 ? variant_row_list(s, &rows[kind]) : NULL;
    if (accepted != NULL)
        scope_fail(s, TCH_ERR_ARGUMENT, "'%s' must be %s, not %s (%d)", name, accepted,
                   tch_tag_name(tag), tag);
    return index;
}
