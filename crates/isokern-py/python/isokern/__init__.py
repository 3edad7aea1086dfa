"""One WGSL kernel source for CUDA, Metal and the CPU, with the same bits on each.

>>> import isokern, numpy as np
>>> x = np.array([1, 2, 3], np.float32)
>>> isokern.map("x * x + x", x=x).numpy()
array([ 2.,  6., 12.], dtype=float32)
>>> isokern.sum(x)
np.float32(6.0)
"""

import os
import sys

from isokern import _native, ray
from isokern._errors import (
    CallError,
    CheckError,
    DeviceError,
    Error,
    InternalError,
    OutOfMemoryError,
    SourceError,
    UnsupportedError,
)
from isokern._native import (
    Buffer,
    Device,
    ExactSum,
    Kernel,
    Recording,
    devices,
    dot,
    exact_sum,
    from_dlpack,
    gather,
    histogram,
    map,
    matmul,
    overwrite,
    partition,
    scan,
    select,
    sort,
    sort_pairs,
)
from isokern._reductions import all, any, argmax, argmin, fold, max, mean, min, sum

__version__ = _native.VERSION

__all__ = [
    "Buffer",
    "CallError",
    "CheckError",
    "Device",
    "DeviceError",
    "Error",
    "ExactSum",
    "InternalError",
    "Kernel",
    "OutOfMemoryError",
    "Recording",
    "SourceError",
    "UnsupportedError",
    "all",
    "any",
    "argmax",
    "argmin",
    "devices",
    "dot",
    "exact_sum",
    "fold",
    "from_dlpack",
    "gather",
    "histogram",
    "map",
    "matmul",
    "max",
    "mean",
    "min",
    "overwrite",
    "partition",
    "ray",
    "scan",
    "select",
    "sort",
    "sort_pairs",
    "sum",
]

if sys.platform != "win32":
    os.register_at_fork(after_in_child=_native.after_fork)
