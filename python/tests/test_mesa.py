"""Mesa's drivers stay quiet, and keep the say over which GPU a desktop gets."""

import os
import subprocess
import sys

import pytest
from simjoin import _mesa

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Mesa's layer is Linux's")

DESKTOP = {
    "XDG_RUNTIME_DIR": "/run/user/1000",
    "DISPLAY": ":0",
    "WAYLAND_DISPLAY": "wayland-0",
    "DRI_PRIME": "1",
    "MESA_VK_DEVICE_SELECT": "1002:73bf",
}
JOIN = """
import simjoin
assert simjoin.adapters()
print(simjoin.Engine("gpu").self_join([[0], [1]], simjoin.Euclidean.within(1)).count())
"""


def headless():
    return {
        name: it for name, it in os.environ.items() if name not in [*DESKTOP, "NODEVICE_SELECT"]
    }


def test_a_join_without_a_desktop_writes_nothing_to_standard_error():
    child = subprocess.run([sys.executable, "-c", JOIN], env=headless(), capture_output=True)
    assert (child.stdout, child.stderr) == (b"1\n", b"")


@pytest.mark.parametrize("name", DESKTOP)
def test_a_desktop_or_a_chosen_gpu_keeps_mesas_order(monkeypatch, name):
    monkeypatch.setattr(os, "environ", headless() | {name: DESKTOP[name]})
    _mesa.silence()
    assert "NODEVICE_SELECT" not in os.environ
