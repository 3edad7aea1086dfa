"""Scenes for ray queries, and helpers for the kernels that trace them."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from isokern._errors import CallError
from isokern._native import Scene

__all__ = ["Geometry", "Helpers", "Instance", "Scene"]


def _rows(name: str, values: ArrayLike, row: tuple[int, ...]) -> NDArray[Any]:
    array = np.asarray(values)
    if array.ndim == 0 or (array.size and array.shape[1:] != row):
        wanted = " x ".join(map(str, ("n", *row)))
        raise CallError(f"`{name}` must have the shape {wanted}, not {array.shape}")
    return array.ravel()


def _points(name: str, values: ArrayLike, *row: int) -> NDArray[np.float32]:
    return np.require(_rows(name, values, row), np.float32, ["C", "A"])


def _indices(name: str, values: ArrayLike, *row: int) -> NDArray[np.uint32]:
    array = _rows(name, values, row)
    if array.size and (
        array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= 2**32
    ):
        raise CallError(f"`{name}` must be integers from 0 to 2^32 - 1")
    return np.require(array, np.uint32, ["C", "A"])


@dataclass(frozen=True, eq=False)
class Geometry:
    """Primitives of one type. Make one with `triangles`, `curves`, `ribbons` or `boxes`."""

    primitive: str
    points: NDArray[np.float32]
    indices: NDArray[np.uint32]
    pieces: int | None = None
    kind: int = 0
    is_filtered: bool = False

    @classmethod
    def triangles(cls, positions: ArrayLike, indices: ArrayLike) -> Self:
        """Triangles, each three indices of positions, anticlockwise from the front."""
        points = _points("positions", positions, 3)
        return cls("triangles", points, _indices("indices", indices, 3))

    @classmethod
    def curves(
        cls, points: ArrayLike, segments: ArrayLike, pieces: int | None = None
    ) -> Self:
        """Thick round curves.

        A point is a position and a radius, and a segment is the index of its first
        point. A segment is straight, or with `pieces` a Catmull-Rom spline.
        """
        starts = _indices("segments", segments)
        return cls("curves", _points("points", points, 4), starts, pieces)

    @classmethod
    def ribbons(
        cls, points: ArrayLike, segments: ArrayLike, pieces: int | None = None
    ) -> Self:
        """As `curves`, but flat and always facing the ray."""
        return replace(cls.curves(points, segments, pieces), primitive="ribbons")

    @classmethod
    def boxes(cls, corners: ArrayLike, kind: int = 0) -> Self:
        """The lowest and highest corners of boxes around the kernel's own shapes."""
        points = _points("corners", corners, 2, 3)
        return cls("boxes", points, np.empty(0, np.uint32), kind=kind)

    def filtered(self) -> Self:
        """The same, but not opaque: the kernel may pass over its hits."""
        return replace(self, is_filtered=True)


@dataclass(frozen=True, eq=False)
class Instance:
    """The shape of this index, placed in the world by a 3 x 4 matrix.

    A ray sees it if their masks share a bit. Hits report `id`.
    """

    shape: int
    transform: ArrayLike = ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0))
    mask: int = 0xFF
    id: int = 0


@dataclass(frozen=True)
class Helpers:
    """Links `closest_hit`, `any_hit` and `nearest_hits`, given to `Device.kernel`.

    `filter` names the WGSL function that says whether a hit counts, and `shapes` the one
    that intersects each kind of box. `nearest` is how many hits `nearest_hits` keeps.
    """

    filter: str | None = None
    shapes: dict[int, str] = field(default_factory=dict)
    nearest: int = 4
