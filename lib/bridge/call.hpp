// The frame around each call into libtorch: modes on the way in, exceptions on the way out.
#ifndef BRIDGE_CALL_HPP
#define BRIDGE_CALL_HPP

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <c10/core/AutogradState.h>
#include <c10/core/GradMode.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include "bridge/compat.hpp"
#include "bridge/context.h"
#include "bridge/observer.hpp"

namespace bridge
{

extern bridge_hooks hooks;

// A failure for which the bridge chooses the status.
class Failure : public std::runtime_error
{
public:
    Failure(tch_status status, const std::string &message) : runtime_error(message), status_(status)
    {
    }
    tch_status status() const { return status_; }

private:
    tch_status status_;
};

// Reports the exception that is being handled.
void report_exception(bridge_context *context) noexcept;

// Memory that lives as long as the context's results.
template <typename T>
T *reserve(bridge_context *context, size_t count)
{
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
    void *memory = hooks.reserve(context, count * sizeof(T));
    if (memory == nullptr)
        throw std::bad_alloc();
    return static_cast<T *>(memory);
}

const char *reserve_text(bridge_context *context, std::string_view text);

// Sets the thread's count of OpenMP and MKL threads. at::set_num_threads is process-wide and slow.
class ThreadCountGuard
{
public:
    explicit ThreadCountGuard(int count);
    ThreadCountGuard(const ThreadCountGuard &) = delete;
    ~ThreadCountGuard();

private:
    int openmp_before_ = 0, mkl_before_ = 0;
};

class AutocastGuard
{
public:
    AutocastGuard(c10::DeviceType device, tch_dtype dtype);
    AutocastGuard(const AutocastGuard &) = delete;
    ~AutocastGuard();

private:
    c10::DeviceType device_;
    c10::ScalarType dtype_before_;
    bool cache_before_;
};

// Where libtorch keeps a thread's modes. Asking it at each call would cost more than many
// operators.
struct ThreadState {
    c10::AutogradState *autograd;
    c10::impl::PODLocalDispatchKeySet *keys;
    bridge_context *context; // of the innermost call
};

// Not thread_local, for which each use would check for an initializer.
extern __thread ThreadState thread_state __attribute__((tls_model("initial-exec")));

void find_thread_state();

inline ThreadState &this_thread()
{
    if (thread_state.keys == nullptr)
        find_thread_state();
    return thread_state;
}

// Applies the one mode that bears on a tensor that is made without an operator.
class CreationGuard
{
public:
    explicit CreationGuard(bool inference)
        : state_(*this_thread().autograd), before_(state_.get_inference_mode())
    {
        state_.set_inference_mode(inference);
    }
    CreationGuard(const CreationGuard &) = delete;
    ~CreationGuard() { state_.set_inference_mode(before_); }

private:
    c10::AutogradState &state_;
    bool before_;
};

// The modes that are usually off, so that one branch skips them all.
struct RareModes {
    static bool are_wanted(const bridge_context &context)
    {
        return (reinterpret_cast<uintptr_t>(context.stream) | context.autocast |
                reinterpret_cast<uintptr_t>(context.profiler)) != 0;
    }
    explicit RareModes(const bridge_context &context);

    std::optional<c10::StreamGuard> stream;
    std::optional<AutocastGuard> autocast;
    std::optional<ObserverGuard> observer;
};

// Applies a context's modes, and leaves the thread as it found it.
class ModeGuard
{
public:
    explicit ModeGuard(bridge_context *context);
    ModeGuard(const ModeGuard &) = delete;
    ~ModeGuard();

private:
    bridge_context *outer_;
    c10::impl::PODLocalDispatchKeySet keys_before_;
    compat::AutogradFlags flags_before_;
    compat::WarningHandlerGuard warnings_;
    std::optional<ThreadCountGuard> threads_;
    std::optional<RareModes> rare_;
};

// Runs `body`, which needs no modes, and reports what it throws.
template <typename Body>
bool attempt(bridge_context *context, Body &&body) noexcept
{
    try {
        body();
        return true;
    } catch (...) {
        report_exception(context);
        return false;
    }
}

// Runs `body` in the context's modes, and reports what it throws.
template <typename Body>
bool run(bridge_context *context, Body &&body) noexcept
{
    return attempt(context, [&] {
        const ModeGuard modes(context);
        body();
    });
}

// The dispatch key that, while it is on, hands a context's generator to random operators. libtorch
// itself never uses it. CustomRNGKeyId would not do: it ranks below BackendSelect, whose kernels
// choose the next key without skipping those that fall through.
constexpr c10::DispatchKey generator_key = c10::DispatchKey::TESTING_ONLY_GenericMode;

// The dispatch key that is on while a plan records this thread's calls, or watches their writes.
constexpr c10::DispatchKey recorder_key = c10::DispatchKey::TESTING_ONLY_GenericWrapper;

void install_allocator();

} // namespace bridge

#endif
