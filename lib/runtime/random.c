/* Random generators. */
#include "runtime/random.h"

#include "backend/network.h"
#include "bridge/device.h"
#include "runtime/boxed.h"
#include "runtime/modes.h"
#include "tensor/tensor.h"

static const handle_class generator_class = {.kind = HANDLE_GENERATOR,
                                             .finalize = boxed_finalize,
                                             .equals = boxed_equals,
                                             .hash = boxed_hash};

tch_generator *tch_generator_none(void)
{
    static tch_generator none = {{.header = HANDLE_STATIC(HANDLE_GENERATOR, &generator_class)}};
    return &none;
}

static tch_generator *make_generator(tch_scope *s, bridge_device device, uint64_t seed)
{
    bridge_value value;
    return bridge_generator_new(&s->context, device, seed, &value)
               ? boxed_wrap(s, &generator_class, sizeof(tch_generator), &value)
               : NULL;
}

tch_generator *tch_generator_new(tch_scope *s, uint64_t seed)
{
    return scope_enter(s) ? scope_adopt(s, make_generator(s, s->context.device, seed)) : NULL;
}

tch_status tch_manual_seed(tch_scope *s, uint64_t seed)
{
    if (!scope_enter(s))
        return scope_outcome(s);
    tch_generator *g = make_generator(s, BRIDGE_HOST, seed);
    if (g != NULL && bridge_seed_gpus(&s->context, seed))
        scope_use_generator(s, g, &g->box.value);
    handle_release(g);
    return s->status;
}

tch_status tch_scope_set_generator(tch_scope *s, tch_generator *g)
{
    if (scope_enter(s) && scope_check_handle(s, g, HANDLE_GENERATOR, "g"))
        scope_use_generator(s, g, g != tch_generator_none() ? &g->box.value : NULL);
    return scope_outcome(s);
}

tch_generator *tch_scope_generator(tch_scope *s)
{
    bridge_value value;
    if (!scope_enter(s) || !bridge_generator_current(&s->context, &value))
        return NULL;
    return scope_adopt(s, boxed_wrap(s, &generator_class, sizeof(tch_generator), &value));
}

tch_generator *generator_of_gpu(tch_scope *s, int index)
{
    bridge_value value;
    if (!bridge_generator_of_gpu(&s->context, index, &value))
        return NULL;
    return scope_adopt(s, boxed_wrap(s, &generator_class, sizeof(tch_generator), &value));
}

static bool check_generator(tch_scope *s, const tch_generator *g)
{
    return scope_check_handle(s, g, HANDLE_GENERATOR, "g") &&
           scope_require(s, g != tch_generator_none(), TCH_ERR_ARGUMENT,
                         "argument 'g' needs a generator, not tch_generator_none()");
}

uint64_t tch_generator_seed(tch_scope *s, const tch_generator *g)
{
    uint64_t seed = 0;
    if (scope_enter(s) && check_generator(s, g))
        bridge_generator_seed(&s->context, &g->box.value, &seed);
    return seed;
}

tch_tensor *tch_generator_state(tch_scope *s, const tch_generator *g)
{
    if (!scope_enter(s) || !check_generator(s, g))
        return NULL;
    return tensor_adopt(s, bridge_generator_state(&s->context, &g->box.value));
}

tch_status tch_generator_set_state(tch_scope *s, tch_generator *g, tch_tensor *state)
{
    if (scope_enter(s) && check_generator(s, g) && tensor_check(s, state, "state"))
        bridge_generator_set_state(&s->context, &g->box.value, state->impl);
    return scope_outcome(s);
}

bool backend_isolate_randomness(tch_scope *local)
{
    return tch_scope_set_generator(local, tch_generator_new(local, 0)) == TCH_OK;
}
