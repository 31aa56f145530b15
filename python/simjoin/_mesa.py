"""Keeps Mesa's Vulkan drivers quiet on a machine with no desktop."""

import os
import sys

# Mesa's layer puts the GPU of the display first, or the one that the user has named.
ORDERING_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "DRI_PRIME", "MESA_VK_DEVICE_SELECT")


def silence() -> None:
    """Turns off Mesa's layer for ordering GPUs where it has nothing to order them by.

    The layer looks for a Wayland display, and complains on standard error unless
    `XDG_RUNTIME_DIR` is an absolute path.
    """
    would_complain = sys.platform == "linux" and not os.path.isabs(os.getenv("XDG_RUNTIME_DIR", ""))
    if would_complain and not any(map(os.getenv, ORDERING_VARIABLES)):
        os.environ.setdefault("NODEVICE_SELECT", "1")
