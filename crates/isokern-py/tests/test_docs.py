"""The Python examples of the manual. A page's examples run in order, in one namespace."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


def examples(page, *, on_gpu):
    text = (ROOT / page).read_text()
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [block for block in blocks if on_gpu or "torch" not in block]


def run(blocks):
    assert blocks
    namespace = {}
    for block in blocks:
        exec(block, namespace)  # noqa: S102


def test_the_readme():
    run(examples("README.md", on_gpu=False))


def test_the_python_page():
    pytest.importorskip("dask")
    run(examples("docs/python.md", on_gpu=False))


def test_the_python_page_with_pytorch(cuda):
    pytest.importorskip("dask")
    pytest.importorskip("torch")
    run(examples("docs/python.md", on_gpu=True))
