"""The array operations, against NumPy and exact arithmetic."""

import math
import pickle

import isokern
import numpy as np
import pytest
from common import NUMBERS, assert_same, cancelling, rounded_sum


def test_the_shortest_forms(rng):
    x = cancelling(rng, 999, np.float32)
    assert_same(isokern.sum(x), rounded_sum(x))
    x = rng.normal(size=(9, 7)).astype(np.float32)
    assert_same(isokern.map("x * x + x", x=x).numpy(), x * x + x)


@pytest.mark.parametrize("dtype", NUMBERS)
def test_python_numbers_take_the_type_of_the_arrays(device, dtype):
    x = np.arange(0, 120, 7).astype(dtype)
    assert_same(isokern.map("a * x", a=3, x=x, device=device), 3 * x)


def test_the_kinds_of_input(device, rng):
    x = rng.normal(size=(4, 5)).astype(np.float32)
    got = isokern.map(
        "select(x * scale, half(f32(n)) + shift, mask && flag)",
        x=x.T.copy().T,
        mask=device.upload(x > 0),
        scale=isokern.max(x, on_device=True, device=device),
        n=np.uint16(7),
        shift=0.25,
        flag=True,
        link={"half.wgsl": "fn half(x: f32) -> f32 { return x / 2; }"},
    )
    assert got.device == device
    assert_same(got, np.where(x > 0, np.float32(3.75), x * x.max()))


def test_the_type_of_the_result(device):
    x = device.upload(np.uint8([1, 200]))
    assert_same(isokern.map("x * 2", x=x, dtype="u4"), np.uint32([2, 400]))
    assert_same(isokern.map("x > 1", x=x), np.array([False, True]))
    assert_same(isokern.map("-x", x=np.array(2.0), device=device), np.array(-2.0))


def test_map_into_any_array(device):
    x = np.arange(6, dtype=np.float32)
    buffer, whole = device.upload(x), x.repeat(2)
    assert isokern.map("x + 1", x=buffer, out=buffer) is buffer
    assert_same(buffer, x + 1)
    isokern.map("x * y", x=buffer, y=whole[::2], out=whole[1::2])
    assert_same(whole, np.stack([x, x * (x + 1)], 1).ravel())
    isokern.map("x", x=whole[:-1], out=whole[1:], device=device)
    assert_same(whole[1::2], x)


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
@pytest.mark.parametrize("name", ["sum", "mean", "min", "max", "argmin", "any", "all"])
def test_reductions(device, rng, name, axis):
    x = rng.integers(-3, 4, (3, 4, 5), np.int32)
    wanted = getattr(np, name)(x, axis)
    wanted = wanted.astype(np.uint64) if name == "argmin" else wanted
    assert_same(getattr(isokern, name)(x, axis, device=device), wanted)


def test_other_reductions(device, rng):
    x, y = rng.integers(1, 9, (2, 20), np.int32)
    assert_same(isokern.dot(x, y, device=device), np.int64(x @ y))
    assert isokern.argmax("x - y", x=x, y=y, device=device) == np.argmax(x - y)
    assert isokern.sum("x > y", x=x, y=y, device=device) == np.sum(x > y)
    assert_same(isokern.max(x > y, on_device=True, device=device), np.max(x > y))
    assert_same(isokern.fold(0, "a ^ b")(x, device=device), np.bitwise_xor.reduce(x))
    assert_same(
        isokern.sum(np.zeros((2, 0, 3), "f4"), 1, device=device), np.zeros((2, 3), "f4")
    )


def test_exact_sums_merge(device, rng):
    x = cancelling(rng, 500, np.float32)
    parts = [
        isokern.exact_sum(part, device=device) for part in np.split(x, [7, 7, 300])
    ]
    total = sum(pickle.loads(pickle.dumps(parts)), isokern.ExactSum())
    assert total == isokern.ExactSum(bytes(isokern.exact_sum("x", x=x[::-1])))
    assert (total.count, float(total)) == (500, math.fsum(x.tolist()))
    assert_same(total.value(), rounded_sum(x))
    assert_same(total.mean(), rounded_sum(x, 500))


def test_scan_select_and_gather(device, rng):
    x = rng.integers(-50, 50, 300, np.int32)
    buffer, mask = device.upload(x), x > 0
    assert_same(isokern.scan(buffer), x.cumsum(dtype="i4"))
    assert_same(isokern.scan(mask, exclusive=True, device=device), mask.cumsum() - mask)
    assert_same(isokern.select(buffer, mask), x[mask])
    parts, count = isokern.partition(buffer, mask)
    assert_same(parts[:count], x[mask])
    assert_same(parts[count:], x[~mask])
    got = isokern.gather(buffer, [[5, 299], [300, -1]])
    assert_same(got, np.int32([[x[5], x[299]], [0, 0]]))


def test_sorting_leaves_its_input(device, rng):
    x = rng.integers(-9, 9, 200).astype(np.float16)
    buffer = device.upload(x)
    assert_same(isokern.sort(buffer), np.sort(x))
    keys, order = isokern.sort_pairs(buffer, np.arange(200))
    assert_same(keys, np.sort(x))
    assert_same(order, np.argsort(x, stable=True))
    assert_same(buffer, x)


def test_histograms(device, rng):
    x, weights = rng.integers(0, 5, 300, np.uint8), cancelling(rng, 300, np.float32)
    assert_same(isokern.histogram(x, 4, device=device), np.bincount(x)[:4].astype("u8"))
    got = isokern.histogram(x, 5, weights=weights, device=device)
    assert_same(got, [rounded_sum(weights[x == bin]) for bin in range(5)])


def test_matmul(device, rng):
    a, b = (rng.integers(-4, 5, shape).astype("f4") for shape in [(5, 7), (3, 7)])
    assert_same(isokern.matmul(a, b.T, device=device), a @ b.T + 0)


X = np.ones(4, np.float32)


@pytest.mark.parametrize(
    ("message", "call"),
    [
        (r"\(4,\) and \(2, 2\)", lambda: isokern.map("x + y", x=X, y=X.reshape(2, 2))),
        ("no array", lambda: isokern.map("a", a=1.0)),
        ("not one WGSL expression", lambda: isokern.map("x; }", x=X)),
        ("gives f32, not i32", lambda: isokern.map("x", x=X, dtype="i4")),
        ("cannot write", lambda: isokern.map("x", x=X, out=X[1:])),
        ("uint8 cannot hold -1", lambda: isokern.map("x + a", x=X.astype("u1"), a=-1)),
        ("exact", lambda: isokern.map("x", x=X, math="loose")),
        ("no axis 1", lambda: isokern.sum(X, 1)),
        ("`keepdims` is no option", lambda: isokern.sum(X, keepdims=True)),
        ("min", lambda: isokern.min(X[:0])),
        ("not f64", lambda: isokern.exact_sum(np.ones(2))),
        ("1-d arrays", lambda: isokern.sort(X.reshape(2, 2))),
        ("mask holds bools", lambda: isokern.select(X, X)),
        ("cannot multiply", lambda: isokern.matmul(X[None], X[None])),
        (
            "on cpu, not check",
            lambda: isokern.sum(isokern.from_dlpack(X), device="check"),
        ),
    ],
)
def test_mistakes_are_named(message, call):
    with pytest.raises(isokern.CallError, match=message):
        call()


def test_a_formula_s_error_points_into_it():
    with pytest.raises(isokern.SourceError, match="nothing"):
        isokern.map("x + nothing", x=X)
