"""Tokenizers, against Hugging Face's on seeded random Unicode text."""

import ctypes
import itertools
import json
import os
import random
import sys
import unicodedata
import unittest

import torch
from harness import SOURCE, assert_same
from samples import CACHE, IS_OLD, FileCase

sys.path.insert(0, str(CACHE / "tokenizers-0.23"))
os.environ["TOKENIZERS_PARALLELISM"] = "false"

TEXTS = int(os.environ.get("TOKENIZER_TEXTS", "60"))  # for each tokenizer
PROSE = (SOURCE / "LICENSE").read_text().split()
# Which characters are letters depends on the age of the system's PCRE2, and these are old enough.
TABLES = unicodedata if unicodedata.unidata_version < "15" else unicodedata.ucd_3_2_0
UNICODE = [c for c in map(chr, range(1, 0x20100)) if TABLES.category(c) not in ("Cn", "Cs", "Co")]
NOT_LETTERS = [c for c in UNICODE if unicodedata.category(c) not in ("Lo", "So")]
AWKWARD = [
    *" \t\n\r\x0b\x1f\x7f\x85\xa0\xad\u180e\u200b\u200d\u2028\u3000\ufeff\ufffd\ue000\U0010ffff▁Ġ",
    *"\u0301\u0308\u0323\u0327\u0345\u093c\u1100\u1161\u11a7\u11a8가İ\u0131\u017fKΣßǅ²½ﬁﷺ①éÅ中文。ｶﾞ_#<>",
    *("'s", "'LL", "n't", " do not", " ' ", " .", "\r\n", "  ", "....", "0000", "12345", "##"),
    *("👩\u200d👩\u200d👧", "🇫🇷", "e\u0323\u0302", "<0x41>", "aaaaa", "x" * 101),
]
LLAMA_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
BEHAVIORS = "Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"


def reference(spec):
    try:
        import tokenizers
    except ImportError:
        raise unittest.SkipTest("the package tokenizers is missing: .ci/extras has it") from None
    result = tokenizers.Tokenizer.from_str(spec if isinstance(spec, str) else json.dumps(spec))
    result.no_padding()
    result.no_truncation()
    return result


def random_text(rng, extra=(), pools=(PROSE, PROSE, " ", " ", AWKWARD, UNICODE, NOT_LETTERS)):
    pools = [*pools, extra] if extra else pools
    return "".join(rng.choice(rng.choice(pools)) for _ in range(rng.choice([0, 1, 3, 10, 40])))


def part(kind, **fields):
    return {"type": kind, **fields}


def replace(content, **pattern):
    return part("Replace", pattern=pattern, content=content)


def split(behavior="Isolated", invert=False, **pattern):
    return part("Split", pattern=pattern, behavior=behavior, invert=invert)


def byte_level(add_prefix_space=False, use_regex=True, trim_offsets=True):
    return part("ByteLevel", **locals())


def metaspace(prepend_scheme="always", split=True, replacement="▁"):
    return part("Metaspace", **locals())


def added(content, **flags):
    off = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)
    return {"id": 0, "content": content, **off, **flags}


BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
SPELLED = [chr(c) for c in (*range(33, 127), *range(161, 173), *range(174, 324))]


def bpe(alphabet=(), prefix="", suffix="", **options):
    """With random merges, among which ties and chains are common."""
    rng, letters = random.Random(1), "▁Ġ.0aeinorst\0中"
    tokens = [
        "<unk>",
        *alphabet,
        *(p + c + s for c in letters for p in {"", prefix} for s in {"", suffix}),
    ]
    tokens, merges = sorted(set(tokens)), []
    parts = [t for t in tokens if t.removeprefix(prefix).removesuffix(suffix) in letters]
    while len(merges) < 300:
        pair = [rng.choice(parts[: rng.choice([30, 400])]) for _ in "ab"]
        merged = pair[0] + pair[1].removeprefix(prefix)
        if pair[1].startswith(prefix) and pair not in merges:
            merges.append(pair)
            parts.append(merged)
    vocab = {token: i for i, token in enumerate(dict.fromkeys([*tokens, *parts, *PROSE[:40]]))}
    marks = {"continuing_subword_prefix": prefix, "end_of_word_suffix": suffix}
    return part("BPE", vocab=vocab, merges=merges, **marks, **{"unk_token": "<unk>", **options})


def unigram(alphabet=(), **options):
    rng = random.Random(2)
    pieces = {word[i : i + n] for word in PROSE[:99] for i in range(3) for n in (1, 2, 4)}
    pieces = [
        "<unk>",
        *alphabet,
        *sorted(pieces - {""}),
        "▁",
        "▁the",
        "..",
        "...",
        "00",
        "aa",
        "\0",
    ]
    vocab = [[piece, float(torch.tensor(-rng.uniform(2, 14)))] for piece in pieces]
    return part("Unigram", vocab=vocab, unk_id=0, **options)


def spec_of(model=None, **parts):
    """The model has a token for each byte unless another is given, so that no change is hidden."""
    tokens = parts.pop("added_tokens", [])
    model = model or bpe(BYTES, byte_fallback=True)
    return {"version": "1.0", "added_tokens": tokens, "model": model, **parts}


def byte_offsets(encoding, *texts):
    return [
        len(texts[which or 0][:position].encode())
        for which, ends in zip(encoding.sequence_ids, encoding.offsets)
        for position in ends
    ]


class TokenizerCase(FileCase):
    def load(self, spec):
        content = (spec if isinstance(spec, str) else json.dumps(spec)).encode()
        return self.c.tokenizer_load_memory(content, len(content))

    def assert_agrees(self, spec, offsets=True, ours=None):
        theirs, rng = reference(spec), random.Random(0)
        ours = ours or self.load(spec)
        extra = [token.content for token in theirs.get_added_tokens_decoder().values()]
        # They forget that a token is special if the normalizer changes it, so are not given those.
        special = {i for i, token in theirs.get_added_tokens_decoder().items() if token.special}
        size = self.c.tokenizer_size(ours)
        self.assertEqual(size, theirs.get_vocab_size())
        for _ in range(TEXTS):
            text = random_text(rng, extra)
            expected = theirs.encode(text)
            self.assertEqual(self.c.tokenizer_encode(ours, text), expected.ids, ascii(text))
            # Theirs can all be shifted once SentencePiece's normalizer has dropped a character.
            is_precompiled = type(theirs.normalizer).__name__ == "Precompiled"
            if offsets and (not is_precompiled or all(map(theirs.normalizer.normalize_str, text))):
                actual = self.c.tokenizer_offsets(ours, text, None, None)
                self.assertEqual(actual, byte_offsets(expected, text), ascii(text))
            for ids in (expected.ids, [rng.randrange(size + 2) for _ in range(8)]):
                decoded = theirs.decode([i for i in ids if i not in special]).replace("\0", "")
                self.assertEqual(self.c.tokenizer_decode(ours, ids), decoded, ids)
        return ours, theirs

    def assert_each_agrees(self, role, parts, offsets=True, **others):
        base = spec_of(**others)
        for each in parts:
            with self.subTest(each):
                self.assert_agrees({**base, role: each}, offsets)

    def assert_batches_agree(self, ours, theirs):
        rng = random.Random(3)
        for _ in range(TEXTS // 4):
            texts, pairs = ([random_text(rng) for _ in range(3)] for _ in "ab")
            pairs = rng.choice([pairs, None])
            limit, multiple = rng.randrange(5, 40), rng.choice([1, 8])
            adds, side = rng.random() < 0.8, rng.choice(["left", "right"])
            theirs.enable_truncation(limit)
            theirs.enable_padding(pad_id=7, pad_to_multiple_of=multiple, direction=side)
            rows = theirs.encode_batch([*zip(texts, pairs)] if pairs else texts, False, adds)
            options = {"max_length": limit, "pad_to_multiple_of": multiple, "pad_id": 7}
            options |= {"add_special_tokens": adds, "pad_left": side == "left"}
            fields = "ids", "attention_mask", "type_ids"
            expected = [torch.tensor([getattr(row, f) for row in rows]).long() for f in fields]
            assert_same(self.c.tokenizer_encode_batch(ours, texts, pairs, options), expected)
            first = self.c.tokenizer_encode_with(ours, texts[0], pairs and pairs[0], options)
            self.assertEqual(first, expected[0][0][expected[1][0] == 1].tolist())
        theirs.no_padding()
        theirs.no_truncation()

    def assert_streams(self, ours):
        rng = random.Random(4)
        for _ in range(TEXTS // 4):
            ids = self.c.tokenizer_encode(ours, random_text(rng) + " end")
            done = ctypes.pointer(ctypes.c_size_t())
            ends = range(len(ids) + 1)
            pieces = [self.c.tokenizer_decode_next(ours, ids[:end], done) for end in ends]
            self.assertEqual("".join(pieces), self.c.tokenizer_decode(ours, ids), ids)
            self.assertEqual(done[0], len(ids))

    def assert_plain_text_stays_text(self, ours, theirs):
        special = {i: t.content for i, t in theirs.get_added_tokens_decoder().items() if t.special}
        for spelling in list(special.values())[:20]:
            self.assertEqual(special[self.c.tokenizer_id(ours, spelling)], spelling)
            ids = self.c.tokenizer_encode_plain(ours, f"a {spelling}{spelling}")
            self.assertGreater(len(ids), 2)
            self.assertLessEqual({special.get(i) for i in ids}, {None, "<unk>", "[UNK]"})


class Published(TokenizerCase):
    def folder_of(self, name):
        folder = CACHE / "models" / name
        if not (folder / "tokenizer.json").exists():
            self.skipTest(f"{name} has not been downloaded: .ci/extras does that")
        return folder

    def check(self, name, offsets=True):
        folder = self.folder_of(name)
        spec = (folder / "tokenizer.json").read_text()
        ours, theirs = self.assert_agrees(spec, offsets, self.c.tokenizer_load(folder))
        self.assert_batches_agree(ours, theirs)
        self.assert_streams(ours)
        self.assert_plain_text_stays_text(ours, theirs)
        document, pair = " ".join(PROSE), ("Who wrote  it?", " Zoë did, in 1999. ")
        self.assertEqual(self.c.tokenizer_encode(ours, document), theirs.encode(document).ids)
        expected = byte_offsets(theirs.encode(*pair), *pair)
        self.assertEqual(self.c.tokenizer_offsets(ours, *pair, None), expected)
        for i in range(0, theirs.get_vocab_size(), 997):
            self.assertEqual(self.c.tokenizer_token(ours, i), theirs.id_to_token(i))
            self.assertEqual(self.c.tokenizer_id(ours, theirs.id_to_token(i)), i)

    def test_bert_uncased(self):
        self.check("sentence-transformers/all-MiniLM-L6-v2")

    def test_bert_multilingual(self):
        self.check("google-bert/bert-base-multilingual-cased")

    def test_gpt2(self):
        self.check("openai-community/gpt2")

    def test_roberta(self):
        self.check("FacebookAI/roberta-base")

    def test_gpt2_with_single_digits_as_in_smollm2(self):
        spec = json.loads((self.folder_of("openai-community/gpt2") / "tokenizer.json").read_text())
        steps = [part("Digits", individual_digits=True), byte_level()]
        self.assert_agrees({**spec, "pre_tokenizer": part("Sequence", pretokenizers=steps)})

    def test_t5(self):
        self.check("google-t5/t5-small")

    def test_whisper(self):
        self.check("openai/whisper-tiny")

    def test_xlm_roberta(self):
        self.check("FacebookAI/xlm-roberta-base")


def bert_normalizer(clean_text, handle_chinese_chars, strip_accents, lowercase):
    return part("BertNormalizer", **locals())


class Parts(TokenizerCase):
    def test_normalizers(self):
        self.assert_each_agrees(
            "normalizer",
            [
                *map(part, ["Lowercase", "Nmt", "StripAccents", "ByteLevel"]),
                bert_normalizer(True, True, False, True),
                part("Prepend", prepend="▁"),
                part("Strip", strip_left=True, strip_right=False),
                part("Strip", strip_left=False, strip_right=True),
                replace("▁", String=" "),
                replace(" ", Regex=" {2,}"),
                replace("", Regex=r"^\s|\d$"),
            ],
        )

    def test_normal_forms(self):
        """Where marks are reordered, ours keep their own offsets, and Hugging Face's do not."""
        forms = [
            *map(part, ["NFC", "NFD", "NFKC", "NFKD"]),
            bert_normalizer(False, False, None, True),
        ]
        self.assert_each_agrees("normalizer", forms, offsets=False)

    def test_every_character_is_classed_and_normalized_alike(self):
        text = "a".join(NOT_LETTERS)
        for parts in (
            {"normalizer": bert_normalizer(True, True, True, True)},
            {"normalizer": part("StripAccents")},
            {"normalizer": part("NFKC")},
            {"pre_tokenizer": part("BertPreTokenizer")},
            {"pre_tokenizer": part("Whitespace")},
            {"pre_tokenizer": byte_level()},
            {"pre_tokenizer": split(Regex=r"\w+|\s+")},
        ):
            spec = spec_of(bpe(BYTES, suffix="</w>", byte_fallback=True), **parts)
            actual, expected = (
                self.c.tokenizer_encode(self.load(spec), text),
                reference(spec).encode(text),
            )
            wrong = [
                text[start]
                for a, b, (start, _) in zip(actual, expected.ids, expected.offsets)
                if a != b
            ]
            self.assertEqual((ascii(wrong[:1]), len(actual)), ("[]", len(expected)), parts)

    def test_pre_tokenizers(self):
        patterns = [
            LLAMA_WORDS,
            r" ?[^(\s|[.,!?…。])]+",
            r"\p{Han}+|\W\W",
            r"\b",
            r"[\u0041-\x5a]*",
        ]
        self.assert_each_agrees(
            "pre_tokenizer",
            [
                *map(part, ["BertPreTokenizer", "Whitespace", "WhitespaceSplit"]),
                *(part("Digits", individual_digits=each) for each in (False, True)),
                *(part("Punctuation", behavior=behavior) for behavior in BEHAVIORS),
                *(split(behavior, True, String="e") for behavior in BEHAVIORS),
                *(split(Regex=pattern) for pattern in patterns),
                *(metaspace(scheme, scheme != "first") for scheme in ("always", "first", "never")),
                part("CharDelimiterSplit", delimiter="e"),
                byte_level(True),
                part("Sequence", pretokenizers=[part("WhitespaceSplit"), metaspace("first")]),
                part(
                    "Sequence", pretokenizers=[split(Regex=LLAMA_WORDS), byte_level(False, False)]
                ),
            ],
            model=bpe(BYTES, suffix="</w>", byte_fallback=True),
            added_tokens=[added("<s>", special=True)],
            offsets=False,
        )

    def test_models(self):
        words = {word: i for i, word in enumerate(dict.fromkeys(["<unk>", *PROSE[:200]]))}
        pieces = {"vocab": bpe(prefix="@@")["vocab"], "continuing_subword_prefix": "@@"}
        for model in (
            bpe(),
            bpe(fuse_unk=True, ignore_merges=True),
            bpe(unk_token=None),
            bpe(prefix="##", suffix="</w>"),
            bpe(BYTES[:200], byte_fallback=True, fuse_unk=True),
            unigram(),
            unigram(BYTES, byte_fallback=True),
            part("WordLevel", vocab=words, unk_token="<unk>"),
            part("WordPiece", **pieces, unk_token="<unk>", max_input_chars_per_word=4),
        ):
            with self.subTest({key: model[key] for key in model.keys() - {"vocab", "merges"}}):
                self.assert_agrees(spec_of(model, pre_tokenizer=part("Whitespace")), offsets=False)

    def test_decoders(self):
        self.assert_each_agrees(
            "decoder",
            [
                *map(part, ["ByteFallback", "Fuse"]),
                *(part("WordPiece", prefix="a", cleanup=each) for each in (False, True)),
                *(
                    part("CTC", pad_token="a", word_delimiter_token="e", cleanup=x)
                    for x in (False, True)
                ),
                *(metaspace(scheme) for scheme in ("always", "never")),
                part("BPEDecoder", suffix="e"),
                part("Strip", content="e", start=2, stop=0),
                replace("--", Regex="[aeiou]+"),
                byte_level(),
            ],
            model=bpe([*BYTES, *SPELLED, "n't", " do not", "' s"], byte_fallback=True),
            offsets=False,
        )

    def test_post_processors(self):
        ends = {"sep": ["</s>", 2], "cls": ["<s>", 1]}
        for each in (
            None,
            byte_level(),
            part("BertProcessing", **ends),
            part("RobertaProcessing", **ends, trim_offsets=True, add_prefix_space=True),
            part("Sequence", processors=[byte_level(True), part("BertProcessing", **ends)]),
        ):
            with self.subTest(each):
                spec = spec_of(bpe(SPELLED), pre_tokenizer=byte_level(True), post_processor=each)
                self.assert_batches_agree(*self.assert_agrees(spec))

    def test_added_tokens(self):
        names = "single_word", "lstrip", "rstrip", "normalized", "special"
        settings = enumerate(itertools.product([False, True], repeat=len(names)))
        tokens = [added(f"Q{i}é", **dict(zip(names, flags))) for i, flags in settings]
        tokens += [added("the"), added("Q1"), added("e", normalized=True, single_word=True)]
        self.assert_agrees(spec_of(added_tokens=tokens, normalizer=part("Lowercase")))

    def test_the_layout_of_llama_2(self):
        decoders = [replace(" ", String="▁"), part("ByteFallback"), part("Fuse")]
        decoders.append(part("Strip", content=" ", start=1, stop=0))
        normalizers = [part("Prepend", prepend="▁"), replace("▁", String=" ")]
        ours, theirs = self.assert_agrees(
            spec_of(
                added_tokens=[added("<s>", special=True, normalized=True)],
                normalizer=part("Sequence", normalizers=normalizers),
                decoder=part("Sequence", decoders=decoders),
            )
        )
        self.assert_streams(ours)
        self.assert_plain_text_stays_text(ours, theirs)

    def test_plain_text_cannot_reach_a_special_token_through_the_model(self):
        merged = part("BPE", vocab={"t": 0, "h": 1, "th": 2}, merges=[["t", "h"]])
        whole = part("Unigram", vocab=[["t", -1.0], ["h", -1.0], ["th", 0.0]], unk_id=None)
        for model in (merged, whole):
            ours = self.load(spec_of(model, added_tokens=[added("th", special=True)]))
            self.assertEqual(self.c.tokenizer_encode(ours, "th"), [2])
            self.assertEqual(self.c.tokenizer_encode_plain(ours, "th"), [0, 1])

    def test_what_is_missing_is_refused_by_name(self):
        for name, spec in {
            "UnicodeScripts": spec_of(pre_tokenizer=part("UnicodeScripts")),
            "Rot13": spec_of(normalizer=part("Sequence", normalizers=[part("Rot13")])),
            "Morse": spec_of(decoder=part("Morse")),
            "Wavelet": spec_of(part("Wavelet")),
            "dropout": spec_of(bpe(dropout=0.1)),
            "&&": spec_of(pre_tokenizer=split(Regex="[a-z&&b]")),
            r"\{1,3\}\+": spec_of(pre_tokenizer=split(Regex=r"\d{1,3}+")),
        }.items():
            with self.subTest(name), self.fails("UNSUPPORTED", name):
                self.load(spec)

    def test_limits(self):
        nested = part("NFC")
        for _ in range(9):
            nested = part("Sequence", normalizers=[nested])
        for text, spec in {
            "nested at most": spec_of(normalizer=nested),
            "32 steps": spec_of(normalizer=part("Sequence", normalizers=[part("NFC")] * 33)),
            "4096 bytes": spec_of(part("WordLevel", vocab={"a" * 4097: 0})),
            "the id 4194304": spec_of(part("WordLevel", vocab={"a": 1 << 22})),
            "merge 0": spec_of(part("BPE", vocab={"a": 0}, merges=["a a"])),
            "as it is in a tokenizer.json": {"a": 0, "b": 1},
        }.items():
            with self.subTest(text), self.fails("FORMAT", text):
                self.load(spec)
        doubling = part("Sequence", normalizers=[replace("aaaa", String="a")] * 32)
        with self.fails("RANGE", "makes more than"):
            self.c.tokenizer_encode(self.load(spec_of(normalizer=doubling)), "a")


class Sampling(FileCase):
    def test_draws_follow_the_filtered_softmax(self):
        logits, draws = torch.randn(1, 2, 24) * 2, 1500
        logits[0, 1, 3] = -torch.inf
        seed = ctypes.pointer(ctypes.c_uint64(1))
        for temperature, top_k, top_p in (
            (1, 0, 1),
            (2, 5, 1),
            (0.7, 0, 0.9),
            (3, 9, 0.6),
            (1, 0, 0),
        ):
            ranked, order = (logits[0, 1] / temperature).sort(descending=True)
            chances = ranked[: top_k or None].softmax(0)
            chances[1:] *= chances.cumsum(0)[:-1] < top_p
            expected = torch.zeros(24).index_put((order[: len(chances)],), chances / chances.sum())
            ids = [
                self.c.sample_token(logits, temperature, top_k, top_p, seed) for _ in range(draws)
            ]
            seen = torch.tensor(ids).bincount(minlength=24) / draws
            deviation = (expected * (1 - expected) / draws).sqrt()
            self.assertTrue(((seen - expected).abs() <= 4.5 * deviation).all(), (seen, expected))

    def test_any_dtype_and_strides(self):
        logits = torch.randn(50, 3).T
        for given in (logits, logits.double(), logits.bfloat16()):
            self.assertEqual(self.c.sample_token(given, 0, 0, 1, None), given[-1].float().argmax())


# Tokenizers do not depend on libtorch, so these slow tests need to run on only one.
if IS_OLD:
    del Published
