#include "bridge/writes.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include <ATen/SparseCsrTensorImpl.h>
#include <ATen/SparseTensorImpl.h>

namespace bridge
{

// Counters are reused but never freed, so that a writer can walk a bucket without a lock.
struct WriteDetector::Counter {
    std::atomic<const c10::StorageImpl *> storage{nullptr};
    std::atomic<uint64_t> writes{0};
    size_t detectors = 0;
    Counter *next = nullptr;
};

namespace
{

using Counter = WriteDetector::Counter;

constexpr size_t bucket_count = 4093; // a prime, since addresses are aligned
std::array<std::atomic<Counter *>, bucket_count> buckets;
std::atomic<size_t> detector_count;
std::mutex counters_mutex;

std::atomic<Counter *> &bucket_of(const c10::StorageImpl *storage)
{
    return buckets[reinterpret_cast<uintptr_t>(storage) % bucket_count];
}

Counter *find_counter(Counter *first, const c10::StorageImpl *storage)
{
    while (first != nullptr && first->storage != storage)
        first = first->next;
    return first;
}

Counter *acquire_counter(const c10::StorageImpl *storage)
{
    const std::lock_guard<std::mutex> lock(counters_mutex);
    std::atomic<Counter *> &bucket = bucket_of(storage);
    Counter *counter = find_counter(bucket, storage);
    if (counter == nullptr)
        counter = find_counter(bucket, nullptr);
    if (counter == nullptr) {
        counter = new Counter;
        counter->next = bucket;
        bucket = counter;
    }
    counter->storage = storage;
    counter->detectors++;
    detector_count++;
    return counter;
}

void release_counter(Counter *counter)
{
    const std::lock_guard<std::mutex> lock(counters_mutex);
    detector_count--;
    if (--counter->detectors == 0)
        counter->storage = nullptr;
}

// A sparse tensor has no storage, but its parts may be aliases of any tensor.
template <typename Visit>
void for_each_storage(const at::Tensor &tensor, const Visit &visit)
{
    const c10::TensorImpl *impl = tensor.unsafeGetTensorImpl();
    if (c10::StorageImpl *storage = impl->unsafe_storage().unsafeGetStorageImpl()) {
        visit(*storage);
    } else if (const auto *coo = dynamic_cast<const at::SparseTensorImpl *>(impl)) {
        for (const at::Tensor &part : {coo->values(), coo->indices()})
            visit(*part.storage().unsafeGetStorageImpl());
    } else if (const auto *csr = dynamic_cast<const at::SparseCsrTensorImpl *>(impl)) {
        for (const at::Tensor &part :
             {csr->values(), csr->compressed_indices(), csr->plain_indices()})
            visit(*part.storage().unsafeGetStorageImpl());
    }
}

bool is_statistic(const c10::Argument &param)
{
    return param.name() == std::string_view("running_mean") ||
           param.name() == std::string_view("running_var");
}

bool is_declared_written(const c10::Argument &param)
{
    return param.alias_info() != nullptr && param.alias_info()->isWrite();
}

bool is_in_eval_mode(const c10::FunctionSchema &schema, c10::ArrayRef<c10::IValue> arguments)
{
    for (const char *flag : {"train", "training", "use_input_stats"}) {
        if (const auto position = schema.argumentIndexWithName(flag))
            return arguments[*position].isBool() && !arguments[*position].toBool();
    }
    return schema.name().find("_no_training") != std::string::npos ||
           schema.name().find("_no_update") != std::string::npos;
}

} // namespace

WriteDetector::WriteDetector(const c10::Storage &storage)
    : counter_(acquire_counter(storage.unsafeGetStorageImpl()), release_counter),
      writes_at_start_(counter_->writes)
{
}

bool WriteDetector::has_seen_write() const
{
    return counter_->writes != writes_at_start_;
}

bool are_writes_counted()
{
    return detector_count != 0;
}

void note_write(const at::Tensor &tensor)
{
    if (!are_writes_counted())
        return;
    for_each_storage(tensor, [](const c10::StorageImpl &storage) {
        if (Counter *counter = find_counter(bucket_of(&storage), &storage))
            counter->writes++;
    });
}

void note_writes(c10::ArrayRef<c10::IValue> arguments, uint64_t written)
{
    for (; written != 0; written &= written - 1) {
        const c10::IValue &argument = arguments[__builtin_ctzll(written)];
        for (const c10::IValue &item :
             argument.isList() ? argument.toListRef() : c10::ArrayRef<c10::IValue>(argument)) {
            if (item.isTensor())
                note_write(item.toTensor());
        }
    }
}

uint64_t written_arguments(const c10::FunctionSchema &schema, c10::ArrayRef<c10::IValue> arguments)
{
    const std::string &name = schema.name();
    uint64_t written = 0;
    for (size_t i = 0; i < std::min<size_t>(schema.arguments().size(), 64); i++) {
        const c10::Argument &param = schema.arguments()[i];
        if (!is_statistic(param) && !is_declared_written(param))
            continue;
        const bool follows_mode =
            name.rfind("aten::", 0) == 0 &&
            (is_statistic(param) || name.find("dropout_") != std::string::npos);
        written |= static_cast<uint64_t>(!follows_mode || !is_in_eval_mode(schema, arguments)) << i;
    }
    return written;
}

bool may_write(const c10::FunctionSchema &schema)
{
    return schema.is_mutable() ||
           std::any_of(schema.arguments().begin(), schema.arguments().end(), is_statistic);
}

// Marks a storage as shared with its "received_cuda" flag, for which libtorch has no use on the
// CPU.
void mark_shared(const at::Tensor &tensor)
{
    for_each_storage(tensor, [](c10::StorageImpl &storage) {
        if (storage.device().is_cpu() && !storage.received_cuda())
            storage.set_received_cuda(true);
    });
}

bool is_shared(const c10::Storage &storage)
{
    return storage.unsafeGetStorageImpl()->received_cuda();
}

} // namespace bridge
