"""The results of chunks, in forms that add with `+` to the same bits in any order."""

import math
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

import numpy as np

import isokern

# The 32-bit digits that span float64, and the most terms that one launch takes.
_DIGITS = 66
_PIECE = 2**30


@cache
def _wide_sum_kernel(device: isokern.Device) -> isokern.Kernel:
    source = resources.files("isokern.dask").joinpath("wide_sum.wgsl").read_text()
    return device.kernel(source, name="wide_sum.wgsl", defines={"DIGITS": _DIGITS})


@dataclass(frozen=True)
class WideSum:
    """As `isokern.ExactSum`, for `float64`."""

    # The finite terms, in units of 2^-1074.
    units: int = 0
    count: int = 0
    minus_zeros: int = 0
    # Which of "nan", "inf" and "-inf" are among the terms.
    special: frozenset[str] = frozenset()

    @staticmethod
    def of(terms: isokern.Buffer) -> "WideSum":
        device, terms, total = terms.device, terms.reshape(-1), WideSum()
        for start in range(0, len(terms), _PIECE):
            piece = terms[start : start + _PIECE]
            groups = min(
                math.ceil(len(piece) / 16384), 8 * device.capabilities["compute_units"]
            )
            rows = device.zeros((64 * groups, _DIGITS + 4), np.int64)
            _wide_sum_kernel(device).launch_groups(
                groups,
                terms=piece.view(np.uint32),
                rows=isokern.overwrite(rows),
                share=math.ceil(len(piece) / len(rows)),
            )
            counters = isokern.sum(rows, 0).numpy().tolist()
            units = sum(n << 32 * place for place, n in enumerate(counters[:_DIGITS]))
            kinds = zip(("nan", "inf", "-inf"), counters[_DIGITS:])
            special = frozenset(kind for kind, occurs in kinds if occurs)
            total += WideSum(units, len(piece), counters[-1], special)
        return total

    def __add__(self, other: "WideSum") -> "WideSum":
        return WideSum(
            self.units + other.units,
            self.count + other.count,
            self.minus_zeros + other.minus_zeros,
            self.special | other.special,
        )

    def value(self) -> float:
        return self._over(1)

    def mean(self) -> float:
        return self._over(self.count) if self.count else math.nan

    def _over(self, divisor: int) -> float:
        if self.special:
            return float(*self.special) if len(self.special) == 1 else math.nan
        if self.minus_zeros == self.count > 0:
            return -0.0
        try:
            # Python rounds a quotient of integers correctly.
            return self.units / (divisor << 1074)
        except OverflowError:
            return math.inf if self.units > 0 else -math.inf


@dataclass(frozen=True)
class Wrapping:
    """Sums of 64-bit integers. Unlike NumPy's scalars, its arrays wrap with no warning."""

    totals: Any

    def __add__(self, other: "Wrapping") -> "Wrapping":
        return Wrapping(np.add(self.totals, other.totals))

    def value(self) -> Any:
        return self.totals


@dataclass(frozen=True)
class Extreme:
    """The element that ranks lowest so far, and its first position."""

    rank: tuple[float, ...] = (math.inf,)
    element: Any = None
    first: int = 0

    @staticmethod
    def of(element: np.generic, first: int, sign: int) -> "Extreme":
        """`sign` is 1 for a least element, and -1 for a greatest."""
        number: Any = element.item()
        if math.isnan(number):
            return Extreme((1, first), type(element)(math.nan), first)
        rank = (0, sign * number, sign * math.copysign(1, number), first)
        return Extreme(rank, element, first)

    def __add__(self, other: "Extreme") -> "Extreme":
        return self if self.rank <= other.rank else other

    def value(self) -> Any:
        if self.element is None:
            raise isokern.CallError("no elements have no least or greatest")
        return self.element

    def position(self) -> int:
        self.value()
        return self.first
