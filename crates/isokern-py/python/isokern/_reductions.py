"""The reductions, which all take the same arguments."""

from typing import Any, Literal, Protocol

from isokern import _native
from isokern._native import Device


class Reduction(Protocol):
    """Reduces an array, or a WGSL formula of the named inputs in one fused pass.

    It waits and returns a NumPy scalar. With `axis` or `on_device`, it does not wait,
    and returns a `Buffer`.
    """

    def __call__(
        self,
        subject: object,
        /,
        axis: int | None = None,
        *,
        on_device: bool = False,
        device: Device | str | None = None,
        link: dict[str, str] | None = None,
        math: Literal["exact", "fast"] = "exact",
        **inputs: object,
    ) -> Any: ...


def _reduction(name: str, summary: str, kind: str | tuple[float, str]) -> Reduction:
    def reduce(
        subject: object,
        /,
        axis: int | None = None,
        *,
        on_device: bool = False,
        device: Device | str | None = None,
        link: dict[str, str] | None = None,
        math: Literal["exact", "fast"] = "exact",
        **inputs: object,
    ) -> Any:
        return _native.reduce(
            kind, subject, inputs, axis, on_device, device, link, math
        )

    reduce.__name__ = reduce.__qualname__ = name
    reduce.__doc__ = f"{summary}\n\n    {Reduction.__doc__}"
    return reduce


def _named(name: str, summary: str) -> Reduction:
    return _reduction(name, summary, name)


def fold(identity: float, operator: str) -> Reduction:
    """A reduction by a commutative, associative WGSL expression of `a` and `b`."""
    return _reduction("fold", f"The fold by `{operator}`.", (identity, operator))


sum = _named("sum", "The sum. A whole sum of floats up to 32 bits is exact.")
mean = _named("mean", "The mean.")
min = _named("min", "The least element. NaN is ignored unless all are NaN.")
max = _named("max", "The greatest element. NaN is ignored unless all are NaN.")
argmin = _named("argmin", "The first position of the least element.")
argmax = _named("argmax", "The first position of the greatest element.")
any = _named("any", "Whether some element is true, or not zero.")
all = _named("all", "Whether every element is true, or not zero.")
