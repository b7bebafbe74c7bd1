// Applies a context's modes to the thread for the length of one call.
#include <omp.h>

#include <ATen/Parallel.h>

#include "base/fork.h"
#include "bridge/convert.hpp"

// Present when libtorch is built on MKL, which keeps a thread count of its own.
extern "C" __attribute__((weak, visibility("default"))) int MKL_Set_Num_Threads_Local(int count);

namespace bridge
{
namespace
{

void forward_warning(const std::string &message)
{
    hooks.warn(message.c_str());
}

c10::WarningHandler *warning_handler()
{
    // The warning handler is never destroyed, so that calls still work from atexit.
    static auto *const handler = new compat::WarningHandler<forward_warning>;
    return handler;
}

// libtorch's set-up of a thread overwrites OpenMP's thread count, which the host program uses too.
// So the host's count is put back, and libtorch's is kept here as the default for our calls.
__thread struct {
    int libtorch, host; // 0 if they are equal
} default_threads __attribute__((tls_model("initial-exec")));

void set_up_threads()
{
    const int host = omp_get_max_threads();
    // This inline function has a "done" flag in each shared library, so both our copy and
    // libtorch's must run.
    at::internal::lazy_init_num_threads();
    if (const int libtorch = at::get_num_threads(); libtorch != host) {
        default_threads = {libtorch, host};
        omp_set_num_threads(host);
    }
}

int threads_for(const bridge_context &context)
{
    if (has_lost_threads)
        return 1;
    if (context.threads != 0 || default_threads.host == 0)
        return context.threads;
    // A thread count that has changed since the set-up, as through torch.set_num_threads, is meant
    // for libtorch too.
    return omp_get_max_threads() == default_threads.host ? default_threads.libtorch : 0;
}

constexpr c10::DispatchKeySet autocast_keys({c10::DispatchKey::AutocastCPU,
                                             c10::DispatchKey::AutocastCUDA});

c10::DispatchKey autocast_key(c10::DeviceType device)
{
    return device == c10::kCPU ? c10::DispatchKey::AutocastCPU : c10::DispatchKey::AutocastCUDA;
}

c10::DeviceType checked_autocast_device(c10::DeviceType device, tch_dtype dtype)
{
    if (device != c10::kCPU && device != c10::kCUDA)
        throw Failure(TCH_ERR_UNSUPPORTED, "autocast works on the CPU and on CUDA only");
    if (device == c10::kCPU && dtype == TCH_FLOAT16 && !compat::cpu_autocasts_to_half)
        throw Failure(TCH_ERR_UNSUPPORTED, "the CPU can autocast to bfloat16 only");
    return device;
}

// Changes the thread's dispatch keys as c10::InferenceMode does.
c10::impl::LocalDispatchKeySet with_inference(bool inference, c10::impl::LocalDispatchKeySet keys)
{
    constexpr c10::DispatchKey tracks_views = c10::DispatchKey::ADInplaceOrView;
    keys.included_ =
        inference ? keys.included_.remove(tracks_views) : keys.included_.add(tracks_views);
    keys.excluded_ = inference ? keys.excluded_ | c10::autograd_dispatch_keyset
                               : keys.excluded_ - c10::autograd_dispatch_keyset;
    return keys;
}

c10::impl::LocalDispatchKeySet keys_for(const bridge_context &context,
                                        c10::impl::LocalDispatchKeySet keys)
{
    keys.excluded_ = keys.excluded_ | autocast_keys;
    if (context.autocast != TCH_DTYPE_DEFAULT)
        keys.excluded_ = keys.excluded_.remove(autocast_key(to_device(context.device).type()));
    if (context.generator != nullptr)
        keys.included_ = keys.included_.add(generator_key);
    return keys;
}

} // namespace

__thread ThreadState thread_state __attribute__((tls_model("initial-exec")));

void find_thread_state()
{
    set_up_threads();
    thread_state.autograd = &c10::AutogradState::get_tls_state();
    thread_state.keys = &c10::impl::raw_local_dispatch_key_set;
}

ThreadCountGuard::ThreadCountGuard(int count)
{
    const int before = at::get_num_threads();
    if (before == count)
        return;
    openmp_before_ = before;
    omp_set_num_threads(count);
    if (MKL_Set_Num_Threads_Local != nullptr)
        mkl_before_ = MKL_Set_Num_Threads_Local(count);
}

ThreadCountGuard::~ThreadCountGuard()
{
    if (openmp_before_ == 0)
        return;
    if (MKL_Set_Num_Threads_Local != nullptr)
        MKL_Set_Num_Threads_Local(mkl_before_);
    omp_set_num_threads(openmp_before_);
}

AutocastGuard::AutocastGuard(c10::DeviceType device, tch_dtype dtype)
    : device_(checked_autocast_device(device, dtype)),
      dtype_before_(compat::autocast_dtype(device)),
      cache_before_(at::autocast::is_autocast_cache_enabled())
{
    compat::set_autocast_dtype(device, to_scalar_type(dtype));
    // The cache of converted weights belongs to the thread, and would go stale between calls.
    at::autocast::set_autocast_cache_enabled(false);
}

AutocastGuard::~AutocastGuard()
{
    at::autocast::set_autocast_cache_enabled(cache_before_);
    compat::set_autocast_dtype(device_, dtype_before_);
}

RareModes::RareModes(const bridge_context &context)
{
    if (context.stream != nullptr)
        stream.emplace(ivalue_of(context.stream).toStream());
    if (context.autocast != TCH_DTYPE_DEFAULT)
        autocast.emplace(to_device(context.device).type(), context.autocast);
    if (context.profiler != nullptr)
        observer.emplace(context.profiler);
}

ModeGuard::ModeGuard(bridge_context *context)
    : outer_(this_thread().context), keys_before_(*thread_state.keys),
      flags_before_(compat::AutogradFlags::of(*thread_state.autograd)), warnings_(warning_handler())
{
    if (const int threads = threads_for(*context); threads != 0)
        threads_.emplace(threads);
    if (RareModes::are_wanted(*context))
        rare_.emplace(*context);

    // Nothing throws from here on, so the destructor will run.
    compat::AutogradFlags flags = flags_before_;
    c10::impl::LocalDispatchKeySet keys = keys_before_;
    if (flags.inference != context->inference) {
        flags.inference = context->inference;
        flags.forward_grad = flags.multithreading = !context->inference;
        keys = with_inference(context->inference, keys);
    }
    flags.grad = context->grad && !context->inference;
    flags.apply_to(*thread_state.autograd);
    keys = keys_for(*context, keys);
    thread_state.keys->set_included(keys.included_);
    thread_state.keys->set_excluded(keys.excluded_);
    thread_state.context = context;
}

ModeGuard::~ModeGuard()
{
    thread_state.context = outer_;
    *thread_state.keys = keys_before_;
    flags_before_.apply_to(*thread_state.autograd);
}

} // namespace bridge

using namespace bridge;

bridge_context *bridge_current_context(void)
{
    return thread_state.context;
}

void bridge_read_modes(bridge_context *context)
{
    const c10::AutogradState &state = c10::AutogradState::get_tls_state();
    context->inference = state.get_inference_mode();
    context->grad = state.get_grad_mode();
    if (c10::impl::tls_local_dispatch_key_set().excluded_.has_all(autocast_keys))
        context->autocast = TCH_DTYPE_DEFAULT;
}

bool bridge_try_modes(bridge_context *context)
{
    return run(context, [] {});
}

int bridge_thread_count(bridge_context *context)
{
    int count = 0;
    run(context, [&] { count = at::get_num_threads(); });
    return count;
}

bool bridge_parallel_for(bridge_context *context, int64_t count, int64_t grain,
                         void (*body)(int64_t, int64_t, void *), void *data)
{
    return run(context, [&] {
        at::parallel_for(0, count, grain,
                         [&](int64_t begin, int64_t end) { body(begin, end, data); });
    });
}
