#include "bridge/observer.hpp"

#include <algorithm>
#include <memory>
#include <new>
#include <string_view>

#include <ATen/record_function.h>

#include <torchc/handle.h>

#include "backend/profiler.h"

namespace bridge
{
namespace
{

// libtorch hands a thread's debug information and callbacks on to the threads of a backward pass.
const auto profiler_slot = c10::DebugInfoKind::TEST_INFO;

struct ProfilerInfo final : c10::DebugInfoBase {
    explicit ProfilerInfo(tch_profiler *given) : profiler(given) { tch_retain(profiler); }
    ProfilerInfo(const ProfilerInfo &) = delete;
    ~ProfilerInfo() override { tch_release(profiler); }

    tch_profiler *profiler;
};

tch_profiler *current_profiler()
{
    const auto *info = dynamic_cast<ProfilerInfo *>(c10::ThreadLocalDebugInfo::get(profiler_slot));
    return info != nullptr ? info->profiler : nullptr;
}

struct ObservedCall final : at::ObserverContext {
    profiler_span span;
};

std::unique_ptr<at::ObserverContext> begin_observed(const at::RecordFunction &call)
{
    // The engine wraps each node in a second range, which would only double the rows.
    constexpr std::string_view wrapper = "autograd::engine::evaluate_function";
    tch_profiler *profiler = current_profiler();
    if (profiler == nullptr || std::string_view(call.name()).rfind(wrapper, 0) == 0)
        return nullptr;
    const bool is_node = call.scope() == at::RecordScope::BACKWARD_FUNCTION;
    std::unique_ptr<ObservedCall> observed(new (std::nothrow) ObservedCall);
    if (observed == nullptr)
        backend_span_lost(profiler);
    else
        backend_span_begin(&observed->span, profiler,
                           is_node ? TCH_CATEGORY_BACKWARD : TCH_CATEGORY_OPERATOR, call.name());
    return observed;
}

void end_observed(const at::RecordFunction &, at::ObserverContext *observed)
{
    if (observed != nullptr)
        backend_span_end(&static_cast<ObservedCall *>(observed)->span);
}

// The callback is looked up, because adding it may throw and still leave it there.
void remove_observer() noexcept
try {
    for (const auto &entry : at::get_record_function_tls_().sorted_tls_callbacks_) {
        if (entry.callback_.start() == begin_observed) {
            at::removeCallback(entry.handle_);
            return;
        }
    }
} catch (...) { // NOLINT(bugprone-empty-catch)
    // libtorch's cache of callbacks may then keep ours, which does nothing without a profiler.
}

} // namespace

ObserverGuard::ObserverGuard(tch_profiler *profiler)
{
    static const auto callback =
        at::RecordFunctionCallback(begin_observed, end_observed)
            .scopes({at::RecordScope::FUNCTION, at::RecordScope::BACKWARD_FUNCTION});
    const tch_profiler *outer = current_profiler();
    if (outer != profiler)
        target_.emplace(profiler_slot, std::make_shared<ProfilerInfo>(profiler));
    is_outermost_ = outer == nullptr;
    try {
        if (is_outermost_)
            at::addThreadLocalCallback(callback);
    } catch (...) {
        remove_observer();
        throw;
    }
}

ObserverGuard::~ObserverGuard()
{
    if (is_outermost_)
        remove_observer();
}

bool has_foreign_observer()
{
    // at::hasCallbacks() would take a lock that all threads share.
    const auto step = at::getStepCallbacksUnlessEmpty(at::RecordScope::FUNCTION);
    return step.has_value() &&
           std::any_of(step->callbacks_.begin(), step->callbacks_.end(),
                       [](const auto &pair) { return pair.start_ != begin_observed; });
}

} // namespace bridge
