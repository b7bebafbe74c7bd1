#include "bridge/exported.h"

#include <torch/csrc/jit/api/compilation_unit.h>

#include "bridge/type.hpp"

namespace bridge
{
namespace
{

// The deleter of an exported module's compilation unit. std::get_deleter finds it again from any
// instance of the module.
struct ExportedUnit {
    std::shared_ptr<void> part;

    void operator()(const torch::jit::CompilationUnit *unit)
    {
        delete unit;
        // `part` is released now, since the class points weakly to its unit and so keeps the
        // deleter alive.
        part.reset();
    }
};

c10::TypePtr slot_type(const c10::IValue &value)
{
    if (!value.isObject())
        return plain_type(value);
    return pinned(value.toObjectRef().type(), value.toObject()->compilation_unit());
}

} // namespace

void *exported_part(const c10::IValue &object)
{
    if (!object.isObject())
        return nullptr;
    const auto *state =
        std::get_deleter<ExportedUnit>(object.toObjectRef().type()->compilation_unit());
    return state != nullptr ? state->part.get() : nullptr;
}

} // namespace bridge

using namespace bridge;

bool bridge_exported_module_new(bridge_context *context, const char *class_name,
                                const bridge_slot_content *slots, size_t count, void *part,
                                void (*release)(void *), bridge_value *module)
{
    return attempt(context, [&] {
        ExportedUnit state{std::shared_ptr<void>(part, release)};
        const std::shared_ptr<torch::jit::CompilationUnit> unit(new torch::jit::CompilationUnit,
                                                                std::move(state));
        const auto type = c10::ClassType::create(checked_qualified_name(class_name), unit, true);
        unit->register_type(type);
        const auto object = c10::ivalue::Object::create(c10::StrongTypePtr(unit, type), count);
        for (size_t i = 0; i < count; i++) {
            const c10::IValue &value = ivalue_of(slots[i].value);
            if (type->hasAttribute(slots[i].name))
                throw Failure(TCH_ERR_FORMAT, "the file is damaged: two members of a module of " +
                                                  type->annotation_str() + " have one name");
            type->addAttribute(slots[i].name, slot_type(value),
                               slots[i].kind == TCH_ATTRIBUTE_PARAMETER,
                               slots[i].kind == TCH_ATTRIBUTE_BUFFER);
            object->setSlot(i, value);
        }
        hand_over(object, module);
    });
}

void *bridge_exported_part(const bridge_value *object)
{
    return exported_part(ivalue_of(object));
}

const bridge_value *bridge_object_slot(const bridge_value *object, size_t slot)
{
    return reinterpret_cast<const bridge_value *>(&ivalue_of(object).toObjectRef().getSlot(slot));
}
