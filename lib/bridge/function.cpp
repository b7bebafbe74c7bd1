// Calls TorchScript's functions and methods.
#include "bridge/function.h"

#include <ATen/core/class_type.h>
#include <ATen/core/function.h>

#include "bridge/convert.hpp"

using namespace bridge;

namespace
{

torch::jit::Function &function_of(bridge_function *function)
{
    return *reinterpret_cast<torch::jit::Function *>(function);
}

} // namespace

bridge_function *bridge_method_find(const bridge_value *object, const char *name)
{
    for (torch::jit::Function *method : ivalue_of(object).toObjectRef().type()->methods()) {
        if (method->name() == name)
            return reinterpret_cast<bridge_function *>(method);
    }
    return nullptr;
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

bool bridge_function_call(bridge_context *context, bridge_function *function,
                          const bridge_value *const *arguments, bridge_value *result)
{
    return run(context, [&] {
        const auto &params = function_of(function).getSchema().arguments();
        torch::jit::Stack stack;
        stack.reserve(params.size());
        for (size_t i = 0; i < params.size(); i++) {
            stack.push_back(arguments[i] != nullptr
                                ? conform_or_throw(ivalue_of(arguments[i]), params[i].type(),
                                                   "argument", params[i].name())
                                : *params[i].default_value());
        }
        function_of(function).run(stack);
        hand_over(stack.empty() ? c10::IValue() : std::move(stack.front()), result);
    });
}
