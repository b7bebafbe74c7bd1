// Our enumerators against libtorch's, whose numbers and members change between versions.
#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "base/dtypes.h"
#include "bridge/convert.hpp"

namespace bridge
{
namespace
{

// Pairs two enums by the names that libtorch prints.
template <typename Ours, typename Theirs>
class EnumMap
{
public:
    struct Member {
        Ours ours;
        std::string_view their_name;
    };

    EnumMap(const char *what, std::initializer_list<Member> members) : what_(what)
    {
        theirs_.fill(Theirs::NumOptions);
        for (size_t number = 0; number < static_cast<size_t>(Theirs::NumOptions); number++) {
            const std::string name = c10::str(static_cast<Theirs>(number));
            for (const Member &member : members) {
                names_.at(member.ours) = member.their_name;
                if (member.their_name == name) {
                    theirs_.at(member.ours) = static_cast<Theirs>(number);
                    ours_.at(number) = member.ours;
                }
            }
        }
    }

    bool has(Ours ours) const { return theirs_.at(ours) != Theirs::NumOptions; }

    Theirs to(Ours ours) const
    {
        if (!has(ours))
            throw Failure(TCH_ERR_UNSUPPORTED,
                          c10::str("libtorch has no ", what_, " ", names_.at(ours)));
        return theirs_.at(ours);
    }

    Ours from(Theirs theirs) const
    {
        const Ours ours = ours_.at(static_cast<size_t>(theirs));
        if (ours == Ours{})
            throw Failure(TCH_ERR_UNSUPPORTED, c10::str("torchc has no ", what_, " ", theirs));
        return ours;
    }

private:
    static constexpr size_t capacity = 128; // libtorch's enums are int8_t
    const char *what_;
    std::array<Theirs, capacity> theirs_{};
    std::array<Ours, capacity> ours_{};
    std::array<std::string_view, capacity> names_{};
};

const auto &dtypes()
{
#define MEMBER(ours, python_name, their_name, size, family) {ours, their_name},
    static const EnumMap<tch_dtype, c10::ScalarType> map("dtype", {DTYPES(MEMBER)});
#undef MEMBER
    return map;
}

const auto &layouts()
{
    static const EnumMap<tch_layout, c10::Layout> map("layout",
                                                      {
                                                          {TCH_LAYOUT_STRIDED, "Strided"},
                                                          {TCH_LAYOUT_SPARSE_COO, "Sparse"},
                                                          {TCH_LAYOUT_SPARSE_CSR, "SparseCsr"},
                                                          {TCH_LAYOUT_SPARSE_CSC, "SparseCsc"},
                                                          {TCH_LAYOUT_SPARSE_BSR, "SparseBsr"},
                                                          {TCH_LAYOUT_SPARSE_BSC, "SparseBsc"},
                                                          {TCH_LAYOUT_MKLDNN, "Mkldnn"},
                                                          {TCH_LAYOUT_JAGGED, "Jagged"},
                                                      });
    return map;
}

const auto &memory_formats()
{
    static const EnumMap<tch_memory_format, c10::MemoryFormat> map(
        "memory format", {
                             {TCH_FORMAT_CONTIGUOUS, "Contiguous"},
                             {TCH_FORMAT_PRESERVE, "Preserve"},
                             {TCH_FORMAT_CHANNELS_LAST, "ChannelsLast"},
                             {TCH_FORMAT_CHANNELS_LAST_3D, "ChannelsLast3d"},
                         });
    return map;
}

} // namespace

c10::ScalarType to_scalar_type(tch_dtype dtype)
{
    return dtypes().to(dtype);
}

tch_dtype from_scalar_type(c10::ScalarType type)
{
    return dtypes().from(type);
}

c10::Layout to_layout(tch_layout layout)
{
    return layouts().to(layout);
}

tch_layout from_layout(c10::Layout layout)
{
    return layouts().from(layout);
}

c10::MemoryFormat to_memory_format(tch_memory_format format)
{
    return memory_formats().to(format);
}

tch_memory_format from_memory_format(c10::MemoryFormat format)
{
    return memory_formats().from(format);
}

tch_qscheme from_qscheme(c10::QScheme scheme)
{
    switch (scheme) {
    case c10::kPerTensorAffine:
        return TCH_QSCHEME_PER_TENSOR_AFFINE;
    case c10::kPerChannelAffine:
        return TCH_QSCHEME_PER_CHANNEL_AFFINE;
    case c10::kPerTensorSymmetric:
        return TCH_QSCHEME_PER_TENSOR_SYMMETRIC;
    case c10::kPerChannelSymmetric:
        return TCH_QSCHEME_PER_CHANNEL_SYMMETRIC;
    case c10::kPerChannelAffineFloatQParams:
        return TCH_QSCHEME_PER_CHANNEL_AFFINE_FLOAT;
    default:
        throw Failure(TCH_ERR_UNSUPPORTED,
                      "torchc has no quantization scheme " + c10::toString(scheme));
    }
}

} // namespace bridge

bool bridge_has_dtype(tch_dtype dtype)
{
    try {
        return bridge::dtypes().has(dtype);
    } catch (...) {
        return false;
    }
}
