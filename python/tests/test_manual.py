"""Runs the examples of the manual, each page's as one script."""

import doctest
import re
import subprocess
import sys

import pytest
import simjoin
from oracle import ROOT


@pytest.mark.parametrize("page", ["python.md", "dask.md", "recipes.md"])
def test_the_examples_run(page, tmp_path):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert examples
    (tmp_path / "example.py").write_text("\n".join(examples), encoding="utf-8")
    subprocess.run([sys.executable, "example.py"], cwd=tmp_path, check=True)


def test_the_packages_own_example_runs():
    assert doctest.testmod(simjoin).failed == 0
