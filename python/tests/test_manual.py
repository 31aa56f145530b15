"""Runs the examples of the manual, each page's as one script."""

import doctest
import os
import re
import subprocess
import sys

import pytest
import simjoin
from oracle import ROOT

GUIDES = sorted(f"docs/guides/{page.name}" for page in (ROOT / "docs/guides").iterdir())
PAGES = ["README.md", "docs/python.md", "docs/dask.md", *GUIDES]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "data").symlink_to(ROOT / "data")
    return tmp_path


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, checkout):
    examples = blocks(page, "python")
    assert examples
    (checkout / "example.py").write_text("\n".join(examples), encoding="utf-8")
    subprocess.run([sys.executable, "example.py"], cwd=checkout, check=True)


@pytest.mark.parametrize("shown", [it for page in PAGES for it in blocks(page, "console")])
def test_commands_print_what_is_shown(shown, checkout):
    command = re.compile(r"^\$ (.*)\n", re.MULTILINE)
    shown = shown.replace("\\\n", "")
    programs = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"
    printed = subprocess.check_output(
        ["bash", "-e", "-c", "\n".join(command.findall(shown))],
        cwd=checkout,
        env=os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"},
        encoding="utf-8",
    )
    assert printed == command.sub("", shown)


def test_the_packages_own_example_runs():
    assert doctest.testmod(simjoin).failed == 0
