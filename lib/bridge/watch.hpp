// What a watch holds.
#ifndef BRIDGE_WATCH_HPP
#define BRIDGE_WATCH_HPP

#include <cmath>
#include <set>
#include <string>
#include <vector>

#include "bridge/watch.h"
#include "bridge/writes.hpp"

struct bridge_watch {
    struct Tensor {
        at::Tensor tensor;
        c10::Storage storage;
        bridge_watch_kind kind;
        uint32_t version;
        const void *data;
        int64_t offset;
        caffe2::TypeMeta dtype;
        c10::SmallVector<int64_t, 4> sizes, strides;
        std::optional<bridge::WriteDetector> writes;
    };

    // An IValue's payload and tag: a quick way to see that it is the same.
    using Bits = std::pair<uint64_t, uint32_t>;

    struct Attribute {
        c10::intrusive_ptr<c10::ivalue::Object> object;
        size_t slot;
        c10::IValue value;
        Bits bits;
    };

    // A dict's keys and items take turns.
    struct Container {
        c10::IValue container;
        std::vector<c10::IValue> contents;
    };

    // Watches the attributes of these names, or all if that is null, as far down as they lead.
    void add_attributes(const c10::IValue &value, const std::set<std::string> *names);

    // Puts back what lists and dicts held. False if that was no change.
    bool restore_containers() const;

    std::vector<Tensor> tensors;
    std::vector<Attribute> attributes;
    std::vector<Container> containers;

    // Until bridge_watch_finish.
    std::set<std::pair<const void *, int64_t>> seen;
};

namespace bridge
{

// The same object, or numbers of the same type and bits.
inline bool is_identical(const c10::IValue &a, const c10::IValue &b)
{
    if (a.isPtrType() || b.isPtrType())
        return a.isPtrType() && b.isPtrType() && a.internalToPointer() == b.internalToPointer();
    if (a.isDouble() && b.isDouble()) {
        const double x = a.toDouble();
        const double y = b.toDouble();
        return (x == y && std::signbit(x) == std::signbit(y)) || (std::isnan(x) && std::isnan(y));
    }
    return a.isTensor() || b.isTensor() ? a.isTensor() && b.isTensor() : a.is(b);
}

} // namespace bridge

#endif
