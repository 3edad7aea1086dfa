"""Threads, `fork` and exit."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import isokern
import numpy as np
import pytest
from common import SAXPY, assert_same, run_python

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")

# It ends once another thread has set the flag, or after many seconds.
WAIT = """
@group(0) @binding(0) var<storage, read_write> flags: array<atomic<u32>, 3>;
@compute @workgroup_size(1)
fn main() {
    for (var n = 0u; n < 4000000000u && atomicLoad(&flags[1]) == 0u; n++) {
        atomicOr(&flags[0], 1u);
    }
    atomicStore(&flags[2], atomicLoad(&flags[1]));
}"""


def test_python_runs_during_a_launch():
    flags, kernel = np.zeros(3, np.uint32), isokern.Device("cpu").kernel(WAIT)
    thread = threading.Thread(target=kernel.launch, args=[1], kwargs={"flags": flags})
    thread.start()
    while not flags[0] and thread.is_alive():
        pass
    flags[1] = 1
    thread.join()
    assert flags[2] == 1


def test_threads_share_a_kernel_and_a_buffer(device):
    kernel, y = device.kernel(SAXPY), device.zeros(70)

    def work(_):
        kernel.launch(70, x=np.ones(70, np.float32), y=y, a=1.0)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(100)))
    assert_same(y, np.full(70, 100, np.float32))


def test_calls_keep_no_references(device):
    kernel, x, y = device.kernel(SAXPY), np.ones(8, np.float32), device.zeros(8)
    device.sync()
    before = sys.getrefcount(x), sys.getrefcount(y), device.memory_stats()["used"]
    for _ in range(3):
        kernel.launch(8, x=x, y=y, a=1.0)
        isokern.map("x + y", x=x, y=y).numpy()
        with pytest.raises(isokern.CallError):
            kernel.launch(8, x=x, y=y)
    assert (
        sys.getrefcount(x),
        sys.getrefcount(y),
        device.memory_stats()["used"],
    ) == before


@needs_fork
def test_the_cpu_works_after_fork():
    code = """
        import os, sys, threading, isokern, numpy as np
        x = isokern.Device("cpu", specialise="eager").upload(np.ones(2**21, np.float32))
        def work():
            print(int(isokern.sum(isokern.sort(isokern.map("x + x", x=x)))), flush=True)
        for generation in range(3):
            work()
            thread = threading.Thread(target=work)
            thread.start()
            thread.join()
            if child := os.fork():
                sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert run_python(code).split() == [str(2**22)] * 6


@needs_fork
def test_a_gpu_is_refused_after_fork(cuda):
    code = """
        import os, sys, isokern
        x = isokern.Device("cuda").upload([1, 2])
        if child := os.fork():
            status = os.waitpid(child, 0)[1]
            print(status, isokern.sum(x))
            sys.exit()
        for call in [x.numpy, isokern.Device]:
            try:
                call()
            except isokern.DeviceError as error:
                print("spawn" in str(error))
        print(isokern.sum([3, 4]))
    """
    assert run_python(code).split() == ["True", "True", "7", "0", "3"]


def test_exit_with_work_under_way(device):
    code = f"""
        import threading, isokern, numpy as np
        device, x = isokern.Device("{device.name}", specialise="eager"), np.ones(999, "f4")
        lent = np.from_dlpack(isokern.from_dlpack(x))
        capsule, started = device.zeros(9).__dlpack__(), threading.Event()
        def work():
            while True:
                isokern.map("x + 1", x=x, device=device).numpy()
                started.set()
        threading.Thread(target=work, daemon=True).start()
        print(started.wait())
    """
    assert run_python(code) == "True"
