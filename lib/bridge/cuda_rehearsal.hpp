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

// Does not keep a tensor alive, but stops its address from being reused.
class Sighting
{
public:
    explicit Sighting(const at::Tensor &tensor);

    // Undefined if it has gone.
    at::Tensor tensor() const;
    bool was_written() const;

private:
    c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl> impl_;
    int64_t version_;
};

// libtorch hands its "debug info" on to the threads of a backward pass, along with its observers.
class Witness final : public c10::DebugInfoBase
{
public:
    explicit Witness(c10::Device device) : device_(device), stream_(cuda::current_stream(device)) {}

    static std::shared_ptr<Witness> watch(c10::Device device, const std::function<void()> &body);

    // The one that watches this thread, or null.
    static Witness *current();

    // Only the first is kept.
    void object(const std::string &what);
    const std::string &objection() const { return objection_; }

    // The tensors that were seen and are still alive.
    std::vector<Sighting> survivors() const;

private:
    void see_call(const at::RecordFunction &call);
    void see_value(const at::RecordFunction &call, const c10::IValue &value);
    void see_tensor(const at::RecordFunction &call, const at::Tensor &tensor);

    const c10::Device device_;
    const c10::Stream stream_;
    std::mutex mutex_;
    std::string objection_;
    std::unordered_map<const c10::TensorImpl *, Sighting> seen_;
};

} // namespace bridge

#endif
