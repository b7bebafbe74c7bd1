// Calls an operator as C++ does, without a stack of values, if it has one of the usual signatures.
#ifndef BRIDGE_UNBOXED_HPP
#define BRIDGE_UNBOXED_HPP

#include <memory>

#include <ATen/core/function_schema.h>

#include "bridge/operator.h"

namespace bridge
{

class Unboxed
{
public:
    virtual ~Unboxed() = default;

    // False, and nothing is done, if an argument is of a kind that only a boxed call converts.
    virtual bool call(const bridge_arg *args, bridge_value *results) const = 0;
};

// Null for any other signature.
std::unique_ptr<const Unboxed> find_unboxed(const bridge_op &op, const c10::FunctionSchema &schema);

} // namespace bridge

#endif
