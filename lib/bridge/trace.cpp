// Tracing is a boxed fallback on a spare dispatch key, which is on only for the traced thread.
#include "bridge/trace.hpp"

#include <algorithm>
#include <exception>
#include <mutex>
#include <unordered_map>

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include "bridge/writes.hpp"

namespace bridge
{
namespace
{

struct Tag {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage; // keeps the address from being reused
    void *pointer;
};

struct Trace {
    bridge_tracer *tracer;
    bool is_paused;
    std::unordered_map<const c10::StorageImpl *, Tag> tags;
};

thread_local Trace *current_trace;

struct Call : bridge_call {
    const c10::OperatorHandle &op;
    torch::jit::Stack &stack;
    std::exception_ptr error;

    void point_at_top(size_t top)
    {
        values = reinterpret_cast<const bridge_value *>(stack.data() + stack.size() - top);
        count = top;
    }
};

[[noreturn]] void end_trace()
{
    throw Failure(TCH_ERR_UNSUPPORTED, "this cannot be recorded for a plan");
}

c10::impl::LocalDispatchKeySet keys_with_tracing(bool is_on)
{
    c10::impl::LocalDispatchKeySet keys = c10::impl::tls_local_dispatch_key_set();
    keys.included_ = is_on ? keys.included_.add(recorder_key) : keys.included_.remove(recorder_key);
    return keys;
}

bool needs_gradient(const c10::IValue &value)
{
    if (value.isList())
        return std::any_of(value.toListRef().begin(), value.toListRef().end(), needs_gradient);
    return value.isTensor() && value.toTensor().requires_grad();
}

void intercept(const c10::OperatorHandle &op, torch::jit::Stack *stack)
{
    bridge_tracer *tracer = bridge_current_tracer();
    const TracePause pause;
    const c10::FunctionSchema &schema = op.schema();
    const auto arguments = torch::jit::last(*stack, schema.arguments().size());
    const uint64_t written = written_arguments(schema, arguments);
    // With no tracer, the key is on for a WriteInterception, or libtorch has handed it on to one of
    // its own threads.
    if (tracer == nullptr) {
        note_writes(arguments, written);
        return op.callBoxed(stack);
    }

    Call call{{}, op, *stack, {}};
    call.name = schema.name().c_str();
    call.overload = schema.overload_name().c_str();
    call.point_at_top(arguments.size());
    call.written = written;
    call.writes_only_geometry = op.hasTag(at::Tag::inplace_view);
    call.shape_follows_values = op.hasTag(at::Tag::dynamic_output_shape);
    call.records_gradient = c10::GradMode::is_enabled() &&
                            std::any_of(arguments.begin(), arguments.end(), needs_gradient);
    const bool goes_on = tracer->intercept(tracer, &call);
    if (call.error)
        std::rethrow_exception(call.error);
    if (!goes_on)
        end_trace();
}

void register_fallback()
{
    static std::once_flag registered;
    std::call_once(registered, [] {
        // The registration is never destroyed, so that the fallback outlasts calls made at exit.
        static auto *const library =
            new torch::Library(torch::Library::IMPL, "_", recorder_key, __FILE__, __LINE__);
        library->fallback(torch::CppFunction::makeFromBoxedFunction<intercept>());
    });
}

bool is_plain(const at::Tensor &t)
{
    static const c10::DispatchKeySet plain_keys(
        {c10::DispatchKey::CPU, c10::DispatchKey::AutogradCPU, c10::DispatchKey::AutocastCPU,
         c10::DispatchKey::CUDA, c10::DispatchKey::AutogradCUDA, c10::DispatchKey::AutocastCUDA,
         c10::DispatchKey::Meta, c10::DispatchKey::AutogradMeta,
         c10::DispatchKey::ADInplaceOrView});
    return (t.key_set() | plain_keys) == plain_keys && t.has_storage() && !t._fw_grad(0).defined();
}

} // namespace

TracePause::TracePause() : keys_(keys_with_tracing(false))
{
    if (current_trace != nullptr)
        was_paused_ = std::exchange(current_trace->is_paused, true);
}

TracePause::~TracePause()
{
    if (current_trace != nullptr)
        current_trace->is_paused = was_paused_;
}

WriteInterception::WriteInterception(bool is_on)
{
    if (bridge_current_tracer() != nullptr || (is_on && !are_writes_counted()))
        return;
    if (is_on)
        register_fallback();
    keys_.emplace(keys_with_tracing(is_on));
}

void trace_read(bridge_tensor *tensor)
{
    if (bridge_tracer *tracer = bridge_current_tracer()) {
        const TracePause pause;
        if (!tracer->read(tracer, tensor))
            end_trace();
    }
}

void stop_tracing(const char *obstacle)
{
    bridge_tracer *tracer = bridge_current_tracer();
    const TracePause pause;
    tracer->stop_tracing(tracer, obstacle);
    end_trace();
}

} // namespace bridge

using namespace bridge;

bool bridge_trace(bridge_context *context, bridge_tracer *tracer, void (*body)(void *), void *data)
{
    return attempt(context, [&] {
        register_fallback();
        Trace trace{tracer, false, {}};
        const c10::impl::ForceDispatchKeyGuard keys(keys_with_tracing(true));
        Trace *const outer = std::exchange(current_trace, &trace);
        body(data);
        current_trace = outer;
    });
}

bridge_tracer *bridge_current_tracer(void)
{
    return current_trace != nullptr && !current_trace->is_paused ? current_trace->tracer : nullptr;
}

bool bridge_call_proceed(bridge_call *call)
{
    Call &whole = *static_cast<Call *>(call);
    try {
        whole.op.callBoxed(&whole.stack);
        whole.point_at_top(whole.op.schema().returns().size());
    } catch (...) {
        whole.error = std::current_exception();
    }
    return !whole.error;
}

void **bridge_trace_tag(bridge_context *context, bridge_tensor *tensor)
{
    void **place = nullptr;
    attempt(context, [&] {
        const at::Tensor t = to_tensor(tensor);
        if (!is_plain(t))
            return;
        const Tag fresh = {t.storage().getWeakStorageImpl(), nullptr};
        place = &current_trace->tags.try_emplace(t.storage().unsafeGetStorageImpl(), fresh)
                     .first->second.pointer;
    });
    return place;
}

void bridge_trace_visit_tags(void (*visit)(void *, void *, size_t), void *state)
{
    for (const auto &[address, tag] : current_trace->tags) {
        if (tag.pointer != nullptr && !tag.storage.expired())
            visit(state, tag.pointer, tag.storage.use_count());
    }
}

bridge_tensor *bridge_storage_clone(bridge_context *context, bridge_tensor *tensor)
{
    bridge_tensor *result = nullptr;
    run(context, [&] {
        const at::Tensor t = to_tensor(tensor);
        result = hand_over(t.new_empty({0}, at::kByte).set_(t.storage()).clone());
    });
    return result;
}
