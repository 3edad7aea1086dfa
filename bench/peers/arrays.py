"""Array operations in PyTorch on a GPU, or in NumPy.

The arguments are the package, the length, and the keys to report.
"""

import importlib
import math
import sys
import time
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from common import report, seconds

package, length, *keys = sys.argv[1:]
xp = importlib.import_module(package)
on_gpu = package == "torch"
wait = xp.cuda.synchronize if on_gpu else lambda: None
Work = Callable[[], Any]


def cast(array: Any, name: str) -> Any:
    return xp.asarray(array, dtype=getattr(xp, name))


@cache
def words(seed: int) -> Any:
    """The same numbers as `data::random`, in 64 bits."""

    def signed(word: int) -> int:
        return (word + 2**63) % 2**64 - 2**63

    def shifted(words: Any, count: int) -> Any:
        return (words >> count) & (2 ** (64 - count) - 1)

    z = xp.arange(int(length), device="cuda" if on_gpu else "cpu")
    z += signed((seed + 1) * 0x9E3779B97F4A7C15)
    z = (z ^ shifted(z, 30)) * signed(0xBF58476D1CE4E5B9)
    z = (z ^ shifted(z, 27)) * signed(0x94D049BB133111EB)
    return shifted(z, 32)


x = cast(words(1) >> 8, "float32") / 2**23 - 1


def chain(x: Any) -> Any:
    return xp.tanh(xp.sqrt(xp.log(xp.exp(x) + 1)))


def sort(array: Any) -> Any:
    return xp.sort(array).values if on_gpu else xp.sort(array)


def select(array: Any, mask: Any) -> Any:
    return array[mask] if on_gpu else array.compress(mask)


def time_of(key: str) -> float:
    work: Work
    out = x + 1
    match key.split():
        case ["map"]:
            work = lambda: xp.multiply(x, 3, out=out)
        case ["unaligned"]:
            work = lambda: xp.subtract(x[1:], x[:-1], out=out[:-1])
        case ["chain" | "compiled" as way]:
            function = xp.compile(chain) if way == "compiled" else chain
            work = lambda: function(x)
        case ["sum", logarithm]:
            part = x[: 2 ** int(logarithm)]
            work = lambda: part.sum().item()
        case ["axis", axis, rows, columns]:
            matrix = x[: int(rows) * int(columns)].reshape(int(rows), int(columns))
            work = lambda: matrix.sum(int(axis))
        case ["half"]:
            halves = cast(x, "float16")
            work = lambda: halves.sum(dtype=xp.float32).item()
        case ["double"]:
            doubles = cast(x, "float64")
            work = lambda: doubles.sum().item()
        case ["dot"]:
            work = lambda: xp.dot(x, out).item()
        case ["max" | "argmax" as name]:
            work = lambda: getattr(x, name)().item()
        case ["scan", *floats]:
            terms = x if floats else cast(words(1), "int32")
            sums = terms + 1
            work = lambda: xp.cumsum(terms, 0, dtype=terms.dtype, out=sums)
        case ["select"]:
            mask = words(1) & 1 == 1
            work = lambda: select(x, mask)
        case ["gather"]:
            indices = words(1) // (2**32 // len(x))
            narrow = cast(indices, "int32")
            work = lambda: x.index_select(0, narrow) if on_gpu else x.take(indices)
        case ["sort", *floats]:
            unsorted = x if floats else cast(words(1), "int32")
            copy = 0 if on_gpu else seconds(lambda: unsorted.copy())
            return seconds(lambda: sort(unsorted), wait) - copy
        case ["counts"]:
            small = cast(words(1), "int32").view(xp.uint8)
            work = lambda: xp.bincount(small, minlength=256)
        case ["weights", spread]:
            is_spread = words(2) % (1 if spread == "even" else 10) == 0
            bins = cast((words(2) >> 24) * is_spread, "uint8")
            work = lambda: xp.bincount(bins, x, minlength=256)
        case ["product", name]:
            side = 4096 if on_gpu else 1024
            if name == "float16" and not on_gpu:
                return math.nan
            a, b = cast(x[: 2 * side * side], name).reshape(2, side, side)
            work = lambda: a @ b
        case _:
            raise KeyError(key)
    return seconds(work, wait)


@lru_cache(maxsize=1)
def elements(scalar: str) -> tuple[Any, Any]:
    """As `Input` in `sizes.rs`."""
    letters = scalar.rstrip("0123456789")
    kind = {"u": "uint", "i": "int", "f": "float", "bf": "bfloat"}[letters]
    array = cast(x if "f" in letters else words(1), kind + scalar[len(letters) :])
    return array, array > 0


def quickly(work: Work) -> float:
    """As `Input::seconds` in `sizes.rs`."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            work()
        wait()
        return (time.perf_counter() - start) / calls

    batch(1)
    calls = math.ceil(1e-3 / batch(1))
    return min(batch(calls) for _ in range(3))


def report_size(key: str) -> None:
    operation, _, count, scalar, _, start = key.split()
    part, mask = (array[int(start) :][: int(count)] for array in elements(scalar))
    wide = xp.float32 if scalar.endswith("f16") else None
    works: dict[str, Work] = {
        "map": lambda: part * part,
        "sum": lambda: part.sum(dtype=wide).item(),
        "max": lambda: part.max().item(),
        "argmax": lambda: part.argmax().item(),
        "scan": lambda: part.cumsum(0, dtype=part.dtype),
        "select": lambda: select(part, mask),
        "sort": lambda: sort(part),
    }
    report(key, quickly(works[operation]))
    result = works[operation]()
    if not isinstance(result, int | float):
        result = result[len(result) // 2].item() if len(result) else 0
    report(f"result of {key}", result)


report("value", x.sum().item())
for key in keys:
    if " of " in key:
        report_size(key)
    else:
        report(key, time_of(key))
