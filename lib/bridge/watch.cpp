// Noticing changes to tensors and attributes.
#include "bridge/watch.hpp"

#include <algorithm>
#include <cstring>

#include <ATen/core/class_type.h>

#include "bridge/trace.hpp"
#include "bridge/version.hpp"

namespace bridge
{
namespace
{

const void *data_of(const c10::Storage &storage)
{
    return std::as_const(*storage.unsafeGetStorageImpl()).data();
}

// Unlike ArrayRef::equals, this does not call memcmp, which is slower for a few sizes.
bool are_equal(c10::IntArrayRef a, c10::IntArrayRef b)
{
    bool equal = a.size() == b.size();
    for (size_t i = 0; equal && i < a.size(); i++)
        equal = a[i] == b[i];
    return equal;
}

bool holds(const bridge_watch::Tensor &was)
{
    const c10::TensorImpl &now = *was.tensor.unsafeGetTensorImpl();
    if (!now.unsafe_storage().is_alias_of(was.storage) || data_of(was.storage) != was.data ||
        now.storage_offset() != was.offset || now.dtype() != was.dtype ||
        !are_equal(now.sizes(), was.sizes) || !are_equal(now.strides(), was.strides))
        return false;
    // The version shows the writes of other users of libtorch, such as a host Python.
    return !was.writes || (!was.writes->has_seen_write() && version_of(was.tensor) == was.version &&
                           (was.kind != BRIDGE_WATCH_PRIVACY || !is_shared(was.storage)));
}

bridge_watch::Bits bits_of(const c10::IValue &value)
{
    uint64_t words[2] = {};
    std::memcpy(words, static_cast<const void *>(&value), sizeof value);
    return {words[0], static_cast<uint32_t>(words[1])};
}

template <typename Visit>
bool all_contents(const c10::IValue &container, Visit &&visit)
{
    if (!container.isGenericDict()) {
        const c10::ArrayRef<c10::IValue> items = elements_of(container);
        return std::all_of(items.begin(), items.end(), visit);
    }
    const c10::impl::GenericDict dict = container.toGenericDict();
    return std::all_of(dict.begin(), dict.end(), [&](const auto &entry) {
        return visit(entry.key()) && visit(entry.value());
    });
}

bool holds(const bridge_watch::Container &was)
{
    auto next = was.contents.begin();
    return all_contents(was.container,
                        [&](const c10::IValue &now) {
                            return next != was.contents.end() && is_identical(now, *next++);
                        }) &&
           next == was.contents.end();
}

void restore(const bridge_watch::Container &was)
{
    if (was.container.isList()) {
        const c10::impl::GenericList list = was.container.toList();
        list.clear();
        for (const c10::IValue &item : was.contents)
            list.push_back(item);
        return;
    }
    const c10::impl::GenericDict dict = was.container.toGenericDict();
    dict.clear();
    for (size_t i = 0; i < was.contents.size(); i += 2)
        dict.insert(was.contents[i], was.contents[i + 1]);
}

void add_tensor(bridge_watch &watch, const at::Tensor &t, bridge_watch_kind kind)
{
    if (!watch.seen.emplace(t.unsafeGetTensorImpl(), kind).second)
        return;
    std::optional<WriteDetector> writes;
    if (kind != BRIDGE_WATCH_PLACE)
        writes.emplace(t.storage());
    watch.tensors.push_back(
        {t, t.storage(), kind, version_of(t), data_of(t.storage()), t.storage_offset(), t.dtype(),
         decltype(bridge_watch::Tensor::sizes)(t.sizes()),
         decltype(bridge_watch::Tensor::strides)(t.strides()), std::move(writes)});
}

} // namespace

} // namespace bridge

using namespace bridge;

void bridge_watch::add_attributes(const c10::IValue &value, const std::set<std::string> *names)
{
    if (value.isObject()) {
        const auto object = value.toObject();
        const c10::ClassTypePtr type = object->type();
        for (size_t slot = 0; slot < object->slots().size(); slot++) {
            const c10::IValue &member = object->getSlot(slot);
            if (names != nullptr && names->count(type->getAttributeName(slot)) == 0)
                continue;
            if (seen.emplace(object.get(), slot).second)
                attributes.push_back({object, slot, member, bits_of(member)});
            add_attributes(member, names);
        }
    } else if (value.isList() || value.isTuple() || value.isGenericDict()) {
        Container now = {value, {}};
        all_contents(value, [&](const c10::IValue &item) {
            now.contents.push_back(item);
            add_attributes(item, names);
            return true;
        });
        if (!value.isTuple() && seen.emplace(value.internalToPointer(), 0).second)
            containers.push_back(std::move(now));
    }
}

bool bridge_watch::restore_containers() const
{
    bool changed = false;
    for (const Container &was : containers) {
        if (!holds(was)) {
            restore(was);
            changed = true;
        }
    }
    return changed;
}

bridge_watch *bridge_watch_new(bridge_context *context)
{
    bridge_watch *watch = nullptr;
    attempt(context, [&] { watch = new bridge_watch; });
    return watch;
}

void bridge_watch_free(bridge_watch *watch)
{
    delete watch;
}

bool bridge_watch_tensor(bridge_context *context, bridge_watch *watch, bridge_tensor *tensor,
                         bridge_watch_kind kind)
{
    return attempt(context, [&] { add_tensor(*watch, to_tensor(tensor), kind); });
}

bool bridge_watch_object(bridge_context *context, bridge_watch *watch, const bridge_value *object)
{
    return attempt(context, [&] { watch->add_attributes(ivalue_of(object), nullptr); });
}

bool bridge_watch_finish(bridge_context *context, bridge_watch *watch)
{
    return attempt(context, [&] {
        watch->seen = {};

        // Nobody else can reach a tensor that the traced code made from a number or from C data.
        const auto is_ours = [](const bridge_watch::Tensor &was) {
            return was.tensor.use_count() == 1 && was.storage.use_count() == 2;
        };
        watch->tensors.erase(std::remove_if(watch->tensors.begin(), watch->tensors.end(), is_ours),
                             watch->tensors.end());
    });
}

bool bridge_watch_holds(const bridge_watch *watch)
{
    for (const bridge_watch::Attribute &was : watch->attributes) {
        const c10::IValue &now = was.object->getSlot(was.slot);
        if (bits_of(now) != was.bits && !is_identical(now, was.value))
            return false;
    }
    const auto all_hold = [](const auto &list) {
        return std::all_of(list.begin(), list.end(), [](const auto &was) { return holds(was); });
    };
    return all_hold(watch->containers) && all_hold(watch->tensors);
}

bool bridge_tensor_is_shared(bridge_tensor *tensor)
{
    return is_shared(impl_of(tensor)->unsafe_storage());
}

bool bridge_tensor_share(bridge_context *context, bridge_tensor *tensor)
{
    return attempt(context, [&] {
        // The tensor's memory may be gone, or be written to, by the time of a replay.
        if (bridge_current_tracer() != nullptr)
            stop_tracing("borrows or hands out a tensor's memory");
        mark_shared(to_tensor(tensor));
    });
}
