// Describes and calls TorchScript's functions and methods.
#include "bridge/function.h"

#include <torch/csrc/jit/api/function_impl.h>

#include "base/fork.h"
#include "bridge/trace.hpp"
#include "bridge/type.hpp"

namespace bridge
{
namespace
{

using torch::jit::Function;
using torch::jit::Stack;

Function &function_of(bridge_function *function)
{
    return *reinterpret_cast<Function *>(function);
}

// GraphOptimizerEnabledGuard makes a static object on first use. Using it at load time makes that
// object outlast the program's atexit calls.
[[maybe_unused]] const bool switch_is_ready = (torch::jit::GraphOptimizerEnabledGuard(false), true);

// The executor's optimizer works during the first calls, for seconds on a large graph, and gains
// nothing on the CPU. Inlining is worth its time, and happens when the executor is made.
void run_graph(torch::jit::GraphFunction &function, Stack &stack)
{
    torch::jit::GraphExecutor &executor = function.get_executor();
    const torch::jit::GraphOptimizerEnabledGuard optimizer(false);
    const WriteInterception writes(true);
    if (!has_lost_threads) {
        executor.run(stack);
        return;
    }
    // torch.jit.fork would hand its tasks to threads that are gone.
    const auto future = executor.runAsync(stack, [](const std::function<void()> &task) { task(); });
    future->waitAndThrow();
    stack = {future->value()};
}

c10::IValue run_conformed(Function &function, Stack &stack)
{
    if (bridge_current_tracer() != nullptr)
        run_traced(function, stack);
    else if (function.isGraphFunction())
        run_graph(torch::jit::toGraphFunction(function), stack);
    else
        function.run(stack);
    return stack.empty() ? c10::IValue() : std::move(stack.front());
}

c10::IValue tuple_after_self(const Stack &stack)
{
    return c10::ivalue::Tuple::create(Stack(stack.begin() + 1, stack.end()));
}

c10::IValue call_with_hooks(Function &forward, Stack &stack)
{
    const c10::IValue self = stack.front();
    const c10::ClassTypePtr type = self.toObjectRef().type();
    if (type->getForwardPreHooks().empty() && type->getForwardHooks().empty())
        return run_conformed(forward, stack);

    for (Function *hook : type->getForwardPreHooks()) {
        const c10::IValue changed = call(*hook, {self, tuple_after_self(stack)});
        if (changed.isNone())
            continue;
        const c10::ArrayRef<c10::IValue> arguments =
            changed.isTuple() ? elements_of(changed) : c10::ArrayRef<c10::IValue>(&changed, 1);
        stack = {self};
        stack.insert(stack.end(), arguments.begin(), arguments.end());
    }
    c10::IValue output = call(forward, stack);
    for (Function *hook : type->getForwardHooks()) {
        if (c10::IValue changed = call(*hook, {self, tuple_after_self(stack), output});
            !changed.isNone())
            output = std::move(changed);
    }
    return output;
}

} // namespace

c10::IValue call(Function &function, Stack arguments)
{
    const auto &params = function.getSchema().arguments();
    for (size_t i = arguments.size(); i < params.size() && params[i].default_value(); i++)
        arguments.push_back(*params[i].default_value());
    if (arguments.size() != params.size())
        throw Failure(TCH_ERR_ARGUMENT, c10::str(function.name(), " takes ", params.size(),
                                                 " arguments, not ", arguments.size()));
    for (size_t i = 0; i < params.size(); i++)
        arguments[i] =
            conform_or_throw(arguments[i], params[i].type(), "argument", params[i].name());
    return run_conformed(function, arguments);
}

} // namespace bridge

using namespace bridge;

bridge_function *bridge_function_in(const bridge_type *type)
{
    return reinterpret_cast<bridge_function *>(&function_in(type));
}

bridge_function *bridge_method_find(const bridge_value *object, const char *name)
{
    for (Function *method : ivalue_of(object).toObjectRef().type()->methods()) {
        if (method->name() == name)
            return reinterpret_cast<bridge_function *>(method);
    }
    return nullptr;
}

const char *bridge_function_name(bridge_function *function)
{
    return function_of(function).name().c_str();
}

const char *bridge_function_schema(bridge_context *context, bridge_function *function)
{
    const char *text = nullptr;
    attempt(context,
            [&] { text = reserve_text(context, c10::str(function_of(function).getSchema())); });
    return text;
}

bool bridge_function_params(bridge_context *context, bridge_function *function,
                            bridge_param *params, size_t *count)
{
    return attempt(context, [&] {
        const auto &arguments = function_of(function).getSchema().arguments();
        if (arguments.size() > *count)
            throw Failure(TCH_ERR_RANGE,
                          c10::str("a function may have at most ", *count, " parameters"));
        *count = arguments.size();
        for (size_t i = 0; i < arguments.size(); i++) {
            params[i].name = arguments[i].name().c_str();
            params[i].has_default = arguments[i].default_value().has_value();
        }
    });
}

bool bridge_function_param_types(bridge_context *context, bridge_function *function,
                                 bridge_types *types)
{
    return attempt(context, [&] {
        std::vector<c10::TypePtr> all;
        for (const c10::Argument &param : function_of(function).getSchema().arguments())
            all.push_back(param.type());
        *types = hand_over(context, all);
    });
}

bool bridge_function_result_type(bridge_context *context, bridge_function *function,
                                 bridge_type *type)
{
    return attempt(context, [&] {
        *type = hand_over(function_of(function).getSchema().returns().at(0).type());
    });
}

bool bridge_function_call(bridge_context *context, bridge_function *function,
                          const bridge_value *const *arguments, bool with_hooks,
                          bridge_value *result)
{
    return run(context, [&] {
        const auto &params = function_of(function).getSchema().arguments();
        Stack stack;
        stack.reserve(params.size());
        for (size_t i = 0; i < params.size(); i++) {
            stack.push_back(arguments[i] != nullptr
                                ? conform_or_throw(ivalue_of(arguments[i]), params[i].type(),
                                                   "argument", params[i].name())
                                : *params[i].default_value());
        }
        hand_over(with_hooks ? call_with_hooks(function_of(function), stack)
                             : run_conformed(function_of(function), stack),
                  result);
    });
}
