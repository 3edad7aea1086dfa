"""Getting arrays of any layout in and out."""

import array
import gc
import pickle
import weakref

import isokern
import numpy as np
import pytest
from common import NUMBERS, assert_same


def unaligned(base):
    bytes_ = np.zeros(base.nbytes + 1, np.uint8)
    view = bytes_[1:].view(base.dtype).reshape(base.shape)
    view[...] = base
    return view


def field(base):
    records = np.zeros(base.shape, [("tag", "u1"), ("value", base.dtype)])
    records["value"] = base
    return records["value"]


def read_only(base):
    base.flags.writeable = False
    return base


LAYOUTS = {
    "dense": lambda base: base,
    "fortran": np.asfortranarray,
    "stepped": lambda base: base[::2, 1:, ::3],
    "reversed": lambda base: base[::-1, :, ::-1],
    "permuted": lambda base: base.transpose(1, 2, 0),
    "column": lambda base: base[:, 2, 3],
    "broadcast": lambda base: np.broadcast_to(base[0, 0], (3, 7)),
    "big-endian": lambda base: base.astype(base.dtype.newbyteorder(">")).T,
    "unaligned": unaligned,
    "field": field,
    "read-only": read_only,
    "0-d": lambda base: base[1, 2, 3, ...],
    "scalar": lambda base: base[1, 2, 3],
    "empty": lambda base: base[:, :0],
    "subclass": lambda base: base.view(np.recarray),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["?", "i2", "f4", "u8"])
def test_any_layout_arrives_in_row_major_order(device, rng, layout, dtype):
    given = LAYOUTS[layout](rng.integers(-3, 99, (5, 6, 7)).astype(dtype))
    assert_same(device.upload(given).numpy(), np.array(given, dtype))


@pytest.mark.parametrize("dtype", NUMBERS)
def test_every_type_keeps_its_bits(device, rng, dtype):
    given = rng.integers(0, 256, 88, np.uint8).view(dtype)
    buffer = device.upload(given)
    assert (buffer.dtype, buffer.shape, buffer.nbytes) == (dtype, given.shape, 88)
    assert_same(buffer.numpy(), given)
    buffer.fill(7)
    assert_same(buffer, np.full_like(given, 7))


def test_other_containers(device):
    assert_same(
        device.upload([[1, 2], [3, 4]], "float32"), np.float32([[1, 2], [3, 4]])
    )
    assert_same(device.upload(array.array("H", [1, 2])), np.uint16([1, 2]))


def test_bfloat16_comes_back_as_float32(device):
    buffer = device.upload(np.float32([1.5, 257]), "bfloat16")
    assert (buffer.dtype, buffer.nbytes) == ("bfloat16", 4)
    assert_same(buffer.numpy(), np.float32([1.5, 256]))


def test_upload_and_numpy_both_copy(device):
    given = np.arange(4)
    buffer = device.upload(given)
    given[0] = 9
    buffer.numpy()[1] = 9
    buffer.copy().fill(9)
    assert_same(buffer, np.arange(4))


def test_views_share_memory(device):
    buffer, wanted = device.zeros((4, 6), np.int32), np.zeros((4, 6), np.int32)
    buffer[1:3].fill(-1)
    buffer[-1][2:].write(np.int32([1, 2, 3, 4]))
    buffer.reshape((-1, 2))[0].view(np.uint8)[4].fill(5)
    wanted[1:3], wanted[-1, 2:], wanted[0, 1] = -1, [1, 2, 3, 4], 5
    assert_same(buffer, wanted)
    assert [row.shape for row in buffer] == [(6,)] * 4
    assert buffer[9:].shape == (0, 6)


def test_read_fills_a_strided_array_and_leaves_its_gaps(device):
    out = np.full((3, 4), -1)
    device.upload(np.arange(6).reshape(3, 2)).read(out[::-1, ::2])
    assert_same(out, np.array([[4, -1, 5, -1], [2, -1, 3, -1], [0, -1, 1, -1]]))


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("complex128 is not", lambda d: d.upload(np.zeros(2, complex))),
        ("object is not", lambda d: d.upload(None)),
        ("for structs", lambda d: d.upload(np.zeros(2, "f4,i4"))),
        ("mask", lambda d: d.upload(np.ma.masked_equal([1, 2], 1))),
        ("no type complex64", lambda d: d.zeros(1, np.complex64)),
        ("negative", lambda d: d.zeros((2, -1))),
        ("too large", lambda d: d.zeros((2**40, 2**40))),
        ("uint8 cannot hold 256", lambda d: d.zeros(1, "u1").fill(256)),
        ("int32 cannot hold 0.5", lambda d: d.zeros(1, "i4").fill(0.5)),
        ("bool cannot hold 2", lambda d: d.zeros(1, bool).fill(2)),
        ("float16 cannot hold", lambda d: d.zeros(1, "f2").fill(1e6)),
        ("cannot write float64", lambda d: d.zeros(2).write(np.zeros(2))),
        (r"shape \(3,\)", lambda d: d.zeros(2).write(np.zeros(3, "f4"))),
        ("writable", lambda d: d.zeros(2).read(np.zeros(2, ">f4"))),
        ("writable", lambda d: d.zeros(2, "f8").read([0.0, 0.0])),
        ("cannot have the shape", lambda d: d.zeros(6).reshape((4, -1))),
        ("cannot be viewed", lambda d: d.zeros((2, 3)).view("f8")),
        ("step 1", lambda d: d.zeros(6)[::2]),
        ("open already", lambda d: isokern.Device(d.name, keep_prints=True)),
        ("unknown device", lambda d: isokern.Device("abacus")),
    ],
)
def test_mistakes_are_named(device, message, call):
    with pytest.raises(isokern.CallError, match=message):
        call(device)


def test_a_device_is_opened_once(device):
    assert {device, isokern.Device(device.name), device.zeros(1).device} == {device}
    assert pickle.loads(pickle.dumps(device)) == device
    assert device.capabilities["exact"]


def test_the_memory_cap(device):
    used = device.memory_stats()["used"]
    device.set_memory_cap(used + 2**20)
    try:
        with pytest.raises(isokern.OutOfMemoryError):
            device.zeros(2**20)
        assert device.zeros(2**10).size == 2**10
    finally:
        device.set_memory_cap(None)


def test_dlpack_shares_memory_both_ways():
    given = np.zeros((2, 3), np.float32)
    buffer = isokern.from_dlpack(given)
    buffer[1].fill(4)
    back = np.from_dlpack(buffer)
    back[0, 0] = 1
    assert buffer.device.name == "cpu"
    assert_same(given, np.float32([[1, 0, 0], [4, 4, 4]]))
    assert not np.shares_memory(np.from_dlpack(buffer, copy=True), given)


def test_dlpack_copies_to_the_host_on_request(device):
    buffer = device.upload(np.arange(3))
    assert_same(np.from_dlpack(buffer, device="cpu"), np.arange(3))
    with pytest.raises(BufferError):
        buffer.__dlpack__(dl_device=(4, 0))


def test_a_lender_lives_until_the_last_borrower_goes():
    given = np.arange(4)
    alive, back = weakref.ref(given), np.from_dlpack(isokern.from_dlpack(given)[1:])
    del given
    assert alive() is not None
    assert_same(back, np.arange(1, 4))
    del back
    assert alive() is None


@pytest.mark.parametrize("version", [None, (1, 0)])
def test_an_unused_capsule_releases_its_buffer(device, version):
    gc.collect()
    used = device.memory_stats()["used"]
    capsule = device.zeros(1000).__dlpack__(max_version=version)
    assert device.memory_stats()["used"] > used
    del capsule
    assert device.memory_stats()["used"] == used


def test_read_only_stays_read_only():
    buffer = isokern.from_dlpack(read_only(np.zeros(4)))
    assert not np.from_dlpack(buffer[1:].view("u1")).flags.writeable
    with pytest.raises(isokern.CallError, match="writable"):
        buffer.fill(1)
    with pytest.raises(BufferError, match="read-only"):
        buffer.__dlpack__()


def test_a_strided_array_cannot_be_shared():
    with pytest.raises(isokern.CallError, match="C-contiguous"):
        isokern.from_dlpack(np.zeros(4)[::2])


class Unversioned:
    """A producer from before DLPack 1.0."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_unversioned_dlpack_both_ways():
    buffer = isokern.Device("cpu").upload(Unversioned(np.arange(6)[::-2]))
    assert_same(np.from_dlpack(Unversioned(buffer)), np.array([5, 3, 1]))
    out = np.zeros(3, int)
    buffer.read(Unversioned(out))
    assert_same(out, np.array([5, 3, 1]))
