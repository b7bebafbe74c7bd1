// CUDA graphs: checking in a trial run (a rehearsal) that code can be captured, capturing it, and
// replaying it.
#include "bridge/cuda_graph.h"

#include <algorithm>
#include <array>
#include <tuple>

#include <ATen/core/function_schema.h>
#include <ATen/core/jit_type.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/ops/empty_like.h>
#include <torch/csrc/autograd/function.h>

#include "bridge/cuda.hpp"
#include "bridge/cuda_event.hpp"
#include "bridge/cuda_rehearsal.hpp"
#include "bridge/device.h"
#include "bridge/tensor.h"
#include "bridge/version.hpp"

namespace bridge
{
namespace
{

// The slot of the thread's debug information that holds the monitor. libtorch leaves it empty.
const auto monitor_slot = c10::DebugInfoKind::TEST_INFO_2;

// Operators whose CUDA kernels wait for the GPU, to learn a value or the size of their result.
constexpr std::array<std::string_view, 9> waiting_operators = {"aten::_local_scalar_dense",
                                                               "aten::nonzero",
                                                               "aten::masked_select",
                                                               "aten::bincount",
                                                               "aten::_unique",
                                                               "aten::_unique2",
                                                               "aten::unique_consecutive",
                                                               "aten::unique_dim",
                                                               "aten::_ctc_loss"};

// The autograd engine reports each of its steps too, before it has moved to that step's stream.
bool is_operator(const at::RecordFunction &call)
{
    return std::string_view(call.name()).rfind("autograd::", 0) != 0;
}

bool draws_random_numbers(const at::RecordFunction &call)
{
    const auto schema = call.operator_schema();
    return schema && schema->argumentIndexWithName("generator");
}

// All that a captured graph assumes about a tensor. A tensor on the CPU is a single number whose
// value the graph has copied, so its version counts too.
auto placement_of(const at::Tensor &tensor)
{
    const void *data = tensor.storage().data();
    return std::make_tuple(tensor.storage().unsafeGetStorageImpl(), data, tensor.storage_offset(),
                           tensor.numel(), tensor.scalar_type(), tensor.requires_grad(),
                           tensor.is_cpu() ? version_of(tensor) : 0);
}

// Some kernels send tables to the GPU through pinned memory, which can be replayed only in the
// versions of libtorch whose graphs keep such memory for themselves.
bool may_replay_upload(c10::ArrayRef<const c10::IValue> copy)
{
    const at::Tensor &source = copy[1].toTensor();
    const bool non_blocking = copy.size() > 2 && copy[2].isBool() && copy[2].toBool();
    return non_blocking && source.is_cpu() && LIBTORCH_AT_LEAST(2, 11) &&
           at::detail::getCUDAHooks().isPinnedPtr(source.data_ptr());
}

// A leaf's gradient accumulator works on the stream where it was made, and lives as long as any
// result of the leaf does. One that an old result keeps would lead a backward pass out of a
// capture.
void move_accumulator_to_current_stream(const at::Tensor &tensor)
{
    if (!tensor.defined() || !tensor.requires_grad())
        return;
    if (const auto accumulator = torch::autograd::impl::try_get_grad_accumulator(tensor)) {
        accumulator->clear_input_metadata();
        accumulator->add_input_metadata(tensor);
    }
}

// A capture's monitor moves gradient accumulators to the graph's stream. This brings them back.
class AccumulatorRestorer
{
public:
    explicit AccumulatorRestorer(std::vector<VersionedTensor> tensors)
        : tensors_(std::move(tensors))
    {
    }
    AccumulatorRestorer(const AccumulatorRestorer &) = delete;
    ~AccumulatorRestorer()
    {
        for (const VersionedTensor &versioned : tensors_)
            move_accumulator_to_current_stream(versioned.tensor());
    }

private:
    const std::vector<VersionedTensor> tensors_;
};

thread_local bool is_capturing;
thread_local int call_depth; // 1 for a call that no operator made

// For the length of a capture, the context's stream is the graph's.
class Capturing
{
public:
    Capturing(bridge_context *context, const c10::Stream &stream)
        : context_(context), before_(context->stream), stream_(stream)
    {
        context->stream = reinterpret_cast<const bridge_value *>(&stream_);
        is_capturing = true;
    }
    Capturing(const Capturing &) = delete;
    ~Capturing()
    {
        is_capturing = false;
        context_->stream = before_;
    }

private:
    bridge_context *context_;
    const bridge_value *before_;
    const c10::IValue stream_;
};

// Undefined if the context has none of its own.
at::Generator generator_of(const bridge_context &context)
{
    return context.generator != nullptr ? ivalue_of(context.generator).toGenerator()
                                        : at::Generator();
}

void refuse_nesting()
{
    cuda::note_host_work("runs a plan or a trainer");
    if (is_capturing)
        throw Failure(TCH_ERR_UNSUPPORTED, "a CUDA graph cannot be part of another");
}

[[noreturn]] void refuse_capture(const std::string &objection)
{
    throw Failure(TCH_ERR_UNSUPPORTED, "it " + objection);
}

} // namespace

// ---- Rehearsals ----

VersionedTensor::VersionedTensor(const at::Tensor &tensor)
    : impl_(tensor.getIntrusivePtr()), version_(version_of(tensor))
{
}

at::Tensor VersionedTensor::tensor() const
{
    return at::Tensor(impl_.lock());
}

bool VersionedTensor::was_written() const
{
    const at::Tensor alive = tensor();
    return alive.defined() && version_of(alive) != version_;
}

std::shared_ptr<CallMonitor> CallMonitor::watch(c10::Device device,
                                                const std::function<void()> &body)
{
    const auto before = [](const at::RecordFunction &call) -> std::unique_ptr<at::ObserverContext> {
        if (!is_operator(call))
            return nullptr;
        call_depth++;
        if (CallMonitor *monitor = current())
            monitor->see_call(call);
        return nullptr;
    };
    const auto after = [](const at::RecordFunction &call, at::ObserverContext *) {
        if (!is_operator(call))
            return;
        if (CallMonitor *monitor = current()) {
            for (const c10::IValue &result : call.outputs())
                monitor->see_value(call, result);
        }
        call_depth--;
    };
    auto monitor = std::make_shared<CallMonitor>(device);
    {
        const c10::DebugInfoGuard on_thread(monitor_slot, monitor);
        const struct Observer {
            at::CallbackHandle handle;
            ~Observer() { at::removeCallback(handle); }
        } observer = {at::addThreadLocalCallback(at::RecordFunctionCallback(before, after)
                                                     .needsInputs(true)
                                                     .needsOutputs(true)
                                                     .scopes({at::RecordScope::FUNCTION}))};
        body();
    }
    for (const VersionedTensor &versioned : monitor->survivors()) {
        if (versioned.was_written() && versioned.tensor().is_cpu())
            monitor->object("changes a tensor on the CPU");
    }
    return monitor;
}

CallMonitor *CallMonitor::current()
{
    return dynamic_cast<CallMonitor *>(c10::ThreadLocalDebugInfo::get(monitor_slot));
}

void CallMonitor::object(const std::string &what)
{
    const std::lock_guard<std::mutex> lock(mutex_);
    if (objection_.empty())
        objection_ = what;
}

std::vector<VersionedTensor> CallMonitor::survivors() const
{
    std::vector<VersionedTensor> alive;
    for (const auto &[address, versioned] : seen_) {
        if (versioned.tensor().defined())
            alive.push_back(versioned);
    }
    return alive;
}

void CallMonitor::see_call(const at::RecordFunction &call)
{
    const std::string_view name = call.name();
    const auto inputs = call.inputs();
    const auto is_here = [&](size_t i) {
        return i < inputs.size() && inputs[i].isTensor() && inputs[i].toTensor().defined() &&
               inputs[i].toTensor().device() == device_;
    };
    if (is_here(0) && std::find(waiting_operators.begin(), waiting_operators.end(), name) !=
                          waiting_operators.end())
        object(c10::str("waits for a value from the GPU, in ", name));
    // A kernel answers for the streams that it chooses itself. On libtorch 2.14, the first random
    // draw of a capture allocates the generator's state on the default stream.
    if (call_depth == 1 && cuda::current_stream(device_) != stream_)
        object(c10::str("uses another stream, in ", name));
    if (name == "aten::copy_" && is_here(0) != is_here(1) && !may_replay_upload(inputs))
        object("copies between devices");
    for (const c10::IValue &input : inputs)
        see_value(call, input);
}

void CallMonitor::see_value(const at::RecordFunction &call, const c10::IValue &value)
{
    if (value.isTensor()) {
        see_tensor(call, value.toTensor());
    } else if (value.isList()) {
        for (const c10::IValue &item : value.toListRef())
            see_value(call, item);
    }
}

void CallMonitor::see_tensor(const at::RecordFunction &call, const at::Tensor &tensor)
{
    if (!tensor.defined())
        return;
    if (tensor.layout() != c10::kStrided || tensor.is_nested() || !tensor.has_storage())
        return object(c10::str("uses a tensor that is not dense, in ", call.name()));
    // libtorch passes numbers to its kernels as tensors on the CPU.
    const bool is_number = tensor.is_cpu() && (tensor.dim() == 0 || tensor.numel() == 0);
    if (tensor.device() != device_ && (!is_number || draws_random_numbers(call))) {
        // A temporary that a kernel keeps on the CPU matters only if it is copied to the GPU.
        if (call_depth == 1 || !tensor.is_cpu() || draws_random_numbers(call))
            object(c10::str("uses a tensor on ", tensor.device(), ", in ", call.name()));
        return;
    }
    const std::lock_guard<std::mutex> lock(mutex_);
    if (seen_.try_emplace(tensor.unsafeGetTensorImpl(), tensor).second)
        move_accumulator_to_current_stream(tensor);
}

void cuda::note_host_work(const char *what)
{
    if (CallMonitor *monitor = CallMonitor::current())
        monitor->object(what);
}

} // namespace bridge

using namespace bridge;

struct bridge_rehearsal {
    std::shared_ptr<CallMonitor> monitor;
};

// ---- Graphs ----

struct bridge_graph {
public:
    bridge_graph(bridge_context *context, const bridge_capture &capture)
        : device_(to_device(capture.device))
    {
        make_inputs(capture.examples);
        const std::vector<VersionedTensor> untouched(inputs_.begin(), inputs_.end());
        const AccumulatorRestorer restorer(capture.rehearsal != nullptr
                                               ? capture.rehearsal->monitor->survivors()
                                               : std::vector<VersionedTensor>());
        const auto body = [&](const c10::Stream &stream) {
            const Capturing capturing(context, stream);
            if (capture.rehearsal != nullptr)
                run_watched(capture);
            else
                run_body(capture);
        };
        if (device_.is_cuda())
            launch_ = cuda::capture(device_, generator_of(*context), body);
        else
            body(c10::Stream(c10::Stream::DEFAULT, device_));
        if (std::any_of(untouched.begin(), untouched.end(),
                        std::mem_fn(&VersionedTensor::was_written)))
            refuse_capture("changes an input in place");
        for (size_t i = 0; i < capture.state.count; i++) {
            const at::Tensor tensor = to_tensor(capture.state.data[i]);
            watched_.push_back({VersionedTensor(tensor), placement_of(tensor), true});
        }
    }

    bridge_graph(const bridge_graph &) = delete;

    // Waits for the last replay, or else the allocator would give out memory that it still uses.
    ~bridge_graph()
    {
        try {
            if (last_stream_)
                compat::synchronize(*finished_, *last_stream_);
        } catch (const c10::Error &error) {
            hooks.warn(error.what_without_backtrace());
        }
    }

    bool is_current() const
    {
        return std::all_of(watched_.begin(), watched_.end(), [](const Watched &watched) {
            const at::Tensor tensor = watched.versioned.tensor();
            return tensor.defined() && tensor.has_storage() &&
                   placement_of(tensor) == watched.placement;
        });
    }

    void replay(bridge_tensor *const *inputs, bridge_tensor **outputs)
    {
        const c10::AutoGradMode no_grad(false);
        std::vector<at::Tensor> results(outputs_.size());
        for (size_t i = 0; i < results.size(); i++)
            results[i] =
                outputs[i] != nullptr ? to_tensor(outputs[i]) : at::empty_like(outputs_[i]);
        in_turn([&] {
            for (size_t i = 0; i < inputs_.size(); i++)
                inputs_[i].copy_(to_tensor(inputs[i]));
            launch_();
            for (size_t i = 0; i < results.size(); i++)
                results[i].copy_(outputs_[i]);
        });
        for (const Watched &watched : watched_) {
            if (const at::Tensor tensor =
                    watched.is_written ? watched.versioned.tensor() : at::Tensor();
                tensor.defined())
                tensor.unsafeGetTensorImpl()->bump_version();
        }
        for (size_t i = 0; i < results.size(); i++) {
            if (outputs[i] == nullptr)
                outputs[i] = hand_over(std::move(results[i]));
        }
    }

private:
    struct Watched {
        VersionedTensor versioned;
        decltype(placement_of({})) placement;
        bool is_written;
    };

    void make_inputs(bridge_tensors examples)
    {
        // A replay writes to the inputs in any mode, so they must not be inference tensors.
        const c10::InferenceMode lasting(false);
        for (size_t i = 0; i < examples.count; i++)
            inputs_.push_back(at::empty_like(to_tensor(examples.data[i])));
    }

    void run_body(const bridge_capture &capture)
    {
        std::vector<bridge_tensor *> inputs(inputs_.size());
        std::transform(inputs_.begin(), inputs_.end(), inputs.begin(), peek);
        std::vector<bridge_tensor *> outputs(capture.output_count);
        outputs_.reserve(outputs.size());
        const bool worked =
            capture.body(capture.data, {inputs.data(), inputs.size()}, outputs.data());
        for (bridge_tensor *output : outputs) {
            outputs_.push_back(to_tensor(output));
            bridge_tensor_release(output);
        }
        TORCH_CHECK(worked, "the capture failed");
        for (const at::Tensor &output : outputs_) {
            if (output.layout() != c10::kStrided || output.device() != device_)
                refuse_capture("returns a tensor that is sparse or on another device");
        }
    }

    void run_watched(const bridge_capture &capture)
    {
        const std::vector<VersionedTensor> before = capture.rehearsal->monitor->survivors();
        const auto monitor = CallMonitor::watch(device_, [&] { run_body(capture); });
        for (const VersionedTensor &versioned : before) {
            if (!versioned.tensor().defined())
                monitor->object("replaces a tensor that outlives it, instead of writing to it");
        }
        if (!monitor->objection().empty())
            refuse_capture(monitor->objection());
        for (const VersionedTensor &versioned : monitor->survivors())
            watched_.push_back(
                {versioned, placement_of(versioned.tensor()), versioned.was_written()});
    }

    // All replays use the same memory, so each starts after the last has ended, on the GPU too.
    template <typename Work>
    void in_turn(Work &&work)
    {
        const std::lock_guard<std::mutex> lock(mutex_);
        if (!device_.is_cuda())
            return work();
        const c10::Stream stream = cuda::current_stream(device_);
        if (!finished_)
            finished_.emplace(c10::kCUDA);
        else if (stream != last_stream_)
            finished_->block(stream);
        last_stream_ = stream;
        try {
            work();
        } catch (...) {
            finished_->record(stream);
            throw;
        }
        finished_->record(stream);
    }

    const c10::Device device_;
    std::function<void()> launch_ = [] {}; // owns the memory of the outputs, and so goes last
    std::vector<at::Tensor> inputs_, outputs_;
    std::vector<Watched> watched_;

    std::mutex mutex_;
    std::optional<c10::Event> finished_;
    std::optional<c10::Stream> last_stream_;
};

const char *bridge_graph_obstacle(bridge_device device)
{
    if (to_device(device).is_cuda())
        return cuda::why_no_graphs();
    if (!to_device(device).is_meta())
        return "only a GPU has graphs";
    return bridge_has_fused_optimizers() ? nullptr : cuda::too_old_for_graphs;
}

bridge_rehearsal *bridge_rehearse(bridge_context *context, bridge_device device,
                                  void (*body)(void *), void *data)
{
    bridge_rehearsal *rehearsal = nullptr;
    run(context, [&] {
        refuse_nesting();
        rehearsal =
            new bridge_rehearsal{CallMonitor::watch(to_device(device), [&] { body(data); })};
    });
    return rehearsal;
}

const char *bridge_rehearsal_objection(const bridge_rehearsal *rehearsal)
{
    const std::string &objection = rehearsal->monitor->objection();
    return objection.empty() ? nullptr : objection.c_str();
}

void bridge_rehearsal_free(bridge_rehearsal *rehearsal)
{
    delete rehearsal;
}

bridge_graph *bridge_graph_capture(bridge_context *context, const bridge_capture *capture)
{
    bridge_graph *graph = nullptr;
    run(context, [&] {
        refuse_nesting();
        graph = new bridge_graph(context, *capture);
    });
    return graph;
}

bool bridge_graph_is_current(const bridge_graph *graph)
{
    try {
        return graph->is_current();
    } catch (...) {
        return false;
    }
}

bool bridge_graph_replay(bridge_context *context, bridge_graph *graph, bridge_tensor *const *inputs,
                         bridge_tensor **outputs)
{
    return run(context, [&] {
        refuse_nesting();
        graph->replay(inputs, outputs);
    });
}

void bridge_graph_free(bridge_graph *graph)
{
    delete graph;
}
