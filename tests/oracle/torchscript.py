"""Makes and reads TorchScript files with any PyTorch.

PyTorch 2.16 dropped these names from `torch.jit`, but kept the private modules that define them.
"""

from torch.jit._async import fork, wait
from torch.jit._freeze import freeze
from torch.jit._script import script
from torch.jit._serialization import load, save
from torch.jit._trace import trace

__all__ = ["fork", "freeze", "load", "save", "script", "trace", "wait"]
