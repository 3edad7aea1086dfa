"""Maps and reductions in PyTorch on a GPU, or in NumPy.

The arguments are the package, the logarithm of the length, and the keys to report.
"""

import importlib
import sys
from collections.abc import Callable
from typing import Any

from common import report, seconds

package, logarithm, *keys = sys.argv[1:]
xp = importlib.import_module(package)
on_gpu = package == "torch"


def floats(seed: int) -> Any:
    """The same numbers as `data::floats` gives from -1 to 1."""

    def signed(word: int) -> int:
        return (word + 2**63) % 2**64 - 2**63

    def shifted(words: Any, count: int) -> Any:
        return (words >> count) & (2 ** (64 - count) - 1)

    z = xp.arange(2 ** int(logarithm), device="cuda" if on_gpu else "cpu")
    z += signed((seed + 1) * 0x9E3779B97F4A7C15)
    z = (z ^ shifted(z, 30)) * signed(0xBF58476D1CE4E5B9)
    z = (z ^ shifted(z, 27)) * signed(0x94D049BB133111EB)
    return xp.asarray(shifted(z, 40), dtype=xp.float32) / 2**23 - 1


def chain(x: Any) -> Any:
    return xp.tanh(xp.sqrt(xp.log(xp.exp(x) + 1)))


x = floats(1)
y, out = -x, x + 1


def work(key: str) -> Callable[[], object]:
    match key.split():
        case ["sum", length]:
            part = x[: 2 ** int(length)]
            return lambda: part.sum().item()
        case ["axis", axis, rows, columns]:
            matrix = x[: int(rows) * int(columns)].reshape(int(rows), int(columns))
            return lambda: matrix.sum(int(axis))
        case ["half"]:
            halves = xp.asarray(x, dtype=xp.float16)
            return lambda: halves.sum(dtype=xp.float32).item()
        case ["double"]:
            doubles = xp.asarray(x, dtype=xp.float64)
            return lambda: doubles.sum().item()
        case ["compiled"]:
            compiled = xp.compile(chain)
            return lambda: compiled(x)
    return {
        "map": lambda: xp.multiply(x, 3, out=out),
        "unaligned": lambda: xp.subtract(x[1:], x[:-1], out=out[:-1]),
        "chain": lambda: chain(x),
        "dot": lambda: xp.dot(x, y).item(),
        "max": lambda: x.max().item(),
        "argmax": lambda: x.argmax().item(),
    }[key]


report("value", x.sum().item())
for key in keys:
    report(key, seconds(work(key), xp.cuda.synchronize if on_gpu else lambda: None))
