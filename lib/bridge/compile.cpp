// Compiles TorchScript source, with the names that Python would have supplied.
#include <algorithm>

#include <torch/csrc/jit/frontend/resolver.h>
#include <torch/csrc/jit/frontend/sugared_value.h>

#include "base/dtypes.h"
#include "bridge/function.h"
#include "bridge/type.hpp"

namespace bridge
{
namespace
{

using torch::jit::BuiltinModule;
using torch::jit::GraphFunction;
using torch::jit::SourceRange;
using torch::jit::SugaredValue;
using Sugared = std::shared_ptr<SugaredValue>;

// What `torch.ops` stands for in TorchScript source: each attribute is a namespace of operators.
struct Namespaces final : SugaredValue {
    std::string kind() const override { return "torch.ops"; }

    Sugared attr(const SourceRange & /*place*/, GraphFunction & /*function*/,
                 const std::string &name) override
    {
        return std::make_shared<BuiltinModule>(name);
    }
};

struct Torch final : BuiltinModule {
    Torch() : BuiltinModule("aten") {}

    Sugared attr(const SourceRange &place, GraphFunction &function,
                 const std::string &name) override
    {
#define ROW(ours, python_name, ...) {python_name, ours},
        static constexpr std::pair<std::string_view, tch_dtype> dtypes[] = {
            {"float", TCH_FLOAT32}, {"double", TCH_FLOAT64}, {"half", TCH_FLOAT16},
            {"int", TCH_INT32},     {"long", TCH_INT64},     DTYPES(ROW)};
#undef ROW
        for (const auto &[python_name, dtype] : dtypes) {
            if (python_name == name)
                return std::make_shared<torch::jit::SimpleValue>(
                    function.graph()->insertConstant(to_scalar_type(dtype), place));
        }
        return name == "ops" ? std::make_shared<Namespaces>()
                             : BuiltinModule::attr(place, function, name);
    }
};

struct Globals final : torch::jit::Resolver {
    Sugared resolveValue(const std::string &name, GraphFunction & /*function*/,
                         const SourceRange & /*place*/) override
    {
        return name == "torch" ? std::make_shared<Torch>() : nullptr;
    }
};

// TorchScript's lexer wants a newline at the end, and knows no byte order mark or carriage return.
std::string plain_lines(std::string source)
{
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    if (source.rfind(byte_order_mark, 0) == 0)
        source.erase(0, byte_order_mark.size());
    source.erase(std::remove(source.begin(), source.end(), '\r'), source.end());
    return source + '\n';
}

constexpr const char *complaint = "the source does not compile";

} // namespace

void compile_methods(const c10::ClassTypePtr &type, const char *source)
{
    const torch::jit::SimpleSelf self(type);
    compiling(complaint, [&] {
        type->compilation_unit()->define(*type->name(), plain_lines(source),
                                         std::make_shared<Globals>(), &self);
    });
}

} // namespace bridge

using namespace bridge;

bool bridge_function_compile(bridge_context *context, const char *source, const char *name,
                             bridge_type *function)
{
    return run(context, [&] {
        const auto unit = std::make_shared<torch::jit::CompilationUnit>();
        compiling(complaint, [&] {
            unit->define(compat::nullopt, plain_lines(source), std::make_shared<Globals>(),
                         nullptr);
        });
        torch::jit::Function *const found = unit->find_function(checked_identifier(name));
        if (found == nullptr)
            throw Failure(TCH_ERR_ARGUMENT, c10::str("the source has no function '", name, "'"));
        *function = hand_over(function_type(found, unit));
    });
}
