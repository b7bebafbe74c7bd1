// Random generators, and making a scope's generator the one that every operator uses.
//
// Most random operators take no generator, and end in a kernel that does and finds it absent:
// dropout in bernoulli_, randn in normal_. So each operator that takes one gets a kernel on a
// spare dispatch key, which fills in the context's. Only calls whose context has a generator turn
// that key on. A GPU's fused kernels for dropout take none, and borrow the generator's state.
#include <array>
#include <limits>
#include <mutex>

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include "bridge/convert.hpp"
#include "bridge/device.h"

namespace bridge
{
namespace
{

bool is_optional_generator(const c10::Argument &argument)
{
    const auto *optional = argument.type()->castRaw<c10::OptionalType>();
    return optional != nullptr &&
           optional->getElementType()->kind() == c10::TypeKind::GeneratorType;
}

// Their CUDA kernels always draw from the GPU's default generator.
constexpr std::array<std::string_view, 7> fused_dropout_operators = {
    "aten::native_dropout",
    "aten::_scaled_dot_product_flash_attention",
    "aten::_scaled_dot_product_efficient_attention",
    "aten::_scaled_dot_product_cudnn_attention",
    "aten::_flash_attention_forward",
    "aten::_efficient_attention_forward",
    "aten::_cudnn_attention_forward"};

// The context's generator, if it is for the kind of device that a call is on; or null.
const c10::IValue *generator_for(c10::DispatchKeySet keys)
{
    const bridge_context *context = bridge_current_context();
    if (context == nullptr || context->generator == nullptr)
        return nullptr;
    const c10::IValue &generator = ivalue_of(context->generator);
    return generator.toGenerator().key_set().highestBackendKey() == keys.highestBackendKey()
               ? &generator
               : nullptr;
}

void call_next_kernel(const c10::OperatorHandle &op, c10::DispatchKeySet keys,
                      torch::jit::Stack *stack)
{
    op.redispatchBoxed(keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, generator_key),
                       stack);
}

void supply_generator(const c10::OperatorHandle &op, c10::DispatchKeySet keys,
                      torch::jit::Stack *stack)
{
    if (const c10::IValue *generator = generator_for(keys)) {
        const auto &arguments = op.schema().arguments();
        c10::IValue *values = stack->data() + stack->size() - arguments.size();
        for (size_t i = 0; i < arguments.size(); i++) {
            if (values[i].isNone() && is_optional_generator(arguments[i]))
                values[i] = *generator;
        }
    }
    call_next_kernel(op, keys, stack);
}

// Runs an operator while the GPU's default generator has the state of the context's.
void lend_state(const c10::OperatorHandle &op, c10::DispatchKeySet keys, torch::jit::Stack *stack)
{
    const c10::IValue *generator = generator_for(keys);
    if (generator == nullptr || !generator->toGenerator().device().is_cuda())
        return call_next_kernel(op, keys, stack);
    at::Generator lender = generator->toGenerator();
    at::Generator borrower = at::globalContext().defaultGenerator(lender.device());
    if (lender == borrower)
        return call_next_kernel(op, keys, stack);

    static std::array<std::mutex, std::numeric_limits<int8_t>::max() + 1> loans_by_gpu;
    const std::scoped_lock locks(loans_by_gpu.at(lender.device().index()), lender.mutex());
    // The operators inside this one must not lock the lender again.
    const c10::impl::ExcludeDispatchKeyGuard outermost(generator_key);
    const auto swap = [&] {
        const std::lock_guard<std::mutex> lock(borrower.mutex());
        compat::swap_states(lender, borrower);
    };
    swap();
    try {
        call_next_kernel(op, keys, stack);
    } catch (...) {
        swap();
        throw;
    }
    swap();
}

void register_kernels()
{
    // The registrations are never destroyed, which would take the kernels away from calls made at
    // exit.
    static auto *const others =
        new torch::Library(torch::Library::IMPL, "_", generator_key, __FILE__, __LINE__);
    static auto *const aten =
        new torch::Library(torch::Library::IMPL, "aten", generator_key, __FILE__, __LINE__);
    others->fallback(torch::CppFunction::makeFallthrough());
    c10::Dispatcher &dispatcher = c10::Dispatcher::singleton();
    for (const c10::OperatorName &name : dispatcher.getAllOpNames()) {
        const auto op = dispatcher.findSchema(name);
        if (!op || name.name.rfind("aten::", 0) != 0)
            continue;
        const auto &arguments = op->schema().arguments();
        if (std::any_of(arguments.begin(), arguments.end(), is_optional_generator))
            aten->impl(c10::toString(name).c_str(),
                       torch::CppFunction::makeFromBoxedFunction<supply_generator>());
        else if (std::find(fused_dropout_operators.begin(), fused_dropout_operators.end(),
                           name.name) != fused_dropout_operators.end())
            aten->impl(c10::toString(name).c_str(),
                       torch::CppFunction::makeFromBoxedFunction<lend_state>());
    }
}

// Every generator reaches C through this function, so the kernels are registered before any scope
// can use one.
void hand_over_generator(at::Generator generator, bridge_value *place)
{
    static std::once_flag registered;
    std::call_once(registered, register_kernels);
    hand_over(std::move(generator), place);
}

template <typename Body>
bool with_locked(bridge_context *context, const bridge_value *value, Body &&body)
{
    return run(context, [&] {
        at::Generator generator = ivalue_of(value).toGenerator();
        const std::lock_guard<std::mutex> lock(generator.mutex());
        body(generator);
    });
}

} // namespace
} // namespace bridge

using namespace bridge;

bool bridge_generator_new(bridge_context *context, bridge_device device, uint64_t seed,
                          bridge_value *generator)
{
    return run(context, [&] {
        const c10::Device where = to_device(device);
        at::Generator made = where.is_cpu() || where.is_meta()
                                 ? at::detail::createCPUGenerator()
                                 : at::globalContext().defaultGenerator(where).clone();
        made.set_current_seed(seed);
        hand_over_generator(std::move(made), generator);
    });
}

bool bridge_generator_current(bridge_context *context, bridge_value *generator)
{
    return run(context, [&] {
        hand_over_generator(context->generator != nullptr
                                ? ivalue_of(context->generator).toGenerator()
                                : at::detail::getDefaultCPUGenerator(),
                            generator);
    });
}

bool bridge_generator_seed(bridge_context *context, const bridge_value *generator, uint64_t *seed)
{
    return with_locked(context, generator,
                       [&](at::Generator &locked) { *seed = locked.current_seed(); });
}

bridge_tensor *bridge_generator_state(bridge_context *context, const bridge_value *generator)
{
    bridge_tensor *state = nullptr;
    with_locked(context, generator,
                [&](at::Generator &locked) { state = hand_over(locked.get_state()); });
    return state;
}

bool bridge_generator_set_state(bridge_context *context, const bridge_value *generator,
                                bridge_tensor *state)
{
    return with_locked(context, generator,
                       [&](at::Generator &locked) { locked.set_state(to_tensor(state)); });
}

bool bridge_generator_is_for_cpu(const bridge_value *generator)
{
    return ivalue_of(generator).toGenerator().device().is_cpu();
}

bool bridge_generator_of_gpu(bridge_context *context, int index, bridge_value *generator)
{
    return run(context, [&] {
        const c10::Device gpu(c10::kCUDA, static_cast<c10::DeviceIndex>(index));
        hand_over_generator(at::globalContext().defaultGenerator(gpu), generator);
    });
}

bool bridge_seed_gpus(bridge_context *context, uint64_t seed)
{
    return run(context, [&] {
        const auto count = static_cast<c10::DeviceIndex>(bridge_gpu_count(context));
        for (c10::DeviceIndex index = 0; index < count; index++) {
            at::Generator generator = at::globalContext().defaultGenerator({c10::kCUDA, index});
            const std::lock_guard<std::mutex> lock(generator.mutex());
            generator.set_current_seed(seed);
        }
    });
}
