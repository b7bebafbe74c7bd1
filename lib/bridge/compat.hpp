// Everything that differs between the supported versions of libtorch.
#ifndef BRIDGE_COMPAT_HPP
#define BRIDGE_COMPAT_HPP

#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include <c10/core/Allocator.h>
#include <c10/core/AutogradState.h>
#include <c10/core/DispatchKey.h>
#include <c10/core/ScalarType.h>
#include <c10/core/SymIntArrayRef.h>
#include <c10/util/Exception.h>
#include <c10/util/Optional.h>
#include <c10/util/intrusive_ptr.h>
#include <torch/version.h>
#if __has_include(<caffe2/core/common.h>)
#include <caffe2/core/common.h>
#endif

#define LIBTORCH_AT_LEAST(major, minor) \
    (TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= (major)*100 + (minor))

// From <ATen/autocast_mode.h>, which includes every operator's header and is slow to compile.
namespace at::autocast
{
// NOLINTBEGIN(readability-redundant-declaration)
#if LIBTORCH_AT_LEAST(2, 4)
TORCH_API at::ScalarType get_autocast_dtype(at::DeviceType device_type);
TORCH_API void set_autocast_dtype(at::DeviceType device_type, at::ScalarType dtype);
#else
TORCH_API at::ScalarType get_autocast_cpu_dtype();
TORCH_API at::ScalarType get_autocast_gpu_dtype();
TORCH_API void set_autocast_cpu_dtype(at::ScalarType dtype);
TORCH_API void set_autocast_gpu_dtype(at::ScalarType dtype);
#endif
TORCH_API bool is_autocast_cache_enabled();
TORCH_API void set_autocast_cache_enabled(bool enabled);
// NOLINTEND(readability-redundant-declaration)
} // namespace at::autocast

namespace bridge::compat
{

// Debian lacks the header, but is alone in putting the version into libtorch's SONAME.
inline const char *loaded_version()
{
#if __has_include(<caffe2/core/common.h>)
    for (const auto &[option, value] : caffe2::GetBuildOptions()) {
        if (option == "TORCH_VERSION" && !value.empty())
            return value.c_str();
    }
#endif
    return TORCH_VERSION;
}

inline at::ScalarType autocast_dtype(at::DeviceType device)
{
#if LIBTORCH_AT_LEAST(2, 4)
    return at::autocast::get_autocast_dtype(device);
#else
    return device == at::kCPU ? at::autocast::get_autocast_cpu_dtype()
                              : at::autocast::get_autocast_gpu_dtype();
#endif
}

inline void set_autocast_dtype(at::DeviceType device, at::ScalarType dtype)
{
#if LIBTORCH_AT_LEAST(2, 4)
    at::autocast::set_autocast_dtype(device, dtype);
#else
    if (device == at::kCPU)
        at::autocast::set_autocast_cpu_dtype(dtype);
    else
        at::autocast::set_autocast_gpu_dtype(dtype);
#endif
}

constexpr bool cpu_autocasts_to_half = LIBTORCH_AT_LEAST(2, 2);

// Passes the text of each warning to `Forward`.
template <void (*Forward)(const std::string &)>
class WarningHandler final : public c10::WarningHandler
{
#if LIBTORCH_AT_LEAST(2, 0)
    void process(const c10::Warning &warning) override
    {
        Forward(warning.msg());
    }
#else
    void process(const c10::SourceLocation &, const std::string &message, const bool) override
    {
        Forward(message);
    }
#endif
};

#if LIBTORCH_AT_LEAST(2, 0)
using WarningHandlerGuard = c10::WarningUtils::WarningHandlerGuard;
#else
using WarningHandlerGuard = c10::Warning::WarningHandlerGuard;
#endif

// An allocator whose data and context are the same pointer, as oneDNN's scratch memory needs.
template <void *(*Allocate)(size_t), void (*Deallocate)(void *)>
class RawAllocator final : public c10::Allocator
{
public:
#if LIBTORCH_AT_LEAST(2, 3)
    c10::DataPtr allocate(size_t bytes) override
    {
        return wrap(Allocate(bytes));
    }
    void copy_data(void *to, const void *from, size_t bytes) const override
    {
        default_copy_data(to, from, bytes);
    }
#else
    c10::DataPtr allocate(size_t bytes) const override
    {
        return wrap(Allocate(bytes));
    }
#endif
    c10::DeleterFnPtr raw_deleter() const override
    {
        return Deallocate;
    }

private:
    static c10::DataPtr wrap(void *data)
    {
        return {data, data, Deallocate, c10::Device(at::kCPU)};
    }
};

#if LIBTORCH_AT_LEAST(2, 2)
using std::nullopt;
using std::optional;
#else
using c10::nullopt;
using c10::optional;
#endif

inline c10::SymIntArrayRef to_symbolic(c10::IntArrayRef ints)
{
#if LIBTORCH_AT_LEAST(2, 0)
    return c10::fromIntArrayRefSlow(ints);
#else
    return c10::fromIntArrayRef(ints);
#endif
}

// What c10::InferenceMode sets besides the dispatch keys. Copying a whole AutogradState is slow.
struct AutogradFlags {
    bool grad, inference, forward_grad, multithreading;

    static AutogradFlags of(const c10::AutogradState &state)
    {
        AutogradFlags flags{state.get_grad_mode(), state.get_inference_mode(),
                            state.get_fw_grad_mode(), true};
#if LIBTORCH_AT_LEAST(2, 0)
        flags.multithreading = state.get_multithreading_enabled();
#endif
        return flags;
    }

    void apply_to(c10::AutogradState &state) const
    {
        state.set_grad_mode(grad);
        state.set_inference_mode(inference);
        state.set_fw_grad_mode(forward_grad);
#if LIBTORCH_AT_LEAST(2, 0)
        state.set_multithreading_enabled(multithreading);
#endif
    }
};

// Makes `view` a view of `base` for autograd. It needs <torch/csrc/autograd/VariableTypeUtils.h>.
template <typename Tensor, typename CreationMeta>
Tensor track_view(const Tensor &base, const Tensor &view, CreationMeta creation)
{
#if LIBTORCH_AT_LEAST(2, 3)
    return as_view(base, view, true, true, nullptr, nullptr, creation);
#else
    return as_view(base, view, true, true, nullptr, creation);
#endif
}

// Tells a CUDA graph of a generator that its capture may draw from. Pass 0 as the last argument.
template <typename Graph, typename Generator>
auto register_generator(Graph &graph, const Generator &generator, int /*preferred*/)
    -> decltype(graph.register_generator_state(generator))
{
    graph.register_generator_state(generator);
}

// The versions without that method register a generator at its first draw.
template <typename Graph, typename Generator>
void register_generator(Graph & /*graph*/, const Generator & /*generator*/, long /*fallback*/)
{
}

// Exchanges the states of two generators of a GPU. Where there are graphs, it works in a capture.
template <typename Generator>
void swap_states(Generator &a, Generator &b)
{
#if LIBTORCH_AT_LEAST(2, 4)
    const Generator of_a = a.graphsafe_get_state();
    a.graphsafe_set_state(b.graphsafe_get_state());
    b.graphsafe_set_state(of_a);
#else
    const auto of_a = a.get_state();
    a.set_state(b.get_state());
    b.set_state(of_a);
#endif
}

namespace missing_types
{
#if !LIBTORCH_AT_LEAST(2, 0)
struct SymBoolType {
    static std::nullptr_t get() { return nullptr; }
};
#endif
} // namespace missing_types

// Autograd nodes moved from std::shared_ptr to c10::intrusive_ptr.
template <typename Node, typename... Args>
auto make_node(Args &&...args)
{
    if constexpr (std::is_base_of_v<c10::intrusive_ptr_target, Node>) {
        return c10::make_intrusive<Node>(std::forward<Args>(args)...);
    } else {
        // deleteNode frees a long chain of nodes without recursion.
        return std::shared_ptr<Node>(new Node(std::forward<Args>(args)...),
                                     [](Node *node) { deleteNode(node); });
    }
}

} // namespace bridge::compat

#endif
