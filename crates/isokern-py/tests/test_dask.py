"""Dask arrays: in this process, and on a cluster of processes with unlike devices."""

import math
import os
import signal
from functools import partial

import isokern
import numpy as np
import pytest
from common import SAXPY, assert_same, cancelling, rounded_sum

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
ikd = pytest.importorskip("isokern.dask")

CHUNKINGS = [-1, (7, 11), ((1, 0, 29), (15, 5))]


def local(array):
    return array.compute(scheduler="synchronous")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sums_are_exact_for_any_chunking(rng, dtype):
    x = cancelling(rng, 600, dtype).reshape(30, 20)
    for chunks in CHUNKINGS:
        array = da.from_array(x, chunks)
        assert_same(local(ikd.sum(array)), rounded_sum(x))
        assert_same(local(ikd.mean(array)), rounded_sum(x, 600))


def test_float64_sums_of_any_bits(rng):
    x = rng.integers(0, 2**64, 40000, np.uint64).view(np.float64)
    x = x[np.abs(x) < 1e300]
    x = np.concatenate([x, -x[np.abs(x) > 1e-300]])
    assert_same(local(ikd.sum(da.from_array(x, 50000))), math.fsum(x))


@pytest.mark.parametrize(
    ("terms", "wanted"),
    [
        ([], 0.0),
        ([-0.0, -0.0], -0.0),
        ([-0.0, 0.0], 0.0),
        ([5e-324, 5e-324], 1e-323),
        ([1e308, 1e308, -1e308], 1e308),
        ([-1e308, -1e308], -np.inf),
        ([1, -np.inf], -np.inf),
        ([np.inf, -np.inf], np.nan),
        ([np.inf, np.nan], np.nan),
    ],
)
def test_the_edges_of_float64(terms, wanted):
    assert_same(local(ikd.sum(da.from_array(np.float64(terms), 1))), wanted)


@pytest.mark.parametrize(
    "name", ["sum", "mean", "min", "max", "argmin", "argmax", "any", "all"]
)
def test_reductions_of_integers(rng, name):
    x = rng.integers(-9, 9, (30, 20), np.int16)
    wanted = getattr(np, name)(x)
    wanted = wanted.astype(np.uint64) if name.startswith("arg") else wanted
    for chunks in CHUNKINGS:
        assert_same(local(getattr(ikd, name)(da.from_array(x, chunks))), wanted)


def test_extremes_pass_over_nan_and_tell_zeros_apart():
    array = da.from_array(np.float32([np.nan, 0, -0.0, 0, -0.0]), 1)
    assert_same(local(ikd.min(array)), np.float32(-0.0))
    assert_same(local(ikd.max(array)), np.float32(0))
    assert (local(ikd.argmin(array)), local(ikd.argmax(array))) == (2, 1)
    assert np.isnan(local(ikd.min(array[:1])))


def test_formulas_over_unlike_chunks(rng):
    x, y = rng.integers(0, 9, (2, 30, 20)).astype(np.float32)
    a, b = da.from_array(x, (7, 11)), da.from_array(y, 16)
    got = ikd.map("(x - top) * k + y", top=ikd.max(a), x=a, y=b, k=2)
    assert got.dtype == np.float32
    assert_same(local(got), (x - 8) * 2 + y)
    assert local(ikd.sum("x * y", x=a, y=b)) == np.sum(x * y)
    assert local(ikd.sum(a[a > 4])) == np.sum(x[x > 4])
    assert local(ikd.sum(a[3, 4])) == x[3, 4]
    counts = np.bincount(x.astype(int).ravel()).astype(np.uint64)
    assert_same(local(ikd.histogram("u32(x)", 9, x=a)), counts)


def test_calls_that_differ_in_a_number_are_different_tasks():
    a = da.ones(4, dtype=np.float32)
    both = ikd.map("x * k", x=a, k=2.0) + ikd.map("x * k", x=a, k=3.0)
    assert_same(local(both), np.full(4, 5, np.float32))


LOOK_UP = """
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage> table: array<i32>;
@group(0) @binding(2) var<storage, read_write> y: array<i32>;
@group(0) @binding(3) var<uniform> start: u32;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&y) { y[id.x] = table[u32(x[id.x])] + i32(start + id.x); }
}"""


def test_kernels(rng):
    x, table = rng.integers(0, 3, 100).astype(np.float32), np.int32([100, 200, 300])
    a = da.from_array(x, 33)
    got = ikd.Kernel(LOOK_UP).map("y", np.int32, origin="start", x=a, table=table)
    assert_same(local(got), table[x.astype(int)] + np.arange(100, dtype=np.int32))
    assert_same(local(ikd.Kernel(SAXPY).map("y", x=a, y=a, a=2.0)), 3 * x)
    assert_same(local(a), x)


def test_mistakes_are_raised_before_any_task_runs():
    a = da.ones(4)
    with pytest.raises(isokern.SourceError):
        ikd.map("x + nothing", x=a)
    for message, call in [
        ("one known shape", lambda: ikd.map("x + y", x=a, y=a[1:])),
        ("must be a Dask array", lambda: ikd.sum(np.ones(4))),
        ("of no formula", lambda: ikd.sum(a, axis=0)),
        ("no read_write binding", lambda: ikd.Kernel(SAXPY).map("x", x=a)),
        ("needs a type", lambda: ikd.Kernel(SAXPY).map("y", x=a)),
    ]:
        with pytest.raises(isokern.CallError, match=message):
            call()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Three processes on loopback: the CPU, the interpreter, and the best device."""
    with (
        # A worker tries to reach a dead one for this long.
        dask.config.set({"distributed.comm.timeouts.connect": "5s"}),
        distributed.LocalCluster(
            n_workers=3,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("workers")),
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        client.wait_for_workers(3)
        for worker, name in zip(client.nthreads(), ["cpu", "check", "auto"]):
            client.run(os.putenv, "ISOKERN_DEVICE", name, workers=[worker])
        yield client


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_unlike_devices_give_the_same_bits(client, rng, dtype):
    devices = client.run(isokern.Device)
    assert {"cpu", "check", isokern.devices()[0].name} == {
        d.name for d in devices.values()
    }
    x = cancelling(rng, 3000, dtype)
    formula = "tanh(f32(x))"
    wanted = [rounded_sum(x), isokern.map(formula, x=x).numpy(), np.uint64(x.argmax())]

    # Each worker has a chunk of its own, so each device takes part.
    pieces = zip(np.split(x, [1000, 1777]), devices)
    chunks = [
        da.from_delayed(client.scatter(piece, [worker], hash=False), piece.shape, dtype)
        for piece, worker in pieces
    ]
    array = da.concatenate(chunks)
    results = [ikd.sum(array), ikd.map(formula, x=array), ikd.argmax(array)]
    for workers in [None, *([worker] for worker in devices)]:
        got = client.gather(client.compute(results, workers=workers))
        for one, right in zip(got, wanted):
            assert_same(one, right)
    peaks = client.run(lambda: isokern.Device().memory_stats()["peak"])
    assert all(peaks.values())


def test_a_worker_is_killed_part_way(client, rng, tmp_path):
    def kill_once(marker, chunk, block_id=None):
        if block_id == (13,) and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    x, marker = cancelling(rng, 2000, np.float32), tmp_path / "killed"
    array = da.from_array(x, 100).map_blocks(partial(kill_once, marker), meta=x[:0])
    assert_same(client.compute(ikd.sum(array)).result(), rounded_sum(x))
    assert marker.exists()
