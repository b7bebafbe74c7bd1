"""run_saved.py FILE.pt2...: runs each with torch.export.load, for a test whose PyTorch cannot.

It reads a list of arguments from FILE.in, and writes what it finds to FILE.out.
"""

import sys
from pathlib import Path

import torch
from make_samples import plain

for path in map(Path, sys.argv[1:]):
    extra_files = {"note.txt": "", "added": ""}
    program = torch.export.load(path, extra_files=extra_files)
    call = torch.load(path.with_suffix(".in"))
    found = {"state": plain(program.state_dict), "extra_files": extra_files}
    found["trainable"] = [name for name, each in program.named_parameters() if each.requires_grad]
    found["storages"] = len({each.data_ptr() for each in program.state_dict.values()})
    with torch.no_grad():
        found["result"] = plain(program.module()(*call["args"], **call["kwargs"]))
    torch.save(found, path.with_suffix(".out"))
