#include "bridge/unboxed.hpp"

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include <ATen/core/IListRef.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include "bridge/writes.hpp"

namespace bridge
{
namespace
{

// ---- From a bridge_arg to each type of parameter ----

struct Kind {
    bridge_slot slot;
    bool optional = false, is_symbolic = false, is_written = false;
};

// Holds what an argument of type T refers to, for the length of a call.
template <typename T>
struct Argument;

#define CONVERTED(Type, value, ...)                                \
    template <>                                                    \
    struct Argument<Type> {                                        \
        static constexpr Kind kind = {__VA_ARGS__};                \
        const bridge_arg &arg;                                     \
        explicit Argument(const bridge_arg &given) : arg(given) {} \
        std::decay_t<Type> get() const { return value; }           \
    }

c10::IntArrayRef ints_in(const bridge_arg &arg)
{
    return {static_cast<const int64_t *>(arg.list.data), arg.list.count};
}

CONVERTED(int64_t, arg.number.integer, BRIDGE_SLOT_INT);
CONVERTED(c10::SymInt, arg.number.integer, BRIDGE_SLOT_INT, false, true);
CONVERTED(double, arg.number.real, BRIDGE_SLOT_FLOAT);
CONVERTED(bool, arg.number.integer != 0, BRIDGE_SLOT_BOOL);
CONVERTED(const c10::Scalar &, to_scalar(arg.number), BRIDGE_SLOT_SCALAR);
CONVERTED(c10::Device, to_device(arg.device), BRIDGE_SLOT_DEVICE);
CONVERTED(c10::ScalarType, to_scalar_type(static_cast<tch_dtype>(arg.choice)), BRIDGE_SLOT_DTYPE);
CONVERTED(c10::Layout, to_layout(static_cast<tch_layout>(arg.choice)), BRIDGE_SLOT_LAYOUT);
CONVERTED(c10::MemoryFormat, to_memory_format(static_cast<tch_memory_format>(arg.choice)),
          BRIDGE_SLOT_MEMORY_FORMAT);
CONVERTED(c10::IntArrayRef, ints_in(arg), BRIDGE_SLOT_INTS);
CONVERTED(c10::SymIntArrayRef, compat::to_symbolic(ints_in(arg)), BRIDGE_SLOT_INTS, false, true);
CONVERTED(at::Tensor, to_tensor(arg.tensor), BRIDGE_SLOT_TENSOR);

template <typename T>
using Maybe = compat::optional<T>;

template <typename T>
struct Argument<Maybe<T>> : Argument<T> {
    static constexpr Kind kind = {Argument<T>::kind.slot, true, Argument<T>::kind.is_symbolic};
    using Argument<T>::Argument;
    Maybe<T> get() const
    {
        return this->arg.kind != BRIDGE_ARG_NONE ? Maybe<T>(Argument<T>::get()) : Maybe<T>();
    }
};

template <typename T>
struct Argument<const Maybe<T> &> : Argument<Maybe<T>> {
    using Argument<Maybe<T>>::Argument;
};

template <>
struct Argument<at::OptionalIntArrayRef> : Argument<Maybe<c10::IntArrayRef>> {
    using Argument<Maybe<c10::IntArrayRef>>::Argument;
};

template <>
struct Argument<const at::Tensor &> {
    static constexpr Kind kind = {BRIDGE_SLOT_TENSOR};
    const Borrowed tensor;
    explicit Argument(const bridge_arg &arg) : tensor(arg.tensor) {}
    const at::Tensor &get() const { return *tensor; }
};

// A tensor that is written gets a reference of its own, since a kernel may assign to it.
template <>
struct Argument<at::Tensor &> {
    static constexpr Kind kind = {BRIDGE_SLOT_TENSOR, false, false, true};
    at::Tensor tensor;
    explicit Argument(const bridge_arg &arg) : tensor(to_tensor(arg.tensor)) { note_write(tensor); }
    at::Tensor &get() { return tensor; }
};

template <>
struct Argument<at::TensorList> {
    static constexpr Kind kind = {BRIDGE_SLOT_TENSORS};
    c10::SmallVector<at::Tensor, 8> tensors;
    explicit Argument(const bridge_arg &arg)
    {
        for (size_t i = 0; i < arg.list.count; i++)
            tensors.push_back(to_tensor(static_cast<bridge_tensor *const *>(arg.list.data)[i]));
    }
    at::TensorList get() const { return tensors; }
};

template <>
struct Argument<const at::ITensorListRef &> : Argument<at::TensorList> {
    using Argument<at::TensorList>::Argument;
};

// ---- Results ----

using Pair = std::tuple<at::Tensor, at::Tensor>;
using Many = std::vector<at::Tensor>;

void hand_over_all(c10::IValue result, bridge_value *results)
{
    hand_over(std::move(result), results);
}

void hand_over_all(Pair pair, bridge_value *results)
{
    hand_over(std::move(std::get<0>(pair)), &results[0]);
    hand_over(std::move(std::get<1>(pair)), &results[1]);
}

template <typename Result>
bool returns(const c10::FunctionSchema &schema)
{
    const c10::TypePtr wanted = std::is_same_v<Result, Many>
                                    ? c10::TypePtr(c10::ListType::ofTensors())
                                    : c10::TypePtr(c10::TensorType::get());
    for (const c10::Argument &result : schema.returns()) {
        const bool is_written = result.alias_info() != nullptr && result.alias_info()->isWrite();
        if (*result.type() != *wanted || is_written != std::is_reference_v<Result>)
            return false;
    }
    return schema.returns().size() == (std::is_same_v<Result, Pair> ? 2 : 1);
}

// ---- Signatures ----

bool takes(const bridge_op &op, std::initializer_list<Kind> kinds)
{
    return std::equal(kinds.begin(), kinds.end(), op.params, op.params + op.param_count,
                      [](const Kind &kind, const bridge_param &param) {
                          return kind.slot == param.slot && kind.optional == param.optional &&
                                 kind.is_symbolic == param.is_symbolic &&
                                 kind.is_written == param.is_written;
                      });
}

bool is_plain(const bridge_arg &arg)
{
    return arg.kind != BRIDGE_ARG_VALUE && arg.kind != BRIDGE_ARG_DEFAULT &&
           arg.kind != BRIDGE_ARG_REPEATED_INT;
}

template <typename Signature>
class Caller;

template <typename Result, typename... Params>
class Caller<Result(Params...)> final : public Unboxed
{
public:
    static std::unique_ptr<const Unboxed> make(const bridge_op &op,
                                               const c10::OperatorHandle &handle)
    {
        if (!takes(op, {Argument<Params>::kind...}) || !returns<Result>(handle.schema()))
            return nullptr;
        return std::make_unique<Caller>(handle);
    }

    // Throws if the kernels were compiled with another signature.
    explicit Caller(const c10::OperatorHandle &handle) : handle_(handle.typed<Result(Params...)>())
    {
    }

    bool call(const bridge_arg *args, bridge_value *results) const override
    {
        return call(args, results, std::index_sequence_for<Params...>());
    }

private:
    template <size_t... Place>
    bool call(const bridge_arg *args, bridge_value *results, std::index_sequence<Place...>) const
    {
        if (!(is_plain(args[Place]) && ...))
            return false;
        hand_over_all(handle_.call(Argument<Params>(args[Place]).get()...), results);
        return true;
    }

    c10::TypedOperatorHandle<Result(Params...)> handle_;
};

using Tensor = at::Tensor;
using In = const at::Tensor &;
using MaybeIn = const Maybe<at::Tensor> &;
using Out = at::Tensor &;
using Number = const c10::Scalar &;
using Int = int64_t;
using Ints = c10::IntArrayRef;
using Size = c10::SymInt;
using Sizes = c10::SymIntArrayRef;
using Dtype = Maybe<c10::ScalarType>;
using Format = Maybe<c10::MemoryFormat>;
#define OPTIONS Dtype, Maybe<c10::Layout>, Maybe<c10::Device>, Maybe<bool>

template <typename... Signatures>
constexpr std::array makers = {Caller<Signatures>::make...};

// Each signature costs time to compile, so these are those of many operators, or of the most used.
// clang-format off
constexpr auto usual_signatures = makers<
    Tensor(In), Tensor(In, In), Tensor(In, In, In),
    Tensor(In, Number), Tensor(In, In, Number), Tensor(In, Number, Number),
    Tensor(In, In, In, Number, Number), Tensor(In, In, MaybeIn),
    Tensor(In, Int), Tensor(In, Int, Int), Tensor(In, Int, In), Tensor(In, Int, Size),
    Tensor(In, Ints), Tensor(In, Sizes), Tensor(In, Sizes, bool), Tensor(In, Format),
    Tensor(In, double, bool),
    Tensor(In, Dtype), Tensor(In, Int, Dtype), Tensor(In, at::OptionalIntArrayRef, bool, Dtype),
    Tensor(In, Ints, bool), Tensor(In, Maybe<Int>, bool),
    Tensor(In, Int, Maybe<Size>, Maybe<Size>, Size), Tensor(In, In, Size, bool, bool),
    Tensor(const at::ITensorListRef &, Int), Tensor(at::TensorList, Int),
    Tensor(Sizes, OPTIONS), Tensor(Sizes, OPTIONS, Format), Tensor(Sizes, Number, OPTIONS),
    Tensor(In, OPTIONS, Format), Tensor(Number, OPTIONS),
    Out(Out), Out(Out, In), Out(Out, Number), Out(Out, In, Number), Out(Out, In, bool),
    Out(In, Out), Out(In, In, Out),
    Pair(In, Int, bool), Many(In, Size, Int)>;
// clang-format on

} // namespace

std::unique_ptr<const Unboxed> find_unboxed(const bridge_op &op, const c10::FunctionSchema &schema)
{
    // Another library's operator may go away, or have kernels of any signature.
    const auto handle = c10::Dispatcher::singleton().findSchema(schema.operator_name());
    if (op.script_only || !handle || schema.name().rfind("aten::", 0) != 0)
        return nullptr;
    for (const auto make : usual_signatures) {
        try {
            if (auto caller = make(op, *handle))
                return caller;
        } catch (const c10::Error &) { // NOLINT(bugprone-empty-catch)
            // One schema can stand for several signatures, so another may yet fit.
        }
    }
    return nullptr;
}

} // namespace bridge
