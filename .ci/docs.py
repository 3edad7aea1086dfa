"""Runs the examples in Markdown pages: `cargo build --message-format json | docs.py PAGE...`.

A page's Rust blocks run in order as one test, with isokern's names and a `device` in scope, after
the statements of tests/docs/PAGE.rs if there is such a file. All pages link into one program.

| Block | Is |
|---|---|
| `rust` | Run. If it declares `main`, that is called. |
| `rust,no_run` | Compiled |
| `rust,compile_fail` | Compiled alone. The lines with `// error: TEXT`, and no others, must have that error. |
| `rust,ignore` | Skipped |
| `wgsl` that starts with `// NAME.wgsl` | A file for Rust blocks, beside those of examples/ and tests/docs/ |
| Any other `wgsl` with an entry point | Compiled |
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

GIVEN = Path("tests/docs")
OPENING = (
    "#[test] fn examples() -> std::result::Result<(), Box<dyn std::error::Error>> { "
    "use isokern::{array::*, ray::*, *}; let device = Device::best()?; "
)
COMPILE = (
    "{{ let program = Program::new({name}, include_str!({name})); "
    "for entry in compiler::parse(&program)?.entry_points() "
    "{{ device.compile(&program.clone().entry(entry))?; }} }}"
)


class Block(NamedTuple):
    kind: str
    # The line of the opening fence.
    line: int
    text: str


def blocks(page: Path) -> list[Block]:
    text = page.read_text()
    fences = re.finditer(r"^```(\S*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    return [Block(f[1], text.count("\n", 0, f.start()) + 1, f[2]) for f in fences]


def rust(pieces: list[tuple[int, str]], given: str = "") -> str:
    """A test of these pieces of code. Each keeps its lines, and sees the names of those before."""
    code = OPENING + given
    for line, piece in pieces:
        code += "\n" * (line - 1 - code.count("\n")) + "{" + piece
    return code + "}" * len(pieces) + " Ok(()) }"


def test_of(page: Path, folder: Path) -> str:
    """The page's test, if it has examples. Writes the files that it needs."""
    pieces = []
    for kind, line, text in blocks(page):
        named = re.match(r"// (\w+\.w[eg]sl)\n", text)
        if kind == "rust":
            pieces.append(
                (line, "\n" + text + ("main()?;" if "fn main() ->" in text else ";"))
            )
        elif kind == "rust,no_run":
            pieces.append((line, "if false {\n" + text + "}"))
        elif kind == "rust,ignore":
            print(f"skipped {page}:{line}: it is marked `ignore`")
        elif named:
            (folder / named[1]).write_text(text)
        elif kind == "wgsl" and "@compute" in text:
            name = f"{page.stem}_{line}.wgsl"
            (folder / name).write_text(text)
            pieces.append((line, COMPILE.format(name=json.dumps(name))))
    given = GIVEN / f"{page.stem}.rs"
    statements = re.sub(r"//.*", "", given.read_text()) if given.exists() else ""
    return rust(pieces, statements.replace("\n", " ")) if pieces else ""


def fails_as_noted(page: Path, block: Block, rustc: list[str], folder: Path) -> bool:
    source = folder / "mistake.rs"
    source.write_text(rust([(block.line, "\n" + block.text)]))
    flags = ["--emit=metadata", "--error-format=json", str(source)]
    output = subprocess.run(
        rustc + flags, capture_output=True, text=True, check=False
    ).stderr
    errors: dict[int, str] = {}
    for report in map(json.loads, output.splitlines()):
        for span in report["spans"]:
            if span["is_primary"] and report["level"] == "error":
                while span["expansion"]:
                    span = span["expansion"]["span"]
                errors[span["line_start"]] = (
                    errors.get(span["line_start"], "") + report["rendered"]
                )
    lines = enumerate(block.text.splitlines(), block.line + 1)
    notes = {
        line: text.partition("// error: ")[2]
        for line, text in lines
        if "// error: " in text
    }
    # rustc quotes the line, so the note itself must not count.
    wrong = [
        line
        for line in sorted(errors.keys() | notes.keys())
        if line not in notes
        or notes[line]
        not in errors.get(line, "").replace(f"// error: {notes[line]}", "")
    ]
    for line in wrong:
        print(f"{page}:{line}: expected {notes.get(line, 'no error')}, but got")
        print(errors.get(line, "no error"))
    return bool(notes) and not wrong


def libraries() -> list[str]:
    """rustc's arguments for the libraries that cargo reports on standard input."""
    arguments = []
    for message in map(json.loads, sys.stdin):
        target = message.get("target", {})
        if target.get("name") in ("isokern", "isokern_macros") and target["kind"] != [
            "bin"
        ]:
            file = Path(message["filenames"][-1])
            file = file.with_suffix(".rlib") if file.suffix == ".rmeta" else file
            arguments += [
                "--extern",
                f"{target['name']}={file}",
                "-L",
                str(file.parent),
            ]
    return arguments


def main(folder: Path) -> bool:
    pages = [Path(name) for name in sys.argv[1:]]
    os.environ["CARGO_MANIFEST_DIR"] = str(folder)
    rustc = [
        "rustc",
        "--edition=2024",
        "--test",
        "-Awarnings",
        f"--out-dir={folder}",
        *libraries(),
    ]
    shutil.copytree("examples", folder / "examples")
    for source in [*Path("examples").glob("*.wgsl"), *GIVEN.glob("*.wgsl")]:
        shutil.copy(source, folder)
    modules = {re.sub(r"\W", "_", str(page)): page for page in pages}
    for module, page in modules.items():
        (folder / f"{module}.rs").write_text(test_of(page, folder))
    (folder / "pages.rs").write_text("".join(f"mod {module};" for module in modules))
    mistakes = [
        (p, b) for p in pages for b in blocks(p) if b.kind == "rust,compile_fail"
    ]
    results = [fails_as_noted(page, block, rustc, folder) for page, block in mistakes]
    print(f"{sum(results)} of {len(results)} blocks fail to compile as noted")
    return (
        subprocess.call([*rustc, str(folder / "pages.rs")]) == 0
        and subprocess.call([folder / "pages"], cwd=folder) == 0
        and all(results)
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(scratch)))
