"""What several files of tests use."""

import subprocess
import sys
import textwrap
from fractions import Fraction

import numpy as np

SAXPY = """
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> a: f32;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&y) { y[id.x] += a * x[id.x]; }
}"""

NUMBERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


def assert_same(got, wanted):
    """Equal in type, shape and bits."""
    got, wanted = np.asarray(got), np.asarray(wanted)
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    assert got.tobytes() == wanted.tobytes(), f"{got} != {wanted}"


def rounded_sum(terms, divisor=1):
    """The float of the terms' type that is nearest to their true sum over `divisor`."""
    total = sum(map(Fraction, terms.ravel().tolist())) / divisor
    near = terms.dtype.type(float(total))
    around = [np.nextafter(near, -np.inf), near, np.nextafter(near, np.inf)]
    return min(around, key=lambda value: abs(Fraction(float(value)) - total))


def cancelling(rng, count, dtype):
    """Terms of many sizes, whose plain sum is mostly rounding error."""
    large = rng.normal(size=count // 3) * 10.0 ** rng.integers(-30, 30, count // 3)
    small = rng.normal(size=count - 2 * len(large))
    return rng.permutation(np.concatenate([large, -large, small]).astype(dtype))


def run_python(code):
    """What a new interpreter prints. It must succeed, and write no errors."""
    command = [sys.executable, "-W", "ignore", "-c", textwrap.dedent(code)]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=120, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()
