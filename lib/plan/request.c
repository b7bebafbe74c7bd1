#include "plan/request.h"

static void add_word(plan_key *key, int64_t word)
{
    key->words[key->length++] = word;
    key->hash = (key->hash + (uint64_t)word + 1) * GOLDEN_RATIO;
}

static int64_t word_of(int64_t count, tch_dtype dtype, bridge_device device)
{
    return count << 32 | (int64_t)dtype << 16 | (uint8_t)device.type << 8 | (uint8_t)device.index;
}

static bool read_input(tch_scope *local, tch_tensor *t, plan_request *request,
                       placed_tensor *placed)
{
    *placed = (placed_tensor){0};
    const tch_tensor *given = t;
    bridge_tensor_info info;
    if (t->impl == NULL) {
        add_word(&request->key, -1);
        return true;
    }
    if (!bridge_tensor_describe(&local->context, t->impl, &info) ||
        !scope_require(local,
                       !info.requires_grad || !local->context.grad || local->context.inference,
                       TCH_ERR_ARGUMENT,
                       "an input needs a gradient, which a plan does not record: use tch_detach"))
        return false;
    bool is_on_cpu = info.device.type == BRIDGE_CPU;
    request->is_on_gpu |= !is_on_cpu;
    if (is_on_cpu && info.data == NULL && info.layout == TCH_LAYOUT_STRIDED && info.numel > 0 &&
        dtype_family_of(info.dtype) != DTYPE_QUANTIZED && request->obstacle == NULL) {
        t = backend_clone(local, t);
        if (t == NULL || !bridge_tensor_describe(&local->context, t->impl, &info))
            return false;
    }
    if ((is_on_cpu && info.data == NULL && info.numel > 0) || info.layout != TCH_LAYOUT_STRIDED ||
        info.shape.count > VIEW_MAX_RANK) {
        request->obstacle =
            "takes a tensor that is sparse, quantized or lazy, or has too many dimensions";
        return true;
    }
    *placed = (placed_tensor){t->impl, info.data, t->impl != given->impl};
    add_word(&request->key, word_of((int64_t)info.shape.count, info.dtype, info.device));
    for (size_t d = 0; d < info.shape.count; d++)
        add_word(&request->key, info.shape.data[d]);
    return true;
}

bool request_read(tch_scope *local, plan_values given, const tch_state *state,
                  plan_request *request)
{
    size_t count = given.tensors.count;
    if (!scope_ok(local) || !scope_check_handles(local, given.tensors, HANDLE_TENSOR, "inputs"))
        return false;
    request->given = given;
    request->state = state;
    request->is_on_gpu = local->context.device.type != BRIDGE_CPU;
    request->obstacle = given.has_objects        ? "takes an object"
                        : backend_is_recording() ? "runs inside another plan"
                                                 : NULL;
    request->key = (plan_key){.words = request->inline_words, .nesting = given.nesting};
    request->inputs = request->inline_inputs;
    if (count > REQUEST_INLINE_INPUTS) {
        request->key.words = scope_reserve(local, 1 + count * KEY_WORDS_PER_INPUT, sizeof(int64_t));
        request->inputs = scope_reserve(local, count, sizeof(placed_tensor));
        if (!scope_ok(local))
            return false;
    }
    const bridge_context *modes = &local->context;
    add_word(&request->key, word_of(modes->threads, modes->autocast, modes->device));
    for (size_t i = 0; i < count; i++) {
        if (!read_input(local, given.tensors.data[i], request, &request->inputs[i]))
            return false;
    }
    request->key.hash = (request->key.hash + given.nesting_hash) << 1 | 1;
    return true;
}

bool key_equals(const plan_key *a, const plan_key *b)
{
    return a->length == b->length &&
           memcmp(a->words, b->words, a->length * sizeof *a->words) == 0 &&
           (a->nesting == NULL || b->nesting == NULL
                ? a->nesting == b->nesting
                : backend_nesting_is_same(a->nesting, b->nesting));
}
