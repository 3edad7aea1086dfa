"""The slow way in, for host data that DLPack cannot describe as it is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from isokern._errors import CallError


def for_dlpack(value: object) -> tuple[NDArray[Any], bool]:
    """An array that NumPy can export, and whether its `uint16` stand for `bfloat16`."""
    if isinstance(value, np.ma.MaskedArray):
        raise CallError("a masked array would lose its mask; use `filled` first")
    array = np.asarray(value)
    dtype, is_bf16 = array.dtype, array.dtype.name == "bfloat16"
    if not is_bf16 and (dtype.kind not in "biuf" or dtype.char == "g"):
        hint = "; for structs, pass `array.view(numpy.uint8)`" if dtype.names else ""
        raise CallError(
            f"a {type(value).__name__} of {dtype} is not an array of bools, "
            f"integers or real floats of 16 to 64 bits{hint}"
        )
    plain = np.require(array, dtype.newbyteorder("="), "A")
    view = plain.view(np.uint16) if is_bf16 else plain.view()
    # What is written to a copy would be lost.
    if plain is not array or not isinstance(value, np.ndarray):
        view.flags.writeable = False
    return view, is_bf16
