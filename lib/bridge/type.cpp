// Makes, compares and takes apart libtorch's types.
#include "bridge/type.hpp"

#include <algorithm>
#include <set>

#include <ATen/core/enum_type.h>

#include "bridge/singletons.h"

namespace bridge
{
namespace
{

using c10::TypeKind;
using c10::TypePtr;
using Units = std::set<std::shared_ptr<const void>>;

constexpr size_t max_type_parts = 1000000;

TypePtr singleton(tch_type_kind kind)
{
    using namespace c10;
    using namespace compat::missing_types;
    switch (kind) {
#define CASE(ours, function, theirs) \
    case ours:                       \
        return theirs::get();
        SINGLETON_TYPES(CASE)
#undef CASE
    default:
        return nullptr;
    }
}

tch_type_kind kind_of(const c10::Type &type)
{
    static constexpr std::pair<TypeKind, tch_type_kind> composites[] = {
        {TypeKind::ListType, TCH_TYPE_LIST},           {TypeKind::TupleType, TCH_TYPE_TUPLE},
        {TypeKind::DictType, TCH_TYPE_DICT},           {TypeKind::OptionalType, TCH_TYPE_OPTIONAL},
        {TypeKind::UnionType, TCH_TYPE_UNION},         {TypeKind::FutureType, TCH_TYPE_FUTURE},
        {TypeKind::EnumType, TCH_TYPE_ENUM},           {TypeKind::FunctionType, TCH_TYPE_FUNCTION},
        {TypeKind::InterfaceType, TCH_TYPE_INTERFACE}, {TypeKind::ClassType, TCH_TYPE_CLASS},
    };
    for (const auto &[theirs, ours] : composites) {
        if (theirs == type.kind())
            return ours;
    }
    for (int kind = TCH_TYPE_ANY; kind <= TCH_TYPE_TENSOR; kind++) {
        const TypePtr candidate = singleton(static_cast<tch_type_kind>(kind));
        if (candidate && candidate->kind() == type.kind())
            return static_cast<tch_type_kind>(kind);
    }
    return TCH_TYPE_OTHER;
}

// Collects the compilation units that a type needs. A class's unit holds what its attributes need,
// so the search ends at a class.
void find_units(const c10::Type &type, Units &units)
{
    if (const auto *a_class = type.castRaw<c10::ClassType>())
        units.insert(a_class->compilation_unit());
    else if (const auto *an_enum = type.castRaw<c10::EnumType>())
        units.insert(an_enum->compilation_unit());
    else
        for (const TypePtr &part : type.containedTypes())
            find_units(*part, units);
}

// libtorch compares, prints and frees types by recursion.
void check_size(const c10::Type &type, int depth, size_t &parts)
{
    if (depth > TCH_MAX_NESTING || ++parts > max_type_parts)
        throw Failure(TCH_ERR_RANGE, c10::str("a type may be nested only ", TCH_MAX_NESTING,
                                              " deep, and have only ", max_type_parts, " parts"));
    if (type.kind() != TypeKind::ClassType) {
        for (const TypePtr &part : type.containedTypes())
            check_size(*part, depth + 1, parts);
    }
}

std::vector<std::string> part_names(const bridge_type_recipe &recipe)
{
    std::vector<std::string> names;
    std::set<std::string_view> seen;
    for (const char *name : c10::ArrayRef<const char *>(recipe.part_names, recipe.count)) {
        names.emplace_back(checked_identifier(name));
        if (!seen.insert(name).second)
            throw Failure(TCH_ERR_ARGUMENT, c10::str("the name '", name, "' is given twice"));
    }
    return names;
}

TypePtr make_enum(const bridge_type_recipe &recipe)
{
    const TypePtr value_type = common_type({recipe.values, recipe.count});
    const tch_type_kind kind = kind_of(*value_type);
    if (kind != TCH_TYPE_INT && kind != TCH_TYPE_FLOAT && kind != TCH_TYPE_STRING)
        throw Failure(TCH_ERR_TYPE, "an enum needs values that are all int, all float or all str");
    std::vector<c10::EnumNameValue> members;
    for (std::string &name : part_names(recipe))
        members.emplace_back(std::move(name), ivalue_of(recipe.values[members.size()]));
    // libtorch only compares the address of an enum's compilation unit, so any unique address will
    // do.
    const auto identity = std::make_shared<char>();
    const std::shared_ptr<torch::jit::CompilationUnit> unit(
        identity, reinterpret_cast<torch::jit::CompilationUnit *>(identity.get()));
    return pinned(c10::EnumType::create(checked_qualified_name(recipe.name), value_type,
                                        std::move(members), unit),
                  unit);
}

TypePtr make_interface(const bridge_type_recipe &recipe)
{
    const auto type =
        c10::InterfaceType::create(checked_qualified_name(recipe.name), recipe.is_module);
    for (const bridge_type *method :
         c10::ArrayRef<const bridge_type *>(recipe.parts, recipe.count)) {
        const c10::FunctionSchema &schema = function_in(method).getSchema();
        if (schema.arguments().empty() || type->getMethod(schema.name()) != nullptr)
            throw Failure(TCH_ERR_ARGUMENT,
                          c10::str("method '", schema.name(),
                                   "' lacks the parameter self, or is given twice"));
        type->addMethod(schema);
    }
    return type;
}

TypePtr make_dict(const TypePtr &key, const TypePtr &item)
{
    try {
        return c10::DictType::create(key, item);
    } catch (const c10::Error &) {
        throw Failure(TCH_ERR_TYPE, "a dict's keys cannot be " + key->annotation_str());
    }
}

TypePtr make_union(const std::vector<TypePtr> &given);

// unifyTypes can make Optional[Union[...]], which libtorch holds unequal to the same as one Union.
TypePtr flattened(const TypePtr &type)
{
    if (type->isUnionType())
        return make_union({type});
    if (type->kind() != TypeKind::TupleType && type->kind() != TypeKind::FutureType)
        return type;
    std::vector<TypePtr> parts;
    for (const TypePtr &part : type->containedTypes())
        parts.push_back(flattened(part));
    return parts.empty() ? type : type->withContained(std::move(parts));
}

// Members that TorchScript can unify become one, as they would in UnionType.
void add_member(std::vector<TypePtr> &members, const TypePtr &type)
{
    if (type->kind() == TypeKind::OptionalType)
        add_member(members, c10::NoneType::get());
    if (type->isUnionType()) {
        for (const TypePtr &member : type->containedTypes())
            add_member(members, member);
        return;
    }
    for (auto known = members.begin(); known != members.end(); ++known) {
        if (const auto unified = c10::unifyTypes(*known, type);
            unified && !(*unified)->isUnionType()) {
            members.erase(known);
            return add_member(members, flattened(*unified));
        }
    }
    members.push_back(type);
}

// UnionType::create crashes on a single type, and keeps each Optional that it makes for ever.
TypePtr make_union(const std::vector<TypePtr> &given)
{
    std::vector<TypePtr> members;
    for (const TypePtr &type : given)
        add_member(members, type);
    const auto others =
        std::stable_partition(members.begin(), members.end(), [](const TypePtr &type) {
            return type->kind() == TypeKind::NoneType;
        });
    if (members.size() == 2 && others != members.begin())
        return c10::OptionalType::create(*others);
    const TypePtr made = members.size() == 1 ? members[0] : c10::UnionType::create(members);
    return *made == *c10::NumberType::get() ? c10::NumberType::get() : made;
}

TypePtr make(const bridge_type_recipe &recipe)
{
    if (recipe.kind == TCH_TYPE_ENUM)
        return make_enum(recipe);
    if (recipe.kind == TCH_TYPE_INTERFACE)
        return make_interface(recipe);
    std::vector<TypePtr> parts;
    for (const bridge_type *part : c10::ArrayRef<const bridge_type *>(recipe.parts, recipe.count))
        parts.push_back(to_type(part));
    switch (recipe.kind) {
    case TCH_TYPE_LIST:
        return c10::ListType::create(parts.at(0));
    case TCH_TYPE_DICT:
        return make_dict(parts.at(0), parts.at(1));
    case TCH_TYPE_FUTURE:
        return c10::FutureType::create(parts.at(0));
    case TCH_TYPE_TUPLE:
        return recipe.name == nullptr
                   ? c10::TupleType::create(parts)
                   : c10::TupleType::createNamed(checked_qualified_name(recipe.name),
                                                 part_names(recipe), parts);
    default:
        return make_union(parts);
    }
}

template <typename Test>
bool holds(Test test) noexcept
{
    try {
        return test();
    } catch (...) {
        return false;
    }
}

} // namespace

TypePtr to_type(const bridge_type *type)
{
    return type->composite != nullptr ? *static_cast<const TypePtr *>(type->composite)
                                      : singleton(type->kind);
}

bridge_type hand_over(const TypePtr &type)
{
    const tch_type_kind kind = kind_of(*type);
    if (kind <= TCH_TYPE_TENSOR)
        return {kind, nullptr};
    Units units;
    find_units(*type, units);
    if (units.empty())
        return {kind, new TypePtr(type)};
    const auto owner = std::make_shared<std::pair<Units, TypePtr>>(std::move(units), type);
    return {kind, new TypePtr(std::shared_ptr<c10::Type>(owner, type.get()))};
}

bridge_types hand_over(bridge_context *context, c10::ArrayRef<TypePtr> types)
{
    bridge_types made = {reserve<bridge_type>(context, types.size()), 0};
    try {
        for (; made.count < types.size(); made.count++)
            made.data[made.count] = hand_over(types[made.count]);
    } catch (...) {
        std::for_each_n(made.data, made.count, [](bridge_type &type) { bridge_type_clear(&type); });
        throw;
    }
    return made;
}

bool mentions(const c10::Type &whole, const c10::Type &part)
{
    const auto inside = whole.containedTypes();
    return &whole == &part || std::any_of(inside.begin(), inside.end(), [&](const TypePtr &type) {
        return mentions(*type, part);
    });
}

const char *checked_identifier(const char *name)
{
    const std::string_view text = name;
    constexpr std::string_view letters =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    if (text.empty() || (text[0] >= '0' && text[0] <= '9') ||
        text.find_first_not_of(letters) != std::string_view::npos)
        throw Failure(TCH_ERR_ARGUMENT,
                      c10::str("'", name, "' is not a name: use letters, digits and _"));
    return name;
}

c10::QualifiedName checked_qualified_name(const char *name)
{
    const std::string text = name;
    for (size_t start = 0; start <= text.size();) {
        const size_t end = std::min(text.find('.', start), text.size());
        checked_identifier(text.substr(start, end - start).c_str());
        start = end + 1;
    }
    return {text};
}

} // namespace bridge

using namespace bridge;

bool bridge_has_singleton(tch_type_kind kind)
{
    return static_cast<bool>(singleton(kind));
}

bool bridge_type_make(bridge_context *context, const bridge_type_recipe *recipe, bridge_type *type)
{
    return attempt(context, [&] {
        const TypePtr made = make(*recipe);
        size_t parts = 0;
        check_size(*made, 0, parts);
        *type = hand_over(made);
    });
}

bool bridge_type_of(bridge_context *context, const bridge_value *value, bridge_type *type)
{
    return attempt(context, [&] { *type = hand_over(plain_type(ivalue_of(value))); });
}

bool bridge_type_copy(bridge_context *context, const bridge_type *type, bridge_type *copy)
{
    return attempt(context, [&] {
        *copy = {type->kind, type->composite != nullptr ? new TypePtr(to_type(type)) : nullptr};
    });
}

void bridge_type_clear(bridge_type *type)
{
    delete static_cast<TypePtr *>(type->composite);
    *type = {};
}

const char *bridge_type_text(bridge_context *context, const bridge_type *type, bool as_schema)
{
    const char *text = nullptr;
    attempt(context, [&] {
        text = reserve_text(context,
                            as_schema ? to_type(type)->str() : to_type(type)->annotation_str());
    });
    return text;
}

bool bridge_type_contained(bridge_context *context, const bridge_type *type, bridge_types *parts)
{
    return attempt(context, [&] { *parts = hand_over(context, to_type(type)->containedTypes()); });
}

bool bridge_type_names(bridge_context *context, const bridge_type *type, tch_strings *names)
{
    return attempt(context, [&] {
        const TypePtr t = to_type(type);
        const auto name_of = [](const auto &item) { return item.name(); };
        if (const auto *an_enum = t->castRaw<c10::EnumType>())
            *names = reserve_names(context, an_enum->enumNamesValues(),
                                   [](const auto &member) { return member.first; });
        else if (const auto *an_interface = t->castRaw<c10::InterfaceType>())
            *names = reserve_names(context, an_interface->methods(), name_of);
        else if (const auto *tuple = t->castRaw<c10::TupleType>();
                 tuple != nullptr && tuple->schema())
            *names = reserve_names(context, tuple->schema()->arguments(), name_of);
        else
            *names = {reserve<const char *>(context, 0), 0};
    });
}

bool bridge_type_equals(const bridge_type *a, const bridge_type *b)
{
    return holds([&] {
        // Each FunctionType is its own object, and libtorch holds all of them equal.
        if (a->kind == TCH_TYPE_FUNCTION && b->kind == TCH_TYPE_FUNCTION)
            return &function_in(a) == &function_in(b);
        return a->kind == b->kind && *to_type(a) == *to_type(b);
    });
}

bool bridge_type_is_subtype(const bridge_type *a, const bridge_type *b)
{
    if (a->kind == TCH_TYPE_FUNCTION && b->kind == TCH_TYPE_FUNCTION)
        return bridge_type_equals(a, b);
    return holds([&] { return to_type(a)->isSubtypeOf(*to_type(b)); });
}

bool bridge_type_unify(bridge_context *context, const bridge_type *a, const bridge_type *b,
                       bridge_type *type)
{
    return attempt(context, [&] {
        const auto unified = c10::unifyTypes(to_type(a), to_type(b));
        const TypePtr made = unified ? flattened(*unified) : make_union({to_type(a), to_type(b)});
        size_t parts = 0;
        check_size(*made, 0, parts);
        *type = hand_over(made);
    });
}

bool bridge_value_convert(bridge_context *context, const bridge_value *value,
                          const bridge_type *type, bridge_value *converted)
{
    return attempt(context, [&] {
        hand_over(conform_or_throw(ivalue_of(value), to_type(type), "argument", "v"), converted);
    });
}

bool bridge_enum_member(bridge_context *context, const bridge_type *type, const char *name,
                        bridge_value *member)
{
    return attempt(context, [&] {
        const auto an_enum = pinned(to_type(type)->expect<c10::EnumType>(), to_type(type));
        for (const auto &[member_name, value] : an_enum->enumNamesValues()) {
            if (member_name == name)
                return hand_over(c10::IValue(c10::make_intrusive<c10::ivalue::EnumHolder>(
                                     an_enum, member_name, value)),
                                 member);
        }
        throw Failure(TCH_ERR_ARGUMENT,
                      c10::str(an_enum->annotation_str(), " has no member '", name, "'"));
    });
}
