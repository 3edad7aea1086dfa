"""Running a function on the chunks of a call's Dask arrays."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

import isokern

# The first and the last-plus-one index of a chunk along each axis, and the whole shape.
Place = tuple[list[tuple[int, int]], tuple[int, ...]]


def _call(
    work: Callable[..., Any],
    names: list[str],
    rest: dict[str, Any],
    *chunks: Any,
    block_info: Any = None,
) -> Any:
    place = block_info[0]["array-location"], block_info[0]["shape"]
    return work(place, rest | dict(zip(names, chunks)))


def for_each_chunk(
    name: str,
    work: Callable[[Place, dict[str, Any]], Any],
    arguments: dict[str, Any],
    dtype: Any,
    *,
    gives_one: bool = False,
) -> da.Array:
    """The array of `work`'s results, each the size of its chunk or of one element.

    `work` gets `arguments` with each Dask array replaced by its chunk.
    """
    arrays = {k: v for k, v in arguments.items() if isinstance(v, da.Array)}
    rest = {k: v for k, v in arguments.items() if k not in arrays}
    if not arrays:
        raise isokern.CallError(f"`{name}` was given no Dask array")
    # An array with no axes is one value for every chunk, so it cannot come first.
    names = sorted(arrays, key=lambda key: arrays[key].ndim == 0)
    first = arrays[names[0]]
    for key in names[1:]:
        array = arrays[key]
        if array.ndim and (array.shape != first.shape or np.isnan(array.shape).any()):
            raise isokern.CallError(
                f"`{names[0]}` and `{key}` must have one known shape, "
                f"not {first.shape} and {array.shape}"
            )
        arrays[key] = array.rechunk(first.chunks) if array.ndim else array
    results: da.Array = da.map_blocks(
        partial(_call, work, names, rest),
        *(arrays[key] for key in names),
        token=f"isokern-{name}",
        chunks=(1,) * first.ndim if gives_one else None,
        meta=np.empty((0,) * first.ndim, dtype),
    )
    return results


def on_device(chunk: Any) -> isokern.Buffer:
    """A chunk on this worker's device, for reading. The CPU needs no copy."""
    device = isokern.Device()
    is_plain = type(chunk) is np.ndarray and chunk.dtype.isbuiltin == 1
    if device.name == "cpu" and is_plain and chunk.flags.c_contiguous:
        return isokern.from_dlpack(np.require(chunk, requirements="A"))
    return device.upload(chunk)


def map_chunk(formula: str, inputs: dict[str, Any]) -> isokern.Buffer:
    """`isokern.map` on this worker's device."""
    # One element of a Dask array arrives as a NumPy scalar, which is not an array.
    arrays = {k: np.asarray(v) for k, v in inputs.items() if isinstance(v, np.generic)}
    inputs = inputs | arrays
    result: isokern.Buffer = isokern.map(formula, device=isokern.Device(), **inputs)
    return result


def formula_type(formula: str, inputs: dict[str, Any]) -> Any:
    """The type that a formula gives. Its mistakes are raised here, not on a worker."""
    stand_ins = dict(inputs)
    for name, value in inputs.items():
        if isinstance(value, da.Array):
            stand_ins[name] = np.empty(0, value.dtype)
        elif name != "dtype" and np.ndim(value):
            raise isokern.CallError(f"`{name}` must be a Dask array or one number")
    if not any(isinstance(value, da.Array) for value in inputs.values()):
        raise isokern.CallError(f"`{formula}` has no Dask array among its inputs")
    return isokern.map(formula, device="cpu", **stand_ins).dtype


def host_type(dtype: Any) -> np.dtype[Any]:
    """The type that `Buffer.numpy` gives."""
    return np.dtype(np.float32 if str(dtype) == "bfloat16" else dtype)
