"""Our tags and variants, against those in the headers of the libtorch in use."""

import re

from harness import TestCase, lib, libtorch_header

# Where libtorch declares each: a header under nn/, and the name of the typedef.
TYPEDEFS = {
    "Nonlinearity": ("init.h", "NonlinearityType"),
    "FanModeType": ("init.h", "FanModeType"),
    "ConvPaddingMode": ("options/conv.h", "conv_padding_mode_t"),
    "Conv1dPadding": ("options/conv.h", "conv_padding_t"),
    "Conv2dPadding": ("options/conv.h", "conv_padding_t"),
    "Conv3dPadding": ("options/conv.h", "conv_padding_t"),
    "EmbeddingBagMode": ("options/embedding.h", "EmbeddingBagMode"),
    "LossReduction": ("options/loss.h", "reduction_t"),
    "KLDivLossReduction": ("options/loss.h", "reduction_t"),
    "PaddingMode": ("options/padding.h", "mode_t"),
    "RNNBaseMode": ("options/rnn.h", "rnn_options_base_mode_t"),
    "RNNNonlinearity": ("options/rnn.h", "nonlinearity_t"),
    "TransformerActivation": ("options/transformerlayer.h", "activation_t"),
    "UpsampleMode": ("options/upsampling.h", "mode_t"),
    "InterpolateMode": ("options/upsampling.h", "mode_t"),
    "GridSampleMode": ("options/vision.h", "mode_t"),
    "GridSamplePaddingMode": ("options/vision.h", "padding_mode_t"),
}


def header(name):
    return re.sub(r"//.*", "", libtorch_header(f"torch/{name}"))


def typedefs(file, name):
    """The alternatives of each variant of that name, with "unknown" for one that is no tag."""
    text = " ".join(header(f"nn/{file}").split())
    bodies = re.findall(rf"using {name} = \w+:: ?variant<([^;]*)> ?;", text)
    bodies += re.findall(rf"typedef \w+:: ?variant<([^;]*)> {name};", text)
    return [
        [part.partition("enumtype::")[2].strip() or "unknown" for part in body.split(",")]
        for body in bodies
    ]


class Tables(TestCase):
    def test_tags_are_libtorchs_in_order(self):
        names = re.findall(r"(?m)^TORCH_ENUM_DECLARE\((\w+)\)", header("enum.h"))
        self.assertEqual(
            [self.c.tag_name(i + 1) for i in range(len(names) + 1)],
            [*(f"k{name}" for name in names), "unknown"],
        )
        self.assertEqual(len(names), 40)

    def test_variants_have_libtorchs_alternatives_in_order(self):
        c = self.c
        for kind, (name, place) in enumerate(TYPEDEFS.items(), 1):
            self.assertEqual(c.variant_kind_name(kind), name)
            ours = [
                c.tag_name(c.variant_alternative(kind, i))
                for i in range(c.variant_alternative_count(kind))
            ]
            theirs = typedefs(*place)
            if name == "GridSampleMode":
                # The operator has always had bicubic; the C++ options of 1.13 lack it.
                theirs = [
                    [*tags[:2], "kBicubic"] for tags in theirs if tags[2:] in ([], ["kBicubic"])
                ]
            self.assertIn(ours, theirs, name)
        self.assertEqual(lib.tch_variant_alternative_count(len(TYPEDEFS) + 1), 0)
