/* The module handle, for the layers that make one. */
#ifndef NN_MODULE_H
#define NN_MODULE_H

#include <torchc/module.h>
#include <torchc/nn.h>

#include "tensor/tensor.h"

typedef struct {
    const char *name;
    /* Runs in a local scope, on a checked input. */
    tch_tensor *(*forward)(tch_scope *local, const tch_module *m, tch_tensor *input);
} layer_class;

/* A parameter or a child, by the kind of its handle. An absent parameter is tch_tensor_none(). */
typedef struct {
    char *name;
    void *handle;
} module_member;

struct tch_module {
    handle_header header;
    const layer_class *layer;
    bool training;
    int depth; /* of the modules inside, counting this one */
    module_member *members;
    size_t member_count, member_capacity;
    _Alignas(max_align_t) char settings[];
};

/* The settings that a module was made with. */
#define SETTINGS_OF(type, m) ((const type *)(const void *)(m)->settings)

/* A module that `s` owns, with a copy of the settings. */
tch_module *module_new(tch_scope *s, const layer_class *layer, const void *settings, size_t size);

/* Like all of these, it does nothing in a failed scope. */
void module_add(tch_scope *s, tch_module *m, const char *name, void *handle);

enum {
    MODULE_WEIGHT,
    MODULE_BIAS
};

/* A module whose members are a weight and a bias, initialised as Linear and ConvNd do it. */
tch_module *module_new_weighted(tch_scope *s, const layer_class *layer, const void *settings,
                                size_t size, tch_ints weight_shape, bool has_bias, tch_dtype dtype);

static inline tch_tensor *module_tensor(const tch_module *m, size_t position)
{
    return m->members[position].handle;
}

#endif
