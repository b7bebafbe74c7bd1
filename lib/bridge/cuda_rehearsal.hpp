// Watches the operators of a run: which tensors they use, and whether a replay could do the same.
#ifndef BRIDGE_CUDA_REHEARSAL_HPP
#define BRIDGE_CUDA_REHEARSAL_HPP

#include <functional>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include <ATen/record_function.h>
#include <c10/util/ThreadLocalDebugInfo.h>

#include "bridge/convert.hpp"
#include "bridge/cuda.hpp"

namespace bridge
{

// A weak reference to a tensor, with the version that it had. It stops the address being reused.
class VersionedTensor
{
public:
    explicit VersionedTensor(const at::Tensor &tensor);

    // Undefined if the tensor has been freed.
    at::Tensor tensor() const;
    bool was_written() const;

private:
    c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl> impl_;
    int64_t version_;
};

// libtorch hands its "debug info" on to the threads of a backward pass, along with its observers.
class CallMonitor final : public c10::DebugInfoBase
{
public:
    explicit CallMonitor(c10::Device device)
        : device_(device), stream_(cuda::current_stream(device))
    {
    }

    static std::shared_ptr<CallMonitor> watch(c10::Device device,
                                              const std::function<void()> &body);

    // The monitor of this thread, or null.
    static CallMonitor *current();

    // Notes why the run cannot be captured. Only the first reason is kept.
    void object(const std::string &what);
    const std::string &objection() const { return objection_; }

    // The tensors that were seen and are still alive.
    std::vector<VersionedTensor> survivors() const;

private:
    void see_call(const at::RecordFunction &call);
    void see_value(const at::RecordFunction &call, const c10::IValue &value);
    void see_tensor(const at::RecordFunction &call, const at::Tensor &tensor);

    const c10::Device device_;
    const c10::Stream stream_;
    std::mutex mutex_;
    std::string objection_;
    std::unordered_map<const c10::TensorImpl *, VersionedTensor> seen_;
};

} // namespace bridge

#endif
