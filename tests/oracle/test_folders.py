"""Folders of weights, from Hugging Face's libraries and torch.distributed.checkpoint."""

import json
import subprocess

import torch
from export_support import exporting_python
from samples import FileCase

SAVE_AND_JOIN = """
import runpy, sys, torch
from torch.distributed import checkpoint
checkpoint.save({"a": torch.ones(2), "b": torch.zeros(2)}, checkpoint_id="two")
checkpoint.save({"a": torch.ones(2)}, checkpoint_id="one")
sys.argv[1:] = "dcp_to_torch", "two", "joined.pt"
runpy.run_module("torch.distributed.checkpoint.format_utils", run_name="__main__")
"""


class Folders(FileCase):
    def put(self, name, tensors):
        """A file of weights, or an index and its shard."""
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        if name.endswith(".json"):
            shard = "diffusion_pytorch_model.fp16-00001-of-00001.safetensors"
            path.write_text(json.dumps({"weight_map": dict.fromkeys(tensors, shard)}))
            path = path.parent / shard
        self.save(tensors, path)

    def test_each_name_of_a_models_weights(self):
        names = ["model.fp16.safetensors", "pytorch_model.fp16.bin"]
        for ending in ("safetensors", "bin"):
            forms = (ending, f"{ending}.index.json", f"fp16.{ending}", f"{ending}.index.fp16.json")
            names += [f"diffusion_pytorch_model.{form}" for form in forms]
        for number, name in enumerate(names):
            tensors = {"w": torch.rand(2)}
            self.put(f"{number}/{name}", tensors)
            self.assert_identical(self.load(self.folder / str(number)), tensors)

    def test_plain_weights_come_before_variants(self):
        for variant in ("fp16", "non_ema"):
            self.put(f"diffusion_pytorch_model.{variant}.safetensors", {variant: torch.ones(1)})
        with self.fails("IO", "has both .*fp16.* and .*non_ema"):
            self.load(self.folder)
        self.put("diffusion_pytorch_model.bin", {"plain": torch.ones(1)})
        self.assertEqual(list(self.load(self.folder)), ["plain"])

    def test_a_pipeline_names_its_tensors_by_their_models(self):
        self.write("model_index.json", b"{}")
        (self.folder / "scheduler").mkdir()
        with self.fails("IO", "no weights from diffusers"):
            self.load(self.folder)
        tensors = {f"{part}.w": torch.rand(2) for part in ("text_encoder", "unet", "vae")}
        self.put("text_encoder/model.safetensors", {"w": tensors["text_encoder.w"]})
        self.put("unet/diffusion_pytorch_model.safetensors.index.json", {"w": tensors["unet.w"]})
        (self.folder / "vae").mkdir()
        vae = {"w": tensors["vae.w"], "odd": range(1)}
        torch.save(vae, self.folder / "vae/diffusion_pytorch_model.bin")
        for load in (self.c.state_load, self.c.state_load_copy, self.c.state_map):
            state = load(self.folder)
            self.assert_identical(self.state_dict(state), tensors)
            self.assertEqual([s.split(":")[0] for s in self.c.state_skipped(state)], ["vae.odd"])
        self.assertEqual(self.c.file_format(self.folder), "diffusers")
        with self.fails("FORMAT", "not one tensor"):
            self.c.tensor_load(self.folder)

    def test_a_distributed_checkpoint_is_named_with_advice_that_works(self):
        command = [exporting_python(), "-W", "ignore", "-c", SAVE_AND_JOIN]
        subprocess.run(command, cwd=self.folder, env={}, check=True, capture_output=True)
        advice = "-m torch.distributed.checkpoint.format_utils dcp_to_torch"
        for name in ("two", "two/.metadata", "two/__0_0.distcp", "one/__0_0.distcp"):
            for call in (self.c.state_load, self.c.tensor_load, self.c.file_format):
                with self.subTest(name), self.fails("FORMAT", advice):
                    call(self.folder / name)
        with self.fails("FORMAT", advice):
            self.from_memory((self.folder / "two/__0_0.distcp").read_bytes())
        expected = {"a": torch.ones(2), "b": torch.zeros(2)}
        self.assert_loads(self.folder / "joined.pt", expected, ordered=False)
