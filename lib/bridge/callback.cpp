// Lets TorchScript and the dispatcher call C.
#include <ATen/core/builtin_function.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/jit/frontend/function_schema_parser.h>
#include <torch/library.h>

#include "bridge/function.h"
#include "bridge/trace.hpp"
#include "bridge/type.hpp"

namespace bridge
{
namespace
{

using torch::jit::Stack;

c10::FunctionSchema parse_schema(const char *text)
{
    c10::FunctionSchema schema =
        compiling("the schema is not valid", [&] { return torch::jit::parseSchema(text); });
    if (schema.is_vararg() || schema.is_varret())
        throw Failure(TCH_ERR_FORMAT, "the schema is not valid: it may not have \"...\"");
    // The parser takes an unknown name in lower case for a type variable.
    for (const auto *list : {&schema.arguments(), &schema.returns()}) {
        for (const c10::Argument &argument : *list) {
            if (argument.type()->hasFreeVariables())
                throw Failure(TCH_ERR_FORMAT, "the schema is not valid: there is no type " +
                                                  argument.type()->str());
        }
    }
    return schema;
}

// The single type that stands for all of a schema's results.
c10::TypePtr result_type(const c10::FunctionSchema &schema)
{
    std::vector<c10::TypePtr> types;
    for (const c10::Argument &result : schema.returns())
        types.push_back(result.type());
    if (types.empty())
        return c10::NoneType::get();
    return types.size() == 1 ? types[0] : c10::TupleType::create(types);
}

// Replaces the arguments on top of a stack with the callback's result.
class Callback
{
public:
    Callback(const c10::FunctionSchema &schema, const bridge_callback &callback,
             std::shared_ptr<void> owner)
        : name_(schema.name()), count_(schema.arguments().size()),
          has_self_(count_ > 0 && schema.arguments()[0].name() == "self"),
          result_type_(result_type(schema)), invoke_(callback.invoke), owner_(std::move(owner))
    {
    }

    void operator()(Stack &stack) const
    {
        static_assert(sizeof(c10::IValue) == sizeof(bridge_value));
        bridge_invocation invocation = {
            name_.c_str(),
            reinterpret_cast<bridge_value *>(stack.data() + stack.size() - count_),
            count_,
            has_self_,
            {},
            "its callback failed"};
        // Calls from C report their own writes, and the callback must be able to reach a tensor's
        // elements, so writes are not intercepted while it runs.
        const WriteInterception writes(false);
        const bool worked = invoke_(owner_.get(), &invocation);
        const c10::IValue result = std::move(ivalue_of(&invocation.result));
        if (!worked)
            throw Failure(TCH_ERR_TORCH, c10::str(name_, ": ", invocation.reason));
        stack.resize(stack.size() - count_);
        stack.push_back(conform_or_throw(result, result_type_, "the result of", name_));
    }

private:
    std::string name_;
    size_t count_;
    bool has_self_;
    c10::TypePtr result_type_;
    decltype(bridge_callback::invoke) invoke_;
    std::shared_ptr<void> owner_;
};

bridge_type make_function(const c10::FunctionSchema &schema, const bridge_callback &callback,
                          const std::shared_ptr<void> &owner)
{
    const auto made = std::make_shared<torch::jit::BuiltinOpFunction>(
        checked_identifier(schema.name().c_str()),
        schema.cloneWithReturns({c10::Argument("", result_type(schema))}),
        Callback(schema, callback, owner));
    return hand_over(function_type(made.get(), made));
}

class Kernel final : public c10::OperatorKernel
{
public:
    explicit Kernel(Callback callback) : callback_(std::move(callback)) {}

    void operator()(const c10::OperatorHandle &op, c10::DispatchKeySet /*keys*/, Stack *stack) const
    {
        callback_(*stack);
        if (op.schema().returns().size() == 1)
            return;
        const c10::IValue results = torch::jit::pop(*stack);
        if (results.isTuple())
            stack->insert(stack->end(), elements_of(results).begin(), elements_of(results).end());
    }

private:
    Callback callback_;
};

} // namespace
} // namespace bridge

using namespace bridge;

bool bridge_function_new(bridge_context *context, const char *schema, bridge_callback callback,
                         bridge_type *function)
{
    return attempt(context, [&] {
        const std::shared_ptr<void> owner(callback.owner, callback.release);
        *function = make_function(parse_schema(schema), callback, owner);
    });
}

bool bridge_method_new(bridge_context *context, const char *name,
                       const bridge_example_param *params, size_t count,
                       const bridge_value *example_result, bridge_callback callback,
                       bridge_type *function)
{
    return attempt(context, [&] {
        const std::shared_ptr<void> owner(callback.owner, callback.release);
        std::vector<c10::Argument> arguments = {c10::Argument("self", c10::AnyType::get())};
        for (const bridge_example_param &param :
             c10::ArrayRef<bridge_example_param>(params, count)) {
            const c10::IValue &example = ivalue_of(param.example);
            arguments.emplace_back(param.name, plain_type(example), compat::nullopt,
                                   param.has_default ? compat::optional<c10::IValue>(example)
                                                     : compat::optional<c10::IValue>());
        }
        const c10::Argument result("", plain_type(ivalue_of(example_result)));
        *function = make_function({name, "", std::move(arguments), {result}}, callback, owner);
    });
}

bool bridge_operator_register(bridge_context *context, const char *schema, bridge_callback callback)
{
    return run(context, [&] {
        const std::shared_ptr<void> owner(callback.owner, callback.release);
        c10::FunctionSchema parsed = parse_schema(schema);
        const std::string space = parsed.name().substr(0, parsed.name().find("::"));
        if (space == parsed.name() || space == "aten" || space == "prim")
            throw Failure(TCH_ERR_ARGUMENT,
                          "the operator " + parsed.name() +
                              " needs a namespace of your own, as in \"mine::scale\"");
        if (c10::Dispatcher::singleton().findSchema(parsed.operator_name()))
            throw Failure(TCH_ERR_ARGUMENT,
                          "the operator " + parsed.name() + " is already registered");
        // Unless the schema says what the callback touches, TorchScript may assume nothing.
        parsed.setAliasAnalysis(parsed.hasAnyAliasInfo() ? c10::AliasAnalysisKind::FROM_SCHEMA
                                                         : c10::AliasAnalysisKind::CONSERVATIVE);
        auto kernel = std::make_unique<Kernel>(Callback(parsed, callback, owner));

        // The libraries are never destroyed, because that would unregister their operators.
        static auto *const libraries = new std::list<torch::Library>;
        static std::mutex mutex;
        const std::lock_guard<std::mutex> lock(mutex);
        libraries->emplace_back(torch::Library::FRAGMENT, space, compat::nullopt, "torchc", 0)
            .def(std::move(parsed),
                 torch::dispatch(c10::DispatchKey::CompositeImplicitAutograd,
                                 torch::CppFunction::makeFromBoxedFunctor(std::move(kernel))));
    });
}
