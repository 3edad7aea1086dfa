"""Has NVIDIA's assembler check our PTX, which is as far as one gets without a GPU.

Usage: assemble.py ISOKERN DUMP_DIR [FILE.wgsl...]

It takes the programs in an ISOKERN_DUMP_DIR, and each file in both arithmetic modes.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ARCHITECTURES = ["sm_75", "sm_90"]
# The tests compile one kernel for many types, operations or seeds; a sample keeps this short.
SAMPLE = 12

# A folder, and the arguments that name a program in it.
Program = tuple[Path, list[str]]


def dumped(dump: Path) -> list[Program]:
    seen: Counter[tuple[str, ...]] = Counter()
    programs = []
    for path in sorted(dump.glob("*/args")):
        args = path.read_text().split("\0")
        names = [arg for arg in args if not arg.startswith(("--define", "--set"))]
        kernel = tuple(re.sub(r"_\d+\.wgsl$", "", name) for name in names)
        seen[kernel] += 1
        if seen[kernel] <= SAMPLE:
            programs.append((path.parent, args))
    if not programs:
        sys.exit(f"{dump} holds no programs; the test step writes them")
    return programs


def assemble(isokern: Path, program: Program, arch: str) -> str:
    """Returns what went wrong, if anything did."""
    folder, args = program
    command = [str(isokern), "emit", *args, "--target=ptx", f"--arch={arch}"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "kernel.ptx").write_text(done.stdout)
            # As a relocatable object, which is what the driver's linker makes.
            command = ["ptxas", "--compile-only", "--warning-as-error", f"-arch={arch}", "kernel.ptx"]
            done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
    elif "bytes of workgroup memory" in done.stderr:
        print(f"skipped {args[0]}: {arch} has too little workgroup memory")
        return ""
    return f"{folder}: {args} for {arch}:\n{done.stderr}" if done.returncode else ""


def main(isokern: Path, dump: Path, *files: Path) -> int:
    programs = dumped(dump)
    programs += [(it.parent, [it.name, f"--math={math}"]) for it in files for math in ("exact", "fast")]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [pool.submit(assemble, isokern, it, arch) for it in programs for arch in ARCHITECTURES]
    failures = [job.result() for job in jobs if job.result()]
    print(*failures, f"{len(programs)} programs, {len(failures)} failures", sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*(Path(arg).resolve() for arg in sys.argv[1:])))
