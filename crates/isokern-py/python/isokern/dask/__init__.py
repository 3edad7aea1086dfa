"""Maps, kernels and reductions over the chunks of Dask arrays.

Each chunk is computed on its worker's `isokern.Device()`. Results are Dask arrays, and
have the same bits for any chunking, any number of workers and any mix of exact devices.
"""

from functools import partial
from operator import methodcaller
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import DTypeLike, NDArray

import isokern
from isokern.dask._chunks import (
    Place,
    for_each_chunk,
    formula_type,
    host_type,
    map_chunk,
)
from isokern.dask._reductions import (
    all,
    any,
    argmax,
    argmin,
    histogram,
    max,
    mean,
    min,
    sum,
)

__all__ = [
    "Kernel",
    "all",
    "any",
    "argmax",
    "argmin",
    "histogram",
    "map",
    "max",
    "mean",
    "min",
    "sum",
]


def _map_chunk(formula: str, place: Place, inputs: dict[str, Any]) -> NDArray[Any]:
    return map_chunk(formula, inputs).numpy()


def map(formula: str, /, **inputs: Any) -> da.Array:
    """`isokern.map` over Dask arrays of one shape, and numbers."""
    dtype = host_type(formula_type(formula, inputs))
    return for_each_chunk("map", partial(_map_chunk, formula), inputs, dtype)


class Kernel:
    """A kernel that each worker compiles. It takes the arguments of `Device.kernel`."""

    def __init__(self, source: str, entry: str | None = None, **options: Any) -> None:
        self._compile = methodcaller("kernel", source, entry, **options)
        self._bindings = self._compile(isokern.Device("cpu")).bindings

    def map(
        self,
        output: str,
        dtype: DTypeLike | None = None,
        /,
        *,
        origin: str | None = None,
        **arguments: Any,
    ) -> da.Array:
        """Launches an invocation for each element of each chunk, and gives `output`.

        That binding starts as a copy of the Dask array given for it, or else as zeros of
        `dtype`. Other Dask arrays are bound chunk by chunk, and anything else whole.
        `origin` names a uniform that takes the chunk's first index along each axis.
        """
        if self._bindings.get(output, ("",))[0] != "read_write":
            raise isokern.CallError(f"the kernel has no read_write binding `{output}`")
        start = arguments.get(output)
        if dtype is None and isinstance(start, da.Array):
            dtype = start.dtype
        elif dtype is None or start is not None:
            raise isokern.CallError(f"`{output}` needs a type, or else a Dask array")
        work = partial(self._launch, output, dtype, origin)
        return for_each_chunk("kernel", work, arguments, host_type(dtype))

    def _launch(
        self,
        output: str,
        dtype: DTypeLike,
        origin: str | None,
        place: Place,
        arguments: dict[str, Any],
    ) -> NDArray[Any]:
        device = isokern.Device()
        for name, (role, _) in self._bindings.items():
            # Other tasks share the chunks, and a task may run twice.
            if role == "read_write" and name in arguments:
                arguments[name] = device.upload(arguments[name])
        if output not in arguments:
            shape = [end - start for start, end in place[0]]
            if np.isnan(shape).any():
                raise isokern.CallError("call `compute_chunk_sizes` on the array first")
            arguments[output] = device.zeros(shape, dtype)
        if origin is not None:
            arguments[origin] = [start for start, _ in place[0]]
        self._compile(device).launch(arguments[output].size, **arguments)
        result: NDArray[Any] = arguments[output].numpy()
        return result
