"""Sharing CUDA memory with PyTorch and CuPy.

Where order is tested, the earlier work is slow, so a missing wait gives a wrong value.
"""

import contextlib

import isokern
import numpy as np
import pytest
from common import SAXPY, assert_same

COUNT = 1024

SPIN = """
@group(0) @binding(0) var<storage, read_write> state: u32;
@compute @workgroup_size(1)
fn main() {
    var word = state;
    for (var n = 0u; n < 3000000u; n++) { word = word * word + 1u; }
    state = word;
}"""


class Torch:
    def __init__(self):
        self.module = pytest.importorskip("torch")
        self.side_stream = lambda: self.module.cuda.stream(self.module.cuda.Stream())
        self.delay = lambda: self.module.cuda._sleep(20_000_000)
        self.upload = lambda array: self.module.from_numpy(array).cuda()
        self.download = lambda tensor: tensor.cpu().numpy()


class CuPy:
    def __init__(self):
        self.module = cupy = pytest.importorskip("cupy")
        spin = 'extern "C" __global__ void f() { for (auto t = clock64(); clock64() - t < 20000000;); }'
        kernel = cupy.RawKernel(spin, "f")
        self.side_stream = lambda: cupy.cuda.Stream(non_blocking=True)
        self.delay = lambda: kernel((1,), (1,), ())
        self.upload, self.download = cupy.asarray, cupy.asnumpy


class OnlyDLPack:
    """An array of a library that does not tell its stream."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


@pytest.fixture(params=[Torch, CuPy])
def library(cuda, request):
    return request.param()


@pytest.fixture(params=["default stream", "side stream"])
def on_stream(library, request):
    is_default = request.param == "default stream"
    with contextlib.nullcontext() if is_default else library.side_stream():
        yield


@pytest.fixture
def our_delay(cuda):
    kernel, state = cuda.kernel(SPIN), cuda.zeros((), np.uint32)
    return lambda: kernel.launch(1, state=state)


def filled(value):
    return np.full(COUNT, value, np.float32)


def twice(test):
    """The first time, compiling and loading hide any missing wait."""
    test()
    test()


def test_memory_is_shared_both_ways(cuda, library):
    theirs = library.upload(filled(1))
    ours = isokern.from_dlpack(theirs)
    ours[:1].fill(5)
    back = library.module.from_dlpack(ours)
    back[1] = 6
    assert ours.device == cuda
    assert library.download(theirs)[:3].tolist() == [5, 6, 1]


@pytest.mark.parametrize("dtype", ["?", "i1", "i2", "i8", "f2", "f4", "f8"])
def test_types_and_strides(cuda, library, rng, dtype):
    array = rng.integers(0, 3, (6, 10)).astype(dtype)
    tensor = library.upload(array)
    assert_same(cuda.upload(tensor[1::2, 2:].T), array[1::2, 2:].T)
    assert_same(cuda.upload(tensor[:0]), array[:0])
    assert_same(isokern.Device("cpu").upload(tensor[2, 3]), array[2, 3])
    assert_same(library.download(library.module.from_dlpack(cuda.upload(array))), array)


@pytest.mark.parametrize(
    "wrap", [lambda array: array, OnlyDLPack], ids=["direct", "bare"]
)
def test_a_call_is_in_order_with_their_stream(
    cuda, library, on_stream, our_delay, wrap
):
    kernel = cuda.kernel(SAXPY)

    @twice
    def _():
        x, y = library.upload(filled(1)), library.upload(filled(10).repeat(2))
        library.delay()
        x += 1
        kernel.launch(COUNT, x=wrap(x), y=wrap(y[::2]), a=1.0)
        our_delay()
        kernel.launch(COUNT, x=wrap(x), y=wrap(y[::2]), a=1.0)
        x += 100
        y *= 2
        assert_same(library.download(y), np.tile(np.float32([28, 20]), COUNT))


def test_each_hand_over_is_in_order(cuda, library, on_stream, our_delay):
    @twice
    def _():
        theirs = library.upload(filled(1))
        library.delay()
        theirs += 1
        ours = isokern.map("x * 3", x=isokern.from_dlpack(theirs))
        our_delay()
        back = library.module.from_dlpack(isokern.map("x + 1", x=ours))
        assert_same(library.download(back), filled(7))


def test_lent_memory_is_not_reused_early(cuda, library, on_stream):
    @twice
    def _():
        theirs = library.module.from_dlpack(cuda.upload(filled(1)))
        library.delay()
        result = theirs + 1
        del theirs
        cuda.zeros(COUNT).fill(50)
        assert_same(library.download(result), filled(2))


@pytest.mark.parametrize(
    "wrap", [isokern.from_dlpack, lambda array: array], ids=["shared", "direct"]
)
def test_borrowed_memory_is_not_reused_early(cuda, library, on_stream, our_delay, wrap):
    @twice
    def _():
        ours = wrap(library.upload(filled(1)))
        our_delay()
        result = isokern.map("x + 1", x=ours)
        del ours
        library.upload(filled(50))
        assert_same(result, filled(2))


def test_their_stream_may_be_destroyed_first(cuda, library):
    with library.side_stream():
        theirs = library.module.from_dlpack(cuda.upload(filled(1)))
    del theirs
    assert isokern.sum(cuda.upload(filled(1))) == COUNT


def test_pytorch_s_own_types_and_places(cuda):
    torch = pytest.importorskip("torch")
    values = torch.tensor([1.5, 2.0, 256.0], dtype=torch.bfloat16)
    for tensor in [values, values.pin_memory(), values.cuda().requires_grad_()]:
        assert isokern.sum(tensor) == 259.5
    back = torch.from_dlpack(isokern.map("x + x", x=values.cuda()))
    assert (back.dtype, back.tolist()) == (torch.bfloat16, [3, 4, 512])
    with pytest.raises(isokern.CallError, match="real floats"):
        isokern.sum(torch.ones(2, dtype=torch.complex64))
