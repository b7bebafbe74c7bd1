/* Fold and Unfold. */
#include <torchc/nn_conv.h>

#include "nn/layers/layer.h"

enum {
    DIMS = 2
};

typedef struct {
    tch_nn_fold_options options;
    int64_t kernel[DIMS], output_size[DIMS];
} fold_settings;

#define PER_DIM(f, member) ((tch_ints){(f)->member, DIMS})

DEFINE_OPTIONS(fold, TCH_NN_FOLD_OPTIONS_INIT)

static bool read_settings(tch_scope *s, tch_ints kernel, const tch_nn_fold_options *options,
                          fold_settings *f)
{
    *f = (fold_settings){.options = fold_defaults};
    return scope_read_options(s, &f->options, options) &&
           sizes_expand(s, kernel, DIMS, 1, "kernel", f->kernel) &&
           sizes_check(s, f->options.stride, DIMS, 1, "stride") &&
           sizes_check(s, f->options.padding, DIMS, 0, "padding") &&
           sizes_check(s, f->options.dilation, DIMS, 1, "dilation");
}

static tch_tensor *fold(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const fold_settings *f = SETTINGS_OF(fold_settings, m);
    return tch_col2im(local, input, PER_DIM(f, output_size), PER_DIM(f, kernel),
                      PER_DIM(f, options.dilation), PER_DIM(f, options.padding),
                      PER_DIM(f, options.stride));
}

tch_module *tch_nn_fold(tch_scope *s, tch_ints output_size, tch_ints kernel,
                        const tch_nn_fold_options *options)
{
    fold_settings f;
    return scope_enter(s) && read_settings(s, kernel, options, &f) &&
                   sizes_expand(s, output_size, DIMS, 1, "output_size", f.output_size)
               ? module_new(s, (layer_class){"Fold", .forward = fold}, &f, sizeof f)
               : NULL;
}

static tch_tensor *unfold(tch_scope *local, const tch_module *m, tch_tensor *input)
{
    const fold_settings *f = SETTINGS_OF(fold_settings, m);
    return tch_im2col(local, input, PER_DIM(f, kernel), PER_DIM(f, options.dilation),
                      PER_DIM(f, options.padding), PER_DIM(f, options.stride));
}

tch_module *tch_nn_unfold(tch_scope *s, tch_ints kernel, const tch_nn_fold_options *options)
{
    fold_settings f;
    return scope_enter(s) && read_settings(s, kernel, options, &f)
               ? module_new(s, (layer_class){"Unfold", .forward = unfold}, &f, sizeof f)
               : NULL;
}
