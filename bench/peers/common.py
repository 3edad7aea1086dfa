"""What every Python peer needs: a timer, and the reporting of figures."""

import time
from collections.abc import Callable


def report(key: str, figure: float) -> None:
    print(key, figure)


def seconds(
    work: Callable[[], object], wait: Callable[[], object] = lambda: None
) -> float:
    """Seconds for one call of `work`, by the method of `timing::seconds` in Rust."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            work()
        wait()
        return time.perf_counter() - start

    batch(1)
    calls = 1
    while (first := batch(calls)) < 0.004:
        calls *= 4
    times = [first]
    while len(times) < 3 or sum(times) < 0.06:
        times.append(batch(calls))
    return min(times) / calls
