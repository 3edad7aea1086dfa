"""Whole reductions: an accumulator for each chunk, then their sum."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import DTypeLike, NDArray

import isokern
from isokern.dask._accumulators import Extreme, WideSum, Wrapping
from isokern.dask._chunks import (
    Place,
    for_each_chunk,
    formula_type,
    host_type,
    map_chunk,
    on_device,
)


def _accumulate(
    formula: str | None,
    accumulator: Callable[[isokern.Buffer, Place], Any],
    place: Place,
    inputs: dict[str, Any],
) -> NDArray[np.object_]:
    elements = map_chunk(formula, inputs) if formula else on_device(inputs["x"])
    return np.full((1,) * len(place[1]), accumulator(elements, place), object)


def _finish(method: str, dtype: Any, shape: tuple[int, ...], total: Any) -> Any:
    result = getattr(total.item(), method)()
    return np.asarray(result).astype(dtype).reshape(shape)


class _Subject:
    """What is reduced: an array, or a formula of the inputs."""

    def __init__(self, subject: da.Array | str, inputs: dict[str, Any]) -> None:
        self.formula = subject if isinstance(subject, str) else None
        if self.formula is None and inputs:
            raise isokern.CallError(f"{list(inputs)} are inputs, but of no formula")
        self.inputs = {"x": subject} if self.formula is None else inputs
        text = "x" if self.formula is None else self.formula
        self.dtype = host_type(formula_type(text, self.inputs))

    def reduce(
        self,
        accumulator: Callable[[isokern.Buffer, Place], Any],
        method: str,
        dtype: DTypeLike,
        shape: tuple[int, ...] = (),
    ) -> da.Array:
        """Adds the chunks' accumulators in Dask's tree, and calls `method` on the total."""
        work = partial(_accumulate, self.formula, accumulator)
        parts = for_each_chunk("reduce", work, self.inputs, object, gives_one=True)
        total = parts.sum(keepdims=True, dtype=object) if parts.ndim else parts
        result: da.Array = da.blockwise(
            partial(_finish, method, dtype, shape),
            tuple(-1 - axis for axis in range(len(shape))),
            total,
            tuple(range(total.ndim)),
            new_axes={-1 - axis: side for axis, side in enumerate(shape)},
            concatenate=True,
            token=f"isokern-{method}",
            meta=np.empty((0,) * len(shape), dtype),
        )
        return result

    def float_sum(self, method: str) -> da.Array:
        if self.dtype.kind == "f" and self.dtype.itemsize < 8:
            return self.reduce(_exact_sum, method, np.float32)
        return self.reduce(_wide_sum, method, np.float64)

    def extreme(self, sign: int) -> da.Array:
        return self.reduce(partial(_extreme, sign, False), "value", self.dtype)

    def position(self, sign: int) -> da.Array:
        return self.reduce(partial(_extreme, sign, True), "position", np.uint64)


def _exact_sum(elements: isokern.Buffer, place: Place) -> isokern.ExactSum:
    return isokern.exact_sum(elements)


def _wide_sum(elements: isokern.Buffer, place: Place) -> WideSum:
    return WideSum.of(elements if elements.dtype == "f8" else elements.astype("f8"))


def _wrapping(reduce: Any, elements: isokern.Buffer, place: Place) -> Wrapping:
    return Wrapping(np.asarray(reduce(elements)))


def _has_false(elements: isokern.Buffer) -> bool:
    return not isokern.all(elements)


def _counts(bins: int, elements: isokern.Buffer) -> isokern.Buffer:
    return isokern.histogram(elements, bins)


def _extreme(
    sign: int, wants_position: bool, elements: isokern.Buffer, place: Place
) -> Extreme:
    if not elements.size:
        return Extreme()
    if not wants_position:
        return Extreme.of((isokern.min if sign > 0 else isokern.max)(elements), 0, sign)
    ranges, shape = place
    if np.isnan(shape).any():
        raise isokern.CallError("call `compute_chunk_sizes` on the array first")
    local = int((isokern.argmin if sign > 0 else isokern.argmax)(elements))
    first = 0
    for index, (start, _), side in zip(
        np.unravel_index(local, elements.shape), ranges, shape
    ):
        first = first * side + start + int(index)
    return Extreme.of(elements.reshape(-1)[local].numpy().flat[0], first, sign)


def sum(subject: da.Array | str, /, **inputs: Any) -> da.Array:
    """The sum of an array or a formula. For floats it is exact, and rounded once."""
    terms = _Subject(subject, inputs)
    if terms.dtype.kind == "f":
        return terms.float_sum("value")
    dtype = np.int64 if terms.dtype.kind == "i" else np.uint64
    return terms.reduce(partial(_wrapping, isokern.sum), "value", dtype)


def mean(subject: da.Array | str, /, **inputs: Any) -> da.Array:
    """The mean, exact and rounded once. Integers are first converted to `float64`."""
    return _Subject(subject, inputs).float_sum("mean")


def min(subject: da.Array | str, /, **inputs: Any) -> da.Array:
    """The least element. NaN is ignored unless all are NaN, and -0 is below +0."""
    return _Subject(subject, inputs).extreme(1)


def max(subject: da.Array | str, /, **inputs: Any) -> da.Array:
    """The greatest element, by the rules of `min`."""
    return _Subject(subject, inputs).extreme(-1)


def argmin(subject: da.Array | str, /, **inputs: Any) -> da.Array:
    """The first position of the least element, in row-major order."""
    return _Subject(subject, inputs).position(1)


def argmax(subject: da.Array | str, /, **inputs: Any) -> da.Array:
    """The first position of the greatest element, in row-major order."""
    return _Subject(subject, inputs).position(-1)


def any(subject: da.Array | str, /, **inputs: Any) -> da.Array:
    """Whether some element is true, or not zero."""
    accumulator = partial(_wrapping, isokern.any)
    return _Subject(subject, inputs).reduce(accumulator, "value", np.bool_)


def all(subject: da.Array | str, /, **inputs: Any) -> da.Array:
    """Whether every element is true, or not zero."""
    accumulator = partial(_wrapping, _has_false)
    result: da.Array = ~_Subject(subject, inputs).reduce(accumulator, "value", np.bool_)
    return result


def histogram(subject: da.Array | str, bins: int, /, **inputs: Any) -> da.Array:
    """How often each integer below `bins` occurs."""
    accumulator = partial(_wrapping, partial(_counts, bins))
    return _Subject(subject, inputs).reduce(accumulator, "value", np.uint64, (bins,))
