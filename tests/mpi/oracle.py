"""Two ranks of libtorchc-mpi against PyTorch. Rank 0 prints a line for each test."""

import copy
import ctypes
import json
import sys
import types

import torch
import torchscript
from harness import BUILD, ROUNDING, SOURCE, Scope, TorchcError, assert_same, lib
from torch import distributed, nn

api = json.loads((SOURCE / "generated/mpi/api.json").read_text())
lib.functions.update((function["name"], function) for function in api["functions"])
lib.api["enums"].update(api["enums"])
lib.api["structs"].update(api["structs"])
mpi = types.SimpleNamespace(**api["enums"]["tch_mpi_reduction"])
# It depends on libtorchc, so the functions of both are found through it.
lib._dll = ctypes.CDLL(str(BUILD / "lib/.libs/libtorchc-mpi.so.0"))

c = Scope()
world = c.mpi_world(None)
RANK = c.mpi_rank(world)
DTYPES = [
    getattr(torch, name)
    for number in lib.api["enums"]["tch_dtype"].values()
    if hasattr(torch, name := c.dtype_name(number)) and not name.startswith("q")
]


def test_every_dtype_moves_unchanged():
    assert len(DTYPES) >= 13
    for dtype in DTYPES:
        size = c.dtype_size(dtype)
        torch.manual_seed(size)
        raw = torch.randint(2 if dtype == torch.bool else 256, (2, 3, 4 * size), dtype=torch.uint8)
        own = raw[RANK].view(dtype)[:, ::2]
        expected = raw.view(2, 3, 4, size)[:, :, ::2].flatten(2)
        assert_same(c.mpi_broadcast(world, own, 1).view(torch.uint8), expected[1])
        assert_same(c.mpi_all_gather(world, own).view(torch.uint8), expected.flatten(0, 1))
        if RANK == 0:
            c.mpi_send(world, own, 1)
        else:
            assert_same(c.mpi_receive(world, 0).view(torch.uint8), expected[0])


def test_every_number_type_reduces():
    reductions = {
        mpi.TCH_MPI_SUM: torch.add,
        mpi.TCH_MPI_PRODUCT: torch.mul,
        mpi.TCH_MPI_MEAN: lambda a, b: (a + b) / 2,
        mpi.TCH_MPI_MIN: torch.minimum,
        mpi.TCH_MPI_MAX: torch.maximum,
    }
    reduced = 0
    for dtype in DTYPES:
        wide = torch.cdouble if dtype.is_complex else torch.double
        torch.manual_seed(0)
        try:
            both = (torch.rand(2, 5, 3, dtype=wide) * 8).to(dtype)
        except RuntimeError:
            continue  # raw bits
        for reduction, reference in reductions.items():
            is_real = dtype.is_floating_point
            if reduction == mpi.TCH_MPI_MEAN and not (is_real or dtype.is_complex):
                continue
            if reduction >= mpi.TCH_MPI_MIN and dtype.is_complex:
                continue
            expected = reference(*both.to(wide)).t().to(dtype).to(wide)
            own = both[RANK].t()
            for result, wanted in (
                (c.mpi_all_reduce(world, own, reduction), expected),
                (c.mpi_reduce_scatter(world, own, reduction), expected.tensor_split(2)[RANK]),
            ):
                assert result.dtype == dtype
                assert_same(result.to(wide), wanted, rtol=1e-6, atol=0)
        reduced += 1
    assert reduced >= 13


def test_edges_of_the_number_types():
    largest = torch.tensor([60000.0], dtype=torch.float16)
    assert_same(c.mpi_all_reduce(world, largest, mpi.TCH_MPI_MEAN), largest)
    nan = torch.tensor([[1, torch.nan], [torch.nan, 2]])[RANK]
    assert c.mpi_all_reduce(world, nan, mpi.TCH_MPI_MAX).isnan().all()
    conjugate = torch.tensor([1 + 2j], requires_grad=True).conj()
    assert_same(c.mpi_all_reduce(world, conjugate, mpi.TCH_MPI_SUM), torch.tensor([2 - 4j]))
    assert_same(c.mpi_all_gather(world, conjugate.imag[0]), torch.tensor([-2.0, -2.0]))
    if hasattr(torch, "uint64"):
        own = torch.tensor([-1 if RANK else 1]).view(torch.uint64)
        assert c.mpi_all_reduce(world, own, mpi.TCH_MPI_MAX).view(torch.int64) == -1
    try:
        c.mpi_all_reduce(c.mpi_world(None), conjugate, mpi.TCH_MPI_MIN)
    except TorchcError as error:
        assert "no min of complex64" in error.message
    else:
        raise AssertionError("complex numbers were compared")


def test_training_equals_distributed_data_parallel():
    distributed.init_process_group("gloo", f"file://{sys.argv[1]}/store", rank=RANK, world_size=2)
    torch.manual_seed(RANK)
    theirs = nn.Sequential(nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.Flatten(), nn.Linear(64, 3))
    layers = c.nn_conv2d(1, 4, [3], None), c.nn_batch_norm2d(4, None), c.nn_flatten(None)
    ours = c.nn_sequential([*layers, c.nn_linear(64, 3, None)])
    state = c.state_new()
    for name, tensor in copy.deepcopy(theirs.state_dict()).items():
        c.state_set(state, name, tensor)
    c.module_load_state(ours, state)

    wrapped = nn.parallel.DistributedDataParallel(theirs)
    replica = c.mpi_replicate_module(world, ours, None)
    their_optimizer = torch.optim.SGD(wrapped.parameters(), 0.1)
    our_optimizer = c.optim_sgd(c.module_parameters(ours), 0.1, None)
    for _ in range(5):
        x, labels = torch.randn(8, 1, 6, 6), torch.randint(3, (8,))
        their_optimizer.zero_grad()
        nn.functional.cross_entropy(wrapped(x), labels).backward()
        their_optimizer.step()
        c.optimizer_zero_grad(our_optimizer)
        assert c.mpi_backward(replica, c.cross_entropy(c.module_forward(ours, x), labels), 8) == 16
        c.optimizer_step(our_optimizer)

    # PyTorch copies rank 0's buffers only before the next forward pass.
    for buffer in theirs.buffers():
        distributed.broadcast(buffer, 0)
    state = c.module_state(ours)
    trained = dict(zip(c.state_names(state), c.state_tensors(state)))
    assert_same(trained, dict(theirs.state_dict()), **ROUNDING)
    # PyTorch 1.13 can deadlock on the GIL if the wrapper is the last to hold the group.
    del wrapped
    distributed.destroy_process_group()


def test_sync_batch_norm_learns_as_on_whole_batches():
    for options in (
        {},
        {"momentum": None, "eps": 0.1, "affine": False},
        {"track_running_stats": False},
    ):
        torch.manual_seed(1)
        c.manual_seed(1)
        norm = nn.Sequential(nn.BatchNorm2d(4, **options), nn.Tanh())
        theirs = nn.Sequential(nn.Conv2d(1, 4, 3), norm, nn.Flatten(), nn.Linear(16, 3))
        theirs.append(nn.BatchNorm1d(3, **options))
        inner = c.nn_sequential([c.nn_batch_norm2d(4, options), c.nn_tanh()])
        layers = c.nn_conv2d(1, 4, [3], None), inner, c.nn_flatten(None), c.nn_linear(16, 3, None)
        last = c.mpi_sync_batch_norm(world, c.nn_batch_norm1d(3, options))
        ours = c.mpi_sync_batch_norm(world, c.nn_sequential([*layers, last]))
        c.module_set_checkpointing(inner, "track_running_stats" in options)
        replica = c.mpi_replicate_module(world, ours, {"bucket_bytes": 1})
        their_optimizer = torch.optim.SGD(theirs.parameters(), 0.1)
        our_optimizer = c.optim_sgd(c.module_parameters(ours), 0.1, None)
        for sizes in ([4, 4], [7, 1], [2, 5]):
            x, labels = torch.randn(sum(sizes), 1, 4, 4), torch.randint(3, (sum(sizes),))
            their_optimizer.zero_grad()
            nn.functional.cross_entropy(theirs(x), labels).backward()
            their_optimizer.step()
            c.optimizer_zero_grad(our_optimizer)
            scores = c.module_forward(ours, x.split(sizes)[RANK])
            c.mpi_backward(replica, c.cross_entropy(scores, labels.split(sizes)[RANK]), sizes[RANK])
            c.optimizer_step(our_optimizer)
        state = c.module_state(ours)
        trained = dict(zip(c.state_names(state), c.state_tensors(state)))
        assert_same(trained, dict(theirs.state_dict()), **ROUNDING)
        c.module_set_training(ours, False)
        if RANK == 0:
            assert_same(c.module_forward(ours, x), theirs.eval()(x), **ROUNDING)


def test_sync_batch_norm_refuses_what_it_cannot_do():
    def second_derivative(layer):
        x = torch.randn(2, 3, requires_grad=True)
        c.autograd_grad([c.module_forward(layer, x).sum()], [x], [], {"create_graph": True})

    for text, use in (
        ("an example on every rank", lambda layer: c.module_forward(layer, torch.ones(RANK, 3))),
        ("count of channels", lambda layer: c.module_forward(layer, torch.ones(2, 1))),
        ("no second derivative", second_derivative),
    ):
        try:
            use(c.mpi_sync_batch_norm(c.mpi_world(None), c.nn_batch_norm1d(3, None)))
        except TorchcError as error:
            assert text in error.message, error.message
        else:
            raise AssertionError(f"no error about {text}")


def test_a_torchscript_model_learns_as_on_whole_batches():
    torch.manual_seed(RANK)
    path = f"{sys.argv[1]}/{RANK}.pt"
    torchscript.trace(nn.Sequential(nn.Linear(3, 2), nn.Tanh()), torch.ones(3)).save(path)
    model = c.model_load(path)
    c.model_set_requires_grad(model, True)
    replica = c.mpi_replicate_model(world, model, None)
    torch.manual_seed(0)
    whole, x = nn.Linear(3, 2), torch.randn(5, 3)
    whole(x).tanh().mean().backward()
    part = x.tensor_split(2)[RANK]
    assert c.mpi_backward(replica, c.model_forward(model, part).mean(), len(part)) == 5
    for ours, theirs in zip(c.model_parameters(model), whole.parameters(), strict=True):
        assert_same([ours, ours.grad], [theirs, theirs.grad], **ROUNDING)


def test_an_exported_program_learns_as_on_whole_batches():
    path = SOURCE / "tests/data/exported/2.8/tied.pt2"
    model, whole = c.model_load(path), c.model_load(path)
    for each in (model, whole):
        c.model_set_requires_grad(each, True)
    with torch.no_grad():
        c.model_parameters(model)[0].add_(RANK)
    replica = c.mpi_replicate_model(world, model, None)
    x = torch.arange(5)
    c.model_forward(whole, x).square().mean().backward()
    part = x.tensor_split(2)[RANK]
    assert c.mpi_backward(replica, c.model_forward(model, part).square().mean(), len(part)) == 5
    for ours, theirs in zip(c.model_parameters(model), c.model_parameters(whole), strict=True):
        assert_same([ours, ours.grad], [theirs, theirs.grad], **ROUNDING)


# An exception ends its rank, and so the other.
for test_name, test in list(globals().items()):
    if test_name.startswith("test_"):
        test()
        c.mpi_barrier(world)
        if RANK == 0:
            print("passed", test_name.removeprefix("test_"), flush=True)
