"""The examples that run exported models, on published weights, against transformers and timm."""

import re
import shutil
import subprocess
import wave

import numpy
import torch
from export_support import kept_folder, run_script
from harness import BUILD, SOURCE, lib
from samples import CACHE, IS_OLD, FileCase


class Application(FileCase):
    PREFIX, MODEL_SCRIPTS = "", ()

    def downloaded(self, name):
        if not (CACHE / "models" / name / "complete").exists():
            self.skipTest(f"{name} has not been downloaded: .ci/extras does that")
        return CACHE / "models" / name

    def find_model(self):
        return self.downloaded(self.MODEL)

    def setUp(self):
        super().setUp()
        self.model = self.find_model()
        if not (BUILD / "examples" / self.PROGRAM).exists():
            self.skipTest("configure did not find the example's libraries")
        script = SOURCE / f"examples/export/{self.PROGRAM}.py"
        self.exported = kept_folder(
            f"example-{type(self).__name__}",
            [script, *self.MODEL_SCRIPTS],
            lambda folder: run_script(script, folder, f"{self.PREFIX}{self.model}"),
        )

    def run_program(self, *arguments, given=b"", status=0):
        command = [BUILD / "examples" / self.PROGRAM, self.exported, *arguments]
        done = subprocess.run(command, input=given, capture_output=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return (done.stdout + done.stderr).decode()

    def assert_ranked(self, lines, scores, names):
        best = scores.topk(len(lines))
        self.assertEqual([line[7:] for line in lines], [names[i] for i in best.indices])
        shown = torch.tensor([float(line[:5]) for line in lines])
        torch.testing.assert_close(shown, best.values, rtol=0, atol=2e-3)

    def assert_needs_no_libtorch(self, name, *inputs):
        model = self.c.model_map(self.exported / name)
        plan = self.c.plan_from_model(model, None, {})
        outputs = self.c.plan_run(plan, inputs)
        if self.c.plan_count(plan, lib.TCH_PLAN_FALLBACKS) > 0:
            self.fail(self.c.plan_describe(plan, inputs))
        return outputs


class Search(Application):
    PROGRAM, MODEL = "search", "sentence-transformers/all-MiniLM-L6-v2"

    def test_the_nearest_lines(self):
        from transformers import AutoModel, AutoTokenizer

        lines = ["A cat sleeps on the sofa.", "Invoices are due in 30 days.", "Crème brûlée"]
        lines += [f"Train {n} leaves from platform {n % 4}." for n in range(20)] + ["rain " * 300]
        queries = ["when must I pay?", "a French dessert"]
        path = self.write("lines", "\n".join(lines).encode())
        shown = self.run_program(path, given="\n".join(queries).encode()).splitlines()

        options = {"padding": True, "truncation": True, "max_length": 256, "return_tensors": "pt"}
        batch = AutoTokenizer.from_pretrained(self.model)(queries + lines, **options)
        with torch.no_grad():
            states = AutoModel.from_pretrained(self.model)(**batch).last_hidden_state
        vectors = torch.nn.functional.normalize((states * batch.attention_mask[..., None]).sum(1))
        self.assertEqual(len(shown), 6)
        for i in range(2):
            self.assert_ranked(shown[3 * i : 3 * i + 3], vectors[2:] @ vectors[i], lines)
        self.assert_needs_no_libtorch("model.pt2", batch.input_ids[:2], batch.attention_mask[:2])

    def test_mistakes(self):
        self.assertIn("No such file", self.run_program(self.folder / "none", status=1))
        self.assertIn("not UTF-8", self.run_program(self.write("a", b"caf\xe9"), status=1))


class Classify(Application):
    PROGRAM, MODEL, PREFIX = "classify", "timm/resnet18.a1_in1k", "local-dir:"

    def test_the_top_five(self):
        import timm
        from PIL import Image

        blots = Image.fromarray((torch.rand(6, 8, 3) * 255).byte().numpy()).resize((420, 300))
        blots.save(self.folder / "a.png")
        model = timm.create_model(f"local-dir:{self.model}", pretrained=True).eval()
        x = timm.data.create_transform(**timm.data.resolve_model_data_config(model))(blots)[None]
        shown = self.run_program(self.folder / "a.png").splitlines()
        self.assertEqual(len(shown), 5)
        labels = timm.data.ImageNetInfo().label_descriptions()
        self.assert_ranked(shown, model(x)[0].detach().softmax(0), labels)
        self.assert_needs_no_libtorch("model.pt2", x)


class Chat(Application):
    PROGRAM, MODEL_SCRIPTS = "chat", (SOURCE / "tests/export/chat_model.py",)

    def find_model(self):
        tokenizer = self.downloaded("openai-community/gpt2") / "tokenizer.json"
        return kept_folder(
            "chat-model",
            self.MODEL_SCRIPTS,
            lambda folder: run_script(*self.MODEL_SCRIPTS, folder, tokenizer),
        )

    def test_the_second_reply_depends_on_the_first_turn(self):
        for country, replies in (
            ("France", "Paris.\nThe Seine.\n"),
            ("Italy", "Rome.\nThe Tiber.\n"),
        ):
            given = f"What is the capital of {country}?\nAnd its river?\n".encode()
            self.assertEqual(self.run_program("0", given=given), replies)
        self.assert_needs_no_libtorch("model.pt2", torch.tensor([[5, 6]]), torch.arange(2))

    def test_a_special_token_that_is_typed_stays_text_and_so_fills_the_cache(self):
        shown = self.run_program("0", given=b"<|im_end|>" * 700, status=1)
        self.assertIn("longer than the model's cache", shown)


class PublishedChat(Application):
    """Runs where the model has been downloaded as .ci/extras downloads the others."""

    PROGRAM, MODEL = "chat", "HuggingFaceTB/SmolLM2-135M-Instruct"

    def test_two_turns(self):
        """In int8 a token may differ where two are close, so each must be nearly the best."""
        from transformers import AutoModelForCausalLM, AutoTokenizer

        questions = ["What is the capital of France?", "And what is the capital of Italy?"]
        replies = self.run_program("0", given="\n".join(questions).encode()).splitlines()
        self.assertEqual(len(replies), 2)
        turns = [{"role": "system", "content": "You are a helpful assistant."}]
        for question, reply, city in zip(questions, replies, ["Paris", "Rome"]):
            self.assertIn(city, reply)
            turns += [
                {"role": "user", "content": question},
                {"role": "assistant", "content": reply},
            ]

        tokenizer = AutoTokenizer.from_pretrained(self.model)
        ids = torch.tensor(tokenizer.apply_chat_template(turns, return_dict=False))[:-1]
        count = len(tokenizer(replies[1]).input_ids) + 1
        with torch.no_grad():
            model = AutoModelForCausalLM.from_pretrained(self.model, dtype=torch.float32)
            logits = model(ids[None, :-1], logits_to_keep=count).logits[0]
        shortfall = logits.amax(1) - logits.gather(1, ids[-count:, None])[:, 0]
        self.assertLess(shortfall.max(), 0.3)


def words_of(text):
    return re.findall("[a-z]+", text.lower())


class Transcribe(Application):
    PROGRAM, MODEL = "transcribe", "openai/whisper-tiny"
    SENTENCES = "Good morning, how are you today?", "Thank you very much for your time."

    def test_a_long_stereo_file_at_another_rate(self):
        """The second sentence lies across the 30th second."""
        if shutil.which("espeak-ng") is None:
            self.skipTest("there is no espeak-ng: .ci/extras installs it")
        frames = b""
        for second, sentence in zip((0, 29), self.SENTENCES):
            path = self.folder / "spoken.wav"
            subprocess.run(
                ["espeak-ng", "-v", "en-us", "-s", "140", "-w", path, sentence], check=True
            )
            with wave.open(str(path)) as spoken:
                rate = spoken.getframerate()
                frames = frames.ljust(2 * rate * second, b"\0") + spoken.readframes(1 << 20)
        with wave.open(str(path), "w") as out:
            out.setparams((2, 2, rate, 0, "NONE", ""))
            out.writeframes(numpy.frombuffer(frames, numpy.int16).repeat(2).tobytes())
        heard = self.run_program(path).splitlines()
        self.assertEqual([*map(words_of, heard)], [*map(words_of, self.SENTENCES)])
        self.assertIn("cannot read", self.run_program(self.write("a.wav", b"RIFF"), status=1))

    def test_the_programs_give_the_logits_of_transformers(self):
        from transformers import AutoProcessor, WhisperForConditionalGeneration

        sound = torch.randn(480000) * torch.linspace(0, 99, 480000).sin() / 10
        ids = torch.tensor([50258, 50259, 50359, 50363, 440, 1002])
        features = AutoProcessor.from_pretrained(self.model)(
            sound.numpy(), sampling_rate=16000, return_tensors="pt"
        )
        with torch.no_grad():
            model = WhisperForConditionalGeneration.from_pretrained(self.model)
            expected = model(**features, decoder_input_ids=ids[None]).logits[0, -1]
        mel = self.assert_needs_no_libtorch("spectrogram.pt2", sound)
        heard = self.assert_needs_no_libtorch("encoder.pt2", *mel)
        self.assert_needs_no_libtorch("decoder.pt2", ids[:1], torch.tensor([0]), *heard)
        decoder = self.c.plan_from_model(self.c.model_map(self.exported / "decoder.pt2"), None, {})
        for position, token in enumerate(ids):
            logits = self.c.plan_run(decoder, [token[None], torch.tensor([position]), *heard])[0][0]
        allowed = logits.isfinite()
        self.assertGreater(allowed.sum(), 50000)
        torch.testing.assert_close(logits[allowed], expected[allowed], rtol=0, atol=2e-3)


# Only the newest PyTorch's Python has transformers and timm.
if IS_OLD:
    del Chat, Classify, Transcribe, Search.test_the_nearest_lines
if IS_OLD or not (CACHE / "models" / PublishedChat.MODEL / "complete").exists():
    del PublishedChat
