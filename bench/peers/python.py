"""The same small and large work in isokern's package, NumPy, PyTorch or CuPy.

The arguments are the package, the device, and the keys to report. A key is a kind of
work and the logarithm of its length.
"""

import importlib.util
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from common import report, seconds

package, device_name, *keys = sys.argv[1:]
xp: Any = importlib.import_module(package)

WGSL = """
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> a: f32;
@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) { y[id.x] += a * x[id.x]; }"""

CUDA = """
extern "C" __global__ void saxpy(const float* x, float* y, float a) {
    int i = blockIdx.x * 256 + threadIdx.x;
    y[i] += a * x[i];
}"""

Work = dict[str, Callable[[], Any]]
# The work by its kind, the array that a launch writes, a download, and a wait.
Library = tuple[Work, Any, Callable[[Any], Any], Callable[[], object]]


def in_isokern(host: Any) -> Library:
    device = xp.Device(device_name)
    ours, y = device.upload(host), device.zeros(1024)
    x, kernel = host if device_name == "cpu" else ours, device.kernel(WGSL)

    @cache
    def tensors() -> list[Any]:
        return [importlib.import_module("torch").from_dlpack(it) for it in (ours, y)]

    work: Work = {
        "launch": lambda: kernel.launch(1024, x=ours, y=y, a=2.0),
        "tensors": lambda: kernel.launch(1024, x=tensors()[0], y=tensors()[1], a=2.0),
        "sum": lambda: xp.sum(x, device=device),
        "map": lambda: xp.map("x * x + x", x=x, device=device),
        "trip": lambda: xp.map("x * x + x", x=host, device=device).numpy(),
        "sort": lambda: xp.sort(x, device=device),
    }
    return work, y, np.asarray, device.sync


def in_numpy(x: Any) -> Library:
    y = np.zeros(1024, np.float32)
    work: Work = {
        "launch": lambda: np.add(y, 2 * x, out=y),
        "sum": x.sum,
        "map": lambda: x * x + x,
        "trip": lambda: x * x + x,
        "sort": lambda: np.sort(x),
    }
    return work, y, np.asarray, lambda: None


def in_torch(host: Any) -> Library:
    x, y = xp.from_numpy(host).to(device_name), xp.zeros(1024, device=device_name)

    def trip() -> Any:
        x = xp.from_numpy(host).to(device_name)
        return xp.addcmul(x, x, x).cpu().numpy()

    work: Work = {
        "launch": lambda: y.add_(x, alpha=2.0),
        "sum": lambda: x.sum().item(),
        "map": lambda: xp.addcmul(x, x, x),
        "trip": trip,
        "sort": lambda: x.sort().values,
    }
    return work, y, lambda it: xp.as_tensor(it).cpu().numpy(), xp.cuda.synchronize


def in_cupy(host: Any) -> Library:
    x, y, a = xp.asarray(host), xp.zeros(1024, np.float32), np.float32(2)
    kernel = xp.RawKernel(CUDA, "saxpy")
    fused = xp.ElementwiseKernel("T x", "T y", "y = x * x + x", "fused")
    work: Work = {
        "launch": lambda: kernel((4,), (256,), (x, y, a)),
        "sum": lambda: x.sum().item(),
        "map": lambda: fused(x),
        "trip": lambda: fused(xp.asarray(host)).get(),
        "sort": lambda: xp.sort(x),
    }
    return work, y, xp.asnumpy, xp.cuda.runtime.deviceSynchronize


@cache
def prepared(logarithm: int) -> tuple[Any, Library]:
    host = np.random.default_rng(1).random(2**logarithm, np.float32)
    return host, globals()[f"in_{package}"](host)


def is_right(kind: str, x: Any, got: Any) -> bool:
    if kind == "sum":
        return bool(abs(got / x.sum(dtype=np.float64) - 1) < 1e-4)
    if kind == "sort":
        total = got.sum(dtype=np.float64) == x.sum(dtype=np.float64)
        return bool(total and (got[:-1] <= got[1:]).all())
    x, got = x[::13], got[::13]
    return np.allclose(got, x * x + x, 1e-6, 0)


for key in keys:
    kind, logarithm = key.split()
    if kind == "tensors" and not importlib.util.find_spec("torch"):
        continue
    host, (work, y, download, wait) = prepared(int(logarithm))
    if kind in ("launch", "tensors"):
        before = download(y).copy()
        work[kind]()
        result = download(y)
        right = np.allclose(result, before + 2 * host, 1e-6, 0)
    else:
        result = download(work[kind]())
        right = is_right(kind, host, result)
    if not right:
        sys.exit(f"{package} gives a wrong result for `{key}`")
    del result
    report(key, seconds(work[kind], wait))
