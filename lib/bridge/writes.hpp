// Counting the writes to a storage. libtorch's version counters belong to tensors, and miss a write
// through an alias that has another counter or none.
#ifndef BRIDGE_WRITES_HPP
#define BRIDGE_WRITES_HPP

#include <memory>

#include <ATen/core/function_schema.h>

#include "bridge/convert.hpp"

namespace bridge
{

// Notices the writes to a storage since its own construction. The storage must outlive it.
class WriteDetector
{
public:
    struct Counter;

    explicit WriteDetector(const c10::Storage &storage);

    // This takes no lock.
    bool has_seen_write() const;

private:
    std::unique_ptr<Counter, void (*)(Counter *)> counter_;
    uint64_t writes_at_start_;
};

// Whether there is any detector in the process.
bool are_writes_counted();

// These take no lock and allocate nothing.
void note_write(const at::Tensor &tensor);
void note_writes(c10::ArrayRef<c10::IValue> arguments, uint64_t written);

// A bit for each argument that a call writes to. Schemas get that wrong for running statistics, and
// for dropout that is off.
uint64_t written_arguments(const c10::FunctionSchema &schema, c10::ArrayRef<c10::IValue> arguments);

// Whether written_arguments() can be other than 0.
bool may_write(const c10::FunctionSchema &schema);

// Says that a tensor's storage can from now on be written without note_write().
void mark_shared(const at::Tensor &tensor);
bool is_shared(const c10::Storage &storage);

} // namespace bridge

#endif
