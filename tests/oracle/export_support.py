"""What the tests of exported programs share.

The newest PyTorch writes the programs, whichever libtorch is under test. They are kept until it or
the scripts in tests/export change.
"""

import fcntl
import functools
import hashlib
import io
import json
import os
import shutil
import subprocess
import unittest
import zipfile

import torch
from harness import SOURCE, assert_same
from plan_support import NEAR, PlanCase
from samples import CACHE

SCRIPTS = SOURCE / "tests/export"
SCRIPTS_OF = {
    "features": ["features"],
    "schedules": ["features", "schedules"],
    "training": ["training"],
    "quantized": ["quantized"],
    "architectures": ["features", "architectures"],
    "operators": ["operators"],
    "survey": ["features", "architectures", "survey"],
    "halves": ["features", "architectures", "halves"],
    "pretrained": ["features", "architectures", "pretrained"],
}
OLDER = SOURCE / "tests/data/exported"


def exporting_python():
    if (CACHE / "newest/bin/python").exists():
        return CACHE / "newest/bin/python"
    raise unittest.SkipTest("there is no PyTorch to export models with: .ci/extras has it")


def run_script(name, *arguments):
    environment = {key: value for key, value in os.environ.items() if key != "LD_PRELOAD"}
    command = [exporting_python(), "-B", SCRIPTS / name, *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def kept_folder(name, scripts, fill):
    """A folder that `fill` has written, and writes again once a script or a package changes."""
    packages = exporting_python().parents[1].glob("lib/*/site-packages/t*.dist-info")
    key = hashlib.sha256(str(sorted(package.name for package in packages)).encode())
    for script in scripts:
        key.update(script.read_bytes())
    folder = CACHE / "exported" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / key.hexdigest()).exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            (folder / key.hexdigest()).touch()
    return folder


@functools.lru_cache
def samples(kind):
    """The folder of the programs that tests/export/KIND.py describes."""

    def fill(folder):
        if kind in ("halves", "operators", "quantized", "schedules", "survey", "training"):
            run_script(f"{kind}.py", folder)
        else:
            run_script("make_samples.py", folder, kind, *[CACHE / "models"][: kind == "pretrained"])

    scripts = [SCRIPTS / f"{script}.py" for script in ["make_samples", *SCRIPTS_OF[kind]]]
    return kept_folder(kind, scripts, fill)


def feature(name):
    return samples("features") / f"{name}.pt2"


def facts_of(path):
    return torch.load(path.with_name(path.name.split(".")[0] + ".pt"))


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, compression=zipfile.ZIP_STORED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def edited(path, edit, member="models/model.json"):
    """The file's bytes, after `edit` has changed the JSON of one member."""
    members = members_of(path)
    name = next(name for name in members if name.endswith(member))
    content = json.loads(members[name])
    edit(content)
    return zipped({**members, name: json.dumps(content)})


def nodes_of(program):
    return program["graph_module"]["graph"]["nodes"]


class ExportCase(PlanCase):
    def from_bytes(self, content):
        return self.c.model_load_memory(content, len(content))

    def call(self, model, *args, **kwargs):
        values = [*args, *kwargs.values()]
        return self.c.python(self.c.model_call_with(model, "forward", values, list(kwargs)))

    def assert_calls_match(self, path, **tolerance):
        model = self.c.model_load(path)
        for call in facts_of(path)["calls"]:
            result = self.call(model, *call["args"], **call["kwargs"])
            assert_same(result, call["result"], **(tolerance or NEAR))
            assert_same(call["args"], call["args_after"], **NEAR)

    def assert_plan_matches(self, path, records_first=False, **tolerance):
        """Returns the plan. A shape with no schedule runs eagerly unless it is recorded first."""
        plan = self.c.plan_from_model(self.c.model_load(path), None, {})
        for call in facts_of(path)["calls"]:
            arguments = [*call["args"], *call["kwargs"].values()]
            if records_first:
                self.c.plan_describe_call(plan, arguments)
            result = self.c.plan_call(plan, arguments)
            assert_same(self.c.python(result), call["result"], **(tolerance or NEAR))
            assert_same(call["args"], call["args_after"], **NEAR)
        return plan
