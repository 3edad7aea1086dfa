"""Compiling, launching, specialising, replaying and tracing rays."""

import pickle

import isokern
import numpy as np
import pytest
from common import SAXPY, assert_same
from isokern.ray import Geometry, Helpers, Instance, Scene

X = np.arange(100, dtype=np.float32)

UNIFORMS = """
struct Inner { big: u64, weights: vec2f }
struct Params { count: i32, @align(16) inner: Inner }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(1)
fn main() {
    out[0] = f32(params.count);
    out[1] = f32(params.inner.big >> 60u);
    out[2] = params.inner.weights.x;
    out[3] = params.inner.weights.y;
}"""

COUNT = """
@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
@compute @workgroup_size(2, 3) fn main() { atomicAdd(&count, 1u); }"""


def test_saxpy(device):
    kernel, y = device.kernel(SAXPY), device.upload(np.ones_like(X))
    kernel.launch(100, x=device.upload(X), y=y, a=2)
    kernel.launch((100,), x=device.upload(X), y=y, a=np.float32(0.5))
    assert_same(y, 1 + 2.5 * X)
    assert kernel.workgroup_size == (64, 1, 1)
    assert kernel.bindings["y"] == ("read_write", "array<f32>")


@pytest.mark.parametrize("step", [1, -2])
def test_numpy_arrays_are_written_in_place_on_any_device(device, step):
    whole, wanted = np.ones(200, np.float32), np.ones(200, np.float32)
    device.kernel(SAXPY).launch(100, x=X.astype(">f4"), y=whole[::step][:100], a=2.0)
    wanted[::step][:100] += 2 * X
    assert_same(whole, wanted)


def test_an_array_that_is_not_aligned_as_its_binding(device):
    y = np.zeros(9, np.float32)
    kernel = device.kernel(SAXPY.replace("array<f32>", "array<vec4f>"))
    kernel.launch(2, x=X[1:9], y=y[1:], a=1.0)
    assert_same(y, X[:9])


@pytest.mark.parametrize(
    "arguments",
    [
        {"params": {"count": -3, "inner": {"big": 2**63, "weights": (0.1, 2)}}},
        {"params": (-3, (2**63, np.float32([0.1, 2])))},
        {"params.count": np.int8(-3), "params.inner": [2**63, 0.1, 2.0]},
        {"params": np.array((-3, 0, 0, 2**63, 0.1, 2), "i4,i4,u8,u8,f4,f4").tobytes()},
    ],
)
def test_the_forms_of_a_uniform(device, arguments):
    out = device.zeros(4)
    device.kernel(UNIFORMS).launch(1, out=isokern.overwrite(out), **arguments)
    assert_same(out, np.float32([-3, 8, 0.1, 2]))


def test_grids(device):
    kernel = device.kernel(COUNT)
    for launch, grid, invocations in [
        (kernel.launch, (3, 4), 4 * 6),
        (kernel.launch, np.int64(0), 0),
        (kernel.launch_groups, [2, 1, 5], 10 * 6),
        (kernel.launch_indirect, device.upload(np.uint32([3, 2, 1])), 6 * 6),
    ]:
        count = device.zeros((), np.uint32)
        launch(grid, count=count)
        assert count.numpy() == invocations


def test_linking_defines_and_overrides(device):
    source = """
        override bias: i32 = 0;
        @group(0) @binding(0) var<storage, read_write> out: T;
        @compute @workgroup_size(1) fn other() {}
        @compute @workgroup_size(1) fn main() { if ON { out = twice(N) + T(bias); } }"""
    kernel = device.kernel(
        source,
        "main",
        link={"twice.wgsl": "fn twice(x: T) -> T { return x + x; }"},
        defines={"T": "i32", "N": 20, "ON": True},
        overrides={"bias": 2},
    )
    out = np.zeros((), np.int32)
    kernel.launch(1, out=out)
    assert out == 42


def test_a_source_error_has_its_place(device):
    with pytest.raises(isokern.SourceError, match="missing") as caught:
        device.kernel(SAXPY, link={"lib.wgsl": "\nconst c = missing;"})
    assert pickle.loads(pickle.dumps(caught.value)).location == ("lib.wgsl", 2, 11)


def test_the_checker_raises():
    race = COUNT.replace("atomic<u32>", "u32").replace(
        "atomicAdd(&count, 1u)", "count++"
    )
    check = isokern.Device("check")
    with pytest.raises(isokern.CheckError, match="count"):
        check.kernel(race).launch(2, count=check.zeros(1, "u4"))


def test_an_absent_device():
    with pytest.raises(isokern.UnsupportedError):
        isokern.Device("cuda:99")


def holding_itself():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("message", "changes"),
    [
        ("no argument `b`", {"b": X}),
        ("takes numbers, not a str", {"a": "2"}),
        ("takes numbers, not a NoneType", {"a": None}),
        ("takes numbers, not a list", {"a": holding_itself()}),
        ("takes 1 numbers, not 2", {"a": (1, 2)}),
        ("cannot hold", {"a": 1e300}),
        ("array<f32>", {"x": np.zeros(100)}),
        ("takes a buffer", {"x": 1.0}),
        ("`y` is written", {"y": np.broadcast_to(X, 100)}),
        ("`y` is written", {"y": isokern.from_dlpack(np.broadcast_to(X, 100))}),
        ("`y` is written", {"y": X.astype(">f4")}),
    ],
)
def test_mistakes_are_named(device, message, changes):
    arguments = {"x": X, "y": device.zeros(100), "a": 1.0} | changes
    with pytest.raises(isokern.CallError, match=message):
        device.kernel(SAXPY).launch(100, **arguments)


@pytest.mark.parametrize("grid", [(), (-1,), ((1, 1, 1, 1),), (1, 1)])
def test_bad_grids(device, grid):
    with pytest.raises(isokern.CallError):
        device.kernel(COUNT).launch(*grid, count=device.zeros(1, "u4"))


def test_specialisation(device):
    kernel, y = device.kernel(SAXPY, name="specialised.wgsl"), device.zeros(100)
    kernel.specialise(a=3.0)
    kernel.launch(100, x=X, y=y, a=3.0)
    kernel.launch(100, x=X, y=y, a=1.0)
    kernel.wait_for_variants()
    assert_same(y, 4 * X)
    report = kernel.specialisation()
    assert (report["variants"], report["launches"]) == ([["a"]], 1)


def test_replay(device):
    kernel, x, y = device.kernel(SAXPY), device.upload(X), device.zeros(100)

    @device.record
    def step():
        kernel.launch(100, x=x, y=y, a=1.0)
        kernel.launch(100, x=isokern.map("x + x", x=x), y=y, a=1.0)

    assert step.launch_count == 3
    assert_same(y, 0 * X)
    step.replay()
    step.set(a=2.0)
    step.set(0, a=10.0)
    step.replay()
    assert_same(y, (3 + 14) * X)
    assert device.time(step.replay) > 0


def test_what_a_recording_refuses(device):
    buffer = device.zeros(3)
    for work in [buffer.numpy, buffer.__dlpack__, lambda: device.upload(X)]:
        with pytest.raises(isokern.CallError, match="recording"):
            device.record(work)
    with pytest.raises(isokern.CallError, match="recording"):
        isokern.Device("cpu").record(lambda: device.upload(X[::2]))
    with pytest.raises(ZeroDivisionError):
        device.record(lambda: 1 / 0)
    assert_same(buffer, np.zeros(3, np.float32))


TRACE = """
@group(0) @binding(0) var scene: Scene;
@group(0) @binding(1) var<storage, read_write> hits: array<vec4f>;
fn stops(ray: Ray, hit: RayHit) -> bool { return hit.id != 13u; }
fn solid(ray: Ray, box: RayHit) -> ShapeHit { return ShapeHit(7.5, vec3f(1), vec2f()); }

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let hit = closest_hit(scene, new_ray(vec3f(10 * f32(id.x), 0, 0), vec3f(0, 0, 1)));
    hits[id.x] = vec4f(f32(hit.kind), select(0, hit.t, hit.kind != 0), f32(hit.geometry), f32(hit.id));
}"""


def pane(depth):
    return Geometry.triangles(
        [[-1, -1, depth], [1, -1, depth], [0, 1, depth]], [[0, 1, 2]]
    )


def test_scenes(device):
    helpers = Helpers(filter="stops", shapes={3: "solid"})
    kernel = device.kernel(TRACE, helpers=helpers)

    def trace():
        hits = np.zeros((4, 4), np.float32)
        kernel.launch(4, scene=scene, hits=hits)
        return hits.round(3).tolist()

    others = [
        Geometry.curves([[10, -1, 5, 1], [10, 1, 5, 1]], [0]),
        Geometry.ribbons([[20, y, 6, 1] for y in (-3, -1, 1, 3)], [0], pieces=3),
        Geometry.boxes([[[29, -1, 7], [31, 1, 8]]], kind=3),
    ]
    scene = Scene(device, [pane(2).filtered(), others])
    assert trace() == [[1, 2, 0, 0], [4, 4, 0, 0], [5, 6, 1, 0], [2, 7.5, 2, 0]]

    moved = np.hstack([np.eye(3), [[10], [0], [1]]])
    scene.set_instances([Instance(0, id=13), Instance(0, moved, id=7)])
    assert [hit[0] for hit in trace()] == [0, 1, 0, 0]
    scene.refit({0: pane(4).filtered()})
    assert trace()[1] == [1, 5, 0, 7]


@pytest.mark.parametrize(
    ("message", "shape"),
    [
        ("n x 3", lambda: Geometry.triangles(np.zeros((3, 2)), [[0, 1, 2]])),
        ("integers", lambda: Geometry.triangles(np.eye(3), [[0, 1, -1]])),
        ("only 3 vertices", lambda: Geometry.triangles(np.eye(3), [[0, 1, 3]])),
    ],
)
def test_bad_geometry(device, message, shape):
    with pytest.raises(isokern.CallError, match=message):
        Scene(device, [shape()])
