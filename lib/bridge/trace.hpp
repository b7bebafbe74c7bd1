// What the rest of the bridge does for a trace.
#ifndef BRIDGE_TRACE_HPP
#define BRIDGE_TRACE_HPP

#include <vector>

#include "bridge/convert.hpp"
#include "bridge/trace.h"

namespace torch::jit
{
struct Function;
} // namespace torch::jit

namespace bridge
{

// Stops tracing the thread while it lives.
class TracePause
{
public:
    TracePause();
    TracePause(const TracePause &) = delete;
    ~TracePause();

private:
    bool was_paused_ = false;
    c10::impl::ForceDispatchKeyGuard keys_;
};

// While one that is on lives, the writes of the thread's operator calls reach note_write(), whoever
// makes them. That slows each call, so it is for code that does not use our own call path.
class WriteInterception
{
public:
    explicit WriteInterception(bool is_on);

private:
    std::optional<c10::impl::ForceDispatchKeyGuard> keys_;
};

// Throws if a tracer forbids looking at the elements.
void trace_read(bridge_tensor *tensor);

[[noreturn]] void stop_tracing(const char *obstacle);

// Runs TorchScript with no fuser, so that each of its operators reaches the tracer.
void run_traced(torch::jit::Function &function, std::vector<c10::IValue> &stack);

} // namespace bridge

#endif
