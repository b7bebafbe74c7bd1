#include "trainer/fingerprint.h"

#include "base/code_changes.h"
#include "bridge/device.h"
#include "bridge/switches.h"

static void mix(uint64_t *hash, uint64_t word)
{
    *hash = (*hash ^ word) * GOLDEN_RATIO;
    *hash ^= *hash >> 32;
}

static void mix_ints(uint64_t *hash, tch_ints ints)
{
    mix(hash, ints.count);
    for (size_t i = 0; i < ints.count; i++)
        mix(hash, (uint64_t)ints.data[i]);
}

/* A graph watches the tensors that it uses, so no other can come to have the same address. */
static void mix_tensor(uint64_t *hash, const tch_tensor *t)
{
    mix(hash, t != NULL ? (uintptr_t)t->impl : 0);
}

static void mix_options(uint64_t *hash, const tch_optimizer *o, bool with_lr)
{
    for (size_t i = 0; i < o->group_count; i++) {
        for (const option_field *field = o->algorithm->options; field->name != NULL; field++) {
            double value = option_get(field, &o->groups[i].settings);
            if (with_lr || field->offset != offsetof(optimizer_settings, lr))
                mix(hash, hash_bytes(&value, sizeof value));
        }
    }
}

uint64_t fingerprint_of_step(tch_scope *s, bridge_device device, tch_tensors inputs,
                             const tch_optimizer *o)
{
    uint64_t hash = 1;
    mix(&hash, inputs.count);
    for (size_t i = 0; i < inputs.count; i++) {
        bridge_tensor_info info;
        if (!tensor_describe(s, inputs.data[i], "inputs", &info) || info.requires_grad ||
            info.layout != TCH_LAYOUT_STRIDED || !devices_equal(info.device, device))
            return 0;
        mix(&hash, info.dtype);
        mix_ints(&hash, info.shape);
    }
    mix_ints(&hash, TCH_INTS(device.type, device.index, s->context.device.type,
                             s->context.device.index, s->context.autocast));
    mix(&hash, (uintptr_t)s->generator);
    mix(&hash, code_change_count);
    mix(&hash, bridge_switch_settings());
    mix_options(&hash, o, false);
    for (size_t i = 0; i < o->slot_count; i++) {
        for (size_t k = 0; k < OPTIMIZER_MAX_BUFFERS; k++)
            mix_tensor(&hash, o->slots[i].buffers[k]);
    }
    return hash | 1;
}

uint64_t fingerprint_of_options(const tch_optimizer *o)
{
    uint64_t hash = 1;
    mix_options(&hash, o, true);
    return hash;
}
